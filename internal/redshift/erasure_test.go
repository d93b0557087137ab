package redshift_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"pgregory.net/rapid"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sqlname"
)

func (w *world) erasing(column sqlname.Identifier, values ...string) redshift.Erasure {
	return redshift.Erasure{Table: w.table.Name, Match: map[sqlname.Identifier][]string{column: values}, Retrieval: usualRetrieval}
}

func (w *world) erase(x redshift.Erasure) error {
	return w.process().ApplyErasure(w.t.Context(), w.table, x)
}

func (w *world) planErasure(x redshift.Erasure) report.Report {
	w.t.Helper()
	f, err := w.process().InspectErasure(w.t.Context(), w.table, x)
	check.NoError(w.t, err)
	return f
}

// forget stops expecting the rows with these ids.
func (w *world) forget(ids ...string) {
	w.want = lists.Reject(w.want, func(row string) bool { return slices.Contains(ids, strings.Split(row, "|")[0]) })
}

func (w *world) wantErased(x redshift.Erasure, want string) {
	w.t.Helper()
	record, err := w.process().FindErasureRecord(w.t.Context(), x)
	check.NoError(w.t, err)
	got := fmt.Sprintf("%d hot, %d archived, complete: %t", record.HotRows, record.ArchivedRows, !record.CompletedAt.IsZero())
	check.Equal(w.t, []string{want}, []string{got}, "the erasure's record")
}

func (w *world) turnOnVersioning() {
	_, err := w.S3.PutBucketVersioning(w.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &w.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	})
	check.NoError(w.t, err)
}

func TestErasureFollowsAColumnThroughARenameAndARetype(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	w.Exec("CREATE TABLE wider (event_id BIGINT, event_ts TIMESTAMP, amount DECIMAL(10,2), note VARCHAR(20))",
		"INSERT INTO wider SELECT * FROM events", "DROP TABLE events", "ALTER TABLE wider RENAME TO events")
	w.table.Source.Renamed = map[sqlname.Identifier]sqlname.Identifier{"id": "event_id", "id_2": "event_id"}
	w.columns = "event_id, event_ts, amount, note"
	w.insert("(9, '2024-02-01', 1, 'wide')", "(10, '2024-02-01', 1, 'wide')")
	w.converge()

	check.Error(w.t, w.erase(w.erasing("id", "1")), "is now event_id")
	check.NoError(w.t, w.erase(w.erasing("event_id", "1", "9")))
	w.forget("1", "9")
	w.wantSettled()
}

func TestErasureDoesNotTrustAnUnregisteredPartition(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	w.Exec("ALTER TABLE archive.events DROP PARTITION (archive_run = '" + w.Value("SELECT MIN(archive_run) FROM archive.events") + "', event_year = 2024, event_month = 1)")
	check.NoError(w.t, w.erase(w.erasing("id", "1")))
	w.forget("1")
	w.wantSettled()
}

func TestErasureRefusesABadRewrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	old := w.files("event_month=1/")
	remove := w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if strings.Contains(sql.Text, "row_hash") && strings.Contains(sql.Text, `"archive"."retention_staging_`) {
			for _, file := range w.files("event_month=1/") {
				if !slices.Contains(old, file) {
					w.WriteObject(file, w.ReadObject(old[0]))
				}
			}
		}
		return nil
	})
	check.Error(w.t, w.erase(w.erasing("id", "1")), "rewritten files of 2024-01")
	remove()
	w.wantSettled()
}

func TestRandomRacesOfErasureRestoreAndPolicy(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		w := newWorld(raceTB{TB: t, draw: rt})
		check.NoError(w.t, w.applyPolicy())
		w.insert("(1, '2024-03-06', 1, 'late')")
		x, r := w.erasing("id", "1"), w.restoring()
		r.Periods = monthsOf2024(1, 1)
		w.forget("1")
		jobs := []func(*process, context.Context) error{
			func(p *process, ctx context.Context) error { return p.ApplyErasure(ctx, p.w.table, x) },
			func(p *process, ctx context.Context) error { return p.ApplyRestore(ctx, p.w.table, r) },
			(*process).applyPolicy,
		}
		var running []*applier
		for _, job := range jobs {
			running = append(running, w.startApplier(job))
		}
		for len(running) > 0 {
			i := rapid.IntRange(0, len(running)-1).Draw(rt, "applier")
			for range rapid.IntRange(1, 25).Draw(rt, "calls") {
				made, alive := running[i].step()
				if made.Writes {
					others := slices.DeleteFunc(w.rows(w.view.Name), func(row string) bool { return strings.HasPrefix(row, "1|") })
					check.Equal(w.t, w.want, others, "the rows that do not match")
				}
				if !alive {
					running = slices.Delete(running, i, i+1)
					break
				}
			}
		}
		for _, job := range jobs {
			check.NoError(w.t, job(w.process(), t.Context()))
		}
		w.converge()
		w.wantHot("2", "5", "6")
		record, err := w.process().FindErasureRecord(t.Context(), x)
		check.NoError(w.t, err)
		check.Equal(w.t, []string{"2"}, []string{fmt.Sprint(record.HotRows + record.ArchivedRows)}, "the rows that the record counts")
	})
}

func TestErasureNeverMatchesADroppedNamesake(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	w.Exec("ALTER TABLE events ADD COLUMN better VARCHAR(20)", "INSERT INTO events VALUES (7, '2024-02-01', 1, 'x', 'y'), (8, '2024-02-01', 1, 'y', 'x')")
	check.NoError(w.t, w.apply())
	w.Exec("ALTER TABLE events DROP COLUMN note", "ALTER TABLE events RENAME COLUMN better TO note")
	w.table.Source.Dropped = []sqlname.Identifier{"note"}
	w.table.Source.Renamed = map[sqlname.Identifier]sqlname.Identifier{"better": "note"}
	check.NoError(w.t, w.apply())

	x := w.erasing("note", "x")
	check.Error(w.t, w.erase(x), "a dropped column that was also named note")
	w.table.Source.Renamed["note"] = "note_old"
	check.Contains(w.t, w.planErasure(x).Preview, "2024-01 and 2024-03 lack a column")
	check.NoError(w.t, w.erase(x))
	check.NoError(w.t, w.erase(w.erasing("note_old", "first")))
	check.Equal(w.t, []string{"2", "3", "4", "7"}, slices.Concat(w.Query("SELECT id FROM archive.events ORDER BY id")...), "the rows that stay")
}

func TestErasureRefusesTwoColumnsOfOneName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Exec("ALTER TABLE events ADD COLUMN id_wide BIGINT", "UPDATE events SET id_wide = id + 1")
	check.NoError(w.t, w.apply())
	w.Exec("ALTER TABLE events DROP COLUMN id", "ALTER TABLE events RENAME COLUMN id_wide TO id")
	w.table.Source.Renamed = map[sqlname.Identifier]sqlname.Identifier{"id_wide": "id"}
	check.Error(w.t, w.erase(w.erasing("id", "2")), "both id and id_wide")
}
