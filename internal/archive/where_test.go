package archive_test

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

const (
	// Tickets are dated by the day, so that the time tells no two rows of a period apart.
	createTickets = "CREATE TABLE events (id INTEGER, happened_at DATE, note VARCHAR(20))"
	tickets       = "(1, '2025-01-10', 'closed'), (2, '2025-01-10', 'open'), (3, '2025-01-10', NULL), (4, '2025-03-10', 'closed'), (5, '2025-06-10', 'closed')"
)

func (w *world) setWhere(text string) { w.where = check.Must(condition.Parse(text)) }

// withTickets runs a test on a table of which only the closed rows are archived. Nothing has been applied.
func withTickets(t *testing.T, test func(*world)) {
	forEachEngine(t, func(w *world) {
		w.reload(createTickets, tickets)
		w.setWhere("note = 'closed'")
		test(w)
	})
}

func (w *world) setNote(note, ids string) {
	w.now = w.now.Add(time.Hour)
	w.engine.exec(fmt.Sprintf("UPDATE events SET note = '%s' WHERE id IN (%s)", note, ids))
}

func (w *world) wantStranded(want bool) {
	w.t.Helper()
	check.Equal(w.t, want, strings.Contains(fmt.Sprint(w.plan().Warnings), "stranded"), "whether a copy is stranded")
}

func (w *world) wantEachTicketOnce() {
	w.t.Helper()
	w.wantServed("1", "2", "3", "4", "5")
}

func TestRowsStayHotUntilTheyMatch(t *testing.T) {
	withTickets(t, func(w *world) {
		check.Contains(w.t, w.plan().Preview, "move 2 rows", "leaves 2 old rows of public.events hot", "takes 2 and leaves 2")
		w.converge()
		w.wantHot("2", "3", "5")
		check.Equal(w.t, nil, w.plan().Preview, "the preview when nothing is due")

		w.setNote("closed", "2")
		check.Equal(w.t, false, strings.Contains(fmt.Sprint(w.plan()), "late"), "whether the row is called late")
		check.Equal(w.t, nil, w.run(), "the failed tasks")
		w.wantHot("3", "5")

		w.where = condition.Condition{}
		w.converge()
		w.wantHot("5")
		w.wantEachTicketOnce()
	})
}

func TestARowThatComesToEqualAnArchivedOneIsNotTakenForItsReload(t *testing.T) {
	withTickets(t, func(w *world) {
		w.reload(createTickets, "(1, '2025-01-10', 'closed'), (1, '2025-01-10', 'open')")
		w.converge()
		w.setNote("closed", "1")
		w.wantProblem("2025-01-10", "keep_both")
		w.keepBoth = true
		w.converge()
		w.wantHot()
		w.wantServed("1", "1")
	})
}

func TestACopyWhoseRowsStopMatchingIsWithdrawnAndNotStranded(t *testing.T) {
	withTickets(t, func(w *world) {
		w.copyOnly = true
		w.setNote("closed", "2")
		w.converge()

		w.setNote("open", "2, 4")
		check.Contains(w.t, w.plan().Pending, "withdraw the copy of 2025-03-10")
		w.copyOnly = false
		w.converge()
		w.wantHot("2", "3", "4", "5")
		w.wantEachTicketOnce()
		w.wantStranded(false)
		check.Equal(w.t, 0, w.versions(time.March), "the files of March")
	})
}

func TestACopyOfARowThatVanishedIsKeptAlthoughOthersShareItsTime(t *testing.T) {
	withTickets(t, func(w *world) {
		w.copyOnly = true
		w.converge()
		w.engine.exec("DELETE FROM events WHERE id = 1")
		w.converge()
		w.wantStranded(true)
		check.Equal(w.t, 1, w.versions(time.January), "the files of January")
	})
}

func TestARowThatStopsMatchingJustBeforeItsPurgeStaysHot(t *testing.T) {
	withTickets(t, func(w *world) {
		reopen := sync.OnceFunc(func() { w.engine.exec("UPDATE events SET note = 'open' WHERE id = 1") })
		check.NoError(w.t, w.apply(faulttest.AroundCalls(false, func(_ *faulttest.Call, send func() error) error {
			if slices.ContainsFunc(w.Objects(folder), func(key string) bool { return path.Base(key) == archive.ReceiptName }) {
				reopen()
			}
			return send()
		})))
		w.converge()
		w.wantHot("1", "2", "3", "5")
		w.wantEachTicketOnce()
		w.wantStranded(false)
	})
}

func TestRestoredRowsThatNoLongerMatchStayHot(t *testing.T) {
	withTickets(t, func(w *world) {
		w.converge()
		check.NoError(w.t, w.life().applyRestore(w.config))
		w.wantHot("1", "2", "3", "4", "5")

		w.setWhere("note = 'open'")
		w.dropRestore()
		w.converge()
		w.wantHot("1", "3", "4", "5")
		w.wantEachTicketOnce()
		w.wantStranded(false)
	})
}

func TestAReloadOfRowsThatNoLongerMatchLeavesEachOnce(t *testing.T) {
	withTickets(t, func(w *world) {
		w.converge()
		w.reload(createTickets, tickets)
		w.converge()
		w.wantHot("2", "3", "5")
		w.wantEachTicketOnce()

		w.setWhere("note = 'open'")
		w.converge()
		w.reload(createTickets, tickets)
		check.Equal(w.t, nil, w.run(), "the failed tasks")
		w.wantHot("1", "3", "4", "5")
		w.wantEachTicketOnce()
		w.wantStranded(false)
	})
}

func TestAnArchivedRowThatIsReopenedNeedsAKey(t *testing.T) {
	withTickets(t, func(w *world) {
		w.reload(keyedNotes, tickets)
		w.converge()
		w.insert("(1, '2025-01-10', 'reopened')")
		w.wantProblem("2025-01-10", "set key")

		w.key = byID
		w.converge()
		w.wantHot("1", "2", "3", "5")
		if _, hasView := w.engine.(inWarehouse); hasView {
			w.wantEachTicketOnce()
		}

		w.setWhere("note LIKE '%ed'")
		w.converge()
		w.wantHot("2", "3", "5")
		w.wantEachTicketOnce()
		check.Contains(w.t, w.engine.servedNotes(), "1:reopened")
	})
}

func TestRowsThatComeToMatchInAFrozenOrExpiredPeriod(t *testing.T) {
	withTickets(t, func(w *world) {
		w.letSmallFilesFreeze()
		w.tiers = tierAfter(120, bucket.DeepArchive)
		w.converge()
		w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
		w.converge()

		w.setNote("closed", "2")
		check.Error(w.t, w.apply(), "2025-01-10", "they match where", "Glacier", "has a key")
		w.key = byID
		w.converge()
		w.wantHot("3", "5")

		w.tiers = expireAfter(120)
		w.converge()
		w.setNote("closed", "3")
		check.Contains(w.t, w.plan().Preview, "will permanently DELETE 1 ")
		w.converge()
		w.wantServed("4", "5")
		check.Equal(w.t, 0, w.versions(time.January), "the files of January")
	})
}

func TestAPlanThatWidensWhereAndAddsAnExpiryCountsWhatBothDestroy(t *testing.T) {
	withTickets(t, func(w *world) {
		w.converge()
		w.setNote("closed", "2")
		w.where = condition.Condition{}
		w.tiers = expireAfter(120)
		counted := 0
		for _, match := range regexp.MustCompile(`will permanently DELETE (\d+) `).FindAllStringSubmatch(fmt.Sprint(w.plan().Preview), -1) {
			counted += check.Must(strconv.Atoi(match[1]))
		}
		check.Equal(w.t, 3, counted, "the rows that the plan expires")
		w.converge()
		w.wantServed("4", "5")
	})
}

func TestRowsFollowTheResultOfTheSubquery(t *testing.T) {
	withTickets(t, func(w *world) {
		w.engine.exec("CREATE TABLE disputed (ticket INTEGER)")
		w.engine.exec("INSERT INTO disputed VALUES (1)")
		w.setWhere("id NOT IN (SELECT ticket FROM public.disputed)")
		w.copyOnly = true
		w.converge()

		w.engine.exec("UPDATE disputed SET ticket = 2")
		w.copyOnly = false
		w.converge()
		w.wantHot("2", "5")
		w.wantEachTicketOnce()
		w.wantStranded(false)

		w.engine.exec("DROP TABLE disputed")
		check.Error(w.t, w.apply(), "at character 31", "public.disputed does not exist")
		check.Contains(w.t, w.run(), "public.disputed does not exist")
		w.wantHot("2", "5")
	})
}

func TestSweepWhere(t *testing.T) {
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today, copyOnly: true})
				w.engine.exec(createTickets)
				w.insert(tickets)
				w.setWhere("note = 'closed'")
				check.NoError(t, w.apply())
				w.setWhere("note = 'open'")
				w.copyOnly = false

				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.apply(option) }, w.overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				check.Contains(t, w.engine.hot(), "1", "3", "4", "5")
				if err := w.apply(); !errors.Is(err, ledger.ErrOvertaken) { // A dead process's transaction may commit under it.
					check.NoError(t, err)
				}
				w.converge()
				w.wantHot("1", "3", "4", "5")
				w.wantEachTicketOnce()
				w.wantStranded(false)
			})
		})
	}
}

func TestAnAdoptionDoesNotTakeUnmatchedRowsForVersionsOfArchivedOnes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newWarehouse, config{now: today})
	w.exec(createTickets)
	w.insert(tickets + ", (6, '2025-03-10', 'open')")
	w.setWhere("note = 'closed'")
	w.converge()
	head, slices := w.ledgerTables()
	adoptAfter := func(statements ...string) {
		w.exec(statements...)
		w.takeAdoptionCode()
		check.NoError(t, w.apply())
	}
	dropLedger := "DROP TABLE " + head + ", " + slices
	adoptAfter(dropLedger)
	w.wantServed("1", "2", "3", "4", "5", "6")

	t.Log("With no record at all, a key tells the rows apart.")
	w.key = byID
	adoptAfter(dropLedger, "DELETE FROM retention.declarations WHERE kind IN ('external_table', 'period_totals')")
	w.wantServed("1", "2", "3", "4", "5", "6")
	w.wantStranded(false)

	t.Log("A period that has gained a row is still in doubt.")
	w.key = nil
	w.converge()
	adoptAfter(dropLedger, "INSERT INTO events VALUES (4, '2025-03-10', 'reopened')")
	w.wantServed("1", "2", "3", "4", "5", "6")
	w.wantStranded(true)
}
