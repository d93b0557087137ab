package provider

import (
	"context"
	"errors"
	"sync"
	"time"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/history"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// warehouseSite is the Redshift database that one warehouse block of the provider names.
type warehouseSite struct {
	name string
	now  func() time.Time

	// These are zero until connect is called.
	engine   *redshift.Engine
	services redshift.Services
	client   *warehouse.Client
	store    *store.Store

	*plannedObjects
}

// plannedObjects is what the resources of one plan tell each other.
type plannedObjects struct {
	mu sync.Mutex
	// tables has each external table of this plan, so that a resource can preview its work before its table exists.
	// A table that is not fully known is nil.
	tables map[sqlname.Relation]*redshift.Table
	// schemas has each archive schema of this plan, which is nil if it is not fully known.
	schemas map[sqlname.Identifier]*external.Schema
	// stopped has the tables whose problem this apply has isolated.
	stopped        map[sqlname.Relation]error
	families       familyOrder
	restoreTargets restoreTargets
}

func newWarehouseSite(name string, now func() time.Time) *warehouseSite {
	planned := &plannedObjects{tables: map[sqlname.Relation]*redshift.Table{}, schemas: map[sqlname.Identifier]*external.Schema{}, stopped: map[sqlname.Relation]error{}}
	return &warehouseSite{name: name, now: now, plannedObjects: planned}
}

func (s *warehouseSite) connect(services redshift.Services, client *warehouse.Client) {
	s.services = services
	s.client = client
	s.store = store.NewStore(client)
	s.engine = redshift.New(services, client, s.store)
}

// planning gives the site with clients that share their reads. It is for inspections only.
func (s *warehouseSite) planning() *warehouseSite {
	planning := *s
	planning.engine = s.engine.Planning().Seeing(s.plannedTables).ListingGlueTables()
	planning.services = planning.engine.Services
	planning.client = planning.engine.Warehouse()
	return &planning
}

// refreshing is planning for a Read. Only then is every table counted, so only then does one count the others with its own.
func (s *warehouseSite) refreshing() *warehouseSite {
	refreshing := s.planning()
	refreshing.engine = refreshing.engine.BatchingCountsAt(s.now())
	return refreshing
}

func (s *warehouseSite) isOnline() bool { return s.engine != nil }

func (s *warehouseSite) rewriter() *rewrite.Engine {
	return rewrite.New(s.client, s.store, s.services.Bucket).Guarding(s.engine.CheckNoRowIsHeld)
}

func (s *warehouseSite) histories() *history.Engine {
	return history.New(s.client, s.store, s.services.Log)
}

func (p *plannedObjects) planSchema(name sqlname.Identifier, schema *external.Schema) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schemas[name] = schema
}

// plannedSchemas lists the schemas of this plan that are fully known.
func (p *plannedObjects) plannedSchemas() (schemas []external.Schema) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, schema := range p.schemas {
		if schema != nil {
			schemas = append(schemas, *schema)
		}
	}
	return schemas
}

func (p *plannedObjects) planTable(name sqlname.Relation, table *redshift.Table) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tables[name] = table
}

// plannedTables lists the tables of this plan that are fully known.
func (p *plannedObjects) plannedTables() (tables []redshift.Table) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, table := range p.tables {
		if table != nil {
			tables = append(tables, *table)
		}
	}
	return tables
}

func (p *plannedObjects) isPlanned(name sqlname.Relation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, planned := p.tables[name]
	return planned
}

// isUnknown reports whether a table is in this plan, with an argument that is not known until apply.
func (p *plannedObjects) isUnknown(name sqlname.Relation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	table, planned := p.tables[name]
	return planned && table == nil
}

// table returns an external table as it is planned. If the plan lacks it, it is read from the warehouse.
func (s *warehouseSite) table(ctx context.Context, name sqlname.Relation) (redshift.Table, error) {
	s.mu.Lock()
	table, planned := s.tables[name]
	stopped := s.stopped[name]
	s.mu.Unlock()
	if stopped != nil {
		return redshift.Table{}, stopped
	}
	if table != nil {
		return *table, nil
	}
	if planned || !s.isOnline() {
		return redshift.Table{}, errUnknown
	}
	found, err := s.engine.FindTable(ctx, name)
	if errors.Is(err, store.ErrNotDeclared) {
		return found, report.InputErrorf(redshift.ArgExternalTable,
			"warehouse %s has no external table %s: refer to the id of a retention_external_table", s.name, name)
	}
	return found, err
}

// checkSchemaOf refuses a planned table whose schema is neither planned nor in the warehouse.
// It passes during a refresh, which may run with no plan of the schema.
func (s *warehouseSite) checkSchemaOf(ctx context.Context, table sqlname.Relation) error {
	s.mu.Lock()
	_, isPlanned := s.schemas[table.Schema]
	mustExist := s.tables[table] != nil && !isPlanned
	s.mu.Unlock()
	if !mustExist {
		return nil
	}
	_, err := s.engine.External().FindSchema(ctx, table.Schema)
	if errors.Is(err, store.ErrNotDeclared) {
		return report.InputErrorf("archive_schema", "warehouse %s has no external schema %s: refer to the id of a retention_archive_schema", s.name, table.Schema)
	}
	return err
}
