package mysql

import (
	"context"
	"testing"
	"time"

	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

// newQueue reads the requests in the column who.
func newQueue(t *testing.T, s source) (rds.Requests, rds.Progress) {
	t.Helper()
	rule := queue.Rule{Requests: s.table("requests"), SubjectColumn: "who"}
	r := rds.Requests{Place: placeOf(t, s, "requests"), OwnTables: rule.OwnTables().Beside(rule.Requests)}
	return r, s.Progress(r, func(context.Context) error { return nil })
}

func placeOf(t *testing.T, s source, table sqlname.Identifier) queue.Place {
	t.Helper()
	return queue.Place{Table: s.table(table), Column: "who", Kind: rds.KindOf(matchOf(describe(t, s, table), "who").Values[0].Column)}
}

func subjectsIn(t *testing.T, s source, table sqlname.Identifier, subjects rds.Subjects) rds.ValueMatch {
	t.Helper()
	m := matchOf(describe(t, s, table), "who")
	m.Values[0].Subjects = &subjects
	return m
}

func TestAQueueTakesSubjectsAsTheyAreSpelt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, db := newSource(t, "CREATE TABLE requests (who text CHARACTER SET latin1)",
		"INSERT INTO requests VALUES ('12'), ('12'), (' 7 '), ('3abc'), ('04'), ('5\n'), ('é'), ('E'), (' '), (NULL), (REPEAT('x', 1025))",
		"CREATE TABLE numbered (id int PRIMARY KEY, who int, KEY (who))", "INSERT INTO numbered VALUES (1, 12), (2, 7), (3, 3), (4, 4), (5, 5), (6, 0)",
		"CREATE TABLE named (id int PRIMARY KEY, who varchar(9) COLLATE utf8mb4_general_ci)", "INSERT INTO named VALUES (1, 'é'), (2, '3ABC'), (3, '7')")
	r, p := newQueue(t, withDocumentedGrants(t, db, "requests"))
	_, err := p.Census(ctx)
	check.Error(t, err, "each of the queue's tables "+db.Name+".retention_queue_requests_who_")
	for _, table := range requests(r).All() {
		db.Exec("GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON " + table.SQL() + " TO " + archiverOf(db))
	}
	s := withDocumentedGrants(t, db, "numbered", "named")
	r, p = newQueue(t, s)
	check.Equal(t, queue.Census{New: 7, Ignored: 3, NewNonIntegers: 5}, check.Must(p.Census(ctx)))
	var requested ids
	check.NoError(t, s.ReadMatches(ctx, subjectsIn(t, s, "numbered", rds.Subjects{Requests: r, Subjects: queue.Subjects{AreRequested: true}}), requested.add))
	check.SameItems(t, []string{"1", "2"}, requested)

	at := time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)
	check.NoError(t, p.Create(ctx))
	check.ErrorIs(t, p.Admit(ctx, 1, 6, at), queue.ErrRequestsChanged)
	check.NoError(t, p.Admit(ctx, 1, 7, at))
	check.ErrorIs(t, p.Admit(ctx, 1, 7, at), queue.ErrRequestsChanged)
	admitted := rds.Subjects{Requests: r, Subjects: queue.Subjects{Through: 1}}
	file, _ := archived(t, s, "numbered")
	check.NoError(t, p.RecordKept(ctx, "slice", subjectsIn(t, s, "numbered", admitted), file))
	check.Equal(t, 1, check.Must(deleteMatches(t, s, subjectsIn(t, s, "named", admitted), 10)))

	// The file keeps two subjects open, and the row that differs in case a third.
	completion := queue.Completion{Searched: 1, Clean: 1, Slices: []queue.SliceKey{"slice"}, Places: []queue.Place{placeOf(t, s, "named")}}
	check.Equal(t, queue.Tally{Unsettled: 4, Kept: 3}, check.Must(p.Tally(ctx, completion)))
	check.NoError(t, p.Settle(ctx, completion, at))
	own := requests(r)
	check.Equal(t, [][]string{{" 7 "}, {"12"}, {"3abc"}}, db.Query("SELECT subject FROM "+own.Progress.SQL()+" WHERE completed_at IS NULL ORDER BY 1"))

	db.Exec("DELETE FROM requests WHERE who = '12'")
	check.Equal(t, queue.Census{Withdrawn: 1, Open: 2, Complete: 4, Highest: 1, OldestOpen: at, Ignored: 3}, check.Must(p.Census(ctx)))
	check.NoError(t, p.Forget(ctx))
	check.Equal(t, [][]string{{" 7 "}}, db.Query("SELECT subject FROM "+own.Kept.SQL()))

	check.NoError(t, p.SetNote(ctx, "mark", "body"))
	check.NoError(t, p.Clear(ctx))
	notes, last, err := p.Notes(ctx)
	check.NoError(t, err)
	check.Equal(t, map[string]string{lastBatchNote: ""}, notes)
	check.Equal(t, 1, last)
}

func TestAQueueOfBinaryUUIDsFindsTheirTexts(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, "CREATE TABLE requests (who binary(16))", "INSERT INTO requests VALUES (X'6ccd780cbaba102695645b8c656024db')",
		"CREATE TABLE named (id int, who char(36) COLLATE utf8mb4_bin)", "INSERT INTO named VALUES (1, UPPER('"+someUUID+"')), (2, 'other')")
	r, _ := newQueue(t, s)
	var found ids
	check.NoError(t, s.ReadMatches(t.Context(), subjectsIn(t, s, "named", rds.Subjects{Requests: r, Subjects: queue.Subjects{AreRequested: true}}), found.add))
	check.Equal(t, ids{"1"}, found)
}
