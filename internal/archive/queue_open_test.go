package archive_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

func TestAHoldKeepsOnlyItsOwnSubjectsOpen(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.turnOnObjectLock(nil)
		w.exec("INSERT INTO events VALUES (33, '2025-05-10', " + cyd + ")")
		w.exec("CREATE TABLE disputes (id INTEGER)", "INSERT INTO disputes VALUES (21)")
		w.rowHolds = archive.RowHolds{holdWhere("id IN (SELECT id FROM public.disputes)")}
		w.converge()
		w.request(ann, bob)
		w.list("disputes", "id")
		w.wantRefusal("would lift a part of that hold")
		w.rule.Tables = w.rule.Tables[:1]
		check.Contains(w.t, w.planQueue().Preview, "ERASE 5 rows")
		err := w.erase()
		check.Error(w.t, err, "1 subject is not complete", "a hold keeps 1 archived row of public.events")
		w.wantNoSubjectIn(err.Error())
		w.wantServed("1", "2", "3", "4", "21", "33")
		w.wantProgress(ann, bob)
		check.Contains(w.t, w.wantIdle(), "a hold keeps 1 archived row")
		w.wantStanding(status.Blocked, "1 complete, 0 waiting and 1 blocked")
		check.Equal(w.t, 1, w.keptAmongMoreSlices(12_000), "the subjects with a row, among more slices than one statement can name")

		may := w.file(time.May)
		lock := func(state s3types.ObjectLockLegalHoldStatus) {
			check.Must(w.S3.PutObjectLegalHold(w.t.Context(), &s3.PutObjectLegalHoldInput{Bucket: &w.Bucket, Key: &may, LegalHold: &s3types.ObjectLockLegalHold{Status: state}}))
		}
		lock(s3types.ObjectLockLegalHoldStatusOn)
		w.request(cyd, "4")
		check.Error(w.t, w.erase(), "2 subjects is not complete", "2025-05-10 is under a legal hold")
		w.wantProgress(ann+" 4", bob+" "+cyd)
		w.wantIdle()

		lock(s3types.ObjectLockLegalHoldStatusOff)
		w.exec("INSERT INTO events VALUES (21, '2025-06-11', " + ann + ")")
		check.Error(w.t, w.erase(), "a legal hold keeps 1 hot row")
		w.wantProgress(cyd+" 4", ann+" "+bob)
		w.wantServed("1", "2", "3", "4", "21", "21")

		// The marks still count the rows of a request that is withdrawn.
		w.exec("DELETE FROM requests WHERE who IN ('" + ann + "', '" + bob + "')")
		w.convergeQueue()
		w.wantStanding(status.OnTime, "2 complete, 0 waiting and 0 blocked")
	})
}

func TestADatabasesQueueDoubtsAColumnThatHasTakenAnothersName(t *testing.T) {
	box, _ := inDatabaseOnly(t)
	w := newQueueWorld(box)
	w.reload("CREATE TABLE events (id INTEGER, person INTEGER, happened_at TIMESTAMP, successor INTEGER)", "(1, "+ann+", '2025-01-10', "+bob+"), (2, "+bob+", '2025-01-10', "+ann+")")
	w.converge()
	w.request(ann)

	w.exec("ALTER TABLE events RENAME COLUMN person TO legacy", "ALTER TABLE events RENAME COLUMN successor TO person")
	for _, previous := range [][]sqlname.Identifier{nil, {"successor"}} {
		w.rule.Tables[0].Previous = previous
		check.Error(t, w.erase(), "cannot search 2025-01-10")
	}

	// The table has lost no name, and the files have the subjects under one that now means something else.
	w.exec("ALTER TABLE events ADD successor INTEGER", "ALTER TABLE events RENAME COLUMN person TO owner", "ALTER TABLE events ADD person INTEGER")
	w.rule.Tables[0] = queue.Listed{Table: events, Column: "owner"}
	check.Error(t, w.erase(), "cannot search 2025-01-10")
	w.wantServed("1", "2")

	w.rule.Tables[0] = queue.Listed{Table: events, Column: "person", Previous: []sqlname.Identifier{"successor", "person"}}
	w.convergeQueue()
	w.wantServed("1")
}

func TestAQueueCallsNothingCompleteThatItCannotSee(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.exec("CREATE TABLE prices (id INTEGER, amount DECIMAL(8,2))", "CREATE TABLE notes (id INTEGER, person INTEGER)", "INSERT INTO notes VALUES (1, "+bob+")")
		w.converge()
		w.request(ann)
		listed := w.rule.Tables
		w.list("prices", "amount")
		w.wantRefusal("column amount of public.prices has type", "no one spelling")
		w.rule.Tables = listed

		// The files that are older than a column have none of its values.
		w.exec("ALTER TABLE events ADD COLUMN payer VARCHAR(20)")
		w.converge()
		w.rule.Tables = []queue.Listed{{Table: events, Column: "payer"}}
		check.Contains(w.t, w.planQueue().Warnings, "before the table had payer")
		w.convergeQueue()
		w.wantHot("4", "14", "24")

		w.rule.Tables = listed
		w.list("notes", "person")
		w.convergeQueue()
		w.wantHot("4", "24")

		// One table's trouble leaves the others to go on.
		w.exec("ALTER TABLE events RENAME TO happenings")
		w.request(bob)
		check.Contains(w.t, w.run(), "public.events has an archive, and no longer exists")
		w.wantIDs("notes")
		w.wantProgress(ann, bob)
		w.wantStanding(status.Problem, "1 blocked")
		w.rule.Tables = []queue.Listed{{Table: public("happenings"), Column: "person"}}
		w.wantRefusal("whose archive would keep the subjects' rows")
		e, isDatabase := w.engine.(inDatabase)
		isMySQL := isDatabase && e.db.IsMySQL()
		if knowsTablesByID := isDatabase && !isMySQL; knowsTablesByID {
			w.exec("CREATE TABLE events (LIKE happenings)")
			w.wantRefusal("whose archive would keep the subjects' rows")
			w.exec("DROP TABLE events")
		}
		w.rule.Tables = listed
		w.exec("ALTER TABLE happenings RENAME TO events")

		if !isMySQL {
			w.queues.hideRows("notes")
			w.list("notes", "person")
			w.wantRefusal("public.notes", "row_level_security")
			w.queues.hideRows("requests")
			w.wantRefusal("public.requests", "row_level_security")
		}
		w.exec("ALTER TABLE requests RENAME TO asked")
		check.Contains(w.t, w.run(), "public.requests")
		w.wantProgress(ann, bob)
	})
}

func TestASubjectStaysOpenWhileARowIsHeldRestoredOrHidden(t *testing.T) {
	forEachQueue(t, func(w *queueWorld) {
		w.turnOnObjectLock(nil)
		w.exec("INSERT INTO events VALUES (35, '2025-06-11', " + cyd + ")")
		w.holds = []period.Range{days("2025-06-11", "2025-06-11")}
		w.converge()
		check.NoError(w.t, w.erasures().restoreInto(w.config, "restored"))
		w.request(ann, cyd, "4")
		check.Error(w.t, w.erase(), "a legal hold keeps 1 hot row", "matching rows in public.restored")
		w.wantProgress("4", ann+" "+cyd)
		w.wantIdle()

		w.list("restored", "person")
		w.seenHolds = w.holds
		w.holds = nil
		w.converge()
		w.convergeQueue()
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantIDs("restored", "1", "2", "21")
		w.wantProgress(ann+" 4 "+cyd, "")

		w.DeleteObject(w.file(time.January))
		w.request(bob)
		check.Error(w.t, w.erase(), "damage blocks the search of 2025-01-10")
		w.wantProgress(ann+" 4 "+cyd, bob)
	})
}
