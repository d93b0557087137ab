package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// AcceptedReaders has, for a source table or pattern, the names of those who may read its rows although they cannot read the table.
type AcceptedReaders map[string][]sqlname.Identifier

// everyone stands for PUBLIC among the accepted readers.
const everyone sqlname.Identifier = "public"

func nameOf(reader redshiftsql.Grantee) sqlname.Identifier {
	if reader.Kind == redshiftsql.GranteePublic {
		return everyone
	}
	return reader.Name
}

// Unaccepted picks the readers that are not accepted for a table.
func (a AcceptedReaders) Unaccepted(table sqlname.Relation, readers []redshiftsql.Grantee) []redshiftsql.Grantee {
	names := lists.Map(a[table.String()], sqlname.Identifier.Folded)
	return lists.Reject(readers, func(reader redshiftsql.Grantee) bool { return slices.Contains(names, nameOf(reader).Folded()) })
}

// LineWith spells the argument that also accepts these readers of a table.
func (a AcceptedReaders) LineWith(table sqlname.Relation, readers []redshiftsql.Grantee) string {
	all := AcceptedReaders{}
	maps.Copy(all, a)
	all[table.String()] = slices.Concat(all[table.String()], lists.Map(readers, nameOf))
	entries := lists.Map(slices.Sorted(maps.Keys(all)), func(key string) string { return fmt.Sprintf("%q = %s", key, report.List(all[key])) })
	return "accept_readers = { " + strings.Join(entries, ", ") + " }"
}

// Audience is who can read every table of a Glue database through one external schema.
type Audience struct {
	Schema   sqlname.Identifier
	Readers  []redshiftsql.Grantee
	Accepted AcceptedReaders
}

// Audience is the one that a schema declares.
func (s Schema) Audience() Audience {
	readers := s.Grants
	if s.Owner != "" {
		readers = redshiftsql.Union(readers, []redshiftsql.Grantee{redshiftsql.User(s.Owner)})
	}
	return Audience{Schema: s.Name, Readers: readers, Accepted: s.AcceptReaders}
}

// DeclaredAudiences gives the audiences that the declarations give to a schema's tables: its own, and that of each other
// schema over its Glue database. The planned schemas stand in for the stored ones.
func (e *Engine) DeclaredAudiences(ctx context.Context, name sqlname.Identifier, planned []Schema) ([]Audience, error) {
	schemas, err := e.schemasBeside(ctx, name, planned)
	return lists.Map(schemas, Schema.Audience), err
}

// DeclaredAudiencesOver is DeclaredAudiences for a Glue database, which may have no schema.
func (e *Engine) DeclaredAudiencesOver(ctx context.Context, glueDatabase string, planned []Schema) ([]Audience, error) {
	all, err := e.declaredSchemas(ctx, planned)
	return lists.Map(over(glueDatabase, all), Schema.Audience), err
}

// Audiences adds the schemas, owners, grants and scoped permissions that were made by other means.
func (e *Engine) Audiences(ctx context.Context, name sqlname.Identifier, planned []Schema) ([]Audience, error) {
	schemas, err := e.schemasBeside(ctx, name, planned)
	if err != nil || len(schemas) == 0 {
		return nil, err
	}
	return e.withUndeclared(ctx, schemas[0].GlueDatabase, schemas)
}

// AudienceReads are the queries of Audiences, and the first that a check of those readers puts.
func (e *Engine) AudienceReads(ctx context.Context, name sqlname.Identifier, planned []Schema) warehouse.Reads {
	schemas, _ := e.schemasBeside(ctx, name, planned) // Audiences reports the error.
	if len(schemas) == 0 {
		return warehouse.Reads{}
	}
	usage := redshiftsql.Usage(name)
	return warehouse.Reads{
		Empty:  []redshiftsql.Statement{redshiftsql.SelectDatabaseUsers},
		Others: []redshiftsql.Statement{redshiftsql.SelectExternalSchemasOver(schemas[0].GlueDatabase), usage.Holders.Of(usage.Object), redshiftsql.SelectSuperuser},
	}
}

// AudiencesOver is Audiences for a Glue database, which may have no schema.
func (e *Engine) AudiencesOver(ctx context.Context, glueDatabase string, planned []Schema) ([]Audience, error) {
	all, err := e.declaredSchemas(ctx, planned)
	if err != nil {
		return nil, err
	}
	return e.withUndeclared(ctx, glueDatabase, over(glueDatabase, all))
}

func (e *Engine) withUndeclared(ctx context.Context, glueDatabase string, schemas []Schema) ([]Audience, error) {
	owners, err := e.warehouse.ExternalSchemasOver(ctx, glueDatabase)
	if err != nil {
		return nil, err
	}
	for _, live := range slices.Sorted(maps.Keys(owners)) {
		if !slices.ContainsFunc(schemas, isNamed(live)) {
			schemas = append(schemas, Schema{Name: live})
		}
	}
	everywhere, err := e.warehouse.ScopedUsers(ctx)
	if err != nil {
		return nil, err
	}
	var audiences []Audience
	for _, s := range schemas {
		if owner, exists := owners[s.Name]; exists {
			s.Owner = cmp.Or(s.Owner, owner)
			others, err := e.grantedByOthers(ctx, s.Name)
			if err != nil {
				return nil, err
			}
			s.Grants = redshiftsql.Union(s.Grants, others)
		}
		s.Grants = redshiftsql.Union(s.Grants, everywhere)
		audiences = append(audiences, s.Audience())
	}
	return audiences, nil
}

// grantedByOthers lists the holders of USAGE that no apply will revoke.
func (e *Engine) grantedByOthers(ctx context.Context, name sqlname.Identifier) ([]redshiftsql.Grantee, error) {
	had, err := store.DeclaredOrZero(ctx, e.store, Schema{Name: name})
	if err != nil {
		return nil, err
	}
	holders, err := e.warehouse.Holders(ctx, redshiftsql.Usage(name))
	return without(holders, had.Grants), err
}

func isNamed(name sqlname.Identifier) func(Schema) bool {
	return func(s Schema) bool { return s.Name == name }
}

// schemasBeside lists a schema and the declared ones over the same Glue database. It gives none if the schema is unknown.
func (e *Engine) schemasBeside(ctx context.Context, name sqlname.Identifier, planned []Schema) ([]Schema, error) {
	all, err := e.declaredSchemas(ctx, planned)
	if err != nil {
		return nil, err
	}
	own, found := lists.Find(all, isNamed(name))
	if !found {
		own, err = e.FindSchema(ctx, name)
		if errors.Is(err, store.ErrNotDeclared) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, own)
	}
	return over(own.GlueDatabase, all), nil
}

func (e *Engine) declaredSchemas(ctx context.Context, planned []Schema) ([]Schema, error) {
	stored, err := store.AllDeclared[Schema](ctx, e.store)
	return slices.Concat(planned, lists.Reject(stored, func(s Schema) bool { return slices.ContainsFunc(planned, isNamed(s.Name)) })), err
}

// over picks the schemas of a Glue database, in the order of their names.
func over(glueDatabase string, all []Schema) []Schema {
	picked := lists.Filter(all, func(s Schema) bool { return strings.EqualFold(s.GlueDatabase, glueDatabase) })
	slices.SortFunc(picked, func(a, b Schema) int { return cmp.Compare(a.Name, b.Name) })
	return picked
}

// checkNewReaders refuses to open a schema to someone who cannot read the source of one of its tables.
// Those who have it already are left to each table's own check, so that the schema can still be changed.
func (e *Engine) checkNewReaders(ctx context.Context, s Schema, live warehouse.ExternalSchema) error {
	audience := s.Audience()
	isMoving := live.Owner != "" && !strings.EqualFold(live.GlueDatabase, s.GlueDatabase)
	switch {
	case isMoving:
		carried, err := e.grantedByOthers(ctx, s.Name)
		if err != nil {
			return err
		}
		audience.Readers = redshiftsql.Union(audience.Readers, append(carried, redshiftsql.User(cmp.Or(s.Owner, live.Owner))))
	case len(audience.Readers) > 0:
		holders, err := e.warehouse.Holders(ctx, redshiftsql.Usage(s.Name))
		if err != nil {
			return err
		}
		audience.Readers = without(audience.Readers, append(holders, redshiftsql.User(live.Owner)))
	}
	if len(audience.Readers) == 0 {
		return nil
	}
	tables, err := e.tablesIn(ctx, s)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := e.tables.CheckAudience(ctx, table, audience); err != nil {
			return err
		}
	}
	return nil
}

// tablesIn lists the declared tables of a schema's Glue database, through whichever schema they were made, and those whose Iceberg table is there.
func (e *Engine) tablesIn(ctx context.Context, s Schema) (tables []sqlname.Relation, err error) {
	declared, err := e.tables.DeclaredTables(ctx)
	if err != nil {
		return nil, err
	}
	published, err := e.tables.PublishedIn(ctx, s.GlueDatabase)
	if err != nil {
		return nil, err
	}
	for _, table := range declared {
		home, err := e.FindSchema(ctx, table.Schema)
		if err != nil && !errors.Is(err, store.ErrNotDeclared) {
			return nil, err
		}
		if table.Schema == s.Name || strings.EqualFold(home.GlueDatabase, s.GlueDatabase) || slices.Contains(published, table) {
			tables = append(tables, table)
		}
	}
	return tables, nil
}
