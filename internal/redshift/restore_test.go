package redshift_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"pgregory.net/rapid"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

var (
	restoredTable  = sqlname.Relation{Schema: "public", Name: "restored"}
	usualRetrieval = archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 2}
)

func monthsOf2024(from, through time.Month) period.Range {
	month := func(m time.Month) period.Period {
		return period.Of(period.Month, time.Date(2024, m, 1, 0, 0, 0, 0, time.UTC))
	}
	return period.Range{From: month(from), Through: month(through)}
}

// restoring is a restore of the first quarter of 2024, into the hot table unless another is given.
func (w *world) restoring(into ...sqlname.Relation) redshift.Restore {
	return redshift.Restore{Table: w.table.Name, Periods: monthsOf2024(1, 3), Into: append(into, sqlname.Relation{})[0], Retrieval: usualRetrieval}
}

func (w *world) restore(r redshift.Restore) error {
	return w.process().ApplyRestore(w.t.Context(), w.table, r)
}

func (w *world) planRestore(r redshift.Restore) report.Report {
	w.t.Helper()
	f, err := w.process().InspectRestore(w.t.Context(), w.table, r)
	check.NoError(w.t, err)
	return f
}

// freezeJanuary sends January to Deep Archive, small as its files are.
func (w *world) freezeJanuary() {
	w.t.Helper()
	_, err := w.S3.PutBucketLifecycleConfiguration(w.t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &w.Bucket, TransitionDefaultMinimumObjectSize: s3types.TransitionDefaultMinimumObjectSizeVariesByStorageClass,
		LifecycleConfiguration: &s3types.BucketLifecycleConfiguration{Rules: []s3types.LifecycleRule{{
			ID: new("scratch"), Status: s3types.ExpirationStatusEnabled, Filter: &s3types.LifecycleRuleFilter{Prefix: new("scratch/")},
			Expiration: &s3types.LifecycleExpiration{Days: new(int32(1))},
		}}},
	})
	check.NoError(w.t, err)
	w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{Steps: []archive.Step{{After: period.Age{Months: 15}, Class: bucket.DeepArchive}}}}
	w.leaveView("2024-01")
	w.converge()
	w.S3Server().RunLifecycle(time.Now().Add(48*time.Hour), w.Bucket)
}

func (w *world) wantIncomplete(err error, fragments ...string) {
	w.t.Helper()
	if _, incomplete := errors.AsType[report.Incomplete](err); !incomplete {
		w.t.Fatalf("got %v, want incomplete work", err)
	}
	check.Contains(w.t, err, fragments...)
}

func TestArchiveThenRestoreIsTheIdentity(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		w := emptyWorld(raceTB{TB: t, draw: rt})
		w.columns = "*"
		w.policy.KeepBoth = true // The rows of the two runs may have the same time.
		kinds := rapid.Permutation(extremes).Draw(rt, "types")
		early := rapid.IntRange(0, len(kinds)).Draw(rt, "columns of the first run")
		w.Exec("CREATE TABLE public.events (id INTEGER, event_ts TIMESTAMP)")
		defined := 0
		for run, width := range []int{early, len(kinds)} {
			for ; defined < width; defined++ {
				w.Exec(fmt.Sprintf("ALTER TABLE events ADD COLUMN c%d %s", defined, kinds[defined].columnType))
			}
			for range rapid.IntRange(1, 4).Draw(rt, "rows") {
				values := []string{fmt.Sprint(run), fmt.Sprintf("'2024-0%d-15'", rapid.IntRange(1, 3).Draw(rt, "month"))}
				for _, kind := range kinds[:width] {
					values = append(values, rapid.SampledFrom(append([]string{"NULL"}, kind.values...)).Draw(rt, kind.columnType))
				}
				w.Exec("INSERT INTO events VALUES (" + strings.Join(values, ", ") + ")")
			}
			padding := strings.Repeat("|"+sandboxtest.Null, len(kinds)-width)
			for _, row := range w.rows(w.table.Source.Table) {
				w.want = append(w.want, row+padding)
			}
			check.NoError(w.t, w.apply())
			w.wantHot()
		}
		slices.Sort(w.want)

		check.NoError(w.t, w.restore(w.restoring(restoredTable)))
		check.Equal(w.t, w.want, w.rows(restoredTable), "the new table")
		check.NoError(w.t, w.restore(w.restoring()))
		check.Equal(w.t, w.want, w.rows(w.table.Source.Table), "the hot table")
		w.wantSettled()
	})
}

func TestRestoredPeriodsStayHotUntilTheRestoreIsRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	january := w.restoring()
	january.Periods = monthsOf2024(1, 1)
	check.Contains(w.t, w.planRestore(january).Preview, "will restore 2 rows of 2024-01 into public.events")

	check.NoError(w.t, w.restore(january))
	check.NoError(w.t, w.restore(january))
	w.converge()
	w.wantHot("1", "2", "5", "6")
	w.wantSlices("2024-01 restored", "2024-03 purged")

	check.NoError(w.t, w.process().DropRestore(t.Context(), january))
	w.wantHot("1", "2", "5", "6")
	w.converge()
	w.wantHot("5", "6")
	w.wantSlices("2024-01 purged", "2024-03 purged")
}

func TestRestoreKeepsIdentityValues(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.Exec("CREATE TABLE public.events (id INTEGER IDENTITY(100, 7), event_ts TIMESTAMP, code CHAR(4), seen TIMESTAMPTZ)")
	w.columns = "*"
	w.write("INSERT INTO events (event_ts, code, seen) VALUES ('2024-01-05', 'a', '2024-01-05 01:00:00+02'), ('2024-03-05', NULL, NULL)")
	w.converge()
	check.NoError(w.t, w.restore(w.restoring()))
	check.Equal(w.t, w.want, w.rows(w.table.Source.Table), "the hot table")
}

func TestRestoreInPlaceIsRefusedWhereItWouldLoseValues(t *testing.T) {
	t.Parallel()
	t.Run("a dropped column", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.converge()
		w.Exec("ALTER TABLE events DROP COLUMN note")
		w.table.Source.Dropped = []sqlname.Identifier{"note"}
		check.Error(w.t, w.restore(w.restoring()), "column note", "set into")
		check.NoError(w.t, w.restore(w.restoring(restoredTable)))
		check.Equal(w.t, w.want[:4], w.rows(restoredTable), "the new table")
	})
	t.Run("an identity beside an encoded type", func(t *testing.T) {
		t.Parallel()
		w := emptyWorld(t)
		w.Exec("CREATE TABLE public.events (id INTEGER IDENTITY(1, 1), event_ts TIMESTAMP, opens TIME)", "INSERT INTO events (event_ts, opens) VALUES ('2024-01-05', '09:00')")
		check.NoError(w.t, w.apply())
		check.Error(w.t, w.restore(w.restoring()), "IDENTITY column id", "opens", "set into")
	})
}

func TestRestoreNeverOverwritesATable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.freezeJanuary()
	w.wantIncomplete(w.restore(w.restoring(restoredTable)))
	w.Exec("CREATE TABLE public.restored (mine INTEGER)")
	check.Error(w.t, w.restore(w.restoring(restoredTable)), "public.restored exists")
}

func TestRestoreOfNothingIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	for _, r := range []redshift.Restore{w.restoring(), w.restoring(restoredTable)} {
		r.Periods = monthsOf2024(6, 7)
		check.Error(w.t, w.restore(r), "no rows of 2024-06 to 2024-07")
	}
}

func TestAdoptionServesTheCopyThatReplacedARestoredSlice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	clone := *w
	clone.target.ClusterIdentifier = w.Clone("copy")
	check.NoError(w.t, w.restore(w.restoring()))
	check.NoError(w.t, w.process().DropRestore(t.Context(), w.restoring()))
	w.policy.Purge = redshift.PurgeNone
	w.converge()

	clone.table.Adopt = regexp.MustCompile(`adopt = "(\w+)"`).FindStringSubmatch(clone.apply().Error())[1]
	check.NoError(w.t, clone.apply())
	check.Equal(w.t, []string{"1", "2", "3", "4", "5", "6"},
		slices.Concat(w.On(clone.target.ClusterIdentifier).Query("SELECT id FROM events_all ORDER BY id")...), "the ids in the clone's view")
}

func TestRestoreIsNeverShort(t *testing.T) {
	t.Parallel()
	t.Run("a file is missing beforehand", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.converge()
		lost := w.files("event_month=3/")[0]
		w.DeleteObject(lost)
		check.Contains(w.t, w.planRestore(w.restoring()).Problems, lost+" is missing")
		check.Error(w.t, w.restore(w.restoring()), lost+" is missing")
		w.wantHot("5", "6")
	})
	for name, into := range map[string][]sqlname.Relation{"in place": nil, "into a new table": {restoredTable}} {
		t.Run("a file goes during the load "+name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.converge()
			lost := w.files("event_month=3/")[0]
			w.beforeSQL("CREATE TEMP TABLE", func() error { w.DeleteObject(lost); return nil })
			check.Error(w.t, w.restore(w.restoring(into...)), "not those that were archived")
			w.wantHot("5", "6")
			w.wantSlices("2024-01 purged", "2024-03 purged")
			check.Equal(w.t, []string{"events"}, slices.Concat(w.Query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")...), "the tables")
		})
	}
}

func TestRestoreFromDeepArchiveGoesByRestoreStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	all := w.want
	w.freezeJanuary()
	w.wantEachRowOnce()
	status, err := w.process().Status(t.Context(), w.table)
	check.NoError(w.t, err)
	check.Equal(w.t, []string{"2024-02", "DEEP_ARCHIVE"}, []string{status.Reach.String(), string(status.Periods[0].Classes[0])}, "the view's reach and January's class")

	r := w.restoring()
	check.Contains(w.t, w.planRestore(r).Pending, "request the standard retrieval of 2024-01")
	w.wantIncomplete(w.restore(r), "retrieving 2024-01")
	check.Contains(w.t, w.planRestore(r).Pending, "still retrieving 2024-01")
	w.wantIncomplete(w.restore(r))
	w.wantHot("5", "6")

	w.S3Server().FinishRestores(w.Bucket)
	check.Contains(w.t, w.planRestore(r).Pending, "which are ready")
	check.NoError(w.t, w.restore(r))
	w.want = all
	w.wantHot("1", "2", "3", "4", "5", "6")
	w.wantSettled()

	check.NoError(w.t, w.process().DropRestore(t.Context(), r))
	w.leaveView("2024-01")
	w.converge()
	w.wantSlices("2024-01 cold", "2024-03 purged")
}

func TestExpiryWaitsForARestoreThatIsBeingRetrieved(t *testing.T) {
	t.Parallel()
	for name, into := range map[string]sqlname.Relation{"in place": {}, "into a new table": restoredTable} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.freezeJanuary()
			w.tiers.ExpireAfter = period.Age{Months: 15}
			early, r := w.process(), w.restoring(into)
			check.NoError(w.t, early.define(t.Context()))
			w.wantIncomplete(w.restore(r), "retrieving 2024-01")

			check.Contains(w.t, w.plan().Warnings, "DELETE 2024-01 once a restore no longer waits", r.Name())
			check.NoError(w.t, early.applyTiers(t.Context()))
			w.wantSlices("2024-01 cold", "2024-03 purged")

			w.S3Server().FinishRestores(w.Bucket)
			check.NoError(w.t, w.restore(r))
			check.NoError(w.t, w.process().applyTiers(t.Context()))
			if r.InPlace() {
				w.wantHot("1", "2", "3", "4", "5", "6")
			} else {
				w.wantSlices("2024-01 expired", "2024-03 purged")
			}
		})
	}
}

func TestARestoreThatIsRepeatedIsWaitedForAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	r := w.restoring(restoredTable)
	check.NoError(w.t, w.restore(r))
	w.Exec("DROP TABLE " + restoredTable.SQL())
	w.freezeJanuary()
	w.wantIncomplete(w.restore(r), "retrieving 2024-01")

	w.tiers.ExpireAfter = period.Age{Months: 15}
	check.NoError(w.t, w.process().applyTiers(t.Context()))
	w.wantSlices("2024-01 cold", "2024-03 purged")
}

func TestAnExpiryGivesWayToARestoreThatBeginsJustBeforeItCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.freezeJanuary()
	w.tiers.ExpireAfter = period.Age{Months: 15}
	w.beforeSQL("SET sequence_number", func() error {
		w.wantIncomplete(w.restore(w.restoring()), "retrieving 2024-01")
		return nil
	})
	check.Error(w.t, w.process().applyTiers(t.Context()), "gave way")
	w.wantSlices("2024-01 cold", "2024-03 purged")
}

func TestSweepRestore(t *testing.T) {
	restore := func(p *process, ctx context.Context) error { return p.ApplyRestore(ctx, p.w.table, p.w.restoring()) }
	sweep(t, operation{
		prepare: func(w *world) { check.NoError(w.t, w.applyPolicy()); w.also = restore },
		run:     restore,
		done:    func(w *world) { w.wantHot("1", "2", "3", "4", "5", "6") },

		mayBeUndone: true,
	})
}
