package archive_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// inDatabaseOnly runs a test of what only a database has, on the table with notes.
func inDatabaseOnly(t *testing.T) (*world, inDatabase) {
	t.Parallel()
	box := sandboxtest.New(t)
	box.Sandbox()
	w := &world{World: box, t: t, config: config{now: today}, engine: inDatabase{t, box, sandboxtest.NewClientDatabase(t, box.Name)}}
	w.exec(createNotes, "INSERT INTO events VALUES "+history)
	return w, w.engine.(inDatabase)
}

func erasingFrom(table, column sqlname.Identifier, values ...string) request {
	r := erasing(column, values...)
	r.table = table
	return r
}

func TestAnErasureFromATableWithNoArchiveTakesOnlyWhatItCounted(t *testing.T) {
	w, e := inDatabaseOnly(t)
	w.converge()
	w.exec("CREATE TABLE people (id int PRIMARY KEY, "+e.db.Either("token uuid, balance numeric)", "token binary(16), balance decimal(65,2))"),
		"CREATE TABLE carts (id int, person int REFERENCES people ON DELETE CASCADE)",
		"INSERT INTO people SELECT n, "+e.db.Either("md5(n::text)::uuid", "UNHEX(MD5(n))")+", n + 0.50 FROM generate_series(1, 4) n", "INSERT INTO carts VALUES (20, 2)",
		e.db.Either(`CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'keep %', OLD.token USING ERRCODE = '23514'; END $$;
			CREATE TRIGGER told BEFORE DELETE ON people FOR EACH ROW EXECUTE FUNCTION tell()`,
			"CREATE TRIGGER told BEFORE DELETE ON people FOR EACH ROW SIGNAL SQLSTATE '23514' SET MESSAGE_TEXT = 'keep c4ca'"))
	x := erasingFrom("people", "token", "C4CA4238A0B923820DCC509A6F75849B", "c81e728d-9d4c-2f63-6f06-7f89cc14862c")
	check.Error(t, w.erase(x), "trigger told", `accept_risks = ["delete_triggers"]`)
	w.acceptRisks = []string{"delete_triggers"}
	err := w.erase(x)
	check.Error(t, err, "23514")
	check.Equal(t, false, strings.Contains(err.Error(), "c4ca"), "the value in", err.Error())

	w.exec("DROP TRIGGER told" + e.db.Either(" ON people", ""))
	plan := w.planErasure(x)
	check.Contains(t, plan.Preview, "ERASE 1 row")
	check.Contains(t, plan.Warnings, "leaves 1 hot row, which others refer to", "public.carts")
	w.wantWaiting(x, "which others refer to")
	w.wantIDs("carts", "20")
	check.Equal(t, 1, e.unfinishedErasures(w.config), "the unfinished erasures")
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)

	check.NoError(t, w.erase(erasingFrom("carts", "person", "2")))
	check.Equal(t, nil, w.run(), "the run's failures")
	w.wantRecord(x, "2 hot, 0 archived, complete: true")
	check.NoError(t, w.erase(erasingFrom("people", "balance", "3.5")))
	w.wantIDs("people", "4")
	check.Error(t, w.erase(erasingFrom("peple", "id", "1")), "has no table public.peple")
}

func TestAnErasureLetsNoCascadeTakeARowThatArrivesMeanwhile(t *testing.T) {
	w, e := inDatabaseOnly(t)
	w.converge()
	w.exec("CREATE TABLE people (id int PRIMARY KEY)", "CREATE TABLE carts (id int, person int REFERENCES people ON DELETE CASCADE)", "INSERT INTO people VALUES (1)")
	other := e.db.Session()
	defer other.Close()
	other.Exec("BEGIN; INSERT INTO carts VALUES (10, 1)")

	outcome := make(chan error, 1)
	go func() { outcome <- w.erase(erasingFrom("people", "id", "1")) }()
	waiting := e.db.Either("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
		"SELECT id FROM information_schema.processlist WHERE info LIKE 'SELECT COUNT%FOR UPDATE'")
	for len(outcome) == 0 && len(e.db.Query(waiting)) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	other.Exec("COMMIT")
	check.Error(t, <-outcome, "which others refer to")
	w.wantIDs("carts", "10")
}

func TestAnErasureFollowsADatabasesTableThroughRenamesAndRetypes(t *testing.T) {
	w, _ := inDatabaseOnly(t)
	w.converge()
	w.exec("ALTER TABLE events ALTER id TYPE text", "ALTER TABLE events RENAME COLUMN note TO label")
	w.insert("('x5', '2025-06-10', 'a')")
	check.NoError(t, w.erase(erasing("id", "2", "no number")))

	byNewName := erasing("label", "a")
	w.wantWaiting(byNewName, "the rows of 2025-01-10 that have one of the values in column note")
	check.NoError(t, w.erase(erasing("note", "a")))
	check.NoError(t, w.erase(byNewName))
	w.wantRecord(byNewName, "1 hot, 0 archived, complete: true")
	check.Equal(t, 0, w.versions(time.January), "the files of January")

	w.exec("ALTER TABLE events RENAME TO happenings")
	x := erasingFrom("happenings", "id", "3")
	check.Error(t, w.erase(x), `previous_table = "public.events"`)
	w.exec("CREATE TABLE rebuilt AS TABLE happenings", "ALTER TABLE rebuilt ADD note text")
	check.Error(t, w.erase(erasingFrom("rebuilt", "id", "3")), `previous_table = "public.events"`)
	w.renamed = public("happenings")
	w.previous = events
	check.NoError(t, w.erase(x))
	w.wantRecord(x, "0 hot, 1 archived, complete: true")
}

func TestAnErasureRefusesAColumnThatADatabaseDidNotAlwaysArchive(t *testing.T) {
	w, _ := inDatabaseOnly(t)
	w.excluded = archive.Exclusion{"note"}
	w.converge()
	check.Error(t, w.erase(erasing("note", "a")), "is in exclude_columns")
	w.excluded = nil
	check.Error(t, w.erase(erasing("note", "a")), "was in exclude_columns", "2025-01-10")
	w.exec("ALTER TABLE events RENAME COLUMN note TO label")
	check.Error(t, w.erase(erasing("label", "a")), "may be the excluded column note")
}

func TestAnErasureKeepsTheTotalsOfADatabaseTrue(t *testing.T) {
	w, e := inDatabaseOnly(t)
	w.setWhere("note <> 'b'")
	w.converge()
	totals := func() string {
		return e.db.Query("SELECT " + e.db.Either("head->>'totals'", "JSON_EXTRACT(head, '$.totals')") + " FROM retention.archives")[0][0]
	}
	check.Equal(t, `{"2025-01-10": 2}`, totals())
	check.NoError(t, w.erase(erasing("id", "1")))
	check.Equal(t, `{"2025-01-10": 1}`, totals())
}

func TestAnErasureIsIncompleteWhileAReceiptMayHaveItsValues(t *testing.T) {
	w, _ := inDatabaseOnly(t)
	w.converge()
	receiptOf := func(month time.Month) string { return path.Dir(w.file(month)) + "/" + archive.ReceiptName }
	lone, locked := receiptOf(time.January), receiptOf(time.March)
	w.DeleteObject(w.file(time.January))
	x := erasing("note", "b")
	w.wantWaiting(x, "1 receipt of lost files", lone)
	w.DeleteObject(lone)
	check.NoError(t, w.erase(x))

	w.turnOnObjectLock(nil)
	setHold := func(status s3types.ObjectLockLegalHoldStatus) {
		check.Must(w.S3.PutObjectLegalHold(t.Context(), &s3.PutObjectLegalHoldInput{Bucket: &w.Bucket, Key: &locked, LegalHold: &s3types.ObjectLockLegalHold{Status: status}}))
	}
	setHold(s3types.ObjectLockLegalHoldStatusOn)
	x = erasing("note", "c")
	w.wantWaiting(x, "Object Lock keeps 1 discarded file")
	setHold(s3types.ObjectLockLegalHoldStatusOff)
	check.NoError(t, w.erase(x))
	check.Equal(t, false, slices.Contains(w.Objects(folder), locked), "whether the receipt is there")
}

func TestAnErasureNamesTheRowsThatOnlyACollationWouldMatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newMySQL, config{now: today})
	w.exec(createNotes)
	w.insert("(1, '2025-01-10', 'ann'), (2, '2025-01-10', 'Ann'), (3, '2025-03-10', 'ánn'), (4, '2025-06-10', 'ANN'), (5, '2025-06-10', 'ann')")
	w.converge()
	x := erasing("note", "ann")
	plan := w.planErasure(x)
	check.Contains(t, plan.Preview, "ERASE 2 rows")
	check.Contains(t, plan.Warnings, "leaves 1 hot row and 2 archived rows that nearly match")
	w.wantWaiting(x, "leaves 1 hot row and 2 archived rows that nearly match", `add "similar_rows" to accept_risks`)
	w.wantRecord(x, "1 hot, 1 archived, complete: false")
	w.acceptRisks = []string{"similar_rows"}
	check.NoError(t, w.erase(x))
	w.acceptRisks = nil
	w.wantRecord(x, "1 hot, 1 archived, complete: true")
	w.wantIDs("events", "4")

	w.exec("DELETE FROM events")
	q := newQueueWorld(w)
	q.rule.Tables[0].Column = "note"
	q.request("Ann", "bob")
	check.Error(t, q.erase(), "leaves 1 archived row of public.events that nearly match")
	q.wantProgress("bob", "Ann")
	q.request("ánn")
	q.convergeQueue()
}

func TestAnErasureRemembersTheSimilarRowsOfAFileThatIsFrozenAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newMySQL, config{now: today})
	w.exec(createNotes)
	w.insert("(1, '2025-01-10', 'ann'), (2, '2025-01-10', 'Ann')")
	w.freezeJanuary()
	x := erasing("note", "ann")
	w.wantWaiting(x, "retrieving 2025-01-10")
	w.S3Server().FinishRestores(w.Bucket)
	w.wantWaiting(x, "1 archived row that nearly match")
	w.S3Server().RunLifecycle(time.Now().AddDate(0, 0, 2), w.Bucket)
	w.wantWaiting(x, "1 archived row that nearly match")
	w.wantRecord(x, "0 hot, 1 archived, complete: false")
}
