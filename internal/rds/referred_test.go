package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const addClaims = "CREATE TABLE claims (id int, created_at timestamptz, issuance_id int REFERENCES issuance)"

func TestARowThatIsReferredToStaysAlone(t *testing.T) {
	w := parallelWorld(t, createIssuance, addKey, fillIssuance, addClaims, "INSERT INTO claims VALUES (10, '2025-06-10Z', 1)")
	check.Contains(t, w.report().Preview, "will move 3 rows")
	w.converge()
	w.wantHot("1:a", "5:e")
	check.Contains(t, w.report().Warnings, "keeps 1 row of public.issuance hot, still referred to", "foreign key claims_issuance_id_fkey on public.claims")

	// The plan counts the row that an earlier block is about to set free.
	w.db.Exec("UPDATE claims SET created_at = '2025-05-10Z'")
	w.client.Tables = []rds.Table{policyOf("claims"), *w.table()}
	check.Contains(t, w.report().Preview, "will move 1 row of public.issuance")
	w.settle()
	w.wantSplit([]int{1, 2, 3, 4, 5, 10}, 5)
}

func TestARowThatIsReferredToDuringItsPurgeStaysAlone(t *testing.T) {
	w := parallelWorld(t, createIssuance, addKey, fillIssuance, addClaims)
	w.copy()
	check.NoError(t, w.purgeAgainst("INSERT INTO claims VALUES (10, now(), 1)"))
	w.wantHot("1:a", "5:e")
	w.wantEachRowOnce(allRows...)
	check.SameItems(t, nil, w.archived(ledger.Stranded), "the stranded rows")
}

func TestAKeyFromATableThatTheUserCannotReadKeepsOnlyOneFile(t *testing.T) {
	w := parallelWorld(t, createIssuance, addKey, fillIssuance, addClaims, "INSERT INTO claims VALUES (10, now(), 1)")
	w.logInWith("SELECT, DELETE ON issuance")
	check.Contains(t, w.report().Warnings, "Grant SELECT on the referring table")
	check.Error(t, w.apply(), "are still referred to, and stay")
	w.wantHot("1:a", "2:null", "5:e")
}

// logInWith makes the engine a user with few privileges.
func (w *world) logInWith(privileges string) {
	user := w.Name + "_archiver"
	w.db.Exec("CREATE USER "+user, "GRANT "+privileges+" TO "+user)
	if w.db.IsMySQL() {
		w.grantAsDocumented(user)
	} else {
		w.db.Exec("GRANT CREATE ON DATABASE " + w.db.Name + " TO " + user)
	}
	w.client.Database.User = user
}

// In the thread, 1 and 3 refer to each other across files, 2 refers to a later day, and 7, which stays, keeps 6 and so 5.
func newThread(t *testing.T, action string) *world {
	w := parallelWorld(t, "CREATE TABLE posts (id int PRIMARY KEY, created_at timestamptz, reply_to int REFERENCES posts ON DELETE "+action+")",
		sandboxtest.ForSuite("", "SET foreign_key_checks = 0"), `INSERT INTO posts VALUES (1, '2025-05-01Z', 3), (2, '2025-05-01Z', 4), (3, '2025-05-01Z', 1), (5, '2025-05-01Z', NULL),
			(4, '2025-05-02Z', NULL), (6, '2025-05-02Z', 5), (8, '2025-05-03Z', 2), (7, '2025-06-10Z', 6)`)
	w.client.Tables = []rds.Table{policyOf("posts")}
	return w
}

func TestATableThatRefersToItselfIsArchivedAndRestoredWhole(t *testing.T) {
	for _, action := range []string{"RESTRICT", "CASCADE"} {
		t.Run(action, func(t *testing.T) {
			w := newThread(t, action)
			before := w.dump()
			check.Contains(t, w.report().Preview, "will move 5 rows")
			check.Contains(t, w.settle().Warnings, "keeps 2 rows of public.posts hot, still referred to")
			w.wantSplit([]int{1, 2, 3, 4, 5, 6, 7, 8}, 5, 6, 7)

			lastDay := restoreOf("posts")
			lastDay.Days.From = day("2025-05-03")
			check.Error(t, w.restore(lastDay), "restore those too")
			check.NoError(t, w.restore(restoreOf("posts")))
			check.SameItems(t, before, w.dump(), "the restored rows")
		})
	}
}

func TestAReplyThatCommitsUnderThePurgeIsNotTakenByTheCascade(t *testing.T) {
	w := newThread(t, "CASCADE")
	w.copy()
	check.NoError(t, w.purgeAgainst("INSERT INTO posts VALUES (9, '2025-06-10Z', 8)"))
	w.wantSplit([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}, 2, 4, 5, 6, 7, 8, 9)
}

func TestOnlyABoundedNumberOfRowsIsSkipped(t *testing.T) {
	w := newThread(t, "RESTRICT")
	e := w.process()
	e.SetMaxReferred(1)
	check.Error(t, e.ApplyArchive(t.Context(), w.client, w.client.CutoffsAt(today)), "more than 1 row", "Drop foreign key posts_reply_to_fkey")
	e.SetMaxReferred(2)
	check.NoError(t, e.ApplyArchive(t.Context(), w.client, w.client.CutoffsAt(today)))
	w.wantSplit([]int{1, 2, 3, 4, 5, 6, 7, 8}, 5, 6, 7)
}
