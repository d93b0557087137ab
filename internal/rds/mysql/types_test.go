package mysql

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sqlname"
)

// sample is a value as SQL, and as a reader of the file sees it.
type sample struct{ sql, read string }

type typeCase struct {
	sql, hive string
	samples   []sample
}

// alike is for literals that are read as they are written.
func alike(texts ...string) []sample {
	return lists.Map(texts, func(text string) sample { return sample{"'" + text + "'", text} })
}

var commonTypes = []typeCase{
	{"tinyint(1)", "smallint", alike("7", "-128")},
	{"tinyint unsigned", "smallint", alike("255")},
	{"smallint unsigned", "int", alike("65535")},
	{"mediumint", "int", alike("-8388608")},
	{"int(5) unsigned zerofill", "bigint", alike("4294967295", "3")},
	{"bigint", "bigint", alike("-9223372036854775808", "9007199254740993")},
	{"bigint unsigned", "decimal(20,0)", alike("18446744073709551615", "0", "10000")},
	{"year", "smallint", []sample{{"0", "0"}, {"2155", "2155"}}},
	{"bit(1)", "boolean", []sample{{"1", "true"}, {"0", "false"}}},
	{"bit(63)", "bigint", []sample{{"9223372036854775807", "9223372036854775807"}, {"49", "49"}}},
	{"bit(64)", "decimal(20,0)", []sample{{"18446744073709551615", "18446744073709551615"}, {"49", "49"}}},
	{"float", "float", alike("1.6777215e+07", "1.2345678", "1.2345679", "1e-45")},
	{"float(7,4)", "float", alike("999.9999")},
	{"float(9,3)", "float", []sample{{"999999.999", "1e+06"}}},
	{"double", "double", alike("1.7976931348623157e+308", "5e-324", "0.1")},
	{"decimal(10,2) zerofill", "decimal(10,2)", alike("0.50", "99999999.99", "0.00")},
	{"decimal(38,30)", "decimal(38,30)", alike("-99999999.999999999999999999999999999999", "0.000000000000000000000000000001")},
	{"decimal(65,30)", "string", alike("-99999999999999999999999999999999999.999999999999999999999999999999", "0.5", "100")},
	{"date", "date", alike("0001-01-01", "9999-12-31", "1582-10-10", "0000-00-00", "2020-00-15", "2020-02-31", "0000-01-01")},
	{"datetime(6)", "timestamp", alike("1969-12-31 23:59:59.999999", "0000-00-00 00:00:00", "2020-02-31 01:02:03.04", "9999-12-31 23:59:59")},
	{"timestamp(3)", "timestamp", []sample{{"'2038-01-19 03:14:07.999'", "2038-01-19 03:14:07.999+00"}, {"0", "0000-00-00 00:00:00"}}},
	{"time(6)", "string", alike("-838:59:59", "00:00:00", "-00:00:00.000001", "100:00:10")},
	{"char(5)", "string", []sample{{"'a  '", "a"}, {"''", ""}}},
	{"varchar(20) CHARACTER SET utf8mb4", "string", []sample{{"'😀 ''? '", "😀 '? "}, {"X'005C'", "\x00\\"}}},
	{"text CHARACTER SET utf8mb3", "string", alike("größe")},
	{"varchar(9) CHARACTER SET latin1", "string", []sample{{"X'E98081'", "é€\u0081"}, {"X'FF'", "ÿ"}}},
	{"varchar(9) CHARACTER SET ascii", "string", alike("plain")},
	{"varchar(9) CHARACTER SET cp932", "string", []sample{{"X'82A0'", "あ"}, {"X'8790'", "≒"}}},
	{"varchar(9) CHARACTER SET sjis", "string", []sample{{"X'8540'", "?"}}},
	{"varchar(9) CHARACTER SET ucs2", "string", []sample{{"X'D800'", "\uFFFD"}}},
	{"varchar(9) CHARACTER SET utf16", "string", alike("😀")},
	{"enum('2','1','','it''s') CHARACTER SET latin1", "string", []sample{{"'1'", "1"}, {"3", ""}, {"'none'", ""}, {"4", "it's"}}},
	{"set('','a','b')", "string", []sample{{"0", ""}, {"1", ""}, {"'b,a'", "a,b"}, {"3", "a"}}},
	{"binary(3)", "binary", []sample{{"X'FF'", `\xff0000`}}},
	{"blob", "binary", []sample{{"X'FE'", `\xfe`}, {"''", `\x`}}},
	{"point", "binary", []sample{{"POINT(1, 2)", `\x000000000101000000000000000000f03f0000000000000040`}}},
}

var mysqlTypes = []typeCase{
	{"json", "string", []sample{
		{`'{"b": [1, 0.1, null], "a": "é"}'`, `{"a": "é", "b": [1, 0.1, null]}`},
		{"'null'", "null"},
		{"CAST(1.10 AS JSON)", "1.10"},
		{"JSON_OBJECT('n', 12345678901234567890.123456789, 'é \"', JSON_ARRAY(JSON_OBJECT('d', DATE '2020-01-02'), 1e0 / 3, 2.50), 'b', X'00FF')",
			`{"b": "base64:type15:AP8=", "n": 12345678901234567890.123456789, "é \"": [{"d": "2020-01-02"}, 0.3333333333333333, 2.50]}`},
		{"JSON_ARRAY(JSON_ARRAY(JSON_ARRAY(TIME '01:02:03')), JSON_ARRAY(TIMESTAMP '2020-01-02 03:04:05.6'), '2020-01-02')",
			`[[["01:02:03.000000"]], ["2020-01-02 03:04:05.600000"], "2020-01-02"]`},
	}},
}

var mariaDBTypes = []typeCase{
	{"json", "string", alike(`{"b":1.10,  "a":1}`)},
	{"uuid", "string", []sample{{"'" + someUUID + "'", someUUID}, {"X'b3708a4a70ef80168026ef1947d90549'", "47d90549-ef19-8026-8016-b3708a4a70ef"}}},
	{"inet6", "string", alike("2001:db8::1", "::ffff:192.0.2.1")},
	{"inet4", "string", alike("192.0.2.1")},
	{"text COMPRESSED", "string", alike(strings.Repeat("long ", 50))},
	{"tinytext CHARACTER SET utf8mb4", "string", []sample{{"X'EDA080'", "\uFFFD"}}},
	{"char(9) CHARACTER SET ascii", "string", []sample{{"X'C3A9'", "??"}}},
}

func typeCases() []typeCase {
	if sandbox.IsMariaDB() {
		return append(mariaDBTypes, commonTypes...)
	}
	return append(mysqlTypes, commonTypes...)
}

// everyType gives the statements that make a table with the column c0, c1 and so on for each type, and a row for each sample.
func everyType(table string) []string {
	var definitions, inserts []string
	for i, c := range typeCases() {
		definitions = append(definitions, fmt.Sprintf("c%d %s NULL", i, c.sql))
		for _, value := range c.samples {
			inserts = append(inserts, fmt.Sprintf("INSERT IGNORE INTO %s (c%d) VALUES (%s)", table, i, value.sql))
		}
	}
	return append([]string{fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(definitions, ", "))}, inserts...)
}

func describe(t *testing.T, s source, table sqlname.Identifier) rds.Description {
	t.Helper()
	d, err := s.Describe(t.Context(), s.table(table))
	check.NoError(t, err)
	return d
}

// archived gives a file of a table's rows, which has their fingerprint.
func archived(t *testing.T, s source, table sqlname.Identifier) (*rowfile.File, rowfile.Fingerprint) {
	t.Helper()
	d := describe(t, s, table)
	writer, err := rowfile.NewWriter(d.Columns)
	check.NoError(t, err)
	var body bytes.Buffer
	writer.Begin(&body)
	var read, readBack rowfile.Fingerprint
	check.NoError(t, s.conn.readRows(t.Context(), d.Columns, "FROM "+d.Name.SQL(), func(row rowfile.Row) error {
		_ = read.Add(row)
		return writer.Add(row)
	}))
	check.NoError(t, writer.End())
	file, err := rowfile.Open(bytes.NewReader(body.Bytes()), int64(body.Len()))
	check.NoError(t, err)
	check.NoError(t, file.Each(readBack.Add))
	check.Equal(t, read, readBack)
	return file, read
}

func TestEveryTypeIsReadAsItsNaturalValue(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, everyType("things")...)
	file, _ := archived(t, s, "things")
	for i, c := range typeCases() {
		t.Run(c.sql, func(t *testing.T) {
			column := file.Columns[i]
			check.Equal(t, c.hive, column.HiveType())
			var read []string
			different := map[string]bool{}
			check.NoError(t, file.EachOf(file.Columns[i:i+1], func(row rowfile.Row) error {
				if field, _ := row.Cut(); field != nil {
					read = append(read, column.Print(field))
					different[string(field)] = true
				}
				return nil
			}))
			check.Equal(t, lists.Map(c.samples, func(s sample) string { return s.read }), read)
			check.Equal(t, len(c.samples), len(different))
		})
	}
}

func TestDescribeHasInvisibleAndGeneratedColumns(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, `CREATE TABLE things (id int AUTO_INCREMENT PRIMARY KEY, needed int NOT NULL, hidden int INVISIBLE,
		at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP, twice int AS (needed * 2) VIRTUAL, thrice int AS (needed * 3) STORED)`)
	d := describe(t, s, "things")
	check.Equal(t, []string{"id", "needed", "hidden", "at", "twice", "thrice"}, lists.Map(d.Columns, func(c rowfile.Column) string { return c.Name }))
	check.Equal(t, []string{"needed"}, d.Required)
	check.Equal(t, []string{"twice", "thrice"}, d.Generated)
	check.Equal(t, 0, len(describe(t, s, "THINGS").Columns))
}

func TestAValueThatCannotBeCopiedIsRefusedByItsColumn(t *testing.T) {
	t.Parallel()
	unknown := catalogColumn{name: "shape", dataType: "hologram", columnType: "hologram(3)"}.column()
	vector := catalogColumn{name: "embedding", dataType: "vector", columnType: "vector(3)"}.column()
	check.Equal(t, []string{"column shape has type hologram(3), which this release cannot copy exactly: change its type, or add it to exclude_columns"},
		typeHazards([]rowfile.Column{vector, unknown}))
	if sandbox.IsMariaDB() {
		return
	}
	s, db := newSource(t, "CREATE TABLE things (raw blob, body json)", "INSERT INTO things (raw) VALUES ('a')")
	for value, kind := range map[string]string{"raw": "BLOB", "TIME '100:00:00'": "long TIME"} {
		db.Exec("UPDATE things SET body = JSON_ARRAY(" + value + ")")
		err := s.conn.readRows(t.Context(), describe(t, s, "things").Columns, "FROM things", new(rowfile.Fingerprint).Add)
		if err == nil && db.Query("SELECT body FROM things")[0][0] == `["100:00:00.000000"]` {
			continue // Newer releases print it whole.
		}
		check.Error(t, err, "column body has a JSON document with a "+kind+" value")
	}
}
