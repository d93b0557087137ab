package rds_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestAFactIsDatedThroughATableThatStays(t *testing.T) {
	w := parallelWorld(t, `CREATE TABLE dates (id int, created_at date); CREATE TABLE sales (id int, date_id int); CREATE TABLE returns (id int, sale_id int);
		INSERT INTO dates VALUES (1, '2025-05-01'), (2, '2025-06-01'), (3, '2025-05-02'), (3, '2025-06-02'), (4, NULL);
		INSERT INTO sales VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 9), (6, NULL), (7, 1), (8, 1); INSERT INTO returns VALUES (11, 1), (21, 2), (31, 3)`)
	w.client.Tables = []rds.Table{childOf("dates", "sales", "date_id"), childOf("sales", "returns", "sale_id")}
	before := w.dump()
	check.Contains(t, w.settle().Warnings, "keeps 3 rows with no parent, or with two, hot in public.sales", "more than one for 1 row", "keeps 1 row with no time hot")
	w.wantSplit([]int{1, 2, 3, 4, 5, 6, 7, 8, 11, 21, 31}, 2, 3, 4, 5, 6, 21, 31)
	check.Equal(t, [][]string{{"5"}}, w.db.Query("SELECT count(*) FROM dates"))
	w.table().TimeFrom.On = map[sqlname.Identifier]sqlname.Identifier{"id": "id"}
	check.Error(t, w.restore(restoreOf("sales")), "another time_from")
	*w.table() = childOf("dates", "sales", "date_id")
	w.db.Exec("UPDATE dates SET id = 0 WHERE id = 1")
	check.Error(t, w.restore(restoreOf("sales")), "public.dates lacks a parent")
	w.db.Exec("UPDATE dates SET id = 1 WHERE id = 0")
	check.NoError(t, w.restore(restoreOf("returns")))
	check.SameItems(t, before, w.dump(), "the restored rows")
}

func TestAFactIsDatedThroughSeveralTablesThatStay(t *testing.T) {
	t.Parallel()
	w := newShop(t, restricting, "INSERT INTO lines VALUES (91, NULL); INSERT INTO notes VALUES (911, 91)")
	w.client.Tables = w.client.Tables[1:2]
	w.client.Dimensions = []rds.Dimension{{Name: public("lines"), TimeFrom: childOf("orders", "lines", "order_id").TimeFrom}}
	check.Contains(t, w.settle().Warnings, "keeps 1 row with no time hot in public.notes")
	w.wantSplit([]int{111, 311, 411, 911}, 411, 911)
	check.Equal(t, [][]string{{"7"}}, w.db.Query("SELECT count(*) FROM lines"))
	check.NoError(t, w.restore(restoreOf("notes")))
	wantIDs(t, []int{111, 311, 411, 911}, w.hotIDs(), "the hot rows")
}

func TestAKeyBetweenChildrenSetsTheirOrder(t *testing.T) {
	t.Parallel()
	w := newShop(t, restricting, "CREATE TABLE allocations (id int, order_id int REFERENCES orders, line_id int REFERENCES lines); INSERT INTO allocations VALUES (19, 1, 12)")
	w.client.Tables = append(w.client.Tables, childOf("orders", "allocations", "order_id"))
	before := w.dump()
	w.settle()
	w.wantSplit(append([]int{19}, wholeShop...), recentShop...)
	check.NoError(t, w.restore(restoreOf("orders")))
	check.SameItems(t, before, w.dump(), "the restored rows")
}

func TestALinkThatCannotWorkIsRefused(t *testing.T) {
	w := parallelWorld(t, "CREATE TABLE dates (id int, created_at date); CREATE VIEW days AS TABLE dates; CREATE TABLE sales (id int, code text)")
	for says, table := range map[string]rds.Table{
		"has no table public.nowhere":               childOf("nowhere", "sales", "id"),
		"public.sales has no column named date_id":  childOf("dates", "sales", "date_id"),
		"cannot be compared":                        childOf("dates", "sales", "code"),
		"public.days is not a table":                childOf("days", "sales", "id"),
		"in a circle (public.sales -> public.sales": childOf("sales", "sales", "id"),
	} {
		w.client.Tables = []rds.Table{table}
		_, err := w.inspect()
		check.Error(t, err, says)
	}
}

// recordDeletes notes, for each transaction, the rows that it deletes.
const recordDeletes = `CREATE TABLE deletes (id int, xid bigint DEFAULT txid_current());
	CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.deletes VALUES (OLD.id); RETURN NULL; END';
	CREATE TRIGGER record AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION record();
	CREATE TRIGGER record AFTER DELETE ON lines FOR EACH ROW EXECUTE FUNCTION record();
	CREATE TRIGGER record AFTER DELETE ON notes FOR EACH ROW EXECUTE FUNCTION record()`

// recordDeletesInMySQL tells a transaction by the token that it has given a ledger.
const recordDeletesInMySQL = `CREATE TABLE deletes (id int, xid varbinary(64));
	CREATE TRIGGER orders AFTER DELETE ON orders FOR EACH ROW INSERT INTO deletes SELECT OLD.id, MAX(token) FROM retention_archives;
	CREATE TRIGGER lines AFTER DELETE ON lines FOR EACH ROW INSERT INTO deletes SELECT OLD.id, MAX(token) FROM retention_archives;
	CREATE TRIGGER notes AFTER DELETE ON notes FOR EACH ROW INSERT INTO deletes SELECT OLD.id, MAX(token) FROM retention_archives`

func TestAFamilyLeavesInBatchesAndComesBackParentsFirst(t *testing.T) {
	t.Parallel()
	w := newShop(t, restricting, sandboxtest.ForSuite(recordDeletes, recordDeletesInMySQL))
	w.client.ChunkRows = 2
	w.forEachTable(func(t *rds.Table) { t.AcceptRisks = []rds.Risk{rds.DeleteTriggers} })
	before := w.dump()
	check.Contains(t, w.report().Preview, "move 3 rows of public.orders", "move 5 rows of public.lines", "move 2 rows of public.notes")
	w.settle()
	w.wantSplit(wholeShop, recentShop...)
	check.Equal(t, [][]string{{"{1,11,12,13,111}"}, {"{2,21}"}, {"{3,31,311}"}},
		w.db.Query("SELECT "+w.db.Either("array_agg(id ORDER BY id)", "CONCAT('{', GROUP_CONCAT(id ORDER BY id), '}')")+" FROM deletes GROUP BY xid ORDER BY MIN(id)"))

	r := restoreOf("notes")
	check.Contains(t, check.Must(w.process().InspectRestore(t.Context(), w.client, r)).Preview, "into public.orders", "into public.lines", "into public.notes")
	check.NoError(t, w.restore(r))
	check.SameItems(t, nil, check.Must(w.process().InspectRestore(t.Context(), w.client, r)).Pending, "what is left to restore")
	w.settle()
	check.SameItems(t, before, w.dump(), "the restored rows")

	check.NoError(t, w.process().DropRestore(t.Context(), w.client, r))
	w.client.ChunkRows = 100
	w.settle()
	w.wantSplit(wholeShop, recentShop...)
	wantIDs(t, nil, w.archivedIDs(ledger.Stranded, ledger.Restored, ledger.Verified), "the rows of other files")
}

func TestAChangeToAFamilyAfterItsCopyLosesNoRow(t *testing.T) {
	for name, c := range map[string]struct {
		key, change string
		// isOpen changes commit while the purge waits for them.
		isOpen     bool
		added, hot []int
	}{
		"a new child under a cascade":      {key: cascading, change: "INSERT INTO lines VALUES (14, 1)", isOpen: true, added: []int{14}},
		"a new grandchild under a cascade": {key: cascading, change: "INSERT INTO notes VALUES (211, 21)", isOpen: true, added: []int{211}},
		"a new child that would be unset":  {key: "REFERENCES $1 ON DELETE SET NULL", change: "INSERT INTO lines VALUES (14, 1)", added: []int{14}},
		"a new child with no key":          {key: unenforced, change: "INSERT INTO lines VALUES (14, 1)", added: []int{14}},
		"a child that joins":               {key: cascading, change: "UPDATE lines SET order_id = 2 WHERE id = 41", isOpen: true, hot: []int{4}},
		"a child that leaves":              {key: cascading, change: "UPDATE lines SET order_id = 4 WHERE id = 11", hot: []int{4, 41, 411, 11, 111}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newShop(t, c.key)
			w.copy()
			if c.isOpen {
				check.NoError(t, w.purgeAgainst(c.change))
			} else {
				w.db.Exec(c.change)
				check.NoError(t, w.purge())
			}
			if c.hot == nil {
				c.hot = recentShop
			}
			w.wantSplit(append(c.added, wholeShop...), c.hot...)
		})
	}
}

func TestARowThatCannotGoKeepsItsWholeFamily(t *testing.T) {
	firstStays := append([]int{1, 11, 12, 13, 111}, recentShop...)
	const secondKey = "ALTER TABLE lines ADD replaces int REFERENCES orders ON DELETE CASCADE; UPDATE lines SET replaces = 3 WHERE id = 21;"
	for name, c := range map[string]struct{ key, setUp, cause string }{
		"a key from outside": {cascading, "CREATE TABLE claims (note_id int REFERENCES notes); INSERT INTO claims VALUES (111)", "claims_note_id_fkey"},
		"a second key":       {cascading, secondKey + "UPDATE lines SET replaces = 1 WHERE id = 41", "lines_replaces_fkey"},
		"a key to a child":   {restricting, "ALTER TABLE orders ADD line int REFERENCES lines ON DELETE SET NULL; UPDATE orders SET line = 12 WHERE id = 4", "orders_line_fkey"},
		"two parents":        {unenforced, "ALTER TABLE orders DROP CONSTRAINT orders_pkey; INSERT INTO orders VALUES (1, '2025-06-05Z')", "public.lines with more than one parent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newShop(t, c.key, c.setUp)
			check.Contains(t, w.settle().Warnings, "keeps 1 row of public.orders hot", c.cause)
			wantIDs(t, firstStays, slices.Compact(slices.Sorted(slices.Values(w.hotIDs()))), "the hot rows")
			wantIDs(t, lists.Without(wholeShop, firstStays), w.archivedIDs(ledger.Purged), "the purged rows")
		})
	}
}

func TestTheParentsConditionSelectsTheWholeFamily(t *testing.T) {
	t.Parallel()
	w := newShop(t, cascading, "UPDATE orders SET status = 'open' WHERE id = 2")
	w.setWhere("status = 'closed'")
	w.copy()
	w.db.Exec("UPDATE orders SET status = 'open' WHERE id = 3")
	w.settle()
	w.wantSplit(wholeShop, append([]int{2, 21, 3, 31, 311}, recentShop...)...)
	wantIDs(t, nil, w.archivedIDs(ledger.Stranded, ledger.Verified), "the rows of other files")

	w.later("UPDATE orders SET status = 'closed'")
	w.settle()
	w.wantSplit(wholeShop, recentShop...)
}

func TestAChildThatIsAddedLateLeavesOnceItsParentsHaveBeenRestored(t *testing.T) {
	t.Parallel()
	w := newShop(t, unenforced)
	all := w.client.Tables
	w.client.Tables = all[:1]
	w.settle()
	w.client.Tables = all
	check.Contains(t, w.settle().Warnings, "keeps 5 rows with no parent, or with two, hot in public.lines", "restore those days")
	check.NoError(t, w.restore(restoreOf("orders")))
	w.settle()
	w.wantSplit(wholeShop, wholeShop...)
	check.NoError(t, w.process().DropRestore(t.Context(), w.client, restoreOf("orders")))
	w.settle()
	w.wantSplit(wholeShop, recentShop...)
}

func TestAFamilyWaitsAsOne(t *testing.T) {
	t.Parallel()
	w := newShop(t, cascading)
	w.forEachTable(func(t *rds.Table) { t.Purge = rds.PurgeNone })
	w.settle()
	wantIDs(t, lists.Without(wholeShop, recentShop), w.archivedIDs(ledger.Verified), "the copied rows")

	w.forEachTable(func(t *rds.Table) { t.Purge = rds.PurgeDelete })
	w.client.Tables[1].Suspended = true
	w.settle()
	w.wantSplit(wholeShop, wholeShop...)

	w.client.Tables[1].Suspended = false
	w.client.Tables[1].MaxPurgeRows = 1
	check.Error(t, w.apply(), "max_purge_rows")
	w.wantSplit(wholeShop, wholeShop...)

	w.client.Tables[1].MaxPurgeRows = 0
	w.forEachTable(func(t *rds.Table) { t.PurgeAfter = period.Age{Days: 1} })
	w.settle()
	w.later("UPDATE lines SET amount = 1 WHERE id = 31")
	w.settle()
	w.elapsed = 24*time.Hour + time.Minute
	w.settle()
	w.wantSplit(wholeShop, append([]int{3, 31, 311}, recentShop...)...)
}

func TestADayThatOneTableMustKeepStaysInAll(t *testing.T) {
	t.Parallel()
	w := newShop(t, cascading)
	w.settle()
	w.later("INSERT INTO orders VALUES (5, '2025-05-01 06:00Z'); INSERT INTO lines VALUES (11, 5, 7)")
	check.Error(t, w.apply(), "in public.lines stay hot")
	wantIDs(t, append([]int{5, 11}, recentShop...), w.hotIDs(), "the hot rows")
	check.SameItems(t, nil, w.report().Pending, "what is pending")

	w.forEachTable(func(t *rds.Table) { t.Key = byID })
	w.settle()
	w.wantSplit(append([]int{5}, wholeShop...), recentShop...)
}

func TestNoParentExpiresBeforeItsChild(t *testing.T) {
	t.Parallel()
	w := newShop(t, unenforced, "ALTER TABLE lines ADD padding text DEFAULT ''", "UPDATE lines SET padding = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 12000) n) WHERE id = 11")
	check.NoError(t, w.apply())
	schedule := glacierAtOnce
	check.NoError(t, w.applyTiers(schedule))
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	r := restoreOf("lines")
	r.Into = public("audit")
	check.Error(t, w.restore(r), "S3 is retrieving")

	schedule.ExpireAfter = period.Age{Days: 40}
	check.NoError(t, w.applyTiers(schedule))
	check.Equal(t, [][]string{{"public.notes"}}, w.db.Query("SELECT DISTINCT source FROM retention.slices WHERE state = 'expired'"))
}

func TestARestoreOfAFamilyWaitsForAFrozenParent(t *testing.T) {
	t.Parallel()
	w := newShop(t, unenforced, "UPDATE orders SET status = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 12000) n) WHERE id = 1")
	check.NoError(t, w.apply())
	schedule := glacierAtOnce
	check.NoError(t, w.applyTiers(schedule))
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
	check.Error(t, w.restore(restoreOf("lines")), "S3 is retrieving", "loaded once those days of public.orders are restored")
	wantIDs(t, append([]int{3, 31, 311}, recentShop...), w.hotIDs(), "the hot rows")

	schedule.ExpireAfter = period.Age{Days: 40}
	check.NoError(t, w.applyTiers(schedule))
	w.S3Server().FinishRestores(w.Bucket)
	tasks := check.Must(w.process().Tasks(t.Context(), w.client.Folder(), runner.Scope{AsOf: today}))
	runner.Runner{Parallelism: 1, Log: slog.New(slog.DiscardHandler)}.Run(t.Context(), tasks)
	wantIDs(t, wholeShop, w.hotIDs(), "the hot rows")
}

func TestACascadeNeedsTheRightToLockRowsAndTheSameKeys(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these privileges")
	t.Parallel()
	w := newShop(t, cascading)
	w.logInWith("SELECT, DELETE ON orders, lines, notes")
	_, err := w.inspect()
	check.Error(t, err, "grant UPDATE on any one of its columns")

	w.db.Exec("GRANT UPDATE (id) ON orders, lines TO " + w.client.Database.User)
	rekey := before("GetBucketLifecycleConfiguration", func() {
		w.db.Exec("UPDATE lines SET amount = 1 WHERE id = 41; ALTER TABLE lines DROP CONSTRAINT lines_order_id_fkey, " +
			"ADD CONSTRAINT lines_order_id_fkey FOREIGN KEY (amount) REFERENCES orders ON DELETE CASCADE NOT VALID")
	})
	check.Error(t, w.apply(rekey), "the foreign keys to public.orders were changed meanwhile")
	w.wantSplit(wholeShop, wholeShop...)
}

func TestAChildIsJoinedAsItsKeyJoinsIt(t *testing.T) {
	w := parallelWorld(t, sandboxtest.ForSuite(`CREATE EXTENSION citext; CREATE TABLE orders (id int, created_at date, code citext PRIMARY KEY) PARTITION BY HASH (code);
		CREATE TABLE lines (id int, code citext REFERENCES orders ON DELETE CASCADE) PARTITION BY LIST (id);
		CREATE TABLE all_orders PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE first_lines PARTITION OF lines FOR VALUES IN (11); CREATE TABLE other_lines PARTITION OF lines DEFAULT`,
		"CREATE TABLE orders (id int, created_at date, code char PRIMARY KEY); CREATE TABLE lines (id int, code char, FOREIGN KEY (code) REFERENCES orders (code) ON DELETE CASCADE)"),
		"INSERT INTO orders VALUES (1, '2025-05-01', 'a'), (2, '2025-06-10', 'b'); INSERT INTO lines VALUES (11, 'A'), (21, 'B'), (12, 'a')")
	w.client.Tables = []rds.Table{policyOf("orders"), childOf("orders", "lines", "code")}
	w.client.Tables[1].TimeFrom.On["code"] = "code"
	w.settle()
	w.wantSplit([]int{1, 2, 11, 12, 21}, 2, 21)
}

func TestSweepFamily(t *testing.T) {
	faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
		w := newShop(t, unenforced, "DELETE FROM notes WHERE id = 311; DELETE FROM lines WHERE id = 31; DELETE FROM orders WHERE id = 3")
		all := w.hotIDs()
		err := trial.Strike(t, w.World, func(option faulttest.Option) error { return w.apply(option) }, func() error {
			w.db.CutOff()
			return w.apply()
		})
		if trial.IsHarmless() {
			check.NoError(t, err)
		}
		if len(w.hotIDs()) == len(all) {
			w.wantSplit(all, all...)
		} else {
			w.wantSplit(all, recentShop...)
		}
		w.settle()
		w.wantSplit(all, recentShop...)
		trial.WantTrail(t, w.readTrail)
	})
}

func TestSweepFamilyRestore(t *testing.T) {
	faulttest.Sweep(t, 2, func(t *testing.T, trial *faulttest.Trial) {
		w := newShop(t, unenforced)
		check.NoError(t, w.apply())
		run := func(options ...faulttest.Option) error { return w.restore(restoreOf("notes"), options...) }
		err := trial.Strike(t, w.World, func(option faulttest.Option) error { return run(option) }, func() error {
			w.db.CutOff()
			return run()
		})
		if trial.IsHarmless() {
			check.NoError(t, err)
		}
		w.wantNoOrphan()
		w.wantSplit(wholeShop, w.hotIDs()...)
		check.NoError(t, run())
		w.wantSplit(wholeShop, wholeShop...)
		trial.WantTrail(t, w.readTrail)
	})
}

func (w *world) wantNoOrphan() {
	w.t.Helper()
	orphans := w.db.Query("SELECT id FROM lines WHERE order_id NOT IN (SELECT id FROM orders) UNION SELECT id FROM notes WHERE line_id NOT IN (SELECT id FROM lines)")
	check.SameItems(w.t, nil, slices.Concat(orphans...), "the orphans")
}

func TestRandomRacesOfTwoRunsAndAWriterInAFamily(t *testing.T) {
	seeds := 1
	if faulttest.Soak {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newShop(t, cascading, "ALTER TABLE lines ADD replaces int REFERENCES orders ON DELETE CASCADE")
			w.client.ChunkRows = 5
			w.forEachTable(func(t *rds.Table) { t.LateRows = rds.KeepBoth })
			var everyone errgroup.Group
			var running atomic.Int32
			for range 2 {
				running.Add(1)
				everyone.Go(func() error {
					defer running.Add(-1)
					err := w.apply()
					if _, incomplete := errors.AsType[report.Incomplete](err); incomplete {
						return nil
					}
					return err
				})
			}
			all := slices.Clone(wholeShop)
			writer, random := w.db.Session(), rand.New(rand.NewPCG(uint64(seed), 0))
			for id := 1000; id < 1100 && running.Load() > 0; id++ {
				order, line := 1+random.IntN(4), []int{11, 12, 21, 31, 41}[random.IntN(5)]
				statement := []string{
					fmt.Sprintf("INSERT INTO lines VALUES (%d, %d)", id, order),
					fmt.Sprintf("INSERT INTO notes VALUES (%d, %d)", id, line),
					fmt.Sprintf("UPDATE lines SET order_id = %d WHERE id = %d", order, line),
					fmt.Sprintf("UPDATE lines SET replaces = %d WHERE id = %d AND id <> 41", order, line),
				}[random.IntN(4)]
				// The database refuses a child whose parent has gone.
				if writer.Try(statement) == nil && strings.HasPrefix(statement, "INSERT") {
					all = append(all, id)
				}
				writer.Exec(fmt.Sprintf("SELECT pg_sleep(%f)", random.Float64()/10))
			}
			check.NoError(t, everyone.Wait())
			w.settle()
			w.wantSplit(all, w.hotIDs()...)
		})
	}
}
