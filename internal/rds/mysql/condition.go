package mysql

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	client "github.com/go-sql-driver/mysql"
	"github.com/google/uuid"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// dialect prints a condition. IS NULL would also be true of a zero date, though only in a column that is NOT NULL.
var dialect = condition.Dialect{Text: literal, Column: sqlname.Identifier.SQL, IsNull: "<=> NULL", AfterPattern: ` ESCAPE '\'`}

// kindOfForm takes a TIMESTAMP to have no zone, as the session reads it in UTC.
var kindOfForm = map[rowfile.Form]condition.Kind{
	rowfile.Smallint: condition.Number, rowfile.Integer: condition.Number, rowfile.Bigint: condition.Number,
	rowfile.Numeric: condition.Number, rowfile.Real: condition.Number, rowfile.Double: condition.Number, rowfile.Boolean: condition.Number,
	rowfile.Date: condition.Date, rowfile.Timestamp: condition.Timestamp, rowfile.Timestamptz: condition.Timestamp,
	rowfile.Text: condition.Text, rowfile.UUID: condition.Symbol,
}

// conditionColumn casts the types into which the server would convert a literal, with a result that depends on the plan: 24 becomes the YEAR 2024.
func conditionColumn(c rowfile.Column) condition.Column {
	column := condition.Column{Name: sqlname.Identifier(c.Name), Type: strings.TrimSuffix(c.Type, collationSQL(c)), Kind: kindOfForm[c.Form]}
	switch c.BaseType() {
	case "tinyint":
		column.IsFlag = true
	case "bit":
		column.IsFlag = c.Form == rowfile.Boolean
		column.CastTo = "UNSIGNED"
	case "year":
		column.CastTo = "SIGNED"
	case "timestamp":
		column.CastTo = "DATETIME(6)"
	case "decimal":
		column.Kind = condition.Number
	case "json":
		column.Kind = condition.Opaque
	case "enum":
		column.Kind = condition.Symbol
		if members := membersOf(c); members != nil {
			column.Admits = func(text string) bool { return text == "" || slices.Contains(members, text) }
		}
	case "uuid":
		column.Admits = func(text string) bool { return len(text) <= len(uuid.Nil.String()) && uuid.Validate(text) == nil }
	case "inet4", "inet6":
		column.Kind = condition.Symbol
		column.Admits = func(text string) bool {
			address, err := netip.ParseAddr(text)
			return err == nil && address.Zone() == "" && address.Is4() == (c.BaseType() == "inet4")
		}
	}
	return column
}

func (s source) CheckCondition(ctx context.Context, where condition.Condition, table sqlname.Relation) (condition.Checked, error) {
	if where.IsZero() {
		return condition.Checked{}, nil
	}
	live, err := s.Describe(ctx, table)
	if err != nil {
		return condition.Checked{}, err
	}
	return s.checkCondition(ctx, where, condition.Table{Name: table, Columns: lists.Map(live.Columns, conditionColumn)}, table.SQL())
}

// CheckConditionOnFiles takes any text for an ENUM that has changed, since another file may have it as a member.
func (s source) CheckConditionOnFiles(ctx context.Context, where condition.Condition, table sqlname.Relation, columns []rowfile.Column) (checked condition.Checked, err error) {
	live, err := s.Describe(ctx, table)
	if err != nil {
		return checked, err
	}
	own := condition.Table{Name: table, Columns: lists.Map(columns, conditionColumn)}
	var named []rowfile.Column
	for i, c := range columns {
		if hasMembers(c) && !slices.Contains(live.Columns, c) {
			own.Columns[i].Admits = nil
		}
		if slices.Contains(where.Columns(), sqlname.Identifier(c.Name)) {
			named = append(named, comparedAs(c, live.Columns))
		}
	}
	err = s.conn.inRollback(ctx, func() error {
		if err := s.conn.stage(ctx, stagedTable, named); err != nil {
			return err
		}
		checked, err = s.checkCondition(ctx, where, own, s.conn.temporary(stagedTable))
		return err
	})
	return checked, err
}

// checkCondition takes the SQL of a table that has the columns which the condition reads.
func (s source) checkCondition(ctx context.Context, where condition.Condition, own condition.Table, from string) (condition.Checked, error) {
	var other condition.Table
	if name, hasSubquery := where.OtherTable(); hasSubquery {
		live, err := s.Describe(ctx, name)
		if err != nil {
			return condition.Checked{}, err
		}
		other = condition.Table{Name: name, Columns: lists.Map(live.Columns, conditionColumn)}
	}
	checked, err := where.Check(own, other)
	if err != nil {
		return condition.Checked{}, &report.InputError{Err: err}
	}
	// Only the server knows which collations can be compared, and who may read what.
	if _, err := s.conn.exec(ctx, "SELECT 1 FROM "+from+" WHERE "+checked.SQL(dialect)+" LIMIT 0"); err != nil {
		return condition.Checked{}, explainRefusal(err)
	}
	return checked, nil
}

// The server cannot bring two, three or more texts to one collation, or a literal into a column's character set.
const (
	mixOfTwoCollations   code = 1267
	mixOfThreeCollations code = 1270
	mixOfCollations      code = 1271
	cannotConvertText    code = 3854
	impossibleConversion code = 3988
)

// explainRefusal makes an InputError of the server's objection to a condition.
func explainRefusal(err error) error {
	fault, fromServer := errors.AsType[*client.MySQLError](err)
	switch {
	case !fromServer:
	case isDenied(err):
		return report.InputErrorf("", "this user must read every row that the condition looks at (%s): grant it SELECT", fault.Message)
	case isCode(err, mixOfTwoCollations, mixOfThreeCollations, mixOfCollations, cannotConvertText, impossibleConversion):
		return report.InputErrorf("", "the database cannot compare the texts of the condition (%s): "+
			"write only characters that the column can hold, and compare only columns of one collation", fault.Message)
	}
	return err
}

func (s source) ReadSubquery(ctx context.Context, where condition.Checked, other sqlname.Relation) (archive.Subquery, error) {
	var read archive.Subquery
	err := s.conn.scan(ctx, digestSubquery(where, other), nil, &read.Digest, &read.IsTableEmpty)
	return read, err
}

// digestSubquery gives the number and the summed hashes of a subquery's different values, and whether its table is empty.
// The values are told apart by their bytes, as DISTINCT would keep any one of those that a collation takes for equal.
func digestSubquery(where condition.Checked, other sqlname.Relation) string {
	query, _ := where.Subquery(dialect)
	hash := fmt.Sprintf("COALESCE(CAST(CONV(LEFT(SHA2(%s, 256), 15), 16, 10) AS UNSIGNED), 0)", inUTF8(condition.ValueColumn.SQL()))
	return fmt.Sprintf("SELECT CONCAT(COUNT(*), ' ', COALESCE(SUM(hash), 0)), NOT EXISTS (SELECT 1 FROM %s) FROM (SELECT DISTINCT %s AS hash FROM (%s) AS chosen) AS different",
		other.SQL(), hash, query)
}
