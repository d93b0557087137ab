package redshift_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

// withNotes gives the events a child, whose every row's id is its parent's and one more digit. The result is the child's configuration.
func (w *world) withNotes() *world {
	w.t.Helper()
	notes := w.forTable("notes")
	notes.columns = "id, event_id"
	notes.table.Source.TimeFrom = family.Link{Parent: w.table.Source.Table, On: map[sqlname.Identifier]sqlname.Identifier{"event_id": "id"}}
	w.Exec("CREATE TABLE notes (id INTEGER, event_id INTEGER)")
	notes.insert("(11, 1)", "(12, 1)", "(21, 2)", "(31, 3)", "(51, 5)")
	check.NoError(w.t, notes.process().define(w.t.Context()))
	return notes
}

func (w *world) wantNoOrphans() {
	w.t.Helper()
	for _, suffix := range []string{"", "_all"} {
		check.Equal(w.t, nil, w.Query("SELECT id FROM notes"+suffix+" WHERE event_id NOT IN (SELECT id FROM events"+suffix+")"), "the orphans in notes"+suffix)
	}
}

func januaryToMarch(w *world) redshift.Restore {
	return redshift.Restore{Table: w.table.Name, Periods: period.Range{From: check.Must(period.Parse("2024-01")), Through: check.Must(period.Parse("2024-03"))}}
}

func TestSweepFamily(t *testing.T) {
	faulttest.Sweep(t, 2, func(t *testing.T, r *faulttest.Trial) {
		var notes *world
		operation{
			prepare: func(w *world) { notes = w.withNotes() },
			run:     (*process).applyPolicy,
			always: func(w *world) {
				w.wantNoOrphans()
				notes.wantEachRowOnce()
			},
			done: func(w *world) {
				w.wantHot("5", "6")
				notes.wantHot("51")
				notes.wantEachRowOnce()
			},
		}.try(t, r)
	})
}

func TestSweepFamilyRestore(t *testing.T) {
	if !faulttest.Soak {
		t.Skip("make soak runs this.")
	}
	faulttest.Sweep(t, 1, func(t *testing.T, r *faulttest.Trial) {
		var notes *world
		operation{
			prepare: func(w *world) {
				notes = w.withNotes()
				check.NoError(t, w.applyPolicy())
				w.also = func(p *process, ctx context.Context) error { return p.ApplyRestore(ctx, p.w.table, januaryToMarch(w)) }
			},
			run: func(p *process, ctx context.Context) error { return p.w.also(p, ctx) },
			always: func(w *world) {
				w.wantNoOrphans()
				notes.wantEachRowOnce()
			},
			done: func(*world) { notes.wantHot("11", "12", "21", "31", "51") },

			mayBeUndone: true,
		}.try(t, r)
	})
}

func TestAFamilysPurgeSparesTheParentOfARowThatGainsAnother(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	// The fingerprints cannot see this twin: it is recent, and comes before the child's copy.
	w.beforeSQL("UNLOAD (", func() error { return w.tryWrite("INSERT INTO events (id, event_ts) VALUES (3, '2025-05-01')") })
	check.NoError(t, w.applyPolicy())
	w.wantNoOrphans()
	w.wantHot("3", "3", "5", "6")
	notes.wantHot("31", "51")
	w.wantSlices("2024-01 purged", "2024-03 purged")
	w.wantEachRowOnce()
	notes.wantEachRowOnce()
}

// beforeFamilyPurge runs an action once the notes are copied, just before the transaction that would purge them.
func (w *world) beforeFamilyPurge(action func() error) {
	var isDone atomic.Bool
	verified := "SELECT 1 FROM " + store.Table(sqlname.Relation{Schema: "public", Name: "notes"}).SQL() + " WHERE state = 'verified'"
	w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if isDone.Load() || !strings.HasPrefix(sql.Text, `UPDATE "retention"."public_events`) {
			return nil
		}
		copies, err := w.TryQuery(verified)
		if err != nil || len(copies) == 0 {
			return err
		}
		isDone.Store(true)
		return action()
	})
}

func TestAFamilysPurgeMeetsWhatChangesBeforeIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	notes.write("DELETE FROM notes WHERE id = 31")
	w.policy.MaxPeriods = 1
	w.beforeFamilyPurge(func() error { return notes.tryWrite("INSERT INTO notes VALUES (13, 1)") })
	check.NoError(t, w.applyPolicy())
	notes.wantHot("51")
	notes.wantEachRowOnce()

	t.Log("A child arrives in a period that had none.")
	w.beforeSQL("UNLOAD (", func() error { return notes.tryWrite("INSERT INTO notes VALUES (31, 3)") })
	check.NoError(t, w.applyPolicy())
	notes.wantHot("51")
	notes.wantEachRowOnce()

	t.Log("A child gains a column.")
	w.now = w.now.AddDate(0, 1, 0)
	w.beforeFamilyPurge(func() error { return w.TryExec("ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 7") })
	check.NoError(t, w.applyPolicy())
	notes.wantHot()
	check.Equal(t, "7", w.Value("SELECT stars FROM notes_all WHERE id = 51"))

	t.Log("Another process changes a child's ledger.")
	w.insert("(7, '2023-01-01', 1, 'old')")
	w.Exec("INSERT INTO notes VALUES (71, 7, 1)")
	w.beforeFamilyPurge(func() error {
		head := store.Table(notes.table.Source.Table)
		head.Name += "_head"
		return w.TryExec("UPDATE " + head.SQL() + " SET sequence_number = sequence_number + 1")
	})
	check.Error(t, w.applyPolicy(), ledger.ErrOvertaken.Error())
	w.wantHot("6", "7")
	notes.wantHot("71")
}

func TestAFamilyWaitsAndReloadsAsOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	w.policy.PurgeAfter = period.Age{Days: 7}
	w.converge()
	w.now = w.now.AddDate(0, 0, 8)
	notes.insert("(32, 3)")
	check.Contains(t, w.plan().Warnings, "keeps 2024-03 hot until its children can go too")
	w.converge()
	w.wantHot("3", "4", "5", "6")
	notes.wantHot("31", "32", "51")

	w.policy.PurgeAfter = period.Age{}
	w.policy.MaxPeriods = 1
	w.Exec("INSERT INTO events VALUES "+events[0]+", "+events[1], "INSERT INTO notes VALUES (11, 1), (12, 1), (21, 2)")
	check.NoError(t, w.applyPolicy())
	notes.wantHot("31", "32", "51")
	w.converge()
	notes.wantHot("51")
	notes.wantEachRowOnce()
	notes.wantSlices("2024-01 purged", "2024-03 purged")
}

func TestAParentLeavesTheArchiveAfterItsChildren(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	expiry := archive.Schedule{ExpireAfter: period.Age{Months: 15}, Steps: []archive.Step{{After: period.Age{Months: 13}, Class: "GLACIER"}}}
	w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: expiry}
	w.converge()
	w.wantSlices("2024-01 purged", "2024-03 purged")
	check.Contains(t, w.plan().Warnings, "2 archived rows of 2024-01 once their children have expired", "once its children are frozen")

	p := w.process()
	check.NoError(t, p.applyTiers(t.Context()))
	p.w.table = notes.table
	p.w.tiers = &redshift.Tiers{Table: notes.table.Name, Schedule: expiry}
	check.NoError(t, p.applyTiers(t.Context()))
	w.wantSlices("2024-01 expired", "2024-03 cold")
	notes.wantSlices("2024-01 expired", "2024-03 cold")
}

func TestAChildIsRewrittenAndRestoredWithoutItsTime(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	w := newWorld(t)
	w.turnOnVersioning()
	check.Must(w.S3.PutObjectLockConfiguration(ctx, &s3.PutObjectLockConfigurationInput{
		Bucket: &w.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled},
	}))
	notes := w.withNotes()
	notes.table.Source.Key = []sqlname.Identifier{"id"}
	notes.view.PartitionColumns = true
	check.NoError(t, notes.process().define(ctx))
	w.converge()
	check.Equal(t, [][]string{{"1", "3"}, {"3", "1"}, {"4", "1"}}, w.Query("SELECT event_month, COUNT(*) FROM notes_all GROUP BY 1 ORDER BY 1"))

	notes.table.LegalHolds = []period.Range{{From: check.Must(period.Parse("2024-04")), Through: check.Must(period.Parse("2024-04"))}}
	check.NoError(t, notes.process().define(ctx))
	err := notes.process().ApplyErasure(ctx, notes.table, redshift.Erasure{Table: notes.table.Name, Match: map[sqlname.Identifier][]string{"id": {"12", "51"}}})
	check.Error(t, err, "hold")
	notes.wantHot("51")

	own := januaryToMarch(notes)
	check.Error(t, notes.process().ApplyRestore(ctx, notes.table, own), "would have no parents", "restore external table archive.events")
	own.Into = sqlname.Relation{Schema: "public", Name: "old_notes"}
	check.NoError(t, notes.process().ApplyRestore(ctx, notes.table, own))
	check.Equal(t, []string{"11|1", "21|2", "31|3"}, notes.rows(own.Into))

	check.NoError(t, w.process().ApplyRestore(ctx, w.table, januaryToMarch(w)))
	notes.wantHot("11", "21", "31", "51")
	check.Equal(t, 0, check.Must(notes.process().Audit(ctx, notes.table)).Differences())
}

func TestAFactIsRebuiltAndNeverRestoredTwice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	notes.insert("(91, 9)")
	notes.policy.Purge = redshift.PurgeRebuild
	notes.converge()
	notes.wantHot("51", "91")
	check.Error(t, w.applyPolicy(), "destroy the policy of public.notes first")

	restore := func() error { return notes.process().ApplyRestore(t.Context(), notes.table, januaryToMarch(notes)) }
	w.Exec("DELETE FROM events WHERE id = 2")
	check.Error(t, restore(), "would no longer have their one row of that period in public.events")
	w.Exec("INSERT INTO events VALUES " + events[1])
	check.NoError(t, restore())
	w.Exec("DELETE FROM events WHERE id = 3")
	check.NoError(t, restore())
	notes.wantEachRowOnce()

	notes.table.Source.TimeFrom.On = map[sqlname.Identifier]sqlname.Identifier{"id": "id"}
	check.Error(t, notes.apply(), "cannot change: join on event_id")
}

func TestAFamilyThatCannotBeKeptTogetherIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	notes := w.withNotes()
	link := func(parent, own, parents sqlname.Identifier) func(*redshift.Source) {
		return func(s *redshift.Source) {
			s.TimeFrom = family.Link{Parent: sqlname.Relation{Schema: "public", Name: parent}, On: map[sqlname.Identifier]sqlname.Identifier{own: parents}}
		}
	}
	for want, change := range map[string]func(*redshift.Source){
		`set source.grain to "month"`:        func(s *redshift.Source) { s.Grain = period.Day },
		`set source.time_zone to "UTC"`:      func(s *redshift.Source) { s.Zone = "Asia/Tokyo" },
		"goes in a circle":                   link("notes", "id", "id"),
		"public.evnts, which does not exist": link("evnts", "event_id", "id"),
		"has no archived column note":        link("events", "note", "id"),
		"correct the right side of on":       link("events", "id", "event_id"),
		"with the same kind on both sides":   link("events", "event_id", "note"),
	} {
		table := notes.table
		table.Source = new(*notes.table.Source)
		change(table.Source)
		_, err := notes.process().InspectTable(t.Context(), table)
		check.Error(t, err, want)
	}
	w.policy.Purge = redshift.PurgeRebuild
	check.Error(t, w.applyPolicy(), `set purge = "delete"`)
	w.policy.Purge = redshift.PurgeNone
	w.policy.Where = check.Must(redshiftsql.ParseCondition("id IN (SELECT event_id FROM public.notes)"))
	check.Error(t, w.applyPolicy(), "the subquery reads public.notes")
	w.policy.Where = condition.Condition{}
	check.Equal(t, "2", w.Value("SELECT format_version FROM retention.declarations WHERE name = 'archive.notes' AND body LIKE '%time_from%'"), "the version that stops the first release")
	check.Contains(t, string(w.ReadObject(notes.table.Location.Key(archive.MarkerName))), `"format_version":2`)
	w.converge()
	notes.wantSlices("2024-01 verified", "2024-03 verified")
	w.policy.Where = check.Must(redshiftsql.ParseCondition("id = 1"))
	check.NoError(t, w.applyPolicy())
	notes.wantSlices("2024-01 verified")
	subject, _ := lists.Find(check.Must(notes.process().Subjects(t.Context(), w.now)), func(s status.Subject) bool { return s.Table == "public.notes" })
	hot := check.Must(subject.Count(t.Context())).Hot.Rows
	check.Equal(t, w.table.Source.String(), subject.LeavesWith)
	check.Equal(t, []int64{2, 2, 1}, []int64{hot.Due, hot.Unmatched, hot.NotYetDue}, "a child's rows, under its parent's policy")
	check.Error(t, notes.applyPolicy(), "remove the policy of public.notes")
}

func TestTheLargestFamilyFitsOneTransaction(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	addChild := func(name sqlname.Identifier) *world {
		child := w.forTable(name)
		child.table.Source.TimeFrom = family.Link{Parent: w.table.Source.Table, On: map[sqlname.Identifier]sqlname.Identifier{"id": "id"}}
		w.Exec("CREATE TABLE " + name.SQL() + " AS SELECT 1 AS id")
		check.NoError(t, child.process().ApplyTable(t.Context(), child.table))
		return child
	}
	children := lists.Map([]sqlname.Identifier{"a", "b", "c", "d", "e"}, addChild)
	w.BeforeSQL(failOnce(`DELETE FROM "public"."events"`))
	check.NoError(t, w.applyPolicy())
	check.Contains(t, w.Statements(), `"public"."events", "public"."a", `)
	for _, child := range children {
		child.wantHot()
	}
	addChild("f")
	check.Error(t, w.applyPolicy(), "6 tables take their time from public.events")
}

// failOnce aborts a transaction as a loader's commit does under SERIALIZABLE.
func failOnce(text string) func(context.Context, dataapi.SQL) error {
	var once sync.Once
	return func(_ context.Context, sql dataapi.SQL) (err error) {
		if strings.HasPrefix(sql.Text, text) {
			once.Do(func() {
				err = sandboxtest.ErrSerialization
			})
		}
		return err
	}
}

func TestAForeignKeyStopsAPurgeUnlessItIsTheTablesOwn(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.Exec("CREATE TABLE events (id INTEGER PRIMARY KEY, event_ts TIMESTAMP, amount DECIMAL(10,2), note VARCHAR(20), cause INTEGER REFERENCES events (id))",
		"CREATE TABLE lines (event_id INTEGER REFERENCES events (id))")
	w.columns += ", cause"
	w.insert("(1, '2024-01-05', 1, 'a', 2)", "(2, '2024-01-06', 1, 'b', 1)")
	check.Error(t, w.apply(), "foreign key lines_event_id_fkey of public.lines refers to it", "time_from")
	w.wantHot("1", "2")

	w.policy.AcceptRisks = []redshiftsql.Risk{redshiftsql.ForeignKeys}
	check.Contains(t, w.plan().Preview, "may leave orphans behind foreign key lines_event_id_fkey")
	w.Exec("DROP TABLE lines")
	w.policy.AcceptRisks = nil
	w.converge()
	w.wantHot()
	check.NoError(t, w.process().ApplyRestore(t.Context(), w.table, januaryToMarch(w)))
	check.Equal(t, w.want, w.rows(w.table.Source.Table))
}

func TestAHeldChildOutlivesItsParent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.turnOnVersioning()
	check.Must(w.S3.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &w.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled},
	}))
	notes := w.withNotes()
	april := check.Must(period.Parse("2024-04"))
	notes.table.LegalHolds = []period.Range{{From: april, Through: april}}
	check.NoError(t, notes.process().define(t.Context()))
	w.wantIncomplete(w.erase(w.erasing("id", "5")), "has children of 1 matching row")
	w.write("DELETE FROM events WHERE id = 5")

	x := notes.erasing("id", "31", "51")
	w.wantIncomplete(notes.erase(x), "a hold blocks the erasure of 1 hot row", "no parent")
	notes.wantHot("11", "12", "21", "51")

	check.NoError(t, w.applyPolicy())
	w.Exec("ALTER TABLE events RENAME TO old_events")
	check.Error(t, notes.erase(x), "cannot tell the periods of its hot rows", "public.events, which does not exist")
}
