package provider_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"terraform-provider-retention/internal/sandbox/check"
)

// behindTLS puts a server with a certificate of its own in front of the database, and gives its port and that certificate.
func (w clientWorld) behindTLS() (port int, certificate string) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.NoError(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(client, &tls.Config{Certificates: certified.TLS.Certificates})
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}))
}

func (w clientWorld) relay(client net.Conn, config *tls.Config) {
	defer client.Close()
	_, _ = pgproto3.NewBackend(client, client).ReceiveStartupMessage() // The request for TLS.
	_, _ = client.Write([]byte("S"))
	secure := tls.Server(client, config)
	network, address := pgconn.NetworkAddress(w.db.Host, uint16(w.db.Port))
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(secure, server) }()
	_, _ = io.Copy(server, secure)
}

// PGSSLMODE stands in for the default of a server on another machine, before and after an upgrade.
func TestTheLineThatACertificateErrorGivesMendsAnExistingArchive(t *testing.T) {
	w := newClientWorld(t)
	port, certificate := w.behindTLS()
	archive := replace(t, w.archive(), fmt.Sprintf("host = %q", w.db.Host), `host = "127.0.0.1"`, fmt.Sprint("port = ", w.db.Port), fmt.Sprint("port = ", port))
	w.env = append(w.env, "PGSSLMODE=require")
	w.configure(archive)
	w.apply(exitOK)

	const line = `ssl_root_cert = file("global-bundle.pem")`
	w.env = append(w.env, "PGSSLMODE=verify-full")
	w.apply(exitError).says("no password was sent", "https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem", line)

	w.write("global-bundle.pem", certificate)
	w.configure(replace(t, archive, "database {", "database {\n"+line))
	w.apply(exitOK)
	w.plan(exitOK)
}

// Only the addresses and the login of the example change. PGSSLMODE stands in for the default of a server on another machine.
func TestTheFirstExampleLogsInToAServerWithAnAuthorityOfItsOwn(t *testing.T) {
	w := newClientWorld(t)
	port, certificate := w.behindTLS()
	w.env = append(w.env, "PGSSLMODE=verify-full")
	w.write("global-bundle.pem", certificate)
	example := check.Must(os.ReadFile(filepath.Join(examplesDir, "resources", "retention_database_archive", "resource.tf")))
	w.configure(replace(t, string(example),
		`"s3://acme-rds-archive/"`, "local.root",
		`"rds_archive"`, "local.glue_database",
		`"app.abc123.us-east-1.rds.amazonaws.com"`, fmt.Sprintf("\"127.0.0.1\"\nport = %d", port),
		`"app"`, strconv.Quote(w.db.Name),
		`"archiver"`, strconv.Quote(w.db.User)))
	w.plan(exitChanges).says("move 2 rows")
}
