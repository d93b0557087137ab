package mysql

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sqlname"
)

// generator makes up tables. It gives a column's type with a source of its values as SQL, which need not fit: they are inserted with IGNORE.
type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) digits(most int) string {
	digits := make([]byte, 1+g.IntN(most))
	for i := range digits {
		digits[i] = "00123456789"[g.IntN(11)]
	}
	return string(digits)
}

func (g generator) bytes(most int) string {
	raw := make([]byte, g.IntN(most+1))
	for i := range raw {
		raw[i] = byte(g.UintN(256))
	}
	return fmt.Sprintf("X'%X'", raw)
}

func (g generator) text() string {
	var text strings.Builder
	for range g.IntN(6) {
		text.WriteString(g.oneOf("a", "A", " ", "é", "ß", "あ", "≒", "😀", "\x00", "\n", `\`, "'", `"`, "?", "%", ",", "0", "\uFFFD", "ÿ"))
	}
	return fmt.Sprintf("CONVERT(X'%X' USING utf8mb4)", text.String())
}

func (g generator) integer() string { return g.oneOf("", "-") + g.digits(1+g.IntN(20)) }

func (g generator) decimal() string {
	return g.oneOf("", "-") + g.digits(1+g.IntN(35)) + "." + g.digits(30)
}

func (g generator) double() string {
	x := math.Float64frombits(g.Uint64() &^ (1 << 52)) // Its exponent is even, and so not that of a NaN.
	choices := []float64{x, g.NormFloat64(), float64(float32(g.NormFloat64() * 1e30)), math.Copysign(0, -1), math.MaxFloat32}
	return strconv.FormatFloat(choices[g.IntN(len(choices))], 'e', -1, 64)
}

func (g generator) day() string {
	years := []int{0, 1, 1969, 1970, 2000 + g.IntN(39), g.IntN(10_000)}
	return fmt.Sprintf("%04d-%02d-%02d", years[g.IntN(len(years))], g.IntN(13), g.IntN(32))
}

func (g generator) clock(hours int) string {
	return fmt.Sprintf("%02d:%02d:%02d.%s", g.IntN(hours), g.IntN(60), g.IntN(60), g.digits(6))
}

func (g generator) document(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		return g.oneOf(g.text(), g.integer(), g.decimal(), g.double(), "NULL", "TRUE", g.bytes(80),
			"CAST('"+g.day()+"' AS DATE)", "CAST('"+g.day()+" "+g.clock(24)+"' AS DATETIME(6))", "TIME '"+g.clock(24)+"'")
	}
	isObject := g.IntN(2) == 0
	var parts []string
	for range g.IntN(4) {
		if isObject {
			parts = append(parts, g.text())
		}
		parts = append(parts, g.document(depth-1))
	}
	if isObject {
		return "JSON_OBJECT(" + strings.Join(parts, ", ") + ")"
	}
	return "JSON_ARRAY(" + strings.Join(parts, ", ") + ")"
}

func (g generator) column() (declared string, value func() string) {
	sign := g.oneOf("", " unsigned", " unsigned zerofill")
	fraction := fmt.Sprintf("(%d)", g.IntN(7))
	charset := " CHARACTER SET " + g.oneOf("utf8mb4", "utf8mb3", "latin1", "ascii", "cp932", "sjis", "gbk", "cp1251", "ucs2", "utf16", "utf32", "big5")
	switch g.IntN(12) {
	case 0:
		return g.oneOf("tinyint", "smallint", "mediumint", "int", "bigint") + sign, g.integer
	case 1:
		return g.oneOf("year", "bit(1)", "bit(64)", fmt.Sprintf("bit(%d)", 1+g.IntN(64))), g.integer
	case 2:
		return g.oneOf("float", "double", "float(9,3)", "double(20,5)"), g.double
	case 3:
		precision := 1 + g.IntN(maxDecimalDigits)
		return fmt.Sprintf("decimal(%d,%d)%s", precision, g.IntN(1+min(precision, maxDecimalScale)), sign), g.decimal
	case 4:
		return g.oneOf("date", "datetime"+fraction, "timestamp"+fraction), func() string { return "'" + g.day() + " " + g.clock(24) + "'" }
	case 5:
		return "time" + fraction, func() string { return "'" + g.oneOf(g.clock(24), g.clock(839), "-"+g.clock(839)) + "'" }
	case 6, 7:
		return g.oneOf("char(8)", "varchar(8)", "text") + charset, func() string { return g.oneOf(g.text(), g.bytes(4)) }
	case 8:
		return g.oneOf("enum", "set") + "('1', " + g.oneOf("''", "'z'") + `, 'a\\b', '''', '0')` + charset, func() string { return strconv.Itoa(g.IntN(g.IntN(32) + 1)) }
	case 9:
		return g.oneOf("binary(4)", "varbinary(9)", "blob"), func() string { return g.bytes(9) }
	case 10:
		return "geometry", func() string {
			return fmt.Sprintf("ST_GeomFromText('LINESTRING(0 1, %d 2.5)', %s)", g.IntN(90), g.oneOf("0", "4326"))
		}
	}
	if sandbox.IsMariaDB() {
		return g.oneOf("uuid", "inet6"), func() string { return fmt.Sprintf("X'%016X%016X'", g.Uint64(), g.Uint64()) }
	}
	return "json", func() string { return "JSON_EXTRACT(JSON_ARRAY(" + g.document(3) + "), '$[0]')" }
}

// table gives the statements that make and fill one, with a key, an index or neither.
func (g generator) table(name sqlname.Identifier) []string {
	definitions := []string{"id int " + g.oneOf("NULL", "PRIMARY KEY", "UNIQUE")}
	var values []func() string
	for i := range 1 + g.IntN(12) {
		declared, value := g.column()
		definitions = append(definitions, fmt.Sprintf("c%d %s NULL", i, declared))
		values = append(values, value)
		if isIndexable := !strings.ContainsAny(declared[:1], "gj") && !strings.HasPrefix(declared, "text") && declared != "blob"; isIndexable && g.IntN(3) == 0 {
			definitions = append(definitions, fmt.Sprintf("KEY (c%d)", i))
		}
	}
	nullsIn := 2 + g.IntN(200)
	var rows []string
	for id := range 1 + g.IntN(40) {
		row := []string{strconv.Itoa(id)}
		for _, value := range values {
			if g.IntN(nullsIn) == 0 {
				value = func() string { return "NULL" }
			}
			row = append(row, value())
		}
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	return []string{
		fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", ")),
		fmt.Sprintf("INSERT IGNORE INTO %s VALUES %s", name, strings.Join(rows, ", ")),
	}
}

func TestArchiveThenRestoreIsTheIdentity(t *testing.T) {
	t.Parallel()
	tables := uint64(6)
	if os.Getenv("RETENTION_SOAK") != "" {
		tables = 1000
	}
	s, db := newSource(t)
	for seed := range tables {
		statements := generator{rand.New(rand.NewPCG(seed, 0))}.table("things")
		db.Exec("DROP TABLE IF EXISTS things, own", statements[0], statements[1])
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Log(statements[0])
			file, _ := archived(t, s, "things")
			want := storedBytes(db, "things", file.Columns)
			db.Exec("DELETE FROM things")
			for _, r := range []restoration{{into: "things"}, {into: "own", isOwn: true}} {
				r.must(t, s, file)
				check.SameItems(t, want, storedBytes(db, string(r.into), file.Columns))
			}
		})
	}
}
