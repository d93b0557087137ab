package rds_test

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

var (
	firstOfMay = []period.Range{{From: day("2025-05-01"), Through: day("2025-05-01")}}
	expireAll  = archive.Schedule{ExpireAfter: period.Age{Days: 1}, ForeignRules: true}
)

// deleteOld applies a TTL that every row has passed.
func (w *world) deleteOld(table sqlname.Relation) error {
	rule := ttl.Rule{Table: table, TimeColumn: "created_at", Zone: "UTC", KeepFor: period.Age{Days: 1}}
	return w.process().ApplyTTL(w.t.Context(), w.client, rds.TTL{Rule: rule}, check.Must(rule.Cutoff(today)))
}

// refresh begins a plan, which sees the holds that are recorded.
func (w *world) refresh() {
	w.t.Helper()
	_, seen, err := w.process().RefreshArchive(w.t.Context(), w.client, w.client.CutoffsAt(today))
	check.NoError(w.t, err)
	w.client.SeenHolds = seen
}

// No file has these rows, so S3 does nothing to keep them.
func TestAHoldOnHotRowsOutlivesItsBlockItsNameAndItsResource(t *testing.T) {
	w := parallelWorld(t)
	w.TurnOnObjectLock()
	w.table().Suspended = true
	unheld := *w.table()
	w.table().LegalHolds = firstOfMay
	check.Contains(t, w.report().Pending, "put a legal hold on 2025-05-01 of public.issuance")
	check.NoError(t, w.apply())
	for _, name := range []string{"acme/_declaration.json", issuanceFolder + archive.MarkerName} {
		check.Contains(t, string(w.ReadObject(name)), `"format_version":2`)
	}

	w.refresh()
	w.client.Tables = nil
	check.Contains(t, w.report().Warnings, "keeps the legal hold on 2025-05-01 of public.issuance, which has no table block")
	check.NoError(t, w.apply())
	check.NoError(t, w.deleteOld(issuance))
	w.wantHot("1:a", "2:null", "3:")
	subjects := check.Must(w.process().Subjects(t.Context(), w.client.Folder(), today))
	check.Equal(t, "[2025-05-01]", fmt.Sprint(subjects[0].LegalHolds), "the holds in the status")

	check.NoError(t, w.process().DropArchive(t.Context(), w.client))
	w.client.SeenHolds = nil
	check.NoError(t, w.apply())
	w.db.Exec("ALTER TABLE issuance RENAME TO issued")
	unheld.Name = public("issued")
	check.Error(t, w.deleteOld(unheld.Name), "public.issuance has a legal hold and no longer exists")
	w.client.Tables = []rds.Table{unheld}
	check.Error(t, w.apply(), "previous_table")
	w.table().Previous = issuance
	check.NoError(t, w.apply())

	// With no slice the archive is free to move, and leaves its marker behind.
	w.table().Previous = sqlname.Relation{}
	w.client.Client = "other"
	check.NoError(t, w.apply())
	check.NoError(t, w.deleteOld(unheld.Name))
	check.Equal(t, 3, len(w.hot("issued")), "the rows under the hold")

	w.refresh()
	check.NoError(t, w.apply())
	check.NoError(t, w.deleteOld(unheld.Name))
	check.Equal(t, nil, w.hot("issued"), "the rows once the hold is lifted")
}

func TestAHoldOnAChildKeepsItsParents(t *testing.T) {
	t.Parallel()
	w := newShop(t, restricting)
	w.TurnOnObjectLock()
	w.client.Tables[1].LegalHolds = firstOfMay
	w.settle()
	check.NoError(t, w.applyTiers(expireAll))
	wantIDs(t, []int{1, 2, 11, 12, 13, 21, 111}, w.archivedIDs(ledger.Purged), "the archived rows")
	f := check.Must(w.process().InspectTiers(t.Context(), w.client, expireAll, rds.TierCutoffs(expireAll, today)))
	check.Equal(t, nil, f.Pending, "what is pending")
	check.Contains(t, f.Warnings, "a hold blocks the expiry of 2025-05-01 of public.notes", "once their children have expired")
}

func TestAHoldKeepsOutdatedAndVanishedRows(t *testing.T) {
	w := parallelWorld(t)
	w.TurnOnObjectLock()
	w.table().LegalHolds = firstOfMay
	w.table().DiscardVanished = true
	w.copy()
	w.db.Exec("DELETE FROM issuance WHERE id = 3")
	w.converge()
	check.Contains(t, w.archived(ledger.Stranded), "3:")

	w.elapsed = time.Hour
	w.db.Exec("INSERT INTO issuance VALUES (1, '2025-05-02Z', 'newer')")
	w.converge()
	w.table().Key = []sqlname.Identifier{"id"}
	w.converge()
	check.Contains(t, w.report().Warnings, "a hold blocks the removal of the outdated rows of 2025-05-01")
	w.wantEachRowOnce("1:a", "1:newer", "2:null", "4:d", "5:e")

	w.table().LegalHolds = nil
	w.refresh()
	w.converge()
	w.wantEachRowOnce("1:newer", "2:null", "4:d", "5:e")
	check.Equal(t, nil, w.archived(ledger.Stranded), "the stranded rows")
}
