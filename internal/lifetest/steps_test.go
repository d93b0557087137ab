package lifetest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// A step is one event in an archive's life. It changes the system and the model alike, and every invariant is checked after it.
type step struct {
	name   string
	weight int
	// needs and when are optional.
	needs feature
	when  func(*history) bool
	do    func(*history)
}

var steps = []step{
	{name: "late row", weight: 5, do: (*history).addRow},
	{name: "apply", weight: 3, do: (*history).apply},
	{name: "killed apply", weight: 3, do: func(h *history) { h.tryToKill(h.applyAll) }},
	{name: "run", weight: 2, when: isDeclared, do: (*history).run},
	{name: "killed run", weight: 1, when: isDeclared, do: func(h *history) { h.tryToKill(h.runAll) }},
	{name: "apply beside a run", weight: 2, when: isDeclared, do: (*history).race},
	{name: "a month passes", weight: 3, do: (*history).passMonth},

	{name: "upsert", weight: 4, when: func(h *history) bool { return len(h.updatable()) > 0 }, do: (*history).upsert},
	{name: "reload", weight: 3, when: isNotErasing, do: (*history).reload},
	{name: "rebuild without the restored rows", weight: 3, when: func(h *history) bool { return len(h.restoredRows()) > 0 }, do: (*history).loseRestoredRows},
	{name: "schema change", weight: 2, when: func(h *history) bool { return len(h.schemaChanges()) > 0 }, do: (*history).changeSchema},

	{name: "policy", weight: 2, do: (*history).changePolicy},
	{name: "where", weight: 4, do: (*history).changeWhere},
	{name: "tiers", weight: 3, do: (*history).changeTiers},
	{name: "iceberg table", weight: 8, when: func(h *history) bool { return !h.published }, do: (*history).addIcebergTable},
	{name: "restore in place", weight: 3, when: canRestoreInPlace, do: (*history).restoreInPlace},
	{name: "restore into a table", weight: 2, when: canRestoreIntoTable, do: (*history).restoreIntoTable},
	{name: "erasure", weight: 2, needs: erasures, when: canRemovePerson, do: func(h *history) { h.removePerson(anErasure) }},
	{name: "ttl", weight: 2, needs: erasures, when: canRemovePerson, do: func(h *history) { h.removePerson(aTTL) }},
	{name: "erasure queue", weight: 2, needs: erasures, when: canRemovePerson, do: func(h *history) { h.removePerson(aQueue) }},
	{name: "hold", weight: 2, when: func(h *history) bool { return h.defined }, do: (*history).toggleHold},
	{name: "hold by condition", weight: 2, needs: rowHolds, when: func(h *history) bool { return h.defined }, do: (*history).toggleRowHold},

	{name: "remove a resource", weight: 4, when: func(h *history) bool { return len(h.removable()) > 0 }, do: (*history).removeResource},
	{name: "destroy", weight: 1, when: func(h *history) bool { return isNotErasing(h) && isFamilyWhole(h) }, do: (*history).destroyAll},
	{name: "lost state", weight: 1, when: isDeclared, do: (*history).importAll},
	{name: "snapshot", weight: 2, when: func(h *history) bool { return h.snapshot == nil && isPlain(h) }, do: (*history).takeSnapshot},
	{name: "rollback", weight: 4, when: func(h *history) bool { return h.snapshot != nil && h.finished && isPlain(h) }, do: (*history).rollBackAndAdopt},
	{name: "lost ledger", weight: 2, when: func(h *history) bool { return h.finished && isPlain(h) && hasArchive(h) }, do: (*history).loseLedger},
	{name: "lost receipt", weight: 1, when: func(h *history) bool { return h.finished && len(h.receipts()) > 0 }, do: (*history).loseReceipt},
	{name: "move to a clone", weight: 1, when: func(h *history) bool { return h.declared && h.finished && hasArchive(h) }, do: (*history).moveToClone},
}

func isDeclared(h *history) bool { return h.declared }

// hasArchive is false until the first file is written. So long nothing has an owner.
func hasArchive(h *history) bool { return len(h.contents) > 0 }

// isNotErasing is false while an erasure may be half done.
func isNotErasing(h *history) bool {
	return h.erased == 0 || h.declared && !h.hasHolds()
}

// isPlain means that no restore or erasure stands, whose record a rollback would undo or bring back.
func isPlain(h *history) bool { return h.declared && h.restored.IsZero() && h.erased == 0 }

func (h *history) addRow() { h.insert(h.newRow(h.pickDay(), pick(h, "person", h.people...))) }

// passMonth also gives S3 the time to move the files that are tagged.
func (h *history) passMonth() {
	h.now = h.now.AddDate(0, 1, 0)
	h.box.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), h.box.Bucket)
	h.insert(h.newRow(h.recentDays()[0], pick(h, "person", h.people...)))
}

func (h *history) updatable() []*record {
	return h.where(func(r *record) bool { return r.Person != h.erased })
}

// upsert writes a new version of a row. If the archive has an older one, the user sets a key before the next apply.
func (h *history) upsert() {
	old := h.pickRow(h.updatable())
	r := h.records[old.ID]
	needsKey := !h.keyed && (r.places != hot || r.cameBack)
	// A database is not told of a rename, so it cannot see that the amount has changed.
	isSureToStop := h.table.hasPrimaryKey && !h.table.renamedAmount && h.declared && h.policy == purging && r.places == served

	version := h.newVersion(old)
	if h.applied.keyed && h.flip("moves to another day") {
		version.At = h.pickDay().Add(old.At.Sub(old.day()))
	}
	h.delete(old)
	h.insert(version)
	if !needsKey {
		return
	}
	if isSureToStop && !h.isOlder(old.day(), h.tiers.expireAfter) {
		check.Error(h, h.applyAll(h.Context(), h.config), "set key")
		h.interrupt(h.config)
		h.finished = false
		h.check()
		check.Equal(h, hot, r.places, "the place of an ambiguous row")
	}
	h.declared = false
	h.change(func(c *config) { c.keyed = true })
}

// reload makes the table anew with its whole history, as a full refresh does.
func (h *history) reload() { h.recreateTable(rowsOf(h.all())) }

func (h *history) recreateTable(rows []row) {
	h.trail.writtenRows -= h.countHot()
	for _, table := range h.table.names() {
		h.engine.exec("DROP TABLE " + table.String())
	}
	h.createTables()
	h.insert(rows...)
}

// restoredRows are those of a standing restore, if they are all as they were archived.
func (h *history) restoredRows() []*record {
	inDay := h.where(func(r *record) bool { return r.day().Equal(h.restored) })
	// A row that where spares is in no file once its day has been archived again, as after a restore that was killed.
	mayBeInNoFile := func(r *record) bool { return r.row != r.archived || r.cameBack || r.Person == h.spared }
	if !h.declared || !h.finished || h.erased != 0 || slices.ContainsFunc(inDay, mayBeInNoFile) {
		return nil
	}
	return inDay
}

// loseRestoredRows rebuilds the table from a source that has no old rows. The next apply must bring them back.
func (h *history) loseRestoredRows() {
	h.delete(rowsOf(h.restoredRows())...)
	h.apply()
}

// schemaChanges names those that have not been made yet. Under a restore into the table, a column may only be added.
func (h *history) schemaChanges() []string {
	made := map[string]bool{
		"add": h.table.addedNote, "rename": h.table.renamedAmount, "widen": h.table.widenedAmount,
		"drop": h.table.droppedSpare, "rename the table": h.table.renamed,
	}
	return lists.Reject([]string{"add", "rename", "widen", "drop", "rename the table"}, func(name string) bool {
		return made[name] || name != "add" && !h.restored.IsZero() || name == "rename the table" && h.erased != 0 && (h.erasedBy != anErasure || !h.has(externalNames))
	})
}

func (h *history) changeSchema() {
	if !h.defined {
		h.apply()
	}
	alter := "ALTER TABLE " + h.table.name().String()
	switch pick(h, "change", h.schemaChanges()...) {
	case "add":
		h.table.addedNote = true
		h.engine.exec(alter + " ADD COLUMN note VARCHAR(16)")
	case "rename":
		h.table.renamedAmount = true
		h.engine.exec(alter + " RENAME COLUMN amount TO total")
	case "widen": // Redshift can change such a type only by a copy.
		h.table.widenedAmount = true
		h.recreateTable(rowsOf(h.surelyIn(hot)))
	case "rename the table":
		h.table.renamed = true
		h.engine.exec(alter + " RENAME TO visits")
	case "drop":
		h.table.droppedSpare = true
		h.engine.exec(alter + " DROP COLUMN spare")
	}
	h.snapshot = nil
	h.declared = false
	h.defined = false
	h.change(func(*config) {})
}

func (h *history) changePolicy() {
	next := purging
	if h.policy == purging {
		next = pick(h, "policy", copying, suspended)
	}
	h.change(func(c *config) { c.policy = next })
}

// changeWhere spares the rows of one person, or of none.
func (h *history) changeWhere() {
	person := pick(h, "spared person", append([]int{0}, h.people...)...)
	h.change(func(c *config) { c.spared = person })
}

// changeTiers draws ages that fall between the days that have rows.
func (h *history) changeTiers() {
	next := pick(h, "tiers",
		tiers{class: bucket.DeepArchive, after: 80},
		tiers{expireAfter: 110},
		tiers{class: bucket.StandardIA, after: 50},
		tiers{expireAfter: 80},
		tiers{class: bucket.GlacierIR, after: 50, expireAfter: 170},
		tiers{class: bucket.DeepArchive, after: 50, expireAfter: 260})
	h.change(func(c *config) { c.tiers = next })
}

func (h *history) restorable() []*record {
	return lists.Reject(h.surelyIn(served|frozen), func(r *record) bool { return r.Person == h.erased })
}

func canRestoreInPlace(h *history) bool {
	return h.restored.IsZero() && h.table.fitsOldFiles() && len(h.restorable()) > 0
}

func (h *history) restoreInPlace() {
	day := h.pickRow(h.restorable()).day()
	if h.isOlder(day, h.applied.tiers.expireAfter) {
		h.declared = false // A run would be right to expire the day first.
	}
	h.change(func(c *config) { c.restored = day })
}

func canRestoreIntoTable(h *history) bool { return h.declared && len(h.restorable()) > 0 }

// restoreIntoTable copies a day out, or one person's rows of it, perhaps after a try that is killed, and compares it with the model.
func (h *history) restoreIntoTable() {
	day := h.pickRow(h.restorable()).day()
	person := pick(h, "restored person", append([]int{0, 0}, h.people...)...)
	restore := func(ctx context.Context, c config, options ...faulttest.Option) error {
		return h.engine.restoreInto(c, day, person, options...).apply(ctx)
	}
	if h.flip("a first try is killed") {
		_, _ = h.kill(restore) // The second try shows any failure.
	}
	err := restore(h.Context(), h.config)
	if isIncomplete(err) {
		h.box.S3Server().FinishRestores(h.box.Bucket)
		err = restore(h.Context(), h.config)
	}
	check.NoError(h, err)

	columns := h.engine.query(fmt.Sprintf("SELECT column_name FROM information_schema.columns WHERE table_name = '%s'", copyName.Name))
	h.wantDayCopied(day, person, selectRows(h.engine, copyName.String(), slices.Concat(columns...)))
	h.wantNoNewReader(observation{})
	check.NoError(h, h.engine.restoreInto(h.config, day, person).drop(h.Context()))
	h.engine.exec("DROP TABLE " + copyName.String())
}

// wantDayCopied wants each archived row of the day once. The archive may also have given its copy of a hot row.
func (h *history) wantDayCopied(day time.Time, person int, copied []row) {
	h.wantOnlyKnownRecords("the restored table", copied)
	for _, r := range h.all() {
		got := versionsOf(r.ID, copied)
		isChosen := person == 0 || r.Person == person
		isWanted := isChosen && r.day().Equal(day) && !r.places.has(^(served | frozen))
		isOutdated := len(got) == 1 && got[0] != r.row && r.places != hot
		if len(got) > 1 || isWanted && len(got) == 0 || !isChosen && len(got) > 0 || isOutdated {
			h.Fatalf("the restored table has %v for row %v, which is %v", got, r.row, r.places)
		}
	}
}

func canRemovePerson(h *history) bool { return h.declared && h.erased == 0 }

// removePerson takes a person who then gets no more rows. Every row is old enough for the TTL.
func (h *history) removePerson(by remover) {
	h.erasedBy = by
	person := pick(h, "person", h.people...)
	h.serial++
	h.people[slices.Index(h.people, person)] = firstPerson + h.serial
	if by == aQueue {
		h.request(person)
	}
	h.change(func(c *config) { c.erased = person })
}

func (h *history) toggleHold() {
	var day time.Time
	if h.held.IsZero() {
		day = h.pickDay()
	}
	h.change(func(c *config) { c.held = day })
}

// toggleRowHold holds the oldest records, which are of several days and people.
func (h *history) toggleRowHold() {
	var greatest int
	if h.heldIDs == 0 && len(h.records) > 0 {
		greatest = h.pickRow(h.all()).ID
	}
	h.change(func(c *config) { c.heldIDs = greatest })
}

func (h *history) removable() []kind {
	var kinds []kind
	for _, r := range h.engine.resources(h.config) {
		if r.kind != schemaKind && r.kind != archiveKind && (r.kind != erasureKind || isNotErasing(h)) && (r.kind != restoreKind || isFamilyWhole(h)) {
			kinds = append(kinds, r.kind)
		}
	}
	slices.Reverse(kinds)
	return slices.Compact(kinds)
}

// removeResource destroys one that nothing depends on. The view alone stays in the configuration, as if it were tainted.
func (h *history) removeResource() {
	removed := pick(h, "resource", h.removable()...)
	h.destroy(removed)
	switch removed {
	case viewKind:
		h.defined = false
	case policyKind:
		h.policy = noPolicy
		h.snapshot = nil
	case tiersKind:
		h.dropTiers()
	case restoreKind:
		h.restored = time.Time{}
	case erasureKind:
		h.erased = 0
	case icebergKind:
		h.published = false
	default:
		h.Fatalf("a %s cannot be removed alone", removed)
	}
	h.change(func(*config) {})
}

func (h *history) dropTiers() {
	h.tiers = tiers{}
	h.snapshot = nil
	for _, r := range h.where(func(r *record) bool { return r.places.has(frozen) }) {
		r.places |= served
	}
}

// destroyAll leaves the next apply to find the archive again.
func (h *history) destroyAll() {
	h.destroy(schemaKind, archiveKind, viewKind, erasureKind, restoreKind, policyKind, tiersKind, icebergKind)
	h.erased = 0
	h.restored = time.Time{}
	h.dropTiers()
	h.defined = false
	h.finished = false
}
