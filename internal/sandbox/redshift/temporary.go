package redshift

import (
	"context"
	"fmt"
	"io"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

// temporary names a table or view that is made just before the query runs and dropped just after.
func (p *plan) temporary(kind string, create func(ctx context.Context, c *conn, name string) error) string {
	name := fmt.Sprintf(`pg_temp."sandbox %d"`, len(p.steps))
	p.steps = append(p.steps, func(ctx context.Context, c *conn) error { return create(ctx, c, name) })
	p.cleanup = append([]string{"DROP " + kind + " " + name}, p.cleanup...)
	return name
}

// load makes a temporary table that anyone can read, from lines made by appendRow.
func (s *Session) load(ctx context.Context, c *conn, table, columns string, lines io.Reader) error {
	if err := c.exec(ctx, s.asSystem("CREATE TEMP TABLE "+table+" ("+columns+")", "GRANT ALL ON "+table+" TO PUBLIC")...); err != nil {
		return err
	}
	_, err := c.CopyFrom(ctx, lines, "COPY "+table+" FROM STDIN")
	return err
}

func columnNames(columns []lake.Column) []string {
	return lists.Map(columns, func(c lake.Column) string { return c.Name })
}

func declare(columns []lake.Column) string {
	return strings.Join(lists.Map(columns, func(c lake.Column) string { return dialect.Quote(c.Name) + " " + postgresType(c.Type) }), ", ")
}

func postgresType(t lake.Type) string {
	if t.Kind == lake.Varbyte {
		return "bytea" // It reads hex, where varbyte would take the digits for text.
	}
	return t.String()
}

// appendRow adds a line in the text format of PostgreSQL's COPY.
func appendRow(data []byte, row lake.Row) []byte {
	for i, value := range row {
		if i > 0 {
			data = append(data, '\t')
		}
		if value == nil {
			data = append(data, `\N`...)
		}
		for _, b := range value {
			switch b {
			case '\\', '\t', '\n', '\r':
				data = fmt.Appendf(data, `\%03o`, b)
			default:
				data = append(data, b)
			}
		}
	}
	return append(data, '\n')
}
