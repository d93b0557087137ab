package sandboxtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/mysql"
)

// OnlyMySQL reports whether the suites that every engine shares are to run on MySQL alone, and whole, as in make test-mysql.
func OnlyMySQL() bool { return os.Getenv("RETENTION_TEST_ENGINE") == "mysql" }

// PostgreSQLOnly keeps a test of something that MySQL does not have out of make test-mysql.
func PostgreSQLOnly(t testing.TB, what string) {
	t.Helper()
	if OnlyMySQL() {
		t.Skip("only PostgreSQL has " + what)
	}
}

// ForSuite picks the text for the engine of NewClientDatabase.
func ForSuite(postgres, mysql string) string {
	if OnlyMySQL() {
		return mysql
	}
	return postgres
}

// Either picks the text that suits the database's engine.
func (d *Database) Either(postgres, mysql string) string {
	if d.IsMySQL() {
		return mysql
	}
	return postgres
}

// idleServers are empty. Tests take turns on them, so a process starts only as many as it needs at once.
var idleServers struct {
	sync.Mutex
	all []*mysql.Server
}

// NewMySQLInstance is for the suites that every engine shares. It gives a database named public, and takes their SQL as PostgreSQL spells it.
// In MySQL a table's name has its database's, and a clone has the same names, so the test has the server to itself until it ends.
// A server with options of its own ends then.
func NewMySQLInstance(t testing.TB, options ...string) *Database {
	t.Helper()
	if len(options) > 0 {
		started, err := mysql.Start(context.Background(), mysql.Config{Options: options})
		check.NoError(t, err)
		t.Cleanup(func() { check.NoError(t, started.Close()) })
		return mysqlServer{Server: started, own: &sync.Map{}, isInstance: true}.create(t, "public")
	}
	server := mysqlServer{Server: takeServer(t), own: &sync.Map{}, isInstance: true}
	release := sync.OnceFunc(func() {
		check.NoError(t, server.wipe())
		idleServers.Lock()
		defer idleServers.Unlock()
		idleServers.all = append(idleServers.all, server.Server)
	})
	t.Cleanup(release)
	d := server.create(t, "public")
	d.release = release
	return d
}

func takeServer(t testing.TB) *mysql.Server {
	t.Helper()
	idleServers.Lock()
	defer idleServers.Unlock()
	if len(idleServers.all) > 0 {
		server := idleServers.all[0]
		idleServers.all = idleServers.all[1:]
		return server
	}
	server, err := mysql.Start(context.Background(), mysql.Config{})
	check.NoError(t, err)
	return server
}

// wipe drops every database and user that a test has made.
func (s mysqlServer) wipe() error {
	ctx := context.Background()
	conn, err := s.connect(ctx, "")
	if err != nil {
		return err
	}
	defer conn.close()
	databases, err := conn.run(ctx, "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')")
	if err != nil {
		return err
	}
	for _, database := range databases {
		if err := s.drop(database[0]); err != nil {
			return err
		}
	}
	users, err := conn.run(ctx, "SELECT user, host FROM mysql.user WHERE host = '%'")
	if err != nil {
		return err
	}
	for _, user := range users {
		if _, err := conn.run(ctx, fmt.Sprintf("DROP USER '%s'@'%s'", user[0], user[1])); err != nil {
			return err
		}
	}
	return nil
}
