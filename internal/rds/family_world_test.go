package rds_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

// The shop has orders 1 to 3 due on two days, and order 4 hot. A line's id begins with its order's, and a note's with its line's.
const (
	createShop = `CREATE TABLE orders (id int PRIMARY KEY, created_at timestamptz, status text DEFAULT 'closed'); CREATE INDEX ON orders (created_at);
		CREATE TABLE lines (id int PRIMARY KEY, order_id int KEY_TO(orders), amount int DEFAULT 0); CREATE INDEX ON lines (order_id);
		CREATE TABLE notes (id int PRIMARY KEY, line_id int KEY_TO(lines)); CREATE INDEX ON notes (line_id)`
	fillShop = `INSERT INTO orders VALUES (1, '2025-05-01Z'), (2, '2025-05-01 12:00Z'), (3, '2025-05-31Z'), (4, '2025-06-01Z');
		INSERT INTO lines VALUES (11, 1), (21, 2), (41, 4), (12, 1), (13, 1), (31, 3); INSERT INTO notes VALUES (111, 11), (411, 41), (311, 31)`

	cascading, restricting, unenforced = "REFERENCES $1 ON DELETE CASCADE", "REFERENCES $1 ON DELETE RESTRICT", ""
)

var (
	wholeShop  = []int{1, 2, 3, 4, 11, 12, 13, 21, 31, 41, 111, 311, 411}
	recentShop = []int{4, 41, 411}
)

func public(name sqlname.Identifier) sqlname.Relation {
	return sqlname.Relation{Schema: "public", Name: name}
}

func policyOf(name sqlname.Identifier) rds.Table {
	return rds.Table{Name: public(name), TimeColumn: "created_at", HotFor: period.Age{Days: 14}, Purge: rds.PurgeDelete}
}

func childOf(parent, name, column sqlname.Identifier) rds.Table {
	t := policyOf(name)
	t.TimeFrom = family.Link{Parent: public(parent), On: map[sqlname.Identifier]sqlname.Identifier{column: "id"}}
	return t
}

// newShop declares the tables out of order, as a user may.
func newShop(t testing.TB, key string, then ...string) *world {
	t.Helper()
	w := newWorld(t, append([]string{regexp.MustCompile(`KEY_TO\((\w+)\)`).ReplaceAllString(createShop, key), fillShop}, then...)...)
	w.client.ChunkRows = 100
	w.client.Tables = []rds.Table{policyOf("orders"), childOf("lines", "notes", "line_id"), childOf("orders", "lines", "order_id")}
	return w
}

func (w *world) forEachTable(edit func(*rds.Table)) {
	for i := range w.client.Tables {
		edit(&w.client.Tables[i])
	}
}

// hotIDs gives the first column of every declared table.
func (w *world) hotIDs() (ids []int) {
	for _, table := range w.client.Tables {
		for _, row := range w.db.Query("SELECT id FROM " + table.Name.SQL()) {
			ids = append(ids, check.Must(strconv.Atoi(row[0])))
		}
	}
	return ids
}

// archivedIDs gives the first column of the files, of every declared table, that are in any of the states.
func (w *world) archivedIDs(states ...ledger.State) (ids []int) {
	for _, table := range w.client.Tables {
		alone := w.client
		alone.Tables = []rds.Table{table}
		for _, slice := range check.Must(w.process().LoadLedger(w.t.Context(), alone)).Slices(states...) {
			body := w.ReadObject("acme/" + table.Name.String() + "/" + rds.RowsPath(slice.SliceID))
			file := check.Must(rowfile.Open(bytes.NewReader(body), int64(len(body))))
			check.NoError(w.t, file.Each(func(row rowfile.Row) error {
				id, _ := row.Cut()
				ids = append(ids, int(binary.BigEndian.Uint32(id)))
				return nil
			}))
		}
	}
	return ids
}

// wantSplit wants some of all the rows hot, and each of the others in one purged file.
func (w *world) wantSplit(all []int, hot ...int) {
	w.t.Helper()
	wantIDs(w.t, hot, w.hotIDs(), "the hot rows")
	wantIDs(w.t, lists.Without(all, hot), w.archivedIDs(ledger.Purged, ledger.Cold), "the purged rows")
}

func wantIDs(t testing.TB, want, got []int, what string) {
	t.Helper()
	check.SameItems(t, lists.Map(want, strconv.Itoa), lists.Map(got, strconv.Itoa), what)
}

// settle applies, and wants nothing left to do.
func (w *world) settle() report.Report {
	w.t.Helper()
	check.NoError(w.t, w.apply())
	f := w.report()
	check.SameItems(w.t, nil, append(f.Pending, f.Problems...), "what is pending")
	return f
}

func restoreOf(table sqlname.Identifier) rds.Restore {
	r := restoreOfMay("")
	r.Table = public(table)
	return r
}

// dump prints every value of the declared tables.
func (w *world) dump() (rows []string) {
	for _, table := range w.client.Tables {
		for _, row := range w.db.Query("SELECT * FROM " + table.Name.SQL()) {
			rows = append(rows, fmt.Sprintf("%q", row))
		}
	}
	return rows
}

// purgeAgainst runs a purge while another transaction is open, which commits once the purge waits for it.
func (w *world) purgeAgainst(statement string) error {
	writer := w.db.Session()
	writer.Exec("BEGIN", statement)
	var purge errgroup.Group
	purge.Go(w.purge)
	writer.AwaitWaiter()
	writer.Exec("COMMIT")
	return purge.Wait()
}
