package sandboxtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/mysql"
)

// sharedMySQL stops when this process does.
var sharedMySQL = sync.OnceValues(func() (*mysql.Server, error) {
	return mysql.Start(context.Background(), mysql.Config{})
})

type mysqlServer struct {
	*mysql.Server
	// own has the ids of the sessions of the test itself.
	own *sync.Map
}

// NewMySQL makes an empty database on the process's MySQL or MariaDB server. It ends with the test. An empty name stands for any.
// Its sessions read "name" as a name and || as concatenation.
func NewMySQL(t testing.TB, name string) *Database {
	t.Helper()
	server, err := sharedMySQL()
	check.NoError(t, err)
	return mysqlServer{server, &sync.Map{}}.create(t, cmp.Or(name, "db_"+strings.ToLower(rand.Text()[:10])))
}

// IsMySQL is true of MariaDB too.
func (d *Database) IsMySQL() bool {
	_, isMySQL := d.server.(mysqlServer)
	return isMySQL
}

func (s mysqlServer) create(t testing.TB, name string) *Database {
	t.Helper()
	lobby := Database{Host: s.Socket(), Port: 3306, User: mysql.Superuser, t: t, server: s}
	lobby.Exec("CREATE DATABASE " + name)
	d := lobby
	d.Name = name
	d.dropAfterTest()
	return &d
}

// clone copies tables with their keys and rows, and neither views nor triggers.
func (s mysqlServer) clone(d *Database, name string) *Database {
	made := s.create(d.t, name)
	statements := []string{"SET foreign_key_checks = 0"}
	for _, table := range d.Query("SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'") {
		quoted := `"` + table[0] + `"`
		statements = append(statements, d.Query("SHOW CREATE TABLE " + quoted)[0][1], "INSERT INTO "+quoted+" SELECT * FROM "+d.Name+"."+quoted)
	}
	made.Exec(statements...)
	return made
}

func (s mysqlServer) drop(database string) error {
	conn, err := s.connect(context.Background(), "")
	if err != nil {
		return err
	}
	defer conn.close()
	if err := kill(conn, database, &sync.Map{}); err != nil {
		return err
	}
	_, err = conn.run(context.Background(), "SET foreign_key_checks = 0; DROP DATABASE IF EXISTS "+database)
	return err
}

func (s mysqlServer) cutOff(d *Database) {
	session := d.Session()
	defer session.Close()
	check.NoError(d.t, kill(session.conn, d.Name, s.own))
}

// kill returns once the sessions in a database have ended, but for the spared ones.
func kill(conn connection, database string, spared *sync.Map) error {
	for isAnyLeft := true; isAnyLeft; {
		ids, err := conn.run(context.Background(), "SELECT id FROM information_schema.processlist WHERE db = '"+database+"'")
		if err != nil {
			return err
		}
		isAnyLeft = false
		for _, id := range ids {
			if _, isSpared := spared.Load(id[0]); !isSpared {
				_, _ = conn.run(context.Background(), "KILL "+id[0]+"; DO SLEEP(0.001)") // It may have just ended.
				isAnyLeft = true
			}
		}
	}
	return nil
}

type mysqlConnection struct {
	pool    *sql.DB
	session *sql.Conn
}

func (s mysqlServer) connect(ctx context.Context, database string) (connection, error) {
	pool, err := s.Open(database)
	if err != nil {
		return nil, err
	}
	session, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	conn := mysqlConnection{pool, session}
	id, err := conn.run(ctx, "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'; SELECT CONNECTION_ID()")
	if err != nil {
		conn.close()
		return nil, err
	}
	s.own.Store(id[0][0], true)
	return conn, nil
}

func (c mysqlConnection) close() {
	_ = c.session.Close()
	_ = c.pool.Close()
}

func (c mysqlConnection) run(ctx context.Context, statements string) (last [][]string, err error) {
	rows, err := c.session.QueryContext(ctx, statements)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		last, err = readText(rows)
		if err != nil {
			return nil, err
		}
	}
	return last, rows.Err()
}

func readText(rows *sql.Rows) (all [][]string, err error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values := make([][]byte, len(names))
	fields := make([]any, len(names))
	for i := range fields {
		fields[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		all = append(all, textOf(values))
	}
	return all, rows.Err()
}
