package sandboxtest

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/postgres"
)

// plainServer stands in for RDS. It is apart from the warehouse's, whose settings are Redshift's. It stops when this process does.
var plainServer = sync.OnceValues(func() (*postgres.Server, error) {
	return postgres.Start(context.Background(), postgres.Config{Superuser: databaseUser})
})

const databaseUser = "postgres"

type postgresServer struct{ *postgres.Server }

// NewDatabase makes an empty PostgreSQL database, which ends with the test.
func NewDatabase(t testing.TB, name string) *Database {
	t.Helper()
	server, err := plainServer()
	check.NoError(t, err)
	return postgresServer{server}.create(t, name, "template0")
}

func (s postgresServer) create(t testing.TB, name, template string) *Database {
	t.Helper()
	check.NoError(t, s.runInLobby(postgres.CopyDatabaseSQL(name, template)))
	d := &Database{Host: s.Folder(), Port: 5432, Name: name, User: databaseUser, t: t, server: s}
	d.dropAfterTest()
	return d
}

func (s postgresServer) clone(d *Database, name string) *Database { return s.create(d.t, name, d.Name) }

func (s postgresServer) restore(d, snapshot *Database) {
	d.Drop()
	s.clone(snapshot, d.Name)
}

func (s postgresServer) drop(database string) error {
	return s.runInLobby("DROP DATABASE IF EXISTS " + database + " WITH (FORCE)")
}

func (postgresServer) cutOff(d *Database) {
	d.Exec("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'terraform-provider-retention'")
}

func (postgresServer) isBlocking(s *Session) bool {
	return len(s.Query("SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))")) > 0
}

func (s postgresServer) runInLobby(statement string) error {
	conn, err := s.connect(context.Background(), "postgres")
	if err != nil {
		return err
	}
	defer conn.close()
	_, err = conn.run(context.Background(), statement)
	return err
}

func (s postgresServer) connect(ctx context.Context, database string) (connection, error) {
	conn, err := s.Connect(ctx, database)
	return postgresConnection{conn}, err
}

type postgresConnection struct{ *pgconn.PgConn }

func (c postgresConnection) close() { _ = c.Close(context.Background()) }

func (c postgresConnection) run(ctx context.Context, statements string) ([][]string, error) {
	results, err := c.Exec(ctx, statements).ReadAll()
	if err != nil || len(results) == 0 || len(results[len(results)-1].Rows) == 0 {
		return nil, err
	}
	return lists.Map(results[len(results)-1].Rows, textOf), nil
}

// Connect opens a superuser's session in PostgreSQL's own driver. It ends with the test.
func (d *Database) Connect() *pgconn.PgConn {
	d.t.Helper()
	return d.Session().conn.(postgresConnection).PgConn
}
