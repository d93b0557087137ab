package sandboxtest

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/postgres"
)

// plainServer stands in for RDS. It is apart from the warehouse's, whose settings are Redshift's. It stops when this process does.
var plainServer = sync.OnceValues(func() (*postgres.Server, error) {
	return postgres.Start(context.Background(), postgres.Config{Superuser: databaseUser})
})

const databaseUser = "postgres"

// Database is a plain PostgreSQL database of one test's own.
type Database struct {
	// Host is the folder of the server's socket.
	Host, Name, User string
	Port             int

	t      testing.TB
	server *postgres.Server
}

// NewDatabase makes an empty database, which ends with the test.
func NewDatabase(t testing.TB, name string) *Database {
	t.Helper()
	server, err := plainServer()
	check.NoError(t, err)
	lobby := &Database{Host: server.Folder(), Port: 5432, Name: "postgres", User: databaseUser, t: t, server: server}
	return lobby.create(name, "template0")
}

// Clone copies the database, as restoring a snapshot does. Nothing may be connected to it.
func (d *Database) Clone(name string) *Database {
	d.t.Helper()
	return d.create(name, d.Name)
}

// Drop ends the database's sessions and frees its disk space.
func (d *Database) Drop() {
	d.t.Helper()
	lobby := *d
	lobby.Name = "postgres"
	lobby.Exec(d.dropSQL())
}

func (d *Database) create(name, template string) *Database {
	d.t.Helper()
	lobby, made := *d, *d
	lobby.Name, made.Name = "postgres", name
	lobby.Exec(postgres.CopyDatabaseSQL(name, template))
	d.t.Cleanup(made.tryDrop)
	return &made
}

// tryDrop only frees the space early, so it ignores errors.
func (d *Database) tryDrop() {
	ctx := context.Background()
	conn, err := d.server.Connect(ctx, "postgres")
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	_ = conn.Exec(ctx, d.dropSQL()).Close()
}

func (d *Database) dropSQL() string { return "DROP DATABASE IF EXISTS " + d.Name + " WITH (FORCE)" }

// Connect opens a superuser's session, which ends with the test.
func (d *Database) Connect() *pgconn.PgConn {
	d.t.Helper()
	conn, err := d.server.Connect(context.Background(), d.Name)
	check.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs statements, each in its own transaction.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	d.run(statements...)
}

// Query gives the rows of a query as text, with Null for a null.
func (d *Database) Query(query string) (rows [][]string) {
	d.t.Helper()
	results := d.run("SET TimeZone = 'UTC'", query)
	for _, fields := range results[len(results)-1].Rows {
		row := make([]string, len(fields))
		for i, field := range fields {
			if row[i] = string(field); field == nil {
				row[i] = Null
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (d *Database) run(statements ...string) (last []*pgconn.Result) {
	d.t.Helper()
	conn := d.Connect()
	defer conn.Close(context.Background())
	for _, statement := range statements {
		var err error
		if last, err = conn.Exec(context.Background(), statement).ReadAll(); err != nil {
			d.t.Fatalf("%s: %v", statement, err)
		}
	}
	return last
}
