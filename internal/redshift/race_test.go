package redshift_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

const purgeDelete = `DELETE FROM "public"."events"`

// stepPast lets calls through until one of this name has been made.
func (a *applier) stepPast(t testing.TB, name string) {
	t.Helper()
	for {
		made, alive := a.step()
		if !alive {
			t.Fatalf("the applier ended before %s: %v", name, a.err)
		} else if made.Name == name {
			return
		}
	}
}

func (a *applier) finish() error {
	for alive := true; alive; {
		_, alive = a.step()
	}
	return a.err
}

// applyKilledAt applies the policy in a process whose last call is the one named, such as "UNLOAD 1".
func (w *world) applyKilledAt(name string) {
	w.t.Helper()
	check.Error(w.t, w.strike(&faulttest.Trial{At: name, Fault: faulttest.Kill}, (*process).applyPolicy), faulttest.ErrInjected.Error())
}

// holdSQL keeps the first statement with the text from running, until it is released or cancelled.
func (w *world) holdSQL(text string) (held <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	w.BeforeSQL(func(ctx context.Context, sql dataapi.SQL) error {
		if strings.Contains(sql.Text, text) && !taken.Swap(true) {
			close(reached)
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	return reached, release
}

func TestChangeAfterTheCopyIsArchivedToo(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"insert": "INSERT INTO events VALUES (7, '2024-03-10', 1, 'late')",
		"update": "UPDATE events SET amount = amount + 0.01 WHERE id = 3",
		"swap":   "UPDATE events SET amount = 106.99 - amount WHERE id IN (3, 4)",
	} {
		for _, after := range []string{"UNLOAD", "PutObject _receipt.json"} {
			t.Run(name+" after "+after, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				a := w.startApplier((*process).applyPolicy)
				a.stepPast(t, after)

				w.write(statement)

				check.NoError(w.t, a.finish())
				w.wantHot("5", "6")
				w.wantSlices("2024-01 purged", "2024-03 purged")
				w.wantSettled()
			})
		}
	}
}

func TestRowInsertedDuringThePurgeBecomesALaterSlice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.beforeSQL(purgeDelete, func() error { return w.tryWrite("INSERT INTO events VALUES (7, '2024-03-10', 1, 'late')") })

	check.NoError(w.t, w.applyPolicy())
	w.wantHot("5", "6", "7")
	w.wantEachRowOnce()

	w.policy.HoldLateRows = true
	w.converge()
	w.wantHot("5", "6", "7")
	check.Contains(w.t, w.plan().Warnings, "holds 1 late row in 2024-03")

	w.policy.HoldLateRows = false
	w.converge()
	w.wantSlices("2024-01 purged", "2024-03 purged", "2024-03 purged")
}

func TestRowUpdatedDuringThePurgeKeepsItsNewValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.beforeSQL(purgeDelete, func() error { return w.tryWrite("UPDATE events SET amount = 8 WHERE id = 3") })

	check.NoError(w.t, w.applyPolicy())

	w.wantHot("5", "6")
	w.wantSettled()
}

func TestPeriodThatKeepsChangingHoldsNoOtherBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.verifyBeforePurging()

	err := w.applySpoiling("PutObject _receipt.json", func(freshCopy) { w.write("UPDATE events SET amount = amount + 1 WHERE id = 3") })

	check.Error(w.t, err, "2024-03: its rows changed between the copy and the delete")
	w.wantHot("3", "4", "5", "6")
	w.wantEachRowOnce()
	w.converge()
}

func TestColumnAddedAfterTheCopyIsNotLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.startApplier((*process).applyPolicy)
	a.stepPast(t, "PutObject _receipt.json")

	w.addChannel()

	check.NoError(w.t, a.finish())
	w.wantHot("5", "6")
	w.wantSettled()
}

func (w *world) addChannel() {
	w.Exec("ALTER TABLE events ADD COLUMN channel VARCHAR(12)", "UPDATE events SET channel = 'web' WHERE id = 3")
	w.columns += ", channel"
	w.want = w.rows(w.table.Source.Table)
}

func TestSleeperDoesNotUndoAnAddedColumn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	sleeper := w.startApplier((*process).applyPolicy)
	for hasColumns := false; !hasColumns; {
		made, alive := sleeper.step()
		check.Equal(t, true, alive, "whether it has yet to read the table's columns")
		hasColumns = !alive || strings.Contains(made.SQL, "pg_attribute")
	}
	w.addChannel()
	check.NoError(w.t, w.apply())

	for _, alive := sleeper.step(); alive; _, alive = sleeper.step() {
		w.wantEachRowOnce()
	}

	check.Error(w.t, sleeper.err, "gave way")
	w.wantSettled()
}

func TestSleeperDoesNotPurgeASecondTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	sleeper := w.startApplier((*process).applyPolicy)
	sleeper.stepPast(t, "HeadObject") // its last look before the purge

	// The other archives the rows, and a pipeline loads the very same rows again: only the ledger can tell.
	check.NoError(w.t, w.applyPolicy())
	w.insert(events[:4]...)

	check.Error(w.t, sleeper.finish(), "gave way")
	w.wantHot("1", "2", "3", "4", "5", "6")
	w.wantEachRowOnce()
	w.want = slices.Compact(w.want) // The next apply sees a reload.
	w.converge()
}

func TestSleeperDoesNotFreezeWhatAnotherHasBroughtBack(t *testing.T) {
	t.Parallel()
	for _, late := range []string{"BatchDeletePartition", "PutObjectTagging"} {
		t.Run(late, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			check.NoError(w.t, w.applyPolicy())
			freezeAfter := func(months int) *redshift.Tiers {
				return &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{Steps: []archive.Step{{After: period.Age{Months: months}, Class: "DEEP_ARCHIVE"}}}}
			}
			w.tiers = freezeAfter(15)

			err := w.strike(&faulttest.Trial{At: late + " 1", Fault: faulttest.Stall}, func(p *process, ctx context.Context) error {
				w.tiers = freezeAfter(60) // for the apply that overtakes this one
				return p.applyTiers(ctx)
			})

			check.Error(w.t, err, "gave way")
			check.Equal(w.t, nil, w.taggedFiles(), "the files tagged to freeze")
			w.wantSettled()
		})
	}
}

func TestNewerAttemptWaitsForARunningUnload(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	held, release := w.holdSQL("UNLOAD")
	w.applyKilledAt("UNLOAD 1")
	<-held

	var waited atomic.Bool
	w.Intercept(func(_ context.Context, c sandbox.Call) sandbox.Fault {
		if c.Operation == "DescribeStatement" { // The newer attempt's own statements need none.
			waited.Store(true)
			release()
		}
		return sandbox.Proceed
	})
	check.NoError(w.t, w.startApplier((*process).applyPolicy).finish())

	if !waited.Load() {
		t.Fatal("the newer attempt took over while the older one's UNLOAD was running")
	}
	w.wantHot("5", "6")
	w.wantSettled()
}

func TestExpiryWaitsForRunningReaders(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	check.NoError(w.t, w.applyPolicy())
	reader, before := w.Session(), w.Value("SELECT SUM(id) FROM events_all")
	reader.Exec("BEGIN", "SELECT COUNT(*) FROM events_all")
	w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{ExpireAfter: period.Age{Months: 15}, ForeignRules: true}}
	w.leaveView("2024-01")

	var seen []string
	finishReading := sync.OnceFunc(func() {
		seen = append(seen, reader.Value("SELECT SUM(id) FROM events_all"))
		reader.Exec("COMMIT")
	})
	err := w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.SQL == string(redshiftsql.Lock(store.Table(w.table.Source.Table))) {
			finishReading()
		}
		return send()
	})).applyTiers(t.Context())
	check.NoError(w.t, err)
	finishReading()

	check.Equal(w.t, []string{before}, seen, "what the reader saw")
	w.wantSettled()
}

func TestDiscardWaitsForAReaderThatHasListedTheFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.startApplier((*process).applyPolicy)
	a.stepPast(t, "BatchCreatePartition")
	a.stop()

	// The view shows no row of an unproved slice, but Spectrum may open its files to find that out.
	opening, waitedFor := make(chan struct{}), make(chan struct{})
	announce, release := sync.OnceFunc(func() { close(opening) }), sync.OnceFunc(func() { close(waitedFor) })
	w.Intercept(func(_ context.Context, c sandbox.Call) sandbox.Fault {
		if c.FromWarehouse && c.Operation == "GetObject" {
			announce()
			<-waitedFor
		}
		return sandbox.Proceed
	})
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if sql.Text == string(redshiftsql.Lock(store.Table(w.table.Source.Table))) {
			release()
		}
		return nil
	})
	var reader errgroup.Group
	reader.Go(func() error { return warehouse.New(w.AWS, w.target, 1).Exec(t.Context(), "SELECT * FROM events_all") })
	<-opening

	err := w.process().ApplyTable(t.Context(), w.table)
	release()

	check.NoError(w.t, errors.Join(err, reader.Wait()))
	w.wantNoObsoleteFiles()
}

// Unlike the stepped races, this one has statements that overlap.
func TestReaderSeesEachRowOnceWhileTwoAppliersRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.policy.MaxPeriods = 1
	var appliers errgroup.Group
	for range 2 {
		appliers.Go(func() error {
			for range 2 {
				if err := w.applyPolicy(); err != nil && !errors.Is(err, ledger.ErrOvertaken) {
					return err
				}
			}
			return nil
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- appliers.Wait() }()
	for len(ended) == 0 {
		w.wantEachRowOnce()
	}
	check.NoError(w.t, <-ended)
	w.policy.MaxPeriods = 0
	w.converge()
}

func TestReaderSeesEachRowOnceInsideThePurge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var reads atomic.Int32
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if !strings.Contains(strings.Join(sql.Batch, ";"), purgeDelete) {
			return nil
		}
		reads.Add(1)
		if got, err := w.tryRows(w.view.Name); err != nil || !slices.Equal(got, w.want) {
			t.Errorf("before %.40s the view has %q (%v), want %q", sql.Text, got, err, w.want)
		}
		return nil
	})

	check.NoError(w.t, w.applyPolicy())

	if reads.Load() < 3 {
		t.Errorf("the purge had %d statements, want the ledger's change, a guard and the delete in one transaction", reads.Load())
	}
}

func TestTenTablesAtOnceThroughSerializationErrors(t *testing.T) {
	t.Parallel()
	for isolation, serializable := range map[string]bool{"serializable": true, "snapshot": false} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			base := emptyWorld(t)
			base.SetSerializable(serializable)
			shared := base.process()
			check.NoError(base.t, shared.External().ApplySchema(t.Context(), base.schema))
			var refused sync.Map
			base.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
				if !strings.HasPrefix(sql.Text, `DELETE FROM "public"`) {
					return nil
				} else if _, again := refused.LoadOrStore(sql.Text, true); again {
					return nil
				}
				return sandboxtest.ErrSerialization
			})
			var tables []*world
			for i := range 10 {
				w := base.forTable(sqlname.Identifier(fmt.Sprint("events", i)))
				w.createEvents()
				w.insert(events...)
				tables = append(tables, w)
			}

			var all errgroup.Group
			for _, w := range tables {
				all.Go(func() error {
					p := process{Engine: shared.Engine, w: w.process().w}
					return errors.Join(p.ApplyTable(t.Context(), w.table), p.ApplyView(t.Context(), w.table, w.view), p.applyPolicy(t.Context()))
				})
			}
			check.NoError(base.t, all.Wait())

			for _, w := range tables {
				w.wantHot("5", "6")
				w.wantEachRowOnce()
				if receipts := w.files("_receipt.json"); len(receipts) != 1 {
					t.Errorf("%s has receipts %q, want one", w.table.Name, receipts)
				}
			}
			if unloads := base.statementsWith("UNLOAD"); unloads != len(tables) {
				t.Errorf("%d UNLOADs ran, want one for each table", unloads)
			}
			if deletes := base.statementsWith(`DELETE FROM "public"`); deletes < 2*len(tables) {
				t.Errorf("%d DELETEs began, want two for each table", deletes)
			}
		})
	}
}

func (w *world) statementsWith(text string) int {
	return len(slices.DeleteFunc(w.Statements(), func(sql string) bool { return !strings.Contains(sql, text) }))
}

func (w *world) ledgerHead() string {
	return strings.TrimSuffix(store.Table(w.table.Source.Table).SQL(), `"`) + `_head"`
}

func TestDestroyOutlastsAPurgeThatHasBegun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.policy.Purge = redshift.PurgeNone
	check.NoError(w.t, w.applyPolicy())
	w.policy.Purge = redshift.PurgeDelete
	held, release := w.holdSQL(`DELETE FROM "public"."events"`)
	purged := make(chan error)
	go func() { purged <- w.applyPolicy() }()
	<-held
	w.beforeSQL("LOCK "+w.ledgerHead(), func() error { release(); return nil })
	check.NoError(w.t, w.process().DropPolicy(t.Context(), w.policy))
	w.wantHot("5", "6")
	check.NoError(w.t, <-purged)
}
