package archive_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestASliceThatCannotTellItsHeldRowsIsKeptWhole(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		w.exec("ALTER TABLE events ADD COLUMN tenant INTEGER", "CREATE TABLE litigants (id INTEGER)", "INSERT INTO litigants VALUES (1)")
		w.insert("(15, '2025-02-10', 1), (25, '2025-02-10', 2)")
		w.rowHolds = archive.RowHolds{holdWhere(inLitigation)}
		w.tiers = expireAfter(45)
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "2025-01-10 and 2025-03-10 are under a legal hold that keeps every row, as the files lack a column")
		w.convergeTTL(keepFor("events", 45, ""))
		w.wantServed("1", "2", "3", "4", "15")

		check.Error(w.t, w.applyTTL(keepFor("litigants", 1, "")), "a legal hold on public.events selects from it")
		// This configuration was planned before the hold was declared.
		held := w.rowHolds
		w.rowHolds = nil
		check.Error(w.t, w.applyTTL(keepFor("litigants", 1, "")), "a legal hold on public.events selects from it")
		w.rowHolds = held

		w.exec("DROP TABLE litigants")
		w.wantInputError("public.litigants does not exist")
		check.Error(w.t, w.applyTiers(), "until the legal hold on the rows that meet a condition on tenant", "public.litigants does not exist")
		check.Error(w.t, w.applyTTL(keepFor("events", 1, "")), "until the legal hold")
		check.Contains(w.t, w.run(), "public.litigants does not exist")

		w.exec("CREATE TABLE litigants (id INTEGER)", "INSERT INTO litigants VALUES (1)", "ALTER TABLE events RENAME COLUMN tenant TO customer")
		check.Error(w.t, w.applyTiers(), "tenant")
		check.Equal(w.t, 1, w.versions(time.February), "the files of February")
		w.wantHot("4")
	})
}

func TestAMissingFileThatMayHaveHeldRowsKeepsItsVersions(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.rowHolds = archive.RowHolds{holdWhere("id = 1")}
		w.tiers = expireAfter(160)
		w.converge()
		w.DeleteObject(w.file(time.January))

		w.now = today.AddDate(0, 0, 7)
		check.NoError(w.t, w.applyTiers())
		check.Equal(w.t, 2, w.versions(time.January), "January's file and its delete marker")
		w.acceptDamage = []string{firstMatch(w.t, `add "(.+?)" to accept_damage`, w.plan().Problems)}
		w.converge()
		check.Equal(w.t, 0, w.versions(time.January), "the files of January")
	})
}

func TestAHoldThatCouldNotWorkIsRefused(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addLitigants()
		w.excluded = archive.Exclusion{"tenant"}
		w.rowHolds = archive.RowHolds{holdWhere("tenant = 1")}
		w.wantInputError("tenant is in exclude_columns")
		check.Error(w.t, w.apply(), "tenant is in exclude_columns")
		w.wantHot("1", "2", "3", "4", "11", "12", "13", "14")

		w.rowHolds = archive.RowHolds{holdWhere("id = 11")}
		check.Contains(w.t, w.plan().Preview, "S3 Object Lock would stop that", "The values of tenant still end with the purge")

		w.exec("CREATE TABLE cases (id INTEGER, happened_at TIMESTAMP)")
		check.NoError(w.t, w.ttls().prepareTTL(w.config))
		check.NoError(w.t, w.applyTTL(keepFor("cases", 30, "")))
		w.rowHolds = archive.RowHolds{holdWhere("id IN (SELECT id FROM public.cases)")}
		w.wantInputError("public.cases has a TTL of its own")

		w.exec("CREATE VIEW open_cases AS SELECT id FROM public.cases")
		w.rowHolds = archive.RowHolds{holdWhere("id IN (SELECT id FROM public.open_cases)")}
		w.wantInputError("public.open_cases is not a table")

		w.rowHolds = nil
		check.Error(w.t, w.applyTTL(keepFor("events", 1, "id NOT IN (SELECT id FROM public.open_cases)")), "public.open_cases is not a table")
	})
}

func TestANullInASubqueryLiftsNoHold(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.exec("CREATE TABLE cleared (id INTEGER)", "INSERT INTO cleared VALUES (2), (NULL)")
		w.rowHolds = archive.RowHolds{holdWhere("id NOT IN (SELECT id FROM public.cleared)")}
		w.tiers = expireAfter(45)
		check.Contains(w.t, w.plan().Preview, "DELETE up to 2 ")
		w.converge()
		w.convergeTTL(keepFor("events", 1, ""))
		w.wantServed("1", "3", "4")
	})
}

func TestAHoldByConditionLastsUntilAPlanHasShownItLifted(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.addTenants()
		first := archive.RowHolds{holdWhere("tenant = 1")}
		w.rowHolds = first
		w.tiers = expireAfter(45)
		w.converge()

		// The first release stops at this version, and would pass over the hold in an earlier one.
		if e, isWarehouse := w.engine.(inWarehouse); isWarehouse {
			check.Equal(w.t, [][]string{{"2"}}, e.box.Query("SELECT format_version FROM retention.declarations WHERE kind = 'external_table'"), "the declaration's version")
		} else {
			check.Equal(w.t, "2", firstMatch(w.t, `"format_version": ?(\d)`, string(w.ReadObject("acme/_declaration.json"))), "the declaration's version")
		}

		w.rowHolds = archive.RowHolds{holdWhere("(TENANT=1)")}
		check.Equal(w.t, nil, w.plan().Pending, "the plan of a respelling")

		// This configuration was planned before the first hold was declared.
		w.rowHolds = archive.RowHolds{holdWhere("id = 12")}
		check.Contains(w.t, w.plan().Warnings, "keeps the legal hold on the rows where tenant = 1")
		check.NoError(w.t, w.apply())
		w.wantFiles(2)

		// Neither does it end with the resource.
		w.rowHolds = append(w.rowHolds, first...)
		check.NoError(w.t, w.engine.destroy(w.config))
		if w.isWarehouse() {
			check.Error(w.t, w.applyTTL(keepFor("events", 1, "")), "was destroyed with a legal hold")
		}
		w.rowHolds = w.rowHolds[:1]
		check.NoError(w.t, w.apply())
		w.wantServed("11", "12", "3", "13", "4", "14")

		w.seenRowHolds = first
		check.Contains(w.t, w.plan().Preview, "will lift the legal hold on the rows that meet a condition on tenant", "DELETE 1 archived row before")
		w.converge()
		w.wantServed("12", "3", "13", "4", "14")
		w.wantFiles(1)
	})
}

func TestAHoldByConditionStopsWorkThatHasBegun(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		held := w.config
		held.rowHolds = archive.RowHolds{holdWhere("id = 4")}
		var declared <-chan error
		err := w.applyTTLStalled(keepFor("events", 1, "id = 4"), func() { declared = w.declareMeanwhile(held) })
		check.Error(w.t, err, "gave way")
		check.NoError(w.t, <-declared)
		w.wantHot("4")
		if w.isWarehouse() {
			check.Error(w.t, w.engine.destroy(w.config), "would lift the legal hold on the rows where id = 4")
		}
	})
}

func TestNoHoldNeedsObjectLockToKeepAStrandedCopy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.discardVanished = true
		w.holds = holdOn(time.January, time.January)
		inMarch := holdWhere("id = 2")
		inMarch.Periods = holdOn(time.March, time.March)[0]
		w.rowHolds = archive.RowHolds{inMarch}
		w.tiers = expireAfter(45)
		w.converge()
		check.Contains(w.t, w.plan().Warnings, "S3 does not enforce the legal hold on 2025-01-01 to 2025-01-31")

		w.exec("DELETE FROM events WHERE id < 4")
		check.NoError(w.t, w.apply())
		w.converge()
		w.wantFiles(2)
		check.Equal(w.t, 0, w.versions(time.May), "the files of May")

		w.seenHolds = w.holds
		w.holds = nil
		check.NoError(w.t, w.apply())
		w.converge()
		w.wantFiles(1)
	})
}
