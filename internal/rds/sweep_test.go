package rds_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/trail"
)

// An operation is work that must survive any fault of any of its calls.
type operation struct {
	writeSample int
	prepare     func(*world)
	run         func(*world, ...faulttest.Option) error
	// always must hold even straight after a fault.
	always, done func(*world)
}

func sweep(t *testing.T, op operation) {
	faulttest.Sweep(t, op.writeSample, func(t *testing.T, trial *faulttest.Trial) {
		w := newWorld(t)
		op.prepare(w)
		err := trial.Strike(t, w.World, func(option faulttest.Option) error { return op.run(w, option) }, func() error {
			w.db.CutOff() // The other run would otherwise wait its turn.
			return op.run(w)
		})
		if trial.IsHarmless() {
			check.NoError(w.t, err)
		}
		if op.always(w); err == nil {
			op.done(w)
		}
		check.NoError(w.t, op.run(w))
		w.converge()
		op.always(w)
		op.done(w)
		trial.WantTrail(t, w.readTrail)
	})
}

func (w *world) readTrail(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
	return w.process().ReadTrail(ctx, w.client, q, receive)
}

func eachRowOnce(w *world) { w.wantEachRowOnce(allRows...) }

func TestSweepArchive(t *testing.T) {
	sweep(t, operation{writeSample: 8, prepare: func(*world) {}, run: (*world).apply, always: eachRowOnce, done: func(w *world) { w.wantHot("5:e") }})
}

// archiveThenInsert archives the table, and an hour later gives it more rows.
func archiveThenInsert(w *world, rows string) {
	check.NoError(w.t, w.apply())
	w.later("INSERT INTO issuance VALUES " + rows)
}

// wantNoLoss wants rows to be in the table or in a file that Glue serves.
func wantNoLoss(rows ...string) func(*world) {
	return func(w *world) {
		check.Contains(w.t, append(w.hot("issuance"), w.archived(ledger.Verified, ledger.Purged)...), rows...)
	}
}

func TestSweepReload(t *testing.T) {
	sweep(t, operation{
		writeSample: 2, run: (*world).apply, always: wantNoLoss(allRows...),
		prepare: func(w *world) { archiveThenInsert(w, "(4, '2025-05-31 23:59:59.999999Z', 'd')") },
		done:    eachRowOnce,
	})
}

func TestSweepReplace(t *testing.T) {
	newest := []string{"1:new", "2:null", "3:", "4:d", "5:e"}
	sweep(t, operation{
		writeSample: 2, run: (*world).apply,
		prepare: func(w *world) {
			w.table().Key = byID
			archiveThenInsert(w, "(1, '2025-05-20', 'new'), (4, '2025-05-31 23:59:59.999999Z', 'd')")
		},
		always: func(w *world) {
			wantNoLoss(newest...)(w)
			versions := lists.Filter(w.archived(ledger.Verified, ledger.Purged), func(row string) bool { return strings.HasPrefix(row, "1:") })
			check.Equal(w.t, 1, len(versions), "the served versions of the row")
		},
		done: func(w *world) { w.wantEachRowOnce(newest...) },
	})
}

func TestSweepSettingAsideADroppedColumn(t *testing.T) {
	newest := []string{"1:new", "2:null", "3:", "4:d", "5:e"}
	sweep(t, operation{
		writeSample: 2, run: (*world).apply,
		prepare: func(w *world) {
			w.table().Key = byID
			w.db.Exec(addExtra)
			archiveThenInsert(w, "(1, '2025-05-20', 'new')")
			w.db.Exec("ALTER TABLE issuance DROP extra")
		},
		always: func(w *world) {
			wantNoLoss(newest...)(w)
			check.Contains(w.t, w.archived(ledger.Purged, ledger.Stranded), "1:a")
		},
		done: func(w *world) { w.wantEachRowOnce(newest...) },
	})
}

func TestSweepMend(t *testing.T) {
	newest := []string{"1:new", "2:null", "3:", "4:d", "5:e"}
	sweep(t, operation{
		writeSample: 2, run: (*world).apply, always: wantNoLoss(newest...),
		prepare: func(w *world) {
			archiveThenInsert(w, "(1, '2025-05-20', 'new')")
			check.NoError(w.t, w.apply())
			w.table().Key = byID
		},
		done: func(w *world) { w.wantEachRowOnce(newest...) },
	})
}

func TestSweepRestore(t *testing.T) {
	sweep(t, operation{
		writeSample: 2, prepare: func(w *world) { check.NoError(w.t, w.apply()) },
		run:    func(w *world, options ...faulttest.Option) error { return w.restore(restoreOfMay(""), options...) },
		always: eachRowOnce, done: func(w *world) { w.wantHot(allRows...) },
	})
}

func TestSweepTiers(t *testing.T) {
	ladder := archive.Schedule{Steps: []archive.Step{{After: period.Age{Days: 14}, Class: bucket.DeepArchive}}, ExpireAfter: period.Age{Days: 40}, ForeignRules: true}
	sweep(t, operation{
		writeSample: 2, prepare: func(w *world) { check.NoError(w.t, w.apply()) },
		run:    func(w *world, options ...faulttest.Option) error { return w.applyTiers(ladder, options...) },
		always: func(w *world) { check.Contains(w.t, w.archived(ledger.Purged, ledger.Cold), "4:d") },
		done: func(w *world) {
			check.SameItems(w.t, []string{"4:d"}, w.archived(ledger.Cold), "the cold rows")
			check.SameItems(w.t, nil, w.Objects(issuanceFolder+"2025-05-01/"), "the files of the expired day")
		},
	})
}

func TestSweepHolds(t *testing.T) {
	lastOfMay := []period.Range{{From: day("2025-05-31"), Through: day("2025-05-31")}}
	sweep(t, operation{
		writeSample: 2, run: (*world).apply, always: eachRowOnce,
		prepare: func(w *world) {
			w.TurnOnObjectLock()
			w.table().LegalHolds = firstOfMay
			check.NoError(w.t, w.apply())
			w.refresh()
			w.table().LegalHolds = lastOfMay
		},
		done: func(w *world) {
			locks := check.Must(bucket.New(w.AWS).Locks(w.t.Context(), w.Bucket, w.files()))
			check.Equal(w.t, []bucket.Lock{{}, {}, {LegalHold: true}}, locks, "the locks of the files")
			check.Equal(w.t, [][]string{{"hold_placed", "2025-05-01"}, {"hold_placed", "2025-05-31"}, {"hold_lifted", "2025-05-01"}},
				w.db.Query("SELECT action, periods FROM retention.trail WHERE action LIKE 'hold%' ORDER BY id"), "the audit trail")
		},
	})
}

// The database's own calls are swept by ending the session inside each write of the ledger, and at each commit.
func TestSweepLostConnections(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "triggers that run at the commit")
	t.Parallel()
	const trap = `CREATE SEQUENCE writes;
		CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('public.writes') = AT THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER trap AFTER INSERT OR UPDATE ON retention.archives INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()`
	stride := 3
	if faulttest.Soak {
		stride = 1
	}
	for at := 1; ; at += stride {
		w := newWorld(t)
		check.NoError(t, w.process().CreateLedgerTables(t.Context(), w.client))
		w.db.Exec(strings.Replace(trap, "AT THEN", strconv.Itoa(at)+" THEN", 1))
		if w.apply() == nil {
			if at < 10 {
				t.Fatalf("the trap at commit %d never sprang", at)
			}
			return
		}
		eachRowOnce(w)
		w.converge()
		w.wantHot("5:e")
		eachRowOnce(w)
		check.Equal(t, [][]string{{"purge", "4"}}, w.db.Query("SELECT action, sum(row_count) FROM retention.trail GROUP BY 1"), "the audit trail")
	}
}
