package postgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
)

// dialGate connects to the gate under the name of another machine, which its certificate lacks. Nothing leaves the loopback.
func dialGate(t *testing.T, g gate, d rds.Database) (login string, err error) {
	t.Helper()
	d.SecretARN = "archiver"
	config, err := configureBy(t, loginTo(t, d, `{"username": "archiver", "password": "p4ss"}`))
	check.NoError(t, err)
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{g.Host}, nil }
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(g.Host, strconv.Itoa(g.Port)))
	}
	_, err = dial(t.Context(), config)
	return <-g.logins, err
}

func TestARemoteServerMustProveWhoItIs(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	login, err := dialGate(t, newGate(t), rds.Database{Host: "db.invalid"})
	check.Equal(t, "", login, "what the server was sent")
	check.Contains(t, fmt.Sprint(err), "no password was sent", "a name that the certificate has", "global-bundle.pem", `ssl_mode = "require"`)

	login, _ = dialGate(t, newGate(t), rds.Database{Host: "db.invalid", SSLMode: rds.SSLRequire})
	check.Equal(t, "archiver p4ss", login, "what the server was sent with require")

	g := newGate(t)
	login, _ = dialGate(t, g, rds.Database{Host: "db.invalid", SSLMode: rds.SSLVerifyCA, RootCerts: g.RootCerts})
	check.Equal(t, "archiver p4ss", login, "what the server was sent with verify-ca")
}

func TestAHostFromTheEnvironmentIsCheckedToo(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	services := filepath.Join(t.TempDir(), "services")
	check.NoError(t, os.WriteFile(services, []byte("[app]\nhost=db.invalid\n"), 0o600))
	t.Setenv("PGSERVICEFILE", services)
	for variable, value := range map[string]string{"PGHOST": "/tmp,db.invalid", "PGSERVICE": "app"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			config, err := parseLogin(rds.Login{}) // It connects to nothing.
			check.NoError(t, err)
			for _, way := range append(config.Fallbacks, &pgconn.FallbackConfig{Host: config.Host, TLSConfig: config.TLSConfig}) {
				if way.Host == "db.invalid" && (way.TLSConfig == nil || way.TLSConfig.InsecureSkipVerify) {
					t.Error("there is a way to connect with no check of the server")
				}
			}
		})
	}
}
