package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// dialect prints a condition. The session has standard_conforming_strings on, so a backslash is only itself.
var dialect = condition.Dialect{
	Text:   func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" },
	Column: sqlname.Identifier.SQL,
}

// kindOfType lacks the types of extensions, such as citext, whose own operators a session with no search path would not find.
var kindOfType = map[uint32]condition.Kind{
	pgtype.Int2OID: condition.Number, pgtype.Int4OID: condition.Number, pgtype.Int8OID: condition.Number,
	pgtype.NumericOID: condition.Number, pgtype.Float4OID: condition.Number, pgtype.Float8OID: condition.Number,
	pgtype.TextOID: condition.Text, pgtype.VarcharOID: condition.Text, pgtype.BPCharOID: condition.Text, pgtype.NameOID: condition.Text,
	pgtype.DateOID: condition.Date, pgtype.TimestampOID: condition.Timestamp, pgtype.TimestamptzOID: condition.TimestampTZ,
	pgtype.BoolOID: condition.Boolean, pgtype.UUIDOID: condition.Symbol,
}

// The columns of a table, and those of files. Where a file's type has been dropped, its values have their plain type.
const (
	tableColumns = `SELECT attnum, attname, atttypid AS base, false AS is_domain FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`
	fileColumns  = `SELECT attnum, attname, coalesce(to_regtype(declared), to_regtype(wire))::oid AS base, false AS is_domain
		FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS given (attname, declared, wire, attnum)`
)

// baseTypesQuery follows each domain among some columns down to its base type.
const baseTypesQuery = `
WITH RECURSIVE c AS (
	%s
	UNION ALL
	SELECT attnum, attname, typbasetype, true FROM c JOIN pg_type t ON t.oid = base AND typtype = 'd')
SELECT attname, format_type(base, NULL), base, typtype = 'e', is_domain FROM c JOIN pg_type t ON t.oid = base AND typtype <> 'd' ORDER BY attnum`

func (s source) CheckCondition(ctx context.Context, where condition.Condition, table sqlname.Relation) (condition.Checked, error) {
	if where.IsZero() {
		return condition.Checked{}, nil
	}
	own, err := s.describeForConditions(ctx, table)
	if err != nil {
		return condition.Checked{}, err
	}
	return s.checkCondition(ctx, where, own, table.SQL())
}

func (s source) CheckConditionOnFiles(ctx context.Context, where condition.Condition, table sqlname.Relation, columns []rowfile.Column) (condition.Checked, error) {
	names := lists.Map(columns, func(c rowfile.Column) string { return c.Name })
	declared := lists.Map(columns, func(c rowfile.Column) string { return c.Type })
	rows, _ := s.conn.Query(ctx, fmt.Sprintf(baseTypesQuery, fileColumns), names, declared, lists.Map(columns, rowfile.Column.WireType))
	own, err := collectColumns(rows, table)
	if err != nil {
		return condition.Checked{}, err
	}
	nulls := lists.Map(own.Columns, func(c condition.Column) string { return "NULL::" + c.Type + " AS " + c.Name.SQL() })
	return s.checkCondition(ctx, where, own, "(SELECT "+strings.Join(nulls, ", ")+") AS archived")
}

// checkCondition takes the SQL of rows that have the table's columns.
func (s source) checkCondition(ctx context.Context, where condition.Condition, own condition.Table, from string) (condition.Checked, error) {
	var err error
	var other condition.Table
	if name, hasSubquery := where.OtherTable(); hasSubquery {
		other, err = s.describeForConditions(ctx, name)
		if err != nil {
			return condition.Checked{}, explainRefusal(err)
		}
	}
	checked, err := where.Check(own, other)
	if err != nil {
		return condition.Checked{}, &report.InputError{Err: err}
	}
	// Only the server knows an enum's labels, and who may read what. With row_security off, it also refuses a table that a policy would filter.
	if _, err := s.conn.Exec(ctx, "SELECT FROM "+from+" WHERE "+checked.SQL(dialect)+" LIMIT 0"); err != nil {
		return condition.Checked{}, explainRefusal(err)
	}
	return checked, nil
}

func (i inspector) describeForConditions(ctx context.Context, table sqlname.Relation) (condition.Table, error) {
	rows, _ := i.conn.Query(ctx, fmt.Sprintf(baseTypesQuery, tableColumns), table.SQL())
	return collectColumns(rows, table)
}

func collectColumns(rows pgx.Rows, table sqlname.Relation) (condition.Table, error) {
	columns, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (condition.Column, error) {
		var c condition.Column
		var base uint32
		var isEnum, isDomain bool
		err := row.Scan(&c.Name, &c.Type, &base, &isEnum, &isDomain)
		c.Kind = kindOfType[base]
		if isEnum {
			c.Kind = condition.Symbol
		}
		if isEnum && isDomain { // An enum's operators do not take a domain over it.
			c.CastTo = c.Type
		}
		return c, err
	})
	if err != nil {
		return condition.Table{}, fmt.Errorf("reading the columns of %s: %w", table, err)
	}
	return condition.Table{Name: table, Columns: columns}, nil
}

// explainRefusal makes an InputError of the server's objection to a condition.
func explainRefusal(err error) error {
	fault, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case fromServer && fault.Code == insufficientPrivilege:
		return report.InputErrorf("", "this user must read every row that the condition looks at (%s): grant it SELECT, and let it bypass any row-level security", fault.Message)
	case fromServer && strings.HasPrefix(fault.Code, dataExceptionClass):
		return report.InputErrorf("", "the database refuses a value in the condition (%s): write one that the column can hold", fault.Message)
	}
	return err
}

// maskedUpstream is a hazard of a subquery's table, and of those that it reads if it is a view. Row-level security needs none, as it fails every statement.
var maskedUpstream = hazard{
	culprits: `, upstream AS (SELECT member FROM lineage UNION
		SELECT refobjid FROM upstream JOIN pg_rewrite r ON ev_class = member AND ev_type = '1'
		JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
		SELECT format('%I of %s', attname, attrelid::regclass) FROM pg_seclabel JOIN upstream ON objoid = member
		JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid WHERE classoid = 'pg_class'::regclass AND label ILIKE 'masked with%'`,
	complaint: "column %s is masked, so the subquery in where may match the wrong rows: remove the mask or, if this user reads it in clear",
	waivedBy:  rds.Masking,
}

func (i inspector) subqueryHazards(ctx context.Context, t rds.Table) ([]foundHazard, error) {
	other, hasSubquery := t.Where.OtherTable()
	if !hasSubquery || slices.Contains(t.AcceptRisks, rds.Masking) {
		return nil, nil
	}
	return findHazards(ctx, i.conn, other, []hazard{maskedUpstream})
}
