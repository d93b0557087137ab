package archive_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

// search is a restore by condition of the first half of 2025.
type search struct {
	into  sqlname.Identifier
	where string
}

var firstHalf = days("2025-01-01", "2025-06-30")

func (s search) condition() condition.Condition { return check.Must(condition.Parse(s.where)) }

// searcher is an engine's restores by condition. Each call is a new process.
type searcher interface {
	planSearch(c config, s search) (report.Report, error)
	applySearch(ctx context.Context, c config, s search, options ...faulttest.Option) error
	exists(table sqlname.Identifier) bool
}

func (s search) inWarehouse(table sqlname.Relation) redshift.Restore {
	return redshift.Restore{Table: table, Periods: firstHalf, Into: public(s.into), Where: s.condition(), Retrieval: retrieval}
}

func (e inWarehouse) planSearch(c config, s search) (report.Report, error) {
	j := e.job(c)
	return j.InspectRestore(e.t.Context(), j.table, s.inWarehouse(j.table.Name))
}

func (e inWarehouse) applySearch(ctx context.Context, c config, s search, options ...faulttest.Option) error {
	j := e.job(c, options...)
	return j.ApplyRestore(ctx, j.table, s.inWarehouse(j.table.Name))
}

func (e inWarehouse) exists(table sqlname.Identifier) bool {
	return len(e.box.Query("SELECT 1 FROM pg_catalog.pg_class WHERE relname = '"+string(table)+"'")) > 0
}

func (s search) inDatabase() rds.Restore {
	return rds.Restore{Table: events, Days: firstHalf, Into: public(s.into), Where: s.condition(), Retrieval: retrieval}
}

func (e inDatabase) planSearch(c config, s search) (report.Report, error) {
	process, client := e.job(c)
	return process.InspectRestore(e.t.Context(), client, s.inDatabase())
}

func (e inDatabase) applySearch(ctx context.Context, c config, s search, options ...faulttest.Option) error {
	process, client := e.job(c, options...)
	return process.ApplyRestore(ctx, client, s.inDatabase())
}

func (e inDatabase) exists(table sqlname.Identifier) bool {
	return len(e.db.Query("SELECT 1 FROM information_schema.tables WHERE table_name = '"+string(table)+"'")) > 0
}

func (w *world) planSearch(s search) (report.Report, error) {
	return w.engine.(searcher).planSearch(w.config, s)
}

func (w *world) applySearch(s search, options ...faulttest.Option) error {
	return w.engine.(searcher).applySearch(w.t.Context(), w.config, s, options...)
}

// wantFound wants one apply to restore these rows, and to leave an empty plan. It gives what the apply said.
func (w *world) wantFound(s search, ids ...string) []report.Notice {
	w.t.Helper()
	ctx, notices := report.Collect(w.t.Context())
	check.NoError(w.t, w.engine.(searcher).applySearch(ctx, w.config, s))
	w.wantIDs(string(s.into), ids...)
	plan, err := w.planSearch(s)
	check.NoError(w.t, err)
	check.Equal(w.t, nil, slices.Concat(plan.Pending, plan.Problems), "the plan")
	return notices()
}

func (w *world) wantSearchRefused(s search, fragments ...string) {
	w.t.Helper()
	_, err := w.planSearch(s)
	check.Error(w.t, err, fragments...)
	check.Error(w.t, w.applySearch(s), fragments...)
}

// archiveLater archives more rows, in files that are newer than the others.
func (w *world) archiveLater(rows string) {
	w.now = w.now.Add(time.Hour)
	w.engine.exec("INSERT INTO events VALUES " + rows)
	check.NoError(w.t, w.apply())
}

func TestARestoreKeepsTheRowsThatMatchWhateverTheirColumns(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		w.engine.exec("ALTER TABLE events ADD COLUMN note VARCHAR(9)")
		w.engine.exec("ALTER TABLE events ADD COLUMN address VARCHAR(9)")
		w.excluded = archive.Exclusion{"address"}
		w.archiveLater("(5, '2025-02-10', 'ann', 'x'), (6, '2025-02-10', 'bob', 'x'), (7, '2025-02-10', NULL, 'x')")
		w.engine.exec("ALTER TABLE events DROP COLUMN note")
		w.dropped = []sqlname.Identifier{"note"}

		w.wantSearchRefused(search{"found", "address IS NULL"}, "column address was excluded")
		w.wantSearchRefused(search{"found", "nose = 'ann'"}, "has no column nose", "note")
		w.wantSearchRefused(search{"found", "id IN (SELECT id FROM public.nowhere)"}, "public.nowhere, which the subquery reads, does not exist")

		notBob := search{"found", "note <> 'bob' OR id = 2"}
		plan := check.Must(w.planSearch(notBob))
		check.Contains(w.t, plan.Preview, "will search 6 archived rows", "restore those that match into public.found")
		check.Contains(w.t, plan.Warnings, "takes note for NULL in 3 archived rows")
		check.Contains(w.t, w.wantFound(notBob, "2", "5"), "restored 2 matching rows")
		check.Equal(w.t, nil, check.Must(w.planSearch(search{"found", "(NOTE != 'bob') or ID=2"})).Pending, "the plan of another spelling")

		w.wantSearchRefused(search{"found", "note IS NULL"}, "before where was changed")
		w.engine.exec("DROP TABLE found")
		w.engine.exec("DROP TABLE events CASCADE")
		w.wantFound(search{"found", "note IS NULL"}, "1", "2", "3", "7")
		check.Contains(w.t, w.wantFound(search{"nobody", "id > 7"}), "found no row that matches")
	})
}

func TestAnOutdatedVersionThatMatchesIsNotRestored(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.key = []sqlname.Identifier{"id"}
		w.letSmallFilesFreeze()
		w.tiers = tierAfter(20, bucket.Glacier)
		check.NoError(w.t, w.apply())
		w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
		// The old version is frozen, and so stays in its file.
		w.archiveLater("(1, '2025-04-10')")
		w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)

		early := search{"early", "happened_at < '2025-04-01'"}
		related := search{"related", "id IN (SELECT id FROM public.early)"}
		check.Error(w.t, w.applySearch(early), "retrieving")
		check.Contains(w.t, check.Must(w.planSearch(related)).Warnings, "waits for the restore into public.early")
		check.Error(w.t, w.applySearch(related))
		w.S3Server().FinishRestores(w.Bucket)
		check.Error(w.t, w.applySearch(related), "which another restore has yet to fill")

		check.Equal(w.t, nil, slices.Concat(w.run(), w.run()), "the failures of two runs")
		w.wantIDs("early", "2")
		w.wantIDs("related", "2")
	})
}

func TestAVersionThatAHotRowOutdatesIsNotRestored(t *testing.T) {
	withHistory(t, func(w *world) {
		w.key = byID
		w.converge()
		w.insert("(1, '2025-06-11 01:00', 'newer'), (2, '2025-01-10 02:00', 'b')")
		w.wantFound(search{"found", "note <> 'newer'"}, "2", "3")

		w.engine.exec("DELETE FROM events WHERE id < 3")
		w.key = []sqlname.Identifier{"id", "happened_at"}
		w.converge()
		w.insert("(1, '2025-01-10 01:00', 'newer'), (2, '2025-01-10 02:00', 'b'), (3, '2025-03-10 04:00', 'another')")
		w.wantFound(search{"by_time", "note <> 'newer'"}, "2", "3")
	})
}

func TestARestoreChoosesAllItsRowsUnderOneResultOfTheSubquery(t *testing.T) {
	forEachEngine(t, func(w *world) {
		check.NoError(w.t, w.apply())
		w.archiveLater("(5, '2025-05-20')")
		w.engine.exec("CREATE TABLE chosen (id INTEGER)")
		w.engine.exec("INSERT INTO chosen VALUES (1)")
		s := search{"found", "id IN (SELECT id FROM public.chosen)"}

		// The first file has been loaded by the time that a database downloads, or a warehouse stages, the last.
		_, isDatabase := w.engine.(inDatabase)
		change := sync.OnceFunc(func() { w.engine.exec("UPDATE chosen SET id = 5") })
		var staged int
		err := w.applySearch(s, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
			if strings.HasPrefix(c.SQL, "CREATE TEMP") {
				staged++
			}
			if staged == 2 || isDatabase && w.engine.(searcher).exists("found") && len(w.ttls().idsIn("found")) > 0 {
				change()
			}
			return send()
		}))
		check.Error(w.t, err, "result of the subquery")
		if isDatabase {
			w.wantIDs("found", "1")
			check.Contains(w.t, check.Must(w.planSearch(s)).Problems, "Empty or drop public.found")
			w.engine.exec("DELETE FROM found")
		}
		w.wantFound(s, "5")
	})
}

// searchIn restores the matching rows of one member of a family.
func (w *familyWorld) searchIn(member int, s search) error {
	if e, isWarehouse := w.engine.(inWarehouse); isWarehouse {
		j := e.memberJobs(w.familyConfig())[member]
		return j.ApplyRestore(w.t.Context(), j.table, s.inWarehouse(j.table.Name))
	}
	process, client := w.engine.(inDatabase).familyJob(w.familyConfig())
	r := s.inDatabase()
	r.Table = client.Tables[member].Name
	return process.ApplyRestore(w.t.Context(), client, r)
}

func TestTheChildrenOfRestoredParentsAreChosenByThem(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		w.members = w.members[:2]
		check.NoError(w.t, w.apply())
		check.Error(w.t, w.searchIn(1, search{"found_lines", "order_id IN (SELECT id FROM public.orders WHERE status = 'closed')"}), "restore the matching parents into a table of their own")
		check.NoError(w.t, w.searchIn(0, search{"found_orders", "status = 'closed'"}))
		check.NoError(w.t, w.searchIn(1, search{"found_lines", "order_id IN (SELECT id FROM public.found_orders)"}))
		w.wantIDs("found_lines", "11", "12", "31", "32")
	})
}

func TestARestoreThatIsOvertakenLeavesTheOtherOnesTableAsItsOwn(t *testing.T) {
	w := newWorld(t, newWarehouse, config{now: today})
	w.engine.exec(createEvents)
	w.engine.exec(fillEvents)
	w.converge()
	s := search{"found", "id = 2"}

	var other sync.Once
	err := w.applySearch(s, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Name == "ListObjectsV2" { // It has seen that the table does not exist, and now looks at the files.
			other.Do(func() { check.NoError(t, w.applySearch(s)) })
		}
		return send()
	}))
	check.Equal(t, true, errors.Is(err, ledger.ErrOvertaken), "whether it gave way")
	w.wantFound(s, "2")
}

func TestSweepRestoreByCondition(t *testing.T) {
	t.Parallel()
	for name, start := range enginesFor(t) {
		t.Run(name, func(t *testing.T) {
			faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
				w := newWorld(t, start, config{now: today, key: []sqlname.Identifier{"id"}})
				w.engine.exec(createEvents)
				w.engine.exec(fillEvents)
				check.NoError(t, w.apply())

				s := search{"found", "id = 2"}
				overtake := w.unlessLocked(func() error { return w.applySearch(s) })
				err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.applySearch(s, option) }, overtake)
				if trial.IsHarmless() {
					check.NoError(t, err)
				}
				if w.engine.(searcher).exists("found") {
					check.Equal(t, nil, lists.Without(w.ttls().idsIn("found"), []string{"2"}), "the restored rows that do not match")
				}
				if err := w.applySearch(s); !errors.Is(err, ledger.ErrOvertaken) { // A dead process's transaction may commit under it.
					check.NoError(t, err)
				}
				w.wantFound(s, "2")
			})
		})
	}
}
