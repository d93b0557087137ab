package mysql

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const password = "never-in-an-error"

// tcpServer listens on the loopback with a certificate for 127.0.0.1, which is its own authority.
type tcpServer struct {
	*sandbox.Server
	t     *testing.T
	login rds.Login
}

func newTCPServer(t *testing.T, id int) tcpServer {
	t.Helper()
	web := httptest.NewTLSServer(nil) // It has a certificate and a free port to give.
	web.Close()
	pair := web.TLS.Certificates[0]
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: check.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})
	file := filepath.Join(t.TempDir(), "server.pem")
	check.NoError(t, os.WriteFile(file, append(key, certificate...), 0o600))
	port := strconv.Itoa(web.Listener.Addr().(*net.TCPAddr).Port)

	started, err := sandbox.Start(t.Context(), sandbox.Config{Options: []string{
		"--skip-networking=0", "--bind-address=127.0.0.1", "--port=" + port, "--ssl-cert=" + file, "--ssl-key=" + file, "--log-bin=binlog", fmt.Sprint("--server-id=", id),
	}})
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, started.Close()) })
	s := tcpServer{started, t, rds.Login{Host: "127.0.0.1", Port: port, Name: "shop", User: "archiver", Password: password, RootCerts: string(certificate)}}
	s.exec("SET sql_log_bin = 0; CREATE DATABASE shop; CREATE TABLE shop.t (at DATE); CREATE USER archiver IDENTIFIED BY '" + password + "'; GRANT ALL ON shop.* TO archiver")
	return s
}

func (s tcpServer) exec(statements string) {
	s.t.Helper()
	db := check.Must(s.Open(""))
	defer db.Close()
	_, err := db.ExecContext(s.t.Context(), statements)
	check.NoError(s.t, err)
}

func (s tcpServer) open(edit func(*rds.Login)) (source, error) {
	login := s.login
	edit(&login)
	opened, err := open(s.t.Context(), func(context.Context) (rds.Login, error) { return login, nil })
	if err == nil {
		s.t.Cleanup(func() { opened.Close(context.Background()) })
	}
	if strings.Contains(fmt.Sprint(err), password) {
		s.t.Errorf("the password is in the error %q", err)
	}
	return opened, err
}

func TestLoginOverTLS(t *testing.T) {
	t.Parallel()
	db := newTCPServer(t, 1)
	db.exec("ALTER USER archiver REQUIRE SSL")
	token := func(_ context.Context, host string, port int, user string) (string, error) { //nolint:unparam // It is a Login.SignToken.
		check.Equal(t, "127.0.0.1 "+db.login.Port+" archiver", fmt.Sprint(host, " ", port, " ", user), "what the token is for")
		return password, nil
	}
	for name, c := range map[string]struct {
		edit    func(*rds.Login)
		refusal string
	}{
		"a trusted server":             {edit: func(*rds.Login) {}},
		"a name that is not certified": {func(l *rds.Login) { l.Host = "localhost" }, "a name that the certificate has"},
		"verify-ca":                    {edit: func(l *rds.Login) { l.Host, l.SSLMode = "localhost", rds.SSLVerifyCA }},
		"verify-ca of another issuer":  {func(l *rds.Login) { l.RootCerts, l.SSLMode = "", rds.SSLVerifyCA }, "no password was sent"},
		"require":                      {edit: func(l *rds.Login) { l.RootCerts, l.SSLMode = "", rds.SSLRequire }},
		"a wrong password":             {func(l *rds.Login) { l.Password += "!" }, "iam_auth, secret_arn or MYSQL_PWD"},
		"a wrong database":             {func(l *rds.Login) { l.Name = "shops" }, "Check name in the database block"},
		"a token":                      {edit: func(l *rds.Login) { l.Password, l.SignToken = "", token }},
		"a token with no TLS":          {func(l *rds.Login) { l.SSLMode, l.SignToken = rds.SSLDisable, token }, "only over TLS"},
	} {
		_, err := db.open(c.edit)
		if c.refusal == "" && err != nil || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}

	if !sandbox.IsMariaDB() {
		db.exec(`SET GLOBAL partial_revokes = ON; CREATE DATABASE other; GRANT ALL ON other.* TO archiver; GRANT SELECT ON mysql.* TO archiver;
			CREATE USER analyst; GRANT SELECT ON *.* TO analyst; REVOKE SELECT ON shop.* FROM analyst`)
		s := check.Must(db.open(func(*rds.Login) {}))
		check.Error(t, s.CheckCanCreate(t.Context(), rds.Restore{Table: s.table("t"), Into: check.Must(rds.ParseRelation("other.t"))}), "'analyst'@'%' could read")
		check.NoError(t, s.CheckCanCreate(t.Context(), rds.Restore{Table: s.table("t"), Into: s.table("u")}))
	}

	db.exec("SET GLOBAL binlog_format = 'STATEMENT', GLOBAL read_only = 1")
	s := check.Must(db.open(func(*rds.Login) {}))
	check.Contains(t, check.Must(s.ArchiveHazards(t.Context(), rds.Table{Name: s.table("t"), Purge: rds.PurgeNone}, nil)), "binlog_format is STATEMENT", "the server is read-only")
}

func TestTheUsualVariablesFillInALoginThatChecksARemoteServer(t *testing.T) {
	for name, value := range map[string]string{"MYSQL_HOST": "db.invalid", "MYSQL_TCP_PORT": "3307", "MYSQL_DATABASE": "shop", "MYSQL_USER": "archiver", "MYSQL_PWD": password} {
		t.Setenv(name, value)
	}
	config, err := configure(t.Context(), rds.Login{}) // It connects to nothing.
	check.NoError(t, err)
	check.Equal(t, []string{"db.invalid:3307", "shop", "archiver", password}, []string{config.Addr, config.DBName, config.User, config.Passwd})
	if config.TLS == nil || config.TLS.InsecureSkipVerify || config.AllowFallbackToPlaintext || config.AllowCleartextPasswords {
		t.Error("there is a way to connect with no check of the server")
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	t.Parallel()
	for version, isRefused := range map[string]bool{"5.7.44-log": true, "8.0.16": true, "8.0.17": false, "8.4.2": false, "10.6.20-MariaDB": true, "10.11.0-MariaDB-log": false} {
		check.Equal(t, isRefused, checkVersion(version, strings.Contains(version, "MariaDB")) != nil, version)
	}
}

func TestReplicasAreAskedForTheirLag(t *testing.T) {
	if !sandboxtest.OnlyMySQL() {
		t.Skip("It starts two servers, and so is left to make test-mysql.")
	}
	t.Parallel()
	writer, replica := newTCPServer(t, 1), newTCPServer(t, 2)
	_, err := check.Must(writer.open(func(*rds.Login) {})).Replicas(t.Context())
	check.Error(t, err, "name them in replica_hosts")

	s := check.Must(writer.open(func(l *rds.Login) { l.ReplicaHosts = []string{"127.0.0.1:" + replica.login.Port} }))
	_, err = s.Replicas(t.Context())
	check.Error(t, err, "REPLICATION CLIENT")
	monitor, follow := "REPLICATION CLIENT", "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %s, SOURCE_USER = 'copier', SOURCE_SSL = 1"
	if sandbox.IsMariaDB() {
		monitor, follow = "REPLICA MONITOR", "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %s, MASTER_USER = 'copier'"
	}
	replica.exec("GRANT " + monitor + " ON *.* TO archiver")
	s.replicas.close()
	_, err = s.Replicas(t.Context())
	check.Error(t, err, "is not a replica")

	writer.exec("CREATE USER copier; GRANT REPLICATION SLAVE ON *.* TO copier")
	replica.exec(fmt.Sprintf(follow, writer.login.Port))
	check.Contains(t, check.Must(s.Replicas(t.Context())), "is not replicating")
	writer.exec("INSERT INTO shop.t VALUES (NULL); INSERT INTO shop.t VALUES (NULL)")
	reader := check.Must(replica.open(func(*rds.Login) {}))
	check.Must(reader.conn.exec(t.Context(), "LOCK TABLES t READ"))
	replica.exec("START REPLICA")
	for deadline := time.Now().Add(time.Minute); check.Must(s.Replicas(t.Context()))[0].Lag < time.Second; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(s.Replicas(t.Context()))
		}
	}
	check.NoError(t, replica.Close())
	check.Contains(t, check.Must(s.Replicas(t.Context())), "cannot be reached")
}
