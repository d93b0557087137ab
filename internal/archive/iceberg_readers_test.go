package archive_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// lakeRow has the text of each column.
type lakeRow map[string]string

// lakeReader is an engine that shares no code with the provider.
type lakeReader interface {
	rows() []lakeRow
}

// pythonReader is PyIceberg or Polars, through testdata/read_iceberg.py.
type pythonReader struct {
	w        *world
	name     string
	requests *json.Encoder
	answers  *json.Decoder
}

func (w *world) startPython(python string) pythonReader {
	script := exec.CommandContext(w.t.Context(), python, "testdata/read_iceberg.py")
	script.Env = w.Env()
	script.Stderr = w.t.Output()
	r := pythonReader{w: w, requests: json.NewEncoder(check.Must(script.StdinPipe())), answers: json.NewDecoder(check.Must(script.StdoutPipe()))}
	check.NoError(w.t, script.Start())
	w.t.Cleanup(func() { _ = script.Wait() }) // The end of the test has killed it.
	return r
}

func (r pythonReader) as(name string) pythonReader {
	r.name = name
	return r
}

// scan also counts the files that the filter does not skip.
func (r pythonReader) scan(filter string) (rows []lakeRow, files int) {
	r.w.t.Helper()
	check.NoError(r.w.t, r.requests.Encode(struct{ Reader, Metadata, Filter string }{r.name, r.w.lakeSnapshot().MetadataURL, filter}))
	var answer struct {
		Rows  []lakeRow
		Files int
	}
	check.NoError(r.w.t, r.answers.Decode(&answer))
	return answer.Rows, answer.Files
}

func (r pythonReader) rows() []lakeRow {
	rows, _ := r.scan("")
	return rows
}

// lakeModel is what each reader should find.
type lakeModel struct {
	*world
	readers map[string]lakeReader
	types   []extremesOf
	columns []string
	rows    []lakeRow
}

// rowsOfExtremes has one more than the longest list of values, so that the last row is all NULL.
const rowsOfExtremes = 6

// newLakeModel archives the extremes twice: in January before the Iceberg table exists, so that those files are rewritten, and in March after.
func newLakeModel(w *world, readers map[string]lakeReader) *lakeModel {
	m := &lakeModel{world: w, readers: readers, types: slices.Concat(commonExtremes, postgresExtremes)}
	single := "REAL"
	switch {
	case w.isWarehouse():
		m.types = slices.Concat(commonExtremes, warehouseExtremes)
	case strings.HasSuffix(w.t.Name(), "/MySQL"):
		m.types = mysqlExtremes
		single = "FLOAT"
	}
	definitions := []string{"id INTEGER", "happened_at TIMESTAMP", "label VARCHAR(8)", "spare INTEGER", "amount INTEGER", "price DECIMAL(9,2)", "ratio " + single, "code INTEGER"}
	for i, t := range m.types {
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, t.columnType))
	}
	for _, definition := range definitions {
		m.columns = append(m.columns, strings.Fields(definition)[0])
	}
	w.exec("DROP TABLE events", "CREATE TABLE events ("+strings.Join(definitions, ", ")+")")

	m.addExtremes("2025-01-10")
	check.NoError(w.t, w.apply())
	check.NoError(w.t, w.publish())
	m.addExtremes("2025-03-10")
	m.applyAndCompare("an archive")
	return m
}

// addExtremes puts rows at the first and the last microsecond of the day, which its bounds must include.
func (m *lakeModel) addExtremes(day string) {
	for n := range rowsOfExtremes {
		values := map[string]extreme{
			"label": verbatim("old")[0], "spare": verbatim("7")[0], "amount": verbatim("-2147483648")[0], "price": verbatim("-9999999.99")[0],
			"ratio": floats(32, "0.1")[0], "code": verbatim("42")[0],
		}
		for i, t := range m.types {
			if n < len(t.values) {
				values[fmt.Sprint("c", i)] = t.values[n]
			}
		}
		m.add(day+[]string{" 00:00:00", " 23:59:59.999999"}[n%2], values)
	}
}

func (m *lakeModel) add(at string, values map[string]extreme) {
	values["id"] = verbatim(fmt.Sprint(m.nextID()))[0]
	values["happened_at"] = instants(time.DateTime, at)[0]
	row := lakeRow{}
	var literals []string
	names := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		row[name] = values[name].read
		literals = append(literals, values[name].literal)
	}
	m.exec(fmt.Sprintf("INSERT INTO events (%s) VALUES (%s)", strings.Join(names, ", "), strings.Join(literals, ", ")))
	m.rows = append(m.rows, row)
}

func (m *lakeModel) nextID() int {
	if len(m.rows) == 0 {
		return 1
	}
	return 1 + check.Must(strconv.Atoi(m.rows[len(m.rows)-1]["id"]))
}

func (m *lakeModel) applyAndCompare(after string) {
	m.t.Helper()
	check.NoError(m.t, m.apply())
	m.compare(after)
}

func (m *lakeModel) compare(after string) {
	m.t.Helper()
	want := map[string]lakeRow{}
	for _, row := range m.rows {
		want[row["id"]] = lakeRow{}
		for _, name := range m.columns {
			want[row["id"]][name] = "NULL"
		}
		maps.Copy(want[row["id"]], row)
	}
	for name, reader := range m.readers {
		rows := reader.rows()
		got := map[string]lakeRow{}
		for _, row := range rows {
			got[row["id"]] = row
		}
		check.Equal(m.t, want, got, "what", name, "reads after", after)
		check.Equal(m.t, len(want), len(rows), "the number of rows that", name, "reads after", after)
	}
}

// showAs moves a column's archived values to another name.
func (m *lakeModel) showAs(old, shown string) {
	for _, row := range m.rows {
		if value, has := row[old]; has {
			row[shown] = value
			delete(row, old)
		}
	}
	m.columns[slices.Index(m.columns, old)] = shown
}

// retype goes by a new column, since Redshift alters no type but a VARCHAR's length.
func (m *lakeModel) retype(name, columnType string) {
	m.exec("ALTER TABLE events DROP COLUMN "+name, "ALTER TABLE events ADD COLUMN "+name+" "+columnType)
	m.renamedColumns[sqlname.Identifier(name+"_2")] = sqlname.Identifier(name)
}

// live takes the table through an erasure, each kind of schema change and a tiering.
func (m *lakeModel) live() {
	check.NoError(m.t, m.erase(erasing("id", "6", "12")))
	m.rows = slices.DeleteFunc(m.rows, func(row lakeRow) bool { return row["id"] == "6" || row["id"] == "12" })
	m.compare("an erasure")

	m.exec("ALTER TABLE events ADD COLUMN note VARCHAR(8)")
	m.columns = append(m.columns, "note")
	m.add("2025-04-01 12:00:00", map[string]extreme{"note": verbatim("added")[0]})
	m.applyAndCompare("an added column")

	m.exec("ALTER TABLE events RENAME COLUMN label TO title")
	m.renamedColumns = map[sqlname.Identifier]sqlname.Identifier{"label": "title"}
	if m.isWarehouse() {
		m.showAs("label", "title")
	} else { // A database's archive is not told of a rename, so the old values keep the old name.
		m.columns = append(m.columns, "title")
	}
	m.add("2025-04-02 12:00:00", map[string]extreme{"title": verbatim("new")[0]})
	m.applyAndCompare("a renamed column")

	m.exec("ALTER TABLE events DROP COLUMN spare")
	m.dropped = []sqlname.Identifier{"spare"}
	m.add("2025-04-03 12:00:00", map[string]extreme{})
	m.applyAndCompare("a dropped column")

	m.retype("amount", "BIGINT")
	m.retype("ratio", "DOUBLE PRECISION")
	m.add("2025-04-04 12:00:00", map[string]extreme{"amount": verbatim("9223372036854775807")[0], "ratio": floats(64, "0.1")[0]})
	m.applyAndCompare("widened columns")

	m.retype("code", "VARCHAR(8)")
	m.dropped = append(m.dropped, "code")
	m.showAs("code", "code_8")
	m.columns = append(m.columns, "code")
	m.add("2025-04-05 12:00:00", map[string]extreme{"code": verbatim("x1")[0]})
	m.applyAndCompare("a retyped column")

	m.freezeJanuary()
	m.rows = m.rows[rowsOfExtremes-1:]
	m.compare("a tiering")

	// Iceberg allows a decimal more digits. Polars 1.44 stops with an error at a file that has fewer.
	delete(m.readers, "Polars")
	m.retype("price", "DECIMAL(20,2)")
	m.add("2025-04-06 12:00:00", map[string]extreme{"price": verbatim("999999999999999999.99")[0]})
	m.applyAndCompare("a widened decimal")
}

func TestPyIcebergAndPolarsReadEveryValue(t *testing.T) {
	python := os.Getenv("RETENTION_PYICEBERG")
	if python == "" {
		t.Skip("make test-iceberg runs it")
	}
	forEachEngine(t, func(w *world) {
		script := w.startPython(python)
		pyiceberg := script.as("PyIceberg")
		m := newLakeModel(w, map[string]lakeReader{"PyIceberg": pyiceberg, "Polars": script.as("Polars")})

		ofMarch := len(lists.Filter(w.lakeSnapshot().Files, func(f sandboxtest.IcebergFile) bool { return isOfMonth(f.URL, time.March) }))
		for filter, want := range map[string][2]int{
			"happened_at > '2025-01-10T23:59:59.999999'":                                           {rowsOfExtremes, ofMarch},
			"happened_at = '2025-03-10T00:00:00'":                                                  {rowsOfExtremes / 2, ofMarch},
			"happened_at = '2025-03-10T23:59:59.999999'":                                           {rowsOfExtremes / 2, ofMarch},
			"happened_at >= '2025-01-11T00:00:00' AND happened_at <= '2025-03-09T23:59:59.999999'": {0, 0},
		} {
			rows, files := pyiceberg.scan(filter)
			check.Equal(w.t, want, [2]int{len(rows), files}, "the rows and the files of", filter)
		}

		m.live()

		m.readers["Polars"] = script.as("Polars")
		w.tiers = expireAfter(15)
		m.rows = nil
		m.applyAndCompare("the expiry of all rows")
	})
}
