package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// ErrNotFound means that the catalog was read and the object is not in it.
var ErrNotFound = errors.New("not found")

// ErrAmbiguous means that several relations have a name, in different letter cases.
var ErrAmbiguous = errors.New("several tables have this name in different letter cases")

// Table is a local table or bound view, under the name that the catalog gives it.
type Table struct {
	Name    sqlname.Relation
	IsTable bool
	Columns []Column
	// PrimaryKey is as declared. Redshift does not enforce it.
	PrimaryKey []sqlname.Identifier
	// SortedBy is the leading column of the sort key, if there is one.
	SortedBy sqlname.Identifier
}

// Column is a column with its type as the catalog spells it.
type Column struct {
	Name sqlname.Identifier
	Type string
}

// FindTable looks a table up in any letter case.
func (c *Client) FindTable(ctx context.Context, name sqlname.Relation) (Table, error) {
	rows, err := c.findRelation(ctx, "table "+name.String(), columnsPart, name)
	if err != nil {
		return Table{}, err
	}
	table := Table{Name: relationOf(rows[0]), IsTable: rows[0][2] == "r", PrimaryKey: redshiftsql.ParsePrimaryKey(rows[0][5]), SortedBy: sortedBy(rows)}
	for _, row := range rows {
		if relationOf(row) != table.Name {
			return Table{}, fmt.Errorf("looking up table %s: %w", name, ErrAmbiguous)
		}
		table.Columns = append(table.Columns, Column{Name: sqlname.Identifier(row[3]), Type: row[4]})
	}
	return table, nil
}

// ListTables lists the tables of a schema, without its views.
func (c *Client) ListTables(ctx context.Context, schema sqlname.Identifier) ([]Table, error) {
	return c.listTables(ctx, redshiftsql.Pattern{Schema: schema})
}

// listTables lists the tables whose names begin as a pattern does.
func (c *Client) listTables(ctx context.Context, pattern redshiftsql.Pattern) ([]Table, error) {
	rows, err := c.QueryShared(ctx, pattern.SelectColumns())
	if err != nil {
		return nil, fmt.Errorf("listing the tables of schema %s: %w", pattern.Schema, err)
	}
	var tables []Table
	for _, row := range rows {
		if len(tables) == 0 || tables[len(tables)-1].Name != relationOf(row) {
			tables = append(tables, Table{Name: relationOf(row), IsTable: true, PrimaryKey: redshiftsql.ParsePrimaryKey(row[5])})
		}
		last := &tables[len(tables)-1]
		last.Columns = append(last.Columns, Column{Name: sqlname.Identifier(row[3]), Type: row[4]})
	}
	return tables, nil
}

// FindPeriodTables lists the tables that fit a pattern, oldest period first.
func (c *Client) FindPeriodTables(ctx context.Context, pattern redshiftsql.Pattern) ([]Table, error) {
	candidates, err := c.listTables(ctx, pattern)
	if err != nil {
		return nil, err
	}
	byPeriod := map[period.Period]Table{}
	for _, table := range candidates {
		p := pattern.PeriodOf(table.Name)
		if p.IsZero() {
			continue
		}
		if _, twice := byPeriod[p]; twice {
			return nil, fmt.Errorf("looking up table %s: %w", table.Name, ErrAmbiguous)
		}
		byPeriod[p] = table
	}
	return lists.Map(slices.SortedFunc(maps.Keys(byPeriod), period.Period.Compare), func(p period.Period) Table { return byPeriod[p] }), nil
}

// sortedBy reads the rows of ColumnsLookup. An interleaved key numbers its first column -1.
func sortedBy(columns []Row) sqlname.Identifier {
	first, found := lists.Find(columns, func(row Row) bool { return row[6] == "1" || row[6] == "-1" })
	if !found {
		return ""
	}
	return sqlname.Identifier(first[3])
}

// IdentityColumns names a table's columns that refuse an inserted value.
func (c *Client) IdentityColumns(ctx context.Context, table sqlname.Relation) (names []sqlname.Identifier, err error) {
	rows, err := c.Query(ctx, redshiftsql.SelectIdentityColumns(table))
	if err != nil {
		return nil, fmt.Errorf("listing the IDENTITY columns of %s: %w", table, err)
	}
	for _, row := range rows {
		names = append(names, sqlname.Identifier(row[0]))
	}
	return names, nil
}

// Relation is a table or a view, as far as is needed to tell whether a view can be replaced or has changed.
type Relation struct {
	IsView, LateBinding bool
	// TextDigest changes whenever the view's definition does.
	TextDigest string
}

// FindRelation looks up a table or a view of any kind.
func (c *Client) FindRelation(ctx context.Context, name sqlname.Relation) (Relation, error) {
	rows, err := c.findRelation(ctx, name.String(), relationPart, name)
	if err != nil {
		return Relation{}, err
	}
	return Relation{IsView: rows[0][0] == "v", TextDigest: rows[0][1], LateBinding: rows[0].Bool(2)}, nil
}

// Existing picks the tables and views that exist, in one statement.
func (c *Client) Existing(ctx context.Context, relations ...sqlname.Relation) ([]sqlname.Relation, error) {
	found, err := c.lookUpEach(ctx, redshiftsql.RelationLookup, relations)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", relations[0], err)
	}
	return lists.Filter(relations, func(r sqlname.Relation) bool { return len(found[r]) > 0 }), nil
}

// Presence says how much of a relation's name exists.
type Presence struct{ HasSchema, HasRelation bool }

// FindPresence looks up a relation and its schema.
func (c *Client) FindPresence(ctx context.Context, r sqlname.Relation) (Presence, error) {
	rows, err := c.Query(ctx, redshiftsql.SelectPresence(r))
	if err != nil {
		return Presence{}, fmt.Errorf("looking up %s: %w", r, err)
	}
	return Presence{HasSchema: len(rows) > 0, HasRelation: len(rows) > 0 && rows[0][0] != ""}, nil
}

// FindSchemaOwner looks up a schema, local or external.
func (c *Client) FindSchemaOwner(ctx context.Context, schema sqlname.Identifier) (sqlname.Identifier, error) {
	rows, err := c.find(ctx, "schema "+schema.String(), redshiftsql.SelectSchemaOwner(schema))
	if err != nil {
		return "", err
	}
	return sqlname.Identifier(rows[0][0]), nil
}

// ExternalSchema is a schema over a Glue database.
type ExternalSchema struct {
	GlueDatabase string
	Role         redshiftsql.Role
	Owner        sqlname.Identifier
}

// FindExternalSchema looks up an external schema.
func (c *Client) FindExternalSchema(ctx context.Context, schema sqlname.Identifier) (ExternalSchema, error) {
	rows, err := c.find(ctx, "external schema "+schema.String(), redshiftsql.SelectExternalSchema(schema))
	if err != nil {
		return ExternalSchema{}, err
	}
	var options struct {
		Role redshiftsql.Role `json:"IAM_ROLE"`
	}
	if err := json.Unmarshal([]byte(rows[0][1]), &options); err != nil {
		return ExternalSchema{}, fmt.Errorf("reading the options of external schema %s: %w", schema, err)
	}
	return ExternalSchema{GlueDatabase: rows[0][0], Role: options.Role, Owner: sqlname.Identifier(rows[0][2])}, nil
}

// Holders lists who has been granted a privilege.
func (c *Client) Holders(ctx context.Context, privilege redshiftsql.Privilege) ([]redshiftsql.Grantee, error) {
	rows, err := c.LookUp(ctx, privilege.Holders, privilege.Object)
	if err != nil {
		return nil, fmt.Errorf("listing grants: %w", err)
	}
	holders := make([]redshiftsql.Grantee, len(rows))
	for i, row := range rows {
		holders[i] = redshiftsql.Grantee{Kind: redshiftsql.GranteeKind(row[0]), Name: sqlname.Identifier(row[1])}
	}
	return holders, nil
}

// SeesAllPolicies reports whether an empty answer about masking or row-level security proves their absence.
// Redshift answers a user who lacks the privilege with no rows, and no error.
func (c *Client) SeesAllPolicies(ctx context.Context) (bool, error) {
	user, err := c.find(ctx, "the current user", redshiftsql.SelectSuperuser)
	if err != nil {
		return false, err
	}
	if user[0].Bool(1) {
		return true, nil
	}
	// One page of AWS's guide shows masking to sys:secadmin, and another to those who may read the system tables.
	name := sqlname.Identifier(user[0][0])
	admin, adminErr := c.QueryShared(ctx, redshiftsql.SelectSecurityAdmin(name))
	monitor, monitorErr := c.QueryShared(ctx, redshiftsql.SelectMonitorRole(name))
	return len(admin) > 0 && len(monitor) > 0, errors.Join(adminErr, monitorErr)
}

func (c *Client) find(ctx context.Context, what string, query redshiftsql.Statement) ([]Row, error) {
	rows, err := c.QueryShared(ctx, query)
	return requireRows(what, rows, err)
}

func (c *Client) findRelation(ctx context.Context, what string, part overviewPart, r sqlname.Relation) ([]Row, error) {
	rows, err := c.lookUpPart(ctx, part, r)
	return requireRows(what, rows, err)
}

// requireRows turns the empty result of a lookup into ErrNotFound.
func requireRows(what string, rows []Row, err error) ([]Row, error) {
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", what, err)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("looking up %s: %w", what, ErrNotFound)
	}
	return rows, nil
}

func relationOf(row Row) sqlname.Relation {
	return sqlname.Relation{Schema: sqlname.Identifier(row[0]), Name: sqlname.Identifier(row[1])}
}
