package sandboxtest

import (
	"context"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
)

// Database is a plain PostgreSQL or MySQL database of one test's own.
type Database struct {
	// Host leads to the server's socket.
	Host, Name, User string
	Port             int

	t      testing.TB
	server databaseServer
	// release gives back a server that the database has to itself.
	release func()
}

// databaseServer is what differs between the engines.
type databaseServer interface {
	connect(ctx context.Context, database string) (connection, error)
	clone(d *Database, name string) *Database
	restore(d, snapshot *Database)
	drop(database string) error
	// cutOff ends the sessions of all but the test itself.
	cutOff(d *Database)
	// isBlocking reports whether another session waits for a lock of this one.
	isBlocking(s *Session) bool
}

// connection is a superuser's.
type connection interface {
	// run takes one or more statements, and gives the rows of the last.
	run(ctx context.Context, statements string) ([][]string, error)
	close()
}

// NewClientDatabase is one of PostgreSQL, unless the shared suites are to run on MySQL.
func NewClientDatabase(t testing.TB, name string) *Database {
	t.Helper()
	if OnlyMySQL() {
		return NewMySQLInstance(t)
	}
	return NewDatabase(t, name)
}

// Clone copies the database, as restoring a snapshot does. Nothing may be connected to it.
func (d *Database) Clone(name string) *Database {
	d.t.Helper()
	return d.server.clone(d, name)
}

// Drop ends the database's sessions and frees its disk space.
func (d *Database) Drop() {
	d.t.Helper()
	if d.release != nil {
		d.release()
		return
	}
	check.NoError(d.t, d.server.drop(d.Name))
}

// RestoreFrom puts a clone's contents in the database's place, under the same name.
func (d *Database) RestoreFrom(snapshot *Database) {
	d.t.Helper()
	d.server.restore(d, snapshot)
}

// dropAfterTest only frees the space early, so it ignores errors.
func (d *Database) dropAfterTest() {
	d.t.Cleanup(func() { _ = d.server.drop(d.Name) })
}

// CutOff ends the provider's sessions, as when its network fails.
func (d *Database) CutOff() {
	d.t.Helper()
	d.server.cutOff(d)
}

// Exec runs statements in one session, each in its own transaction.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	s := d.Session()
	defer s.Close()
	s.Exec(statements...)
}

// Query gives the rows of a query as text, with Null for a null. Times are in UTC.
func (d *Database) Query(query string) [][]string {
	d.t.Helper()
	s := d.Session()
	defer s.Close()
	if !d.IsMySQL() {
		s.Exec("SET TimeZone = 'UTC'")
	}
	return s.Query(query)
}

// Session is a superuser's connection, which can keep a transaction open.
type Session struct {
	t      testing.TB
	conn   connection
	server databaseServer
}

// Session opens one, which ends with the test.
func (d *Database) Session() *Session {
	d.t.Helper()
	conn, err := d.server.connect(context.Background(), d.Name)
	check.NoError(d.t, err)
	d.t.Cleanup(conn.close)
	return &Session{d.t, conn, d.server}
}

// Close rolls back what the session has not committed.
func (s *Session) Close() { s.conn.close() }

// AwaitWaiter returns once another session waits for one of this one's locks.
func (s *Session) AwaitWaiter() {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !s.server.isBlocking(s); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("nothing waits for the session")
		}
	}
}

// Try runs statements that may fail. Unlike the other methods, any goroutine may call it.
func (s *Session) Try(statements string) error {
	_, err := s.conn.run(context.Background(), statements)
	return err
}

// Change is Try for one INSERT, UPDATE or DELETE, and reports whether it met a row.
func (s *Session) Change(statement string) (bool, error) {
	if _, isMySQL := s.server.(mysqlServer); isMySQL {
		count, err := s.conn.run(context.Background(), statement+"; SELECT ROW_COUNT()")
		return err == nil && count[0][0] != "0", err
	}
	rows, err := s.conn.run(context.Background(), statement+" RETURNING 1")
	return len(rows) > 0, err
}

// Exec runs statements that must succeed.
func (s *Session) Exec(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		s.Query(statement)
	}
}

// Query gives the rows of a query as text, with Null for a null.
func (s *Session) Query(query string) [][]string {
	s.t.Helper()
	rows, err := s.conn.run(context.Background(), query)
	if err != nil {
		s.t.Fatalf("%s: %v", query, err)
	}
	return rows
}

func textOf[Field ~[]byte](fields []Field) []string {
	row := make([]string, len(fields))
	for i, field := range fields {
		row[i] = string(field)
		if field == nil {
			row[i] = Null
		}
	}
	return row
}
