package rds_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

const addKey = "ALTER TABLE issuance ADD PRIMARY KEY (id)"

// Each change comes after the copy and before the purge.
func TestAChangeAfterTheCopyIsNeverLost(t *testing.T) {
	const update = "UPDATE issuance SET note = 'new' WHERE id = 1"
	updated := []string{"1:new", "2:null", "3:", "4:d", "5:e"}
	for name, c := range map[string]struct {
		changes        []string
		want, stranded []string
	}{
		"late insert":          {changes: []string{"INSERT INTO issuance VALUES (6, '2025-05-01 08:00Z', 'late')"}, want: append(allRows, "6:late")},
		"update":               {changes: []string{addKey, update}, want: updated},
		"update without a key": {changes: []string{update}, want: updated, stranded: allRows[:2]},
		"changed type":         {changes: []string{addKey, "UPDATE issuance SET note = 'x'", "ALTER TABLE issuance ALTER note TYPE varchar(9)"}, want: []string{"1:x", "2:x", "3:x", "4:x", "5:x"}, stranded: dueRows},
		"another row at the same address": {
			changes: []string{"DELETE FROM issuance WHERE id = 1", "VACUUM (INDEX_CLEANUP ON) issuance", "INSERT INTO issuance VALUES (6, '2025-05-01Z', 'a')"},
			want:    []string{"6:a", "2:null", "3:", "4:d", "5:e"}, stranded: allRows[:2],
		},
		"rows in another order": {changes: []string{"CREATE INDEX backwards ON issuance (id DESC)", "CLUSTER issuance USING backwards"}, want: allRows},
		"new column":            {changes: []string{"ALTER TABLE issuance ADD extra int DEFAULT 7"}, want: allRows},
		"delete":                {changes: []string{"DELETE FROM issuance WHERE id = 1"}, want: allRows[1:], stranded: allRows[:2]},
		"truncate":              {changes: []string{"TRUNCATE issuance"}, stranded: dueRows},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			w.copy()
			w.db.Exec(c.changes...)
			check.NoError(w.t, w.purge())
			w.wantEachRowOnce(c.want...)
			w.converge()
			w.wantEachRowOnce(c.want...)
			if check.SameItems(w.t, c.stranded, w.archived(ledger.Stranded), "the stranded rows"); c.stranded != nil {
				check.Contains(w.t, w.report().Warnings, "keeps stranded copies")
				w.table().DiscardVanished = true
				check.Contains(w.t, w.report().Preview, "will permanently DELETE stranded copies")
				w.converge()
				check.SameItems(w.t, nil, w.archived(ledger.Stranded), "the stranded rows")
			}
		})
	}
}

func TestTheFilesOfARestoredDayGoOnlyOnceItsRowsAreInNewOnes(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, afterTheCount string
		stranded               []string
	}{
		"a late row":               {earlier: "INSERT INTO issuance VALUES (6, '2025-05-01Z', 'late')"},
		"as many came as went":     {earlier: "DELETE FROM issuance WHERE id = 1; INSERT INTO issuance VALUES (6, '2025-05-01Z', 'late')", stranded: allRows[:2]},
		"truncate after the count": {afterTheCount: "TRUNCATE issuance", stranded: dueRows},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t, createIssuance, addKey, fillIssuance)
			w.converge()
			check.NoError(w.t, w.restore(restoreOfMay("")))
			check.NoError(w.t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
			w.db.Exec(c.earlier)
			check.NoError(w.t, w.apply(before("PutObject", func() { w.db.Exec(c.afterTheCount) })))
			w.wantSettled()
			check.SameItems(w.t, c.stranded, w.archived(ledger.Stranded, ledger.Restored), "the stranded rows")
		})
	}
}

func TestAnUpdateThatCommitsUnderTheDeleteSurvives(t *testing.T) {
	w := parallelWorld(t)
	w.copy()
	check.NoError(w.t, w.purgeAgainst("UPDATE issuance SET note = 'new' WHERE id = 2"))
	w.wantEachRowOnce("1:a", "2:new", "3:", "4:d", "5:e")
}

func TestTheDeleteLooksAtTheTableAgain(t *testing.T) {
	for change, says := range map[string]string{
		"CREATE UNIQUE INDEX ON issuance (id); CREATE TABLE claims (id int REFERENCES issuance (id) ON DELETE CASCADE)": "foreign key claims_id_fkey",
		"ALTER TABLE issuance ADD extra int DEFAULT 7":                                                                  "its columns were changed meanwhile",
	} {
		t.Run(says, func(t *testing.T) {
			w := parallelWorld(t)
			check.Error(w.t, w.apply(before("GetBucketLifecycleConfiguration", func() { w.db.Exec(change) })), says)
			w.wantHot(allRows...)
		})
	}
}

func TestARunThatHasLostItsTurnChangesNothing(t *testing.T) {
	w := parallelWorld(t)
	err := w.apply(before("GetBucketLifecycleConfiguration", func() { w.db.Exec("UPDATE retention.archives SET token = 'another'") }))
	if !errors.Is(err, ledger.ErrOvertaken) {
		t.Fatalf("got %v, want it to give way", err)
	}
	w.wantHot(allRows...)
}

func TestRandomRacesOfTwoRunsAndAWriter(t *testing.T) {
	seeds := 2
	if faulttest.Soak {
		seeds = 200
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := parallelWorld(t, createIssuance, addKey)
			if seed%2 == 1 && !w.db.IsMySQL() {
				w.db.Exec("DROP TABLE issuance", createPartitioned, addPartitionedKey, "CREATE TABLE rest PARTITION OF issuance DEFAULT",
					partition("first", "2025-05-01Z", "2025-05-02 12:00Z"), partition("second", "2025-05-02 12:00Z", "2025-06-01Z"), partition("june", "2025-06-01Z", "2025-07-01Z"))
				w.table().Purge = rds.PurgeDropPartition
			}
			w.db.Exec("INSERT INTO issuance SELECT n, '2025-05-01Z'::timestamptz + n * interval '1 hour', '0' FROM generate_series(0, 59) n")
			w.client.ChunkRows = 10
			notes := make([]int, 60)
			var everyone errgroup.Group
			for range 2 {
				everyone.Go(func() error {
					err := w.apply()
					if _, incomplete := errors.AsType[report.Incomplete](err); incomplete {
						return nil
					}
					return err
				})
			}
			writer, random := w.db.Session(), rand.New(rand.NewPCG(uint64(seed), 0))
			for range 60 {
				id := random.IntN(len(notes))
				switch random.IntN(4) {
				case 0:
					// The database may end a deadlock by failing the update.
					if isUpdated, _ := writer.Change(fmt.Sprintf("UPDATE issuance SET note = note::int + 1 WHERE id = %d", id)); isUpdated {
						notes[id]++
					}
				case 1:
					// Each has a time of its own, or it could pass for a new version of a day's only archived row.
					writer.Exec(fmt.Sprintf("INSERT INTO issuance VALUES (%d, '2025-05-0%d 00:%02d:30Z', '0')", len(notes), 1+id%3, len(notes)%60))
					notes = append(notes, 0)
				case 2:
					writer.Exec("VACUUM issuance")
				default:
					writer.Exec("SELECT pg_sleep(0.03)")
				}
			}
			check.NoError(w.t, everyone.Wait())
			w.converge()
			w.wantHot()
			var want []string
			for id, note := range notes {
				want = append(want, fmt.Sprint(id, ":", note))
			}
			w.wantEachRowOnce(want...)
			check.SameItems(w.t, nil, w.archived(ledger.Stranded), "the stranded rows")
		})
	}
}
