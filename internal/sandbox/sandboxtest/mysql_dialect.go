package sandboxtest

import (
	"context"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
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
	{regexp.MustCompile(`(?i)\btext (PRIMARY KEY|UNIQUE|REFERENCES)`), "VARCHAR(700) $1"},
	{regexp.MustCompile(`(?i)\btext DEFAULT ('.*?')`), "LONGTEXT DEFAULT ($1)"},
	{regexp.MustCompile(`(?i)\btext\b`), "LONGTEXT"},
	{regexp.MustCompile(`string_agg\((.*?), ('.*?')( ORDER BY \w+)?\)`), "GROUP_CONCAT($1$3 SEPARATOR $2)"},
	{regexp.MustCompile(`DROP CONSTRAINT \w+_pkey`), "DROP PRIMARY KEY"},
	{regexp.MustCompile(`DROP INDEX ((\w+?)_\w+_idx)`), "DROP INDEX $1 ON $2"},
	{regexp.MustCompile(`INDEX ON ("?(\w+)"?) \((\w+)`), "INDEX ${2}_${3}_idx ON $1 ($3"},
	{regexp.MustCompile(`\bpg_sleep\b`), "SLEEP"},
	{regexp.MustCompile(`\bCHR\((\d+)\)`), "CHAR($1 USING utf8mb4)"},
	{regexp.MustCompile(`([^".])\blines\b`), `$1"lines"`},
	{regexp.MustCompile(`\bretention\.`), "retention_"},
	// MySQL ignores a key that is declared with its column.
	{regexp.MustCompile(`REFERENCES ("?\w+"?)( ON|[,)]|;|$)`), "REFERENCES $1 (id)$2"},
	{regexp.MustCompile(`(ADD (?:COLUMN )?(\w+) (?i:int|integer)) REFERENCES`), "$1, ADD CONSTRAINT $$table_${2}_fkey FOREIGN KEY ($2) REFERENCES"},
	{regexp.MustCompile(`((\w+) (?i:int|integer)(?: PRIMARY KEY| NOT NULL| UNIQUE)?) REFERENCES`), "$1, CONSTRAINT $$table_${2}_fkey FOREIGN KEY ($2) REFERENCES"},
	{regexp.MustCompile(`((\w+) int) (CONSTRAINT \w+) REFERENCES`), "$1, $3 FOREIGN KEY ($2) REFERENCES"},
	{regexp.MustCompile(`ALTER (?:COLUMN )?(\w+) TYPE`), "MODIFY $1"},
	{regexp.MustCompile(`(\w+) \* interval '1 (\w+)'`), "INTERVAL $1 $2"},
	{regexp.MustCompile(`generate_series\((\d+), (\d+)\) (\w+)`), "(WITH RECURSIVE s ($3) AS (SELECT $1 UNION ALL SELECT $3 + 1 FROM s WHERE $3 < $2) SELECT $3 FROM s) AS $3"},
	{regexp.MustCompile(`INTERVAL '(\d+) (\w+?)s?'`), "INTERVAL $1 $2"},
	{regexp.MustCompile(`^DROP SCHEMA retention CASCADE$`), "DROP TABLE retention_archives, retention_slices, retention_trail, retention_records, retention_private_records"},
	{regexp.MustCompile(`\bAS TABLE\b`), "AS SELECT * FROM"},
	{regexp.MustCompile(`(INSERT INTO \S+) TABLE\b`), "$1 SELECT * FROM"},
	{regexp.MustCompile(`^(VACUUM\b.*|CLUSTER\b.*)?$`), "DO 0"},
}

var (
	oneStatement = regexp.MustCompile(`(?:'[^']*'|[^';])+`)
	changedTable = regexp.MustCompile(`TABLE (?:\w+\.)?"?(\w+)`)
	// insertValues takes in the first row.
	insertValues = regexp.MustCompile(`^INSERT INTO (\S+) VALUES \(((?:'[^']*'|\([^)]*\)|[^')])*)\)`)
	oneValue     = regexp.MustCompile(`(?:'[^']*'|\([^)]*\)|[^',])+`)
)

func inMySQL(statement string) string {
	for _, r := range respellings {
		statement = r.pattern.ReplaceAllString(statement, r.with)
	}
	if table := changedTable.FindStringSubmatch(statement); table != nil {
		return strings.ReplaceAll(statement, "$table", table[1])
	}
	return statement
}

// respeller is a connection that takes SQL, and prints times, as PostgreSQL does.
type respeller struct{ connection }

func (r respeller) run(ctx context.Context, statements string) (rows [][]string, err error) {
	for _, statement := range oneStatement.FindAllString(statements, -1) {
		rows, err = r.connection.run(ctx, r.namingColumns(ctx, inMySQL(strings.TrimSpace(statement))))
		if err != nil {
			return nil, err
		}
	}
	for _, row := range rows {
		for i := range row {
			row[i] = strings.TrimSuffix(row[i], ".000000")
		}
	}
	return rows, nil
}

// namingColumns lets an INSERT leave out the last columns.
func (r respeller) namingColumns(ctx context.Context, statement string) string {
	match := insertValues.FindStringSubmatch(statement)
	if match == nil {
		return statement
	}
	columns, _ := r.connection.run(ctx, "SHOW COLUMNS FROM "+match[1]) // The INSERT meets the same error.
	given := len(oneValue.FindAllString(match[2], -1))
	if given >= len(columns) {
		return statement
	}
	names := lists.Map(columns[:given], func(column []string) string { return sqlname.Identifier(column[0]).SQL() })
	return strings.Replace(statement, " VALUES ", " ("+strings.Join(names, ", ")+") VALUES ", 1)
}
