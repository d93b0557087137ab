package sandboxtest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
)

// respellings turn the plain SQL with which the shared suites set up their tables into MySQL's. Anything else is for Database.Either.
var respellings = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`::\w+`), ""},
	{regexp.MustCompile(`'(\d{4}-\d\d-\d\d(?: [\d:.]+)?)Z'`), "'$1'"},
	{regexp.MustCompile(`(?i)\btimestamp\b`), "DATETIME(6)"},
	{regexp.MustCompile(`(?i)\btimestamptz\b`), "TIMESTAMP(6) NULL"},
	{regexp.MustCompile(`(?i)\btext\b`), "VARCHAR(700)"},
	{regexp.MustCompile(`([^".])\blines\b`), `$1"lines"`},
	{regexp.MustCompile(`\bretention\.`), "retention_"},
	// MySQL ignores a key that is declared with its column.
	{regexp.MustCompile(`REFERENCES ("?\w+"?)( ON|[,)]|;|$)`), "REFERENCES $1 (id)$2"},
	{regexp.MustCompile(`(ADD (?:COLUMN )?(\w+) (?i:int|integer)) REFERENCES`), "$1, ADD FOREIGN KEY ($2) REFERENCES"},
	{regexp.MustCompile(`((\w+) (?i:int|integer)(?: PRIMARY KEY| NOT NULL| UNIQUE)?) REFERENCES`), "$1, FOREIGN KEY ($2) REFERENCES"},
	{regexp.MustCompile(`ALTER (?:COLUMN )?(\w+) TYPE`), "MODIFY $1"},
	{regexp.MustCompile(`(\w+) \* interval '1 (\w+)'`), "INTERVAL $1 $2"},
	{regexp.MustCompile(`generate_series\((\d+), (\d+)\) (\w+)`), "(WITH RECURSIVE s ($3) AS (SELECT $1 UNION ALL SELECT $3 + 1 FROM s WHERE $3 < $2) SELECT $3 FROM s) AS $3"},
	{regexp.MustCompile(`\bAS TABLE\b`), "AS SELECT * FROM"},
	{regexp.MustCompile(`(INSERT INTO \S+) TABLE\b`), "$1 SELECT * FROM"},
	{regexp.MustCompile(`^$`), "DO 0"},
}

var (
	unnamedIndex = regexp.MustCompile(`INDEX ON\b`)
	indexes      atomic.Int64
)

func inMySQL(statements string) string {
	for _, r := range respellings {
		statements = r.pattern.ReplaceAllString(statements, r.with)
	}
	return unnamedIndex.ReplaceAllStringFunc(statements, func(string) string { return fmt.Sprintf("INDEX index_%d ON", indexes.Add(1)) })
}

// respeller is a connection that takes SQL, and prints times, as PostgreSQL does.
type respeller struct{ connection }

func (r respeller) run(ctx context.Context, statements string) ([][]string, error) {
	rows, err := r.connection.run(ctx, inMySQL(statements))
	for _, row := range rows {
		for i := range row {
			row[i] = strings.TrimSuffix(row[i], ".000000")
		}
	}
	return rows, err
}
