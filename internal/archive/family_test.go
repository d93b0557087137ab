package archive_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

// A shop has orders, their lines, and the lines' discounts. Order 4 is recent, and so are its descendants.
var shop = []string{
	"CREATE TABLE orders (id INTEGER, ordered_at TIMESTAMP, status VARCHAR(10))",
	"CREATE TABLE lines (id INTEGER, order_id INTEGER, ordered_at TIMESTAMP)",
	"CREATE TABLE discounts (id INTEGER, line_id INTEGER)",
	"INSERT INTO orders VALUES (1, '2025-01-10', 'closed'), (2, '2025-01-10 10:00', 'open'), (3, '2025-03-10', 'closed'), (4, '2025-06-10', 'closed')",
	// A line's own column of that name is not its time.
	"INSERT INTO lines VALUES (11, 1, '2025-06-14'), (12, 1, NULL), (21, 2, NULL), (31, 3, NULL), (32, 3, NULL), (41, 4, '2020-01-01')",
	"INSERT INTO discounts VALUES (111, 11), (211, 21), (411, 41)",
}

// member is one archived table. Only a table with a policy of its own has isRoot.
type member struct {
	name       sqlname.Identifier
	timeColumn sqlname.Identifier
	link       family.Link
	isRoot     bool
	key        []sqlname.Identifier
	tiers      *archive.Schedule
	rowHolds   archive.RowHolds
}

// familyConfig is the part of a family's configuration that means the same to every engine.
type familyConfig struct {
	config
	members []member
	// restored is put back into the first member, unless it is zero.
	restored period.Range
}

// familyEngine is what an engine does with time_from. Each call is a new process.
type familyEngine interface {
	planFamily(c familyConfig) (report.Report, error)
	applyFamily(c familyConfig) error
	// ids gives those of a hot table, and servedIDs those of the table and all that queries read in S3.
	ids(table sqlname.Identifier) []string
	servedIDs(table sqlname.Identifier) []string
}

type familyWorld struct {
	*world
	members  []member
	restored period.Range
	family   familyEngine
}

func public(name sqlname.Identifier) sqlname.Relation {
	return sqlname.Relation{Schema: "public", Name: name}
}

func linkTo(parent, own sqlname.Identifier) family.Link {
	return family.Link{Parent: public(parent), On: map[sqlname.Identifier]sqlname.Identifier{own: "id"}}
}

func shopMembers() []member {
	return []member{
		{name: "orders", timeColumn: "ordered_at", isRoot: true},
		{name: "lines", timeColumn: "ordered_at", link: linkTo("orders", "order_id")},
		{name: "discounts", timeColumn: "ordered_at", link: linkTo("lines", "line_id")},
	}
}

// forEachFamily runs a test against every engine, with the shop in place and nothing applied.
func forEachFamily(t *testing.T, test func(*familyWorld)) {
	forEachEngine(t, func(w *world) { test(newFamilyWorld(w)) })
}

func newFamilyWorld(w *world) *familyWorld {
	for _, statement := range shop {
		w.engine.exec(statement)
	}
	return &familyWorld{world: w, members: shopMembers(), family: w.engine.(familyEngine)}
}

func (w *familyWorld) familyConfig() familyConfig {
	return familyConfig{config: w.config, members: w.members, restored: w.restored}
}

func (w *familyWorld) apply() error {
	return w.family.applyFamily(w.familyConfig())
}

func (w *familyWorld) plan() report.Report {
	w.t.Helper()
	f, err := w.family.planFamily(w.familyConfig())
	check.NoError(w.t, err)
	return f
}

// converge wants one apply to leave a plan with no work, and gives that plan.
func (w *familyWorld) converge() report.Report {
	w.t.Helper()
	check.NoError(w.t, w.apply())
	f := w.plan()
	check.Equal(w.t, nil, slices.Concat(f.Pending, f.Problems), "the plan")
	return f
}

func (w *familyWorld) all(idsOf func(sqlname.Identifier) []string) []string {
	return slices.Concat(lists.Map(w.members, func(m member) []string { return idsOf(m.name) })...)
}

// wantHot and wantServed take the ids of all the members.
func (w *familyWorld) wantHot(ids string) {
	w.t.Helper()
	check.SameItems(w.t, strings.Fields(ids), w.all(w.family.ids), "the hot rows")
}

func (w *familyWorld) wantServed(ids string) {
	w.t.Helper()
	check.SameItems(w.t, strings.Fields(ids), w.all(w.family.servedIDs), "the rows that queries read")
}

// wantNoOrphans goes by the ids: a row's is its parent's and one more digit.
func (w *familyWorld) wantNoOrphans(idsOf func(sqlname.Identifier) []string) {
	w.t.Helper()
	ids := w.all(idsOf)
	for _, id := range ids {
		if len(id) > 1 && !slices.Contains(ids, id[:len(id)-1]) {
			w.t.Errorf("row %s has no parent among %v", id, ids)
		}
	}
}

const wholeShop = "1 2 3 4 11 12 21 31 32 41 111 211 411"

func days(from, through string) period.Range {
	return period.Range{From: check.Must(period.Parse(from)), Through: check.Must(period.Parse(through))}
}

func TestAFactIsDatedThroughATableThatStays(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.members = []member{{name: "lines", timeColumn: "ordered_at", link: linkTo("orders", "order_id"), isRoot: true}}
		w.engine.exec("INSERT INTO orders VALUES (2, '2025-01-10', 'twin')")
		w.engine.exec("INSERT INTO lines VALUES (91, 9, NULL), (92, NULL, NULL)")
		check.Contains(w.t, w.plan().Preview, "4 rows")

		check.Contains(w.t, w.converge().Warnings, "3 rows", "public.orders")
		w.wantHot("21 41 91 92")
		w.wantServed("11 12 21 31 32 41 91 92")
		check.Equal(w.t, 5, len(w.family.ids("orders")), "the rows of the table that stays")

		w.restored = days("2025-01-01", "2025-03-31")
		w.converge()
		w.wantHot("11 12 21 31 32 41 91 92")
		w.wantServed("11 12 21 31 32 41 91 92")
	})
}

func TestAFamilyLeavesAndComesBackTogether(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		check.Contains(w.t, w.plan().Preview, "3 rows", "public.lines", "5 rows", "public.discounts", "2 rows")
		w.limits.MaxPurgeRows = 9
		check.Error(w.t, w.apply(), "max_purge_rows")
		w.wantHot(wholeShop)

		w.limits.MaxPurgeRows = 10
		w.converge()
		w.wantHot("4 41 411")
		w.wantServed(wholeShop)

		w.engine.exec("INSERT INTO lines VALUES (13, 1, NULL)")
		check.Contains(w.t, w.converge().Warnings, "1 row", "public.orders")
		w.wantHot("4 41 411 13")

		w.restored = days("2025-01-10", "2025-01-10")
		w.converge()
		w.wantHot("1 2 4 11 12 13 21 41 111 211 411")
		w.wantServed(wholeShop + " 13")

		w.restored = period.Range{}
		w.converge()
		w.wantHot("4 41 411")
		w.wantServed(wholeShop + " 13")
	})
}

func TestARowWithTwoParentsKeepsAllThatItBelongsTo(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.engine.exec("INSERT INTO lines VALUES (21, 4, NULL)")
		check.Contains(w.t, w.converge().Warnings, "two")
		w.wantHot("2 21 21 211 4 41 411")

		w.engine.exec("DELETE FROM lines WHERE id = 21 AND order_id = 4")
		check.NoError(w.t, errors.Join(lists.Map(w.run(), errors.New)...))
		w.wantHot("4 41 411")
		w.wantServed(wholeShop)
	})
}

func TestAParentsConditionSelectsItsDescendants(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.where = check.Must(condition.Parse("status = 'closed'"))
		w.converge()
		w.wantHot("2 21 211 4 41 411")

		w.engine.exec("UPDATE orders SET status = 'closed'")
		w.converge()
		w.wantHot("4 41 411")
		w.wantServed(wholeShop)
		w.wantNoOrphans(w.family.servedIDs)
	})
}
