package rds_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const customTypes = `CREATE TYPE mood AS ENUM ('sad', 'ok', 'so so'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN price AS numeric(7,2); CREATE DOMAIN tags AS text[]`

// edges has, for each type, the values that are hardest to keep.
var edges = map[string][]string{
	"boolean":          {"t", "f"},
	"smallint":         {"-32768", "32767"},
	"integer":          {"-2147483648", "2147483647"},
	"bigint":           {"-9223372036854775808", "9223372036854775807"},
	"real":             {"NaN", "-Infinity", "-0", "1e-45", "3.4028235e38"},
	"double precision": {"NaN", "Infinity", "-0", "5e-324", "0.30000000000000004"},
	"numeric":          {"NaN", "Infinity", "-Infinity", "1.500", "1e-300", "-1e300"},
	"numeric(18,9)":    {"NaN", "123456789.000000001", "-0.000000001", "0", "10000"},
	"numeric(38,0)":    {"NaN", strings.Repeat("9", 38), "-" + strings.Repeat("9", 38), "100000000"},
	"numeric(38,38)":   {"0." + strings.Repeat("9", 38), "-1e-38", "0"},
	"numeric(60,30)":   {"NaN", "1e-30", "1e29"},
	"price":            {"NaN", "-99999.99", "0.10"},
	"date":             {"infinity", "-infinity", "4713-01-01 BC", "5874897-12-31", "1969-12-31"},
	"timestamp":        {"infinity", "-infinity", "4713-01-01 BC", "294276-12-31 23:59:59.999999", "294247-01-10 04:00:54.775807", "294247-01-10 04:00:54.775808"},
	"timestamptz":      {"infinity", "-infinity", "1883-11-18 12:03:57.000001-04:56:02", "2024-03-31 02:30+02"},
	"time":             {"24:00", "23:59:59.999999"},
	"timetz":           {"00:00+15:59", "12:00:00.5-03:30"},
	"interval":         {"-1 mon +30 days -00:00:00.000001", "36:00:00", "-178000000 years"},
	"uuid":             {"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	"text":             {"", " ", "O'Hara \\N \t\n", "🙂 café", "PGCOPY"},
	"varchar(4)":       {"", "ab  "},
	"char(4)":          {"", "ab"},
	"bpchar":           {"ab  "},
	"bytea":            {`\x`, `\x00ff`},
	"json":             {`{"b": 1,  "b": 2.50}`, "null"},
	"jsonb":            {`{"n": 1.50, "s": "\u00e9"}`, "null"},
	"integer[]":        {"{}", "{NULL}", "[0:1][-1:0]={{1,2},{3,NULL}}"},
	"text[]":           {`{"NULL",NULL,"","a,\"b"}`},
	"float8[]":         {"{0.30000000000000004,NaN}"},
	"tags":             {"{a}"},
	"mood":             {"so so"},
	"mood[]":           {`{sad,"so so"}`},
	"pair":             {"(,)", `(1,"")`},
	"inet":             {"10.0.0.1", "10.0.0.1/8", "::1"},
	"money":            {"-92233720368547758.08"},
	"bit(3)":           {"101"},
	"tstzrange":        {"empty", "[2024-01-01Z,)"},
	"regtype":          {"mood"},
	"point":            {"(0.1,-0)"},
	"tsvector":         {"'a b':1A"},
}

// roundTrip wants the same text from a table after its archive and restore, and from a new table that it is restored into.
func roundTrip(t testing.TB, chunkRows int64, types []string, rows [][]string) {
	columns := []string{"id int GENERATED ALWAYS AS IDENTITY", "created_at timestamptz DEFAULT '2025-05-01Z'", "twice int GENERATED ALWAYS AS (id * 2) STORED"}
	for i, name := range types {
		columns = append(columns, fmt.Sprintf(`"Odd ""%d" %s`, i, name))
	}
	w := newWorld(t, customTypes, "CREATE TABLE issuance ("+strings.Join(columns, ", ")+")")
	w.client.ChunkRows = chunkRows
	w.db.Exec("INSERT INTO issuance VALUES " + strings.Join(lists.Map(rows, func(row []string) string { return "(DEFAULT, DEFAULT, DEFAULT, " + strings.Join(row, ", ") + ")" }), ", "))
	text := func(table string) []string {
		return lists.Map(w.db.Query("SET extra_float_digits = 3; SET DateStyle = ISO; SET IntervalStyle = postgres; SELECT t::text FROM "+table+" t"), func(row []string) string { return row[0] })
	}
	want := text("issuance")
	for _, hostile := range []string{"extra_float_digits = -5", "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "array_nulls = off"} {
		w.db.Exec("ALTER DATABASE " + w.db.Name + " SET " + hostile)
	}
	check.NoError(w.t, w.apply())
	check.SameItems(w.t, nil, text("issuance"), "the rows that stayed")
	check.NoError(w.t, w.restore(restoreOfMay("audit")))
	check.NoError(w.t, w.restore(restoreOfMay("")))
	check.SameItems(w.t, want, text("audit"), "the rows in a new table")
	check.SameItems(w.t, want, text("issuance"), "the rows in their table")
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func TestEveryEdgeOfEveryTypeComesBack(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these types")
	t.Parallel()
	types, rows := slices.Sorted(maps.Keys(edges)), make([][]string, 7)
	for i := range rows {
		rows[i] = lists.Map(types, func(name string) string {
			if i >= len(edges[name]) {
				return "NULL"
			}
			return literal(edges[name][i])
		})
	}
	roundTrip(t, rds.DefaultChunkRows, types, rows)
}

type generatedColumn struct {
	name   string
	values *rapid.Generator[string]
}

func anyColumn(t *rapid.T) generatedColumn {
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		precision := rapid.IntRange(1, 40).Draw(t, "precision")
		scale := rapid.IntRange(0, precision).Draw(t, "scale")
		return generatedColumn{fmt.Sprintf("numeric(%d,%d)", precision, scale), rapid.StringMatching(fmt.Sprintf(`NaN|-?0[0-9]{0,%d}\.[0-9]{0,%d}`, precision-scale, scale))}
	case 1:
		return rapid.SampledFrom([]generatedColumn{
			{"text", rapid.StringMatching(`[^\x00]*`)},
			{"bytea", rapid.StringMatching(`\\x([0-9a-f]{2})*`)},
			{"uuid", rapid.StringMatching(`[0-9a-f]{32}`)},
			{"float8", rapid.Map(rapid.Float64(), func(x float64) string { return fmt.Sprint(x) })},
			{"timestamptz", rapid.StringMatching(`[1-4][0-5][0-9]{2}-0[1-9]-1[0-9] 1[0-9]:00:00\.[0-9]{6}Z( BC)?`)},
		}).Draw(t, "column")
	}
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(edges))).Draw(t, "type")
	return generatedColumn{name, rapid.SampledFrom(edges[name])}
}

func TestArchiveThenRestoreIsTheIdentity(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these types")
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		columns := rapid.SliceOfN(rapid.Custom(anyColumn), 4, 24).Draw(r, "columns")
		rows := make([][]string, rapid.IntRange(1, 40).Draw(r, "rows"))
		for i := range rows {
			rows[i] = lists.Map(columns, func(c generatedColumn) string {
				return rapid.OneOf(rapid.Map(c.values, literal), rapid.Map(c.values, literal), rapid.Just("NULL")).Draw(r, "value")
			})
		}
		roundTrip(shrinkable{t, r}, rapid.Int64Range(10, 40).Draw(r, "chunk"), lists.Map(columns, func(c generatedColumn) string { return c.name }), rows)
	})
}

// shrinkable hands failures to rapid.
type shrinkable struct {
	*testing.T
	property *rapid.T
}

func (s shrinkable) Fatal(args ...any)                 { s.property.Fatal(args...) }
func (s shrinkable) Fatalf(format string, args ...any) { s.property.Fatalf(format, args...) }
