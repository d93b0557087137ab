package archive_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

func TestAnErasurePicksExactlyItsValuesAndLeavesNoTraceOfThem(t *testing.T) {
	withHistory(t, func(w *world) {
		if sandboxtest.OnlyMySQL() {
			w.acceptRisks = []string{"similar_rows"} // Its collation takes Zo'hara for one of the values.
		}
		w.keepVersions()
		for i, note := range []string{`'zO''Hara'`, `'q:' || CHR(92) || 'in'`, `'zO''''Hara'`, `'q:in'`, `'Zo''hara'`} {
			w.insert(fmt.Sprintf("(1%d, '2025-01-10', %[2]s), (2%[1]d, '2025-06-10', %[2]s)", i, note))
		}
		w.insert(`(30, NULL, 'zO''Hara'), (31, '2025-02-10', 'zO''Hara')`)
		w.converge()
		march := w.file(time.March)
		check.Equal(w.t, true, len(w.versionsWith("zO'Hara")) > 0, "whether the search of S3 finds the value beforehand")

		x := erasing("note", "zO'Hara", `q:\in`)
		check.Contains(w.t, w.planErasure(x).Preview, "ERASE 6 rows", "note is one of 2 values", "hot table  3 rows", "2025-01-10  2 rows")
		check.NoError(w.t, w.erase(x))
		rest := strings.Fields("1 2 3 4 12 13 14 22 23 24")
		w.wantServed(rest...)
		w.wantRecord(x, "3 hot, 3 archived, complete: true")
		check.Equal(w.t, nil, w.versionsWith("zO'Hara"), "the versions with the value")
		check.Equal(w.t, 1, w.versions(time.January)+w.versions(time.February), "the files of January and February")
		check.Equal(w.t, march, w.file(time.March), "the file with no match")
		check.Equal(w.t, false, strings.Contains(w.erasures().storedText(), "Hara"), "whether a record has a value")
		check.Equal(w.t, nil, slices.Concat(w.plan().Pending, w.plan().Problems), "the archive's plan")
		check.Equal(w.t, 0, w.audit().Differences(), "the differences from the receipts")

		w.insert(`(32, '2025-06-11', 'zO''Hara')`)
		w.ResetHistory()
		check.Equal(w.t, nil, w.planErasure(x).Pending, "the plan of a complete erasure")
		check.NoError(w.t, w.erase(x))
		check.Equal(w.t, 0, w.Count(sandbox.S3, "ListObjectsV2"), "the listings of a complete erasure")
		w.wantServed(append(rest, "32")...)

		x.id = check.Must(w.erasures().identifyErasure(w.config, x))
		check.NoError(w.t, w.erase(x))
		w.wantRecord(x, "1 hot, 0 archived, complete: true")
	})
}

func TestAnErasureReadsValuesAsAFileHasThem(t *testing.T) {
	withHistory(t, func(w *world) {
		w.insert("(7, '2025-01-10', 'Zoe\u0308'), (8, '2025-06-10', ' padded'), (9, '2025-06-10', 'padded'), (10, '2025-01-10', 'first'), (11, '2025-01-10', '')")
		w.converge()
		for value, cause := range map[string]string{
			"\tfirst":      "has blanks around it",
			`"first"`:      "has quotes",
			"first\u200b":  "invisible characters",
			"first\nother": "has several lines",
			"\r":           "every value of column note is blank",
			"first\x00":    "holds a NUL",
		} {
			err := w.erase(erasing("note", value))
			check.Error(w.t, err, cause)
			check.Equal(w.t, false, strings.Contains(err.Error(), "first"), "the value in", err.Error())
		}
		check.Error(w.t, w.erase(erasing("acount", "1")), "has no column acount")
		check.Error(w.t, w.erase(erasing("id", "1 OR 1=1")), "column id has type int", "plain digits")
		check.Error(w.t, w.erase(erasing("id", "1.5")), "plain digits")
		check.Error(w.t, w.erase(erasing("happened_at", "2025-01-10")), "cannot be matched exactly")

		saved := erasing("note", strings.Split("\ufefffirst\r\nd\r\nZo\u00eb\r\nFIRST\r\nnobody\r\n", "\n")...)
		plan := w.planErasure(saved)
		check.Contains(w.t, plan.Preview, "ERASE 3 rows", "note is one of 5 values (blank ones are left out)")
		check.Contains(w.t, plan.Warnings, "finds no row for 2 of 5 values of note")
		check.NoError(w.t, w.erase(saved))

		exact := erasing("note", " padded", "")
		exact.isExact = true
		check.Equal(w.t, nil, w.planErasure(exact).Warnings, "the warnings when every value matches")
		check.NoError(w.t, w.erase(exact))

		both := erasing("id", "\ufeff\"2\"\r", " 01 ", "")
		both.match["note"] = []string{"b", "c"}
		check.NoError(w.t, w.erase(both))
		w.wantServed("1", "3", "9")
	})
}

func TestAnErasureReachesEveryKindOfCopy(t *testing.T) {
	withHistory(t, func(w *world) {
		w.insert("(7, '2025-02-01', 'zzseven'), (8, '2025-02-01', 'e')")
		w.copyOnly = true
		w.converge()
		w.exec("DELETE FROM events WHERE id IN (7, 8)")
		w.converge()
		w.wantStranded(true)

		x := erasing("id", "1", "3", "7")
		check.Contains(w.t, w.planErasure(x).Preview, "a copy of hot rows")
		check.NoError(w.t, w.erase(x))
		w.wantRecord(x, "2 hot, 1 archived, complete: true")
		check.Equal(w.t, nil, w.versionsWith("zzseven"), "the versions with the stranded row")
		check.Equal(w.t, []int{1, 1, 0}, lists.Map([]time.Month{time.January, time.February, time.March}, w.versions), "the files")
		check.Equal(w.t, nil, w.plan().Pending, "the archive's plan")

		w.copyOnly = false
		w.converge()
		w.wantServed("2", "4")
	})
}

func TestAnErasureRefusesToLeaveACopyOfWhatItErases(t *testing.T) {
	for name, prepare := range map[string]func(*world){
		"a copy": func(w *world) {
			w.copyOnly = true
			w.converge()
		},
		"a restored period": func(w *world) {
			w.converge()
			check.NoError(w.t, w.life().applyRestore(w.config))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withHistory(t, func(w *world) {
				prepare(w)
				w.exec("UPDATE events SET note = 'ann' WHERE id = 1")
				check.Error(w.t, w.erase(erasing("note", "ann")), "updated after the copy of 2025-01-10", "would keep 1 matching row")

				// A late row has no copy, even if it has the time of one.
				w.insert("(7, '2025-01-10 02:00', 'bob')")
				check.NoError(w.t, w.erase(erasing("note", "bob")))
				check.NoError(w.t, w.erase(erasing("id", "1")))
				w.converge()
				w.wantStranded(false)

				w.exec("ALTER TABLE events ADD COLUMN account INTEGER", "UPDATE events SET account = id")
				check.Error(w.t, w.erase(erasing("account", "2")), "it would keep 1 matching row")
				w.wantHot("2", "3", "4")
			})
		})
	}
}

func TestAnErasureKeepsAHotRowUntilItsFrozenCopyCanBeCompared(t *testing.T) {
	withHistory(t, func(w *world) {
		w.converge()
		check.NoError(w.t, w.life().applyRestore(w.config))
		w.freezeAll("/2025-01-", "_month=1/")
		w.exec("UPDATE events SET note = 'ann' WHERE id = 1")

		x := erasing("note", "ann")
		w.wantWaiting(x, "retrieving 2025-01-10")
		w.S3Server().FinishRestores(w.Bucket)
		check.Error(w.t, w.erase(x), "updated after the copy of 2025-01-10")
		w.wantHot("1", "2", "3", "4")
	})
}

func TestARunFinishesAnErasureThatWaitsForFrozenFiles(t *testing.T) {
	withHistory(t, func(w *world) {
		w.keepVersions()
		w.insert("(5, '2025-01-10', 'zzann'), (6, '2025-03-10', 'zzann'), (7, '2025-06-10', 'zzann')")
		w.freezeJanuary()

		x := erasing("note", "zzann")
		identified := func(r request) string { return check.Must(w.erasures().identifyErasure(w.config, r)) }
		w.wantWaiting(x, "retrieving 2025-01-10")
		w.wantServed("3", "4")
		w.wantRecord(x, "1 hot, 1 archived, complete: false")
		check.Contains(w.t, w.planErasure(x).Pending, "not complete", "still retrieving")
		check.Equal(w.t, 1, w.erasures().unfinishedErasures(w.config), "the unfinished erasures")
		check.Equal(w.t, x.id, identified(x), "the id of an unfinished erasure, with no state")
		check.Equal(w.t, false, identified(erasing("note", "other")) == x.id, "whether another match has its id")

		withdrawn := erasing("id", "2")
		w.wantWaiting(withdrawn, "retrieving")
		check.NoError(w.t, w.erasures().destroyErasure(w.config, withdrawn))
		check.Equal(w.t, false, identified(withdrawn) == withdrawn.id, "whether a destroyed erasure is found by its match")

		w.S3Server().FinishRestores(w.Bucket)
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantRecord(x, "1 hot, 2 archived, complete: true")
		check.Equal(w.t, 0, w.erasures().unfinishedErasures(w.config), "the unfinished erasures")
		check.Equal(w.t, []bucket.Tag{archive.ClassTag(bucket.DeepArchive)}, w.tagsOf(w.file(time.January)), "the tags of the new file")
		check.Equal(w.t, nil, w.versionsWith("zzann"), "the versions with the value")
		check.Equal(w.t, false, strings.Contains(w.erasures().storedText(), "zzann"), "whether a record has the value")

		check.NoError(w.t, w.erasures().restoreInto(w.config, "restored"))
		w.wantIDs("restored", "1", "2", "3")
	})
}

func TestAnErasureIsIncompleteWhileAMatchIsOutOfItsReach(t *testing.T) {
	withHistory(t, func(w *world) {
		w.keepVersions()
		w.converge()
		check.NoError(w.t, w.erasures().restoreInto(w.config, "restored"))
		w.DeleteObject(w.file(time.January))

		x := erasing("id", "1", "3")
		inRestored := "does not reach 2 matching rows in public.restored"
		check.Contains(w.t, w.planErasure(x).Warnings, inRestored)
		w.wantWaiting(x, inRestored, "damage blocks the erasure of 2025-01-10")
		w.wantRecord(x, "0 hot, 1 archived, complete: false")

		w.exec("DELETE FROM restored WHERE id <> 2")
		w.wantWaiting(x, "damage blocks")
		w.tiers = expireAfter(120)
		w.acceptDamage = []string{firstMatch(w.t, `(2025-01-10/\w[\w-]*)"`, w.plan().Problems)}
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.erase(x))
		check.Equal(w.t, 0, w.versions(time.January), "the files of January")
	})
}

func TestAnErasureSparesWhatIsHeldAndARunDoesTheRestAfterwards(t *testing.T) {
	withHistory(t, func(w *world) {
		w.turnOnObjectLock(nil)
		w.insert("(5, '2025-03-10', 'e'), (6, '2025-06-10', 'c'), (7, NULL, 'g'), (8, '2025-06-11', 'h')")
		w.holds = slices.Concat(holdOn(time.January, time.January), []period.Range{days("2025-06-11", "2025-06-11")})
		w.rowHolds = archive.RowHolds{holdWhere("note = 'c'")}
		w.converge()

		x := erasing("id", "1", "3", "4", "5", "6", "7", "8")
		plan := w.planErasure(x)
		check.Contains(w.t, plan.Preview, "ERASE 3 rows")
		check.Contains(w.t, plan.Warnings, "the erasure of 2025-01-10", "the erasure of 1 archived row", "the erasure of 2 hot rows")
		w.wantWaiting(x, "a hold blocks")
		w.wantServed("1", "2", "3", "6", "8")

		w.seenHolds = w.holds
		w.holds = nil
		w.seenRowHolds = w.rowHolds
		w.rowHolds = nil
		w.converge()
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantRecord(x, "4 hot, 3 archived, complete: true")
		w.wantServed("2")
	})
}

func TestAnAdoptionWithdrawsTheWaitingErasuresOfASnapshot(t *testing.T) {
	withHistory(t, func(w *world) {
		w.freezeJanuary()
		x := erasing("id", "1")
		w.wantWaiting(x, "retrieving")
		w.S3Server().FinishRestores(w.Bucket)
		head, slices := w.ledgerTables()
		w.exec("DROP TABLE " + head + ", " + slices)
		w.takeAdoptionCode()
		w.converge()

		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantRecord(x, "0 hot, 0 archived, complete: false")
		check.NoError(w.t, w.erase(x))
		w.wantRecord(x, "0 hot, 1 archived, complete: true")
	})
}

func TestAnErasureWaitsForTheChildrenOfItsRows(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.converge()
		from := func(table, column sqlname.Identifier, values ...string) request {
			r := erasing(column, values...)
			r.members = w.members
			r.table = table
			return r
		}
		archived, hot := from("orders", "id", "1"), from("orders", "id", "4")
		check.Contains(w.t, w.planErasure(archived).Warnings, "erases nothing while public.lines has children of 1 matching row", "such as by order_id")
		w.wantWaiting(archived, "public.lines has children")
		w.wantWaiting(hot, "public.lines has children")
		w.wantWaiting(from("lines", "order_id", "1", "4"), "public.discounts has children of 2 matching rows")
		w.wantServed(wholeShop)

		check.NoError(w.t, w.erase(from("discounts", "line_id", "11", "41")))
		check.NoError(w.t, w.erase(from("lines", "order_id", "1", "4")))
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantRecord(hot, "1 hot, 0 archived, complete: true")
		w.wantServed("2 3 21 31 32 211")

		w.restored = days("2025-01-10", "2025-01-10")
		w.converge()
		w.wantHot("2 21 211")
	})
}

func TestAnErasureWaitsForChildrenThatAreFrozen(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.members = w.members[:2]
		w.exec("INSERT INTO orders VALUES (5, '2025-01-10', 'childless'), (6, '2025-03-10', 'childless')")
		w.converge()
		w.freezeAll("/public.lines/2025-01", "/lines/.*_month=1/", "/public.orders/2025-01", "/orders/.*_month=1/")
		from := func(id string) request {
			r := erasing("id", id)
			r.members = w.members
			r.table = "orders"
			return r
		}
		w.wantWaiting(from("6"), "retrieving 2025-01-10")
		w.wantRecord(from("6"), "0 hot, 1 archived, complete: false")
		w.S3Server().FinishRestores(w.Bucket)
		w.wantWaiting(from("1"), "until 2025-01-10 of public.lines can be read")
		w.S3Server().FinishRestores(w.Bucket)
		w.wantWaiting(from("1"), "public.lines has children of 1 matching row")
		check.NoError(w.t, w.erase(from("5")))
	})
}

func TestAnErasureThatAnotherApplyCompletesMeanwhileIsCompletedOnce(t *testing.T) {
	w := newWorld(t, newWarehouse, config{now: today})
	w.engine.exec(createEvents)
	w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10'), (11, '2025-01-10')")
	w.converge()
	x := erasing("id", "11")

	var other sync.Once
	check.NoError(t, w.erase(x, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Name == "GetObject" { // It has read that the erasure is not complete, and now reads the marker.
			other.Do(func() { check.NoError(t, w.erase(x)) })
		}
		return send()
	})))
	completions := lists.Filter(w.trail(), func(e trail.Event) bool { return e.Action == trail.ErasureCompleted })
	check.Equal(t, 1, len(completions), "the completions in the audit trail")
}

func TestSweepErasure(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today})
				w.keepVersions()
				w.exec(createNotes, "INSERT INTO events VALUES (1, '2025-01-10', 'a'), (2, '2025-01-10', 'zzann'), (3, '2025-06-10', 'zzann'), (4, '2025-06-10', 'b')")
				check.NoError(t, w.apply())
				x := erasing("note", "zzann")

				overtake := w.unlessLocked(func() error { return w.erase(x) })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.erase(x, option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				served := w.engine.served()
				check.Equal(t, len(served), len(slices.Compact(slices.Sorted(slices.Values(served)))), "the different rows that queries read")

				if err := w.erase(x); !errors.Is(err, ledger.ErrOvertaken) {
					check.NoError(t, err)
				}
				check.NoError(t, w.erase(x))
				w.wantRecord(x, "1 hot, 1 archived, complete: true")
				check.Equal(t, nil, w.versionsWith("zzann"), "the versions with the value")
				w.converge()
				w.wantServed("1", "4")
				check.Equal(t, 1, w.storedFiles(time.January), "the files")
				trial.WantTrail(t, w.readTrail)
			})
		})
	}
}
