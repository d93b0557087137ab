package lifetest

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
)

// invariants hold after every step, and within one wherever it calls check. A new one is a line here.
var invariants = []func(*history, observation){
	(*history).wantEachRowInItsPlace,
	(*history).wantNoOtherHotRow,
	(*history).wantEachRowOnceInTheView,
	(*history).wantEachRowOnceInGlue,
	(*history).wantEachRowOnceInIceberg,
	(*history).wantOnlyWrittenRowsInS3,
	(*history).wantNoNewReader,
	(*history).wantNoChildWithoutItsParent,
	(*history).wantATrueTrail,
}

// finalInvariants hold once an apply or a run has finished.
var finalInvariants = []func(*history, observation){
	(*history).wantErasedPersonGone,
	(*history).wantEachRowInOneFile,
	(*history).wantStrandedRowsReported,
	(*history).wantEachChildWithItsParent,
}

func (h *history) check() {
	seen := h.observe()
	h.glacierDays = seen.glacierDays
	for _, invariant := range invariants {
		invariant(h, seen)
	}
	if !h.finished {
		return
	}
	for _, invariant := range finalInvariants {
		invariant(h, seen)
	}
}

func versionsOf(id int, rows []row) []row {
	return lists.Filter(rows, func(r row) bool { return r.ID == id })
}

func count(wanted row, rows []row) int {
	return len(lists.Filter(rows, func(r row) bool { return r == wanted }))
}

// wantEachRowInItsPlace also narrows the model's choices to what was seen.
func (h *history) wantEachRowInItsPlace(seen observation) {
	for _, r := range h.all() {
		if r.Person == h.erased && r.cameBack && r.places.has(gone) && !slices.Contains(seen.hot, r.row) {
			r.uncoverArchived()
		}
		found := h.placesOf(r.row, seen)
		if !r.places.has(found) {
			h.Fatalf("row %v should be %v, and is %v", r.row, r.places, found)
		}
		r.places &= found
		if r.places != hot {
			r.archived = r.row
		}
	}
}

// placesOf gives the places that fit what was seen. Until an apply has finished, Glue and the files may lag behind a row.
func (h *history) placesOf(r row, seen observation) places {
	inView := slices.Contains(seen.view, r)
	inGlue := slices.Contains(seen.glue, r)
	hasView := h.defined && h.engine.has(unionView)
	// A rewritten file has the rows of the old one, and Glue has neither while they change places.
	mayBeSwapped := h.swappedDays[r.day()] || count(r, seen.files) > 1
	switch {
	case slices.Contains(seen.hot, r):
		return hot
	case !slices.Contains(seen.files, r) && h.finished && slices.Contains(seen.versions, r):
		h.Fatalf("row %v is only in a hidden version of a file", r)
	case !slices.Contains(seen.files, r):
		return gone
	case inView || inGlue && h.finished:
		return served
	case h.finished:
		return frozen | stranded
	case hasView || h.defined && !inGlue && !mayBeSwapped:
		return frozen | stranded | gone
	}
	return ^hot
}

func (h *history) wantNoOtherHotRow(seen observation) {
	if want := rowsOf(h.surelyIn(hot)); len(seen.hot) != len(want) {
		h.Fatalf("the hot table has %v, want %v", seen.hot, want)
	}
}

// wantEachRowOnceInTheView allows one thing more: with no key, a row that came back is also there as it was archived.
func (h *history) wantEachRowOnceInTheView(seen observation) {
	if !h.defined || !h.engine.has(unionView) {
		return
	}
	h.wantOnlyKnownRecords("the view", seen.view)
	for _, r := range h.all() {
		shown := versionsOf(r.ID, seen.view)
		if i := slices.Index(shown, r.archived); i >= 0 && len(shown) > 1 && r.cameBack && !h.applied.keyed {
			shown = slices.Delete(shown, i, i+1)
		}
		var want []row
		if r.places.has(hot | served) {
			want = []row{r.row}
		}
		if !slices.Equal(want, shown) {
			h.Fatalf("the view has %v for row %v, which is %v", shown, r.row, r.places)
		}
	}
}

// wantEachRowOnceInGlue allows copies of hot rows, of any version, and the outdated rows that a hold keeps.
func (h *history) wantEachRowOnceInGlue(seen observation) {
	for _, r := range seen.glue {
		if count(r, seen.glue) > 1 {
			h.Fatalf("Glue has row %v twice", r)
		}
	}
	if !h.finished {
		return
	}
	h.wantOnlyKnownRecords("Glue", seen.glue)
	for _, r := range h.surelyIn(^hot) {
		shown := versionsOf(r.ID, seen.glue)
		if slices.ContainsFunc(shown, func(version row) bool { return version != r.row && !h.holds(version) }) {
			h.Fatalf("Glue has %v for row %v, which is %v", shown, r.row, r.places)
		}
	}
}

func (h *history) wantOnlyKnownRecords(reader string, rows []row) {
	for _, r := range rows {
		if h.records[r.ID] == nil {
			h.Fatalf("%s has row %v, which should be gone", reader, r)
		}
	}
}

func (h *history) wantOnlyWrittenRowsInS3(seen observation) {
	for _, r := range seen.versions {
		if !h.written[r] {
			h.Fatalf("a file has row %v, which the table never had", r)
		}
		if h.destroyed[r] {
			h.Fatalf("a file has row %v, which was erased or has expired", r)
		}
	}
}

// wantErasedPersonGone also covers the outdated versions of the person's rows.
func (h *history) wantErasedPersonGone(seen observation) {
	if left := lists.Filter(seen.versions, h.erases); len(left) > 0 {
		h.Fatalf("files still have %v of an erased person", left)
	}
}

func (h *history) wantEachRowInOneFile(seen observation) {
	if h.warnsOf("stranded") {
		return
	}
	for _, r := range h.surelyIn(served | frozen) {
		// With a key, a row that comes to match is archived without a comparison, and a frozen file keeps its old version.
		mayBeFrozenToo := h.keyed && r.wasSpared && h.coldDays[r.day()]
		if n := count(r.row, seen.versions); n > 1 && !h.holds(r.row) && !mayBeFrozenToo {
			h.Fatalf("row %v is in %d files", r.row, n)
		}
	}
}

func (h *history) wantStrandedRowsReported(observation) {
	aside := lists.Reject(h.surelyIn(stranded), func(r *record) bool { return r.Person == h.erased })
	if len(aside) > 0 && !h.warnsOf("stranded") {
		h.Fatalf("the plan does not say that %v are set aside", rowsOf(aside))
	}
}

func (h *history) warnsOf(fragment string) bool {
	return strings.Contains(fmt.Sprint(h.lastPlan.Warnings), fragment)
}
