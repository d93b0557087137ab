package lifetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// Some histories have a family. The application then writes one child with each version of a row, with the same id and amount.
// A child is read as the version that it belongs to, so the model needs to know nothing of it.

var (
	childName    = sqlname.Relation{Schema: "public", Name: "lines"}
	childView    = sqlname.Relation{Schema: "public", Name: "lines_all"}
	childColumns = []string{"id", "amount"}
)

func (s tableShape) link() family.Link {
	return family.Link{Parent: s.name(), On: map[sqlname.Identifier]sqlname.Identifier{"id": "id"}}
}

// names lists the hot tables in the order in which rows can be deleted.
func (s tableShape) names() []sqlname.Relation {
	if s.hasChild {
		return []sqlname.Relation{childName, s.name()}
	}
	return []sqlname.Relation{s.name()}
}

func (s tableShape) createChild() string {
	keys := ""
	if s.hasPrimaryKey {
		keys = fmt.Sprintf(", PRIMARY KEY (id), FOREIGN KEY (id) REFERENCES %s (id)", s.name())
	}
	return fmt.Sprintf("CREATE TABLE %s (id INTEGER NOT NULL, amount INTEGER%s)", childName, keys)
}

func insertChildren(rows []row) string {
	tuples := lists.Map(rows, func(r row) string { return fmt.Sprintf("(%d, %d)", r.ID, r.Amount) })
	return fmt.Sprintf("INSERT INTO %s VALUES %s", childName, strings.Join(tuples, ", "))
}

// has is false of what a family refuses, or would need once for each table.
func (h *history) has(f feature) bool {
	return h.engine.has(f) && (!h.table.hasChild || f != rowHolds && f != erasures)
}

// isFamilyWhole is false while a restore may have loaded a parent and not yet its child. Removing it then would leave them apart.
func isFamilyWhole(h *history) bool {
	return !h.table.hasChild || h.restored.IsZero() || h.declared && h.finished
}

func (h *history) parentsOf(children []row) []row {
	written := slices.Collect(maps.Keys(h.written))
	return lists.Map(children, func(child row) row {
		parent, found := lists.Find(written, func(r row) bool { return r.ID == child.ID && r.Amount == child.Amount })
		if !found {
			h.Fatalf("there is a child (%d, %d), which the table never had", child.ID, child.Amount)
		}
		return parent
	})
}

// wantNoChildWithoutItsParent holds at every instant. A restore loads parents first, and otherwise the two are hot together.
func (h *history) wantNoChildWithoutItsParent(seen observation) {
	if seen.children == nil {
		return
	}
	if orphans := lists.Without(seen.children.hot, seen.hot); len(orphans) > 0 {
		h.Fatalf("the children of %v are hot, and their parents are not", orphans)
	}
	for _, r := range seen.hot {
		if n := count(r, seen.children.hot); n > 1 || n == 0 && !r.day().Equal(h.restored) && !h.mayBeChildless(r) {
			h.Fatalf("row %v is hot, and has %d hot children", r, n)
		}
	}
	for _, r := range seen.children.glue {
		if count(r, seen.children.glue) > 1 {
			h.Fatalf("Glue has the child of row %v twice", r)
		}
	}
}

func (m model) mayBeChildless(parent row) bool {
	r := m.records[parent.ID]
	return r != nil && r.mayBeChildless
}

// wantEachChildWithItsParent lets two archived rows differ in two ways. S3 may have moved one to Glacier before the tiers were relaxed.
// And a rollback may have set aside the parent alone, if only its file had been rewritten since the snapshot.
func (h *history) wantEachChildWithItsParent(seen observation) {
	if seen.children == nil {
		return
	}
	for _, r := range h.all() {
		parent := h.placesOf(r.row, seen)
		child := h.placesOf(r.row, *seen.children)
		if !(parent | child).has(hot|gone) && (seen.glacierDays[r.day()] || r.places == stranded) {
			continue
		}
		if child == gone && r.mayBeChildless {
			continue
		}
		if child != parent {
			h.Fatalf("row %v is %v, and its child is %v", r.row, parent, child)
		}
		if want, got := count(r.row, seen.view), count(r.row, seen.children.view); got != want {
			h.Fatalf("the views have row %v %d times, and its child %d times", r.row, want, got)
		}
	}
	h.wantOnlyWrittenRowsInS3(*seen.children)
	h.wantEachRowOnceInGlue(*seen.children)
	h.wantEachRowInOneFile(*seen.children)
}
