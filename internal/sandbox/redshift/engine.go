// Package redshift imitates Amazon Redshift on top of a private PostgreSQL server.
//
// Each statement is parsed and translated, so only the forms and functions known here can run.
// Snapshots, locks, owners and grants are PostgreSQL's own. Errors are worded as Redshift words them.
package redshift

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/postgres"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

const (
	systemUser     = "rdsdb"
	systemDatabase = "postgres"
	emptyDatabase  = "template1"
)

//go:embed sql/*.sql
var shims embed.FS

var serverSettings = []string{
	"timezone=UTC", "datestyle=ISO,MDY", "max_connections=600", "max_locks_per_transaction=256",
	"shared_buffers=256MB", "temp_buffers=128MB", "work_mem=64MB", "max_wal_size=1GB",
	"autovacuum=off", "jit=off", "deadlock_timeout=200ms",
	// No table has an index or statistics, so a nested loop is never the safe guess.
	"enable_nestloop=off",
}

// Config says where the engine finds S3 and Glue.
type Config struct {
	AWS aws.Config
	// GlueFilters has Glue narrow a query's partitions. Another party's may not: moto cannot, by a VARCHAR key.
	GlueFilters bool
}

// Target names a database and who connects to it. Each part is made on first use.
type Target struct{ Cluster, Workgroup, Database, User string }

// namespace is the stable, UUID-shaped id of the target's cluster or workgroup.
func (t Target) namespace() string {
	sum := sha256.Sum256([]byte(t.Cluster + "/" + t.Workgroup))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// Engine serves any number of clusters and workgroups. It is safe for concurrent use.
type Engine struct {
	glueFilters bool
	server      *postgres.Server
	pool        *pool
	lake        *lake.Lake
	decoded     fileCache
	systemViews map[string]bool
	typeNames   map[uint32]typeName // by oid

	mu         sync.Mutex
	warehouses map[string]*warehouse // by namespace
	made       int                   // databases so far
}

// warehouse is a cluster or a workgroup.
type warehouse struct {
	databases map[string]database
	// principals holds the users, roles and groups known here, each with what ALTER USER has set.
	principals map[principal]settings
	log        *queryLog
}

type database struct {
	physical     string // its name in PostgreSQL
	serializable bool
}

// Start starts PostgreSQL and teaches it Redshift's types, functions and system views.
func Start(ctx context.Context, cfg Config) (*Engine, error) {
	server, err := postgres.Start(ctx, postgres.Config{Superuser: systemUser, Settings: serverSettings})
	if err != nil {
		return nil, err
	}
	e := &Engine{
		server: server, pool: &pool{server: server}, lake: lake.New(cfg.AWS), glueFilters: cfg.GlueFilters,
		systemViews: map[string]bool{}, typeNames: map[uint32]typeName{}, warehouses: map[string]*warehouse{},
	}
	if err := e.install(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing PostgreSQL: %w", err), e.Close())
	}
	return e, nil
}

func (e *Engine) install(ctx context.Context) error {
	c, err := e.pool.acquire(ctx, emptyDatabase)
	if err != nil {
		return err
	}
	defer c.discard()
	if err := c.exec(ctx, `CREATE ROLE "role:sys:secadmin"`, `CREATE ROLE "role:sys:monitor"`); err != nil {
		return err
	}
	scripts, _ := fs.Glob(shims, "sql/*.sql") // The pattern is well formed.
	for _, name := range scripts {
		script, _ := shims.ReadFile(name) // The file is embedded.
		if err := c.exec(ctx, string(script)); err != nil {
			return fmt.Errorf("running %s: %w", name, err)
		}
	}
	views, err := c.rows(ctx, "SELECT viewname FROM pg_catalog.pg_views WHERE schemaname = $1", dialect.Shims)
	if err != nil {
		return err
	}
	for _, view := range views {
		e.systemViews[view[0]] = true
	}
	types, err := c.rows(ctx, typeNamesSQL)
	for _, t := range types {
		e.typeNames[uint32(number(t[0]))] = typeName{short: t[1], long: lake.Kind(t[2])}
	}
	return err
}

// Close stops PostgreSQL and removes all data.
func (e *Engine) Close() error {
	e.pool.closeIdle(func(*conn) bool { return true })
	return e.server.Close()
}

// Connect opens a session.
func (e *Engine) Connect(ctx context.Context, t Target) (*Session, error) {
	s := &Session{engine: e, target: t, log: e.logOf(t), settings: settings{}, local: settings{}}
	if err := e.admit(ctx, s); err != nil {
		return nil, fmt.Errorf("connecting to %s as %s: %w", t.Database, t.User, err)
	}
	var err error
	if s.conn, err = e.pool.acquire(ctx, s.database.physical); err != nil {
		return nil, err
	}
	return s, nil
}

func (e *Engine) admit(ctx context.Context, s *Session) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.database, err = e.database(ctx, s.target); err != nil {
		return err
	}
	known, user := e.warehouse(s.target).principals, principal(s.target.User)
	if known[user] == nil {
		attributes := "LOGIN"
		if user == "admin" {
			attributes += " SUPERUSER CREATEDB"
		}
		if err := e.system(ctx, ensureRole(user, attributes)); err != nil {
			return err
		}
		known[user] = settings{}
	}
	s.defaults = maps.Clone(known[user])
	return nil
}

// Clone replaces one database with a copy of another, as restoring a snapshot does. The source must have
// no open session; those of the destination are ended.
func (e *Engine) Clone(ctx context.Context, from, to Target) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	source, err := e.database(ctx, from)
	if err != nil {
		return err
	}
	destination := e.warehouse(to)
	replaced := destination.databases[to.Database]
	e.pool.closeIdle(func(c *conn) bool { return c.database == source.physical })
	clone := source
	if clone.physical, err = e.copyDatabase(ctx, source.physical); err != nil {
		return fmt.Errorf("cloning %s: %w", from.Database, err)
	}
	destination.databases[to.Database] = clone
	for name, defaults := range e.warehouse(from).principals {
		destination.principals[name] = maps.Clone(defaults)
	}
	return e.dropDatabase(ctx, replaced)
}

// Drop ends a database's sessions and frees its disk space. The next use of its name makes an empty one.
func (e *Engine) Drop(ctx context.Context, t Target) error {
	e.mu.Lock()
	databases := e.warehouse(t).databases
	dropped := databases[t.Database]
	delete(databases, t.Database)
	e.mu.Unlock()
	e.logOf(t).forget(t.Database)
	return e.dropDatabase(ctx, dropped)
}

func (e *Engine) dropDatabase(ctx context.Context, db database) error {
	if db.physical == "" {
		return nil
	}
	e.pool.closeIdle(func(c *conn) bool { return c.database == db.physical })
	return e.system(ctx, "DROP DATABASE "+db.physical+" WITH (FORCE)")
}

// SetIsolation chooses between SERIALIZABLE and SNAPSHOT, the default, for a database's later sessions.
func (e *Engine) SetIsolation(ctx context.Context, t Target, serializable bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	db, err := e.database(ctx, t)
	if err != nil {
		return err
	}
	db.serializable = serializable
	e.warehouse(t).databases[t.Database] = db
	return nil
}

// warehouse needs e.mu, as do database and copyDatabase.
func (e *Engine) warehouse(t Target) *warehouse {
	id := t.namespace()
	if e.warehouses[id] == nil {
		e.warehouses[id] = &warehouse{databases: map[string]database{}, principals: map[principal]settings{}, log: newQueryLog()}
	}
	return e.warehouses[id]
}

func (e *Engine) database(ctx context.Context, t Target) (database, error) {
	databases := e.warehouse(t).databases
	if db, exists := databases[t.Database]; exists {
		return db, nil
	}
	physical, err := e.copyDatabase(ctx, emptyDatabase)
	if err != nil {
		return database{}, fmt.Errorf("creating database %s: %w", t.Database, err)
	}
	databases[t.Database] = database{physical: physical}
	return databases[t.Database], nil
}

func (e *Engine) copyDatabase(ctx context.Context, template string) (string, error) {
	e.made++
	name := fmt.Sprintf("database_%d", e.made)
	return name, e.system(ctx, postgres.CopyDatabaseSQL(name, template))
}

// system runs a statement that belongs to no warehouse.
func (e *Engine) system(ctx context.Context, sql string) error {
	c, err := e.pool.acquire(ctx, systemDatabase)
	if err != nil {
		return err
	}
	defer e.pool.release(c)
	return c.exec(ctx, sql)
}
