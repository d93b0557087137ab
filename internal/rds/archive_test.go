package rds_test

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestArchiveMovesTheDueDaysAndNoOthers(t *testing.T) {
	w := parallelWorld(t)
	w.client.KMSKey = "alias/archive"
	w.db.Exec("INSERT INTO issuance VALUES (6, NULL, 'f'), " + w.db.Either("(7, '-infinity', 'g'), (8, 'infinity', 'h')", "(7, 0, 'g'), (8, 0, 'h')"))
	check.Contains(w.t, w.report(), "will move 4 rows of public.issuance before 2025-06-01", "Periods: 2025-05-01", "1 row with no time", "2 rows with an implausible time")
	check.SameItems(w.t, nil, w.Objects(""), "what a plan wrote")

	w.converge()
	w.wantHot("5:e", "6:f", "7:g", "8:h")
	check.SameItems(w.t, dueRows, w.archived(ledger.Purged), "the archive")
	check.SameItems(w.t, []string{"2025-05-01", "2025-05-01", "2025-05-31"}, lists.Map(w.files(), func(path string) string { return strings.Split(path, "/")[2] }), "the days of the files")
	for _, path := range w.Objects("") {
		head, err := w.S3.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &w.Bucket, Key: &path})
		if check.NoError(w.t, err); head.ServerSideEncryption != types.ServerSideEncryptionAwsKms {
			t.Errorf("%s is not encrypted with the key", path)
		}
	}
	check.NoError(w.t, w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Writes {
			t.Errorf("an apply with nothing to do called %s", c.Name)
		}
		return send()
	})))
}

func TestArchiveTakesAnyShapeOfTable(t *testing.T) {
	for name, create := range map[string]string{
		"by date":      "CREATE TABLE issuance (id int PRIMARY KEY, created_at date, note text)",
		"by timestamp": sandboxtest.ForSuite("CREATE DOMAIN moment AS timestamp; CREATE TABLE issuance (id int, created_at moment, note text)", "CREATE TABLE issuance (id int, created_at timestamp, note text)"),
		"partitioned twice": sandboxtest.ForSuite(`CREATE TABLE issuance (id int, created_at timestamptz, note text) PARTITION BY RANGE (created_at);
			CREATE TABLE may PARTITION OF issuance FOR VALUES FROM ('2025-05-01 06:00Z') TO ('2025-06-01Z') PARTITION BY HASH (id);
			CREATE TABLE even PARTITION OF may FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE odd PARTITION OF may FOR VALUES WITH (MODULUS 2, REMAINDER 1);
			CREATE TABLE rest (note text, created_at timestamptz, id int); ALTER TABLE issuance ATTACH PARTITION rest DEFAULT`,
			`CREATE TABLE issuance (id int, created_at timestamp, note text) PARTITION BY RANGE COLUMNS (created_at) SUBPARTITION BY HASH (id) SUBPARTITIONS 2
			(PARTITION early VALUES LESS THAN ('2025-05-01 06:00'), PARTITION rest VALUES LESS THAN (MAXVALUE))`),
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t, create, strings.ReplaceAll(fillIssuance, ".999999", ""))     // MySQL would round that up to the next date.
			_ = w.db.Session().Try("INSERT INTO issuance SELECT * FROM issuance WHERE id = 2") // A key refuses it.
			if !w.db.IsMySQL() {                                                               // No MySQL server of the tests is in UTC.
				w.db.Exec("ALTER DATABASE " + w.db.Name + " SET TimeZone = 'Pacific/Auckland'")
			}
			had := w.hot("issuance")
			w.converge()
			w.wantHot("5:e")
			w.wantEachRowOnce(had...)
		})
	}
}

func TestWideRowsEndAFileEarly(t *testing.T) {
	w := parallelWorld(t, createIssuance, sandboxtest.ForSuite("ALTER TABLE issuance ALTER note SET STORAGE EXTERNAL", addKey),
		"INSERT INTO issuance SELECT id, '2025-05-01Z', string_agg(md5((n * 100 + id)::text), '') FROM generate_series(1, 32000) n, generate_series(1, 28) id GROUP BY id")
	w.client.ChunkRows = rds.DefaultChunkRows
	w.converge()
	purged := w.ledger().Slices(ledger.Purged)
	if len(purged) < 2 || ledger.RowsOf(purged) != 28 {
		t.Errorf("got %d rows in %d files, want 28 in several", ledger.RowsOf(purged), len(purged))
	}
}

func TestUnevenlySpreadRowsStillMakeBoundedChunks(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "row addresses")
	w := parallelWorld(t, createIssuance, "ALTER TABLE issuance SET (fillfactor = 10)",
		"INSERT INTO issuance SELECT n, CASE WHEN n <= 3000 OR n = 9000 THEN '2025-05-01Z' ELSE '2025-06-10Z' END::timestamptz, '' FROM generate_series(1, 9000) n")
	w.client.ChunkRows = 2000
	w.converge()
	check.SameItems(w.t, []string{"2000", "1001"}, lists.Map(w.ledger().Slices(), func(s ledger.Slice) string { return strconv.FormatInt(s.Fingerprint.Rows, 10) }), "the rows of each file")
}

func TestPurgeNoneKeepsTheRowsAndFollowsLateOnes(t *testing.T) {
	w := parallelWorld(t)
	w.table().Purge = rds.PurgeNone
	w.converge()
	first := w.files()
	w.db.Exec("INSERT INTO issuance VALUES (6, '2025-05-01 08:00Z', 'late')")
	check.Contains(w.t, w.report().Pending, "copy 2025-05-01 of public.issuance")
	w.converge()
	w.wantHot(append(allRows, "6:late")...)
	check.SameItems(w.t, append(dueRows, "6:late"), w.archived(ledger.Verified), "the copies")
	if !w.db.IsMySQL() { // There a late row lies within the range of a file, which is then made again.
		check.Contains(w.t, w.files(), first...)
	}
}

func TestASuspendedTableIsLeftAlone(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	w.db.Exec("DELETE FROM issuance WHERE id = 4")
	w.converge()
	files := w.files()
	w.db.Exec("INSERT INTO issuance VALUES (6, '2025-05-01Z', 'late')")
	w.table().Suspended, w.table().DiscardVanished = true, true
	w.converge()
	check.NoError(w.t, w.applyTiers(archive.Schedule{ExpireAfter: period.Age{Days: 1}, ForeignRules: true}))
	w.wantHot("5:e", "6:late")
	check.SameItems(w.t, files, w.files(), "the files")
}

func TestAFutureCutoffIsNeverApplied(t *testing.T) {
	w := parallelWorld(t)
	check.Error(w.t, w.process().ApplyArchive(t.Context(), w.client, w.client.CutoffsAt(today.AddDate(0, 0, 1))), "refusing a cutoff of 2025-06-02")
	w.wantHot(allRows...)
	check.SameItems(w.t, nil, w.Objects(""), "what a failed create declared")
}

func TestPlanRefusesWhatWouldDestroyUnarchivedData(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these hazards")
	const function = "CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';"
	w := parallelWorld(t)
	for _, c := range []struct{ do, undo, says string }{
		{"CREATE UNIQUE INDEX ON issuance (id); CREATE TABLE claims (id int CONSTRAINT claimed REFERENCES issuance (id) ON DELETE CASCADE)", "DROP TABLE claims", "foreign key claimed on public.claims"},
		{"CREATE TABLE claims (id int CONSTRAINT blanked REFERENCES issuance (id) ON DELETE SET NULL)", "DROP TABLE claims", "foreign key blanked on public.claims"},
		{function + "CREATE TRIGGER audit AFTER DELETE ON issuance EXECUTE FUNCTION nothing()", "DROP TRIGGER audit ON issuance", "trigger audit on public.issuance"},
		{"CREATE RULE soft AS ON DELETE TO issuance DO INSTEAD NOTHING", "DROP RULE soft ON issuance", "rule soft on public.issuance"},
		{"ALTER TABLE issuance ENABLE ROW LEVEL SECURITY", "ALTER TABLE issuance DISABLE ROW LEVEL SECURITY", "row-level security is on for public.issuance"},
		{"CREATE TABLE heir (more int) INHERITS (issuance)", "DROP TABLE heir", "inherited by public.heir"},
		{`ALTER TABLE issuance RENAME TO "Issuance"`, `ALTER TABLE "Issuance" RENAME TO issuance`, `there is one written public."Issuance"`},
		{"ALTER TABLE issuance RENAME created_at TO made", "ALTER TABLE issuance RENAME made TO created_at", "named created_at: choose among made"},
		{`ALTER TABLE issuance ADD "Note" text`, `ALTER TABLE issuance DROP "Note"`, `cannot tell column "Note"`},
	} {
		w.db.Exec(c.do)
		_, err := w.inspect()
		if _, isInput := errors.AsType[*report.InputError](err); !isInput {
			t.Fatalf("after %s: got %v, want an error in an argument", c.do, err)
		}
		check.Error(w.t, err, c.says)
		check.Error(w.t, w.apply(), c.says)
		w.db.Exec(c.undo)
		w.wantHot(allRows...)
	}

	w.db.Exec("CREATE TRIGGER audit AFTER DELETE ON issuance EXECUTE FUNCTION nothing()", "DROP INDEX issuance_created_at_idx")
	w.table().AcceptRisks = []rds.Risk{rds.DeleteTriggers}
	check.Contains(w.t, w.report().Warnings, "public.issuance has no index on created_at")
	w.converge()
}

func TestTheMasterUserOfRDSCanGrantTheDocumentedPrivilegesAndTheyAreEnough(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these privileges")
	w := parallelWorld(t)
	script, err := os.ReadFile("../../examples/permissions/postgresql.sql")
	check.NoError(w.t, err)
	master, user, iam := w.Name+"_master", w.Name+"_archiver", w.Name+"_iam" // Roles belong to the whole server.
	w.db.Exec("CREATE ROLE "+master+" NOSUPERUSER CREATEDB CREATEROLE", "CREATE ROLE "+iam+" ADMIN "+master,
		"ALTER DATABASE "+w.db.Name+" OWNER TO "+master, "ALTER TABLE issuance OWNER TO "+master,
		"SET SESSION AUTHORIZATION "+master, strings.NewReplacer("archiver", user, "rds_iam", iam).Replace(string(script)))

	w.client.Database.User = user
	w.converge()
	w.wantHot("5:e")
	check.NoError(w.t, w.restore(restoreOfMay("")))
	w.wantHot(allRows...)
}

func TestAMissingPrivilegeIsNamedAndAPolicyNeverHidesRows(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "these hazards")
	w := parallelWorld(t)
	user := w.Name + "_archiver"
	w.client.Database.User = user
	w.db.Exec("CREATE USER "+user, "CREATE SCHEMA retention AUTHORIZATION "+user, "GRANT SELECT ON issuance TO "+user)
	check.Error(w.t, w.apply(), "may not delete from it")

	w.db.Exec("GRANT DELETE ON issuance TO "+user, "ALTER TABLE issuance ENABLE ROW LEVEL SECURITY", "CREATE POLICY few ON issuance USING (id = 1)")
	w.table().AcceptRisks = []rds.Risk{rds.RowLevelSecurity}
	check.Error(w.t, w.apply(), "row-level security")

	w.db.Exec("ALTER USER " + user + " BYPASSRLS")
	w.converge()
	w.wantHot("5:e")
}

func TestOneTablesFailureDoesNotHoldBackTheNext(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "CREATE TABLE parents (id int PRIMARY KEY, created_at date); CREATE TABLE children (id int REFERENCES parents ON DELETE CASCADE)",
		"INSERT INTO parents VALUES (1, '2025-01-01'); INSERT INTO children VALUES (1)")
	w.client.Tables = append(w.client.Tables, *w.table())
	w.table().Name.Name = "parents"
	check.Error(w.t, w.apply(), "foreign key children_id_fkey")
	w.wantHot("5:e")
}

func TestNoRowIsDeletedForAFileThatReadsBackWrong(t *testing.T) {
	w := parallelWorld(t)
	other := newWorld(t, createIssuance, strings.Replace(fillIssuance, "'a'", "'b'", 1))
	other.client.ChunkRows, w.client.ChunkRows = 3, 3
	other.copy()
	swap := faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		err := send()
		if c.Name == "PutObject "+rds.RowsName {
			w.WriteObject(w.files()[0], other.ReadObject(other.files()[0]))
		}
		return err
	})
	check.Error(w.t, w.apply(swap), "does not hold the rows that were archived")
	w.wantHot(allRows...)
	w.converge()
	w.wantEachRowOnce(allRows...)
}

// rotLastOfMay gives that day's copy other rows. The ledger is made to agree with the listing, so that only reading the file shows the damage.
func (w *world) rotLastOfMay() {
	rotten := w.ledger().SlicesOf(day("2025-05-31"), ledger.Verified)[0]
	w.WriteObject(issuanceFolder+rds.RowsPath(rotten.SliceID), w.ReadObject(w.files()[0]))
	file, err := w.process().ListedFile(w.t.Context(), w.client, rotten.SliceID)
	check.NoError(w.t, err)
	w.db.Exec("UPDATE retention.slices SET files_digest = '" + archive.FilesDigest([]archive.File{file}) + "' WHERE day = '2025-05-31'")
}

func TestAPurgeOfItsOwnReadsTheFilesAgain(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	w.DeleteObject(w.files()[0])
	w.rotLastOfMay()

	check.NoError(w.t, w.purge())
	w.wantHot("5:e")
	w.wantEachRowOnce(allRows...)
}

func TestAPurgeOfItsOwnCopiesNoNewDay(t *testing.T) {
	w := parallelWorld(t)
	check.NoError(w.t, w.purge())
	w.wantHot(allRows...)
	check.SameItems(w.t, nil, w.files(), "the files")
}

func TestALockedRowDelaysOnlyItsOwnFile(t *testing.T) {
	w := parallelWorld(t)
	w.client.LockTimeout = time.Millisecond
	holder := w.db.Session()
	holder.Exec("BEGIN", "SELECT id FROM issuance WHERE created_at = '2025-05-01Z' FOR UPDATE")
	if _, incomplete := errors.AsType[report.Incomplete](w.apply()); !incomplete {
		t.Fatal("the apply does not say that it left rows behind")
	}
	w.wantHot("1:a", "2:null", "5:e")
	holder.Exec("ROLLBACK")
	w.converge()
	w.wantEachRowOnce(allRows...)
}
