package sandboxtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sqlname"
)

// sharedMySQL stops when this process does.
var sharedMySQL = sync.OnceValues(func() (*mysql.Server, error) {
	return mysql.Start(context.Background(), mysql.Config{})
})

type mysqlServer struct {
	*mysql.Server
	// own has the ids of the sessions of the test itself.
	own *sync.Map
	// isInstance is set while one test has the server to itself.
	isInstance bool
}

// NewMySQL makes an empty database on the process's MySQL or MariaDB server. It ends with the test. An empty name stands for any.
// Its sessions read "name" as a name and || as concatenation.
func NewMySQL(t testing.TB, name string) *Database {
	t.Helper()
	server, err := sharedMySQL()
	check.NoError(t, err)
	d := mysqlServer{Server: server, own: &sync.Map{}}.create(t, cmp.Or(name, "db_"+strings.ToLower(rand.Text()[:10])))
	d.dropAfterTest()
	return d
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
	return &d
}

// clone gives another instance.
func (s mysqlServer) clone(d *Database, _ string) *Database {
	made := NewMySQLInstance(d.t)
	copyTables(d, made)
	return made
}

func (s mysqlServer) restore(d, snapshot *Database) {
	check.NoError(d.t, s.drop(d.Name))
	copyTables(snapshot, s.create(d.t, d.Name))
}

// copyTables takes their keys and rows, and neither views nor triggers.
func copyTables(from, to *Database) {
	reader, writer := from.ownSession(), to.ownSession()
	defer reader.Close()
	defer writer.Close()
	writer.Exec("SET foreign_key_checks = 0")
	for _, table := range reader.Query("SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'") {
		name := sqlname.Identifier(table[0]).SQL()
		writer.Exec(reader.Query("SHOW CREATE TABLE " + name)[0][1])
		for _, row := range reader.Query("SELECT * FROM " + name) {
			writer.Exec(fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, strings.Join(lists.Map(row, mysqlLiteral), ", ")))
		}
	}
}

func mysqlLiteral(field string) string {
	if field == Null {
		return "NULL"
	}
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(field) + "'"
}

// ownSession takes SQL as MySQL spells it.
func (d *Database) ownSession() *Session {
	s := d.Session()
	if r, respells := s.conn.(respeller); respells {
		s.conn = r.connection
	}
	return s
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

// innoDBStatus keeps tests that share a server from reading its locks so often that it never renews them.
var innoDBStatus sync.Mutex

// isBlocking takes any waiter in the session's database for its own.
func (mysqlServer) isBlocking(s *Session) bool {
	innoDBStatus.Lock()
	defer innoDBStatus.Unlock()
	time.Sleep(110 * time.Millisecond) // It renews them only after a tenth of a second with no reader.
	return len(s.Query("SELECT id FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id WHERE trx_state = 'LOCK WAIT' AND db = DATABASE()")) > 0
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

// Each server runs only its own comment.
const mysqlSettings = `SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', group_concat_max_len = 16777216
/*!80000 , cte_max_recursion_depth = 4294967295 */ /*M! , max_recursive_iterations = 4294967295 */`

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
	id, err := conn.run(ctx, mysqlSettings+"; SELECT CONNECTION_ID()")
	if err != nil {
		conn.close()
		return nil, err
	}
	s.own.Store(id[0][0], true)
	if s.isInstance {
		return respeller{conn}, nil
	}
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
