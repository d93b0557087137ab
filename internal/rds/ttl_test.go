package rds_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

func (w *world) applyTTL(table sqlname.Identifier, where string, edits ...func(*ttl.Rule)) error {
	rule := ttl.Rule{Table: public(table), TimeColumn: "at", Zone: "UTC", KeepFor: period.Age{Days: 30}}
	if where != "" {
		rule.Where = check.Must(condition.Parse(where))
	}
	for _, edit := range edits {
		edit(&rule)
	}
	return w.process().ApplyTTL(w.t.Context(), w.client, rds.TTL{Rule: rule}, check.Must(rule.Cutoff(today)))
}

func (w *world) wantIDsIn(table, want string) {
	w.t.Helper()
	check.Equal(w.t, want, w.db.Query("SELECT coalesce(string_agg(id::text, ' ' ORDER BY id), '') FROM " + table)[0][0], "the ids in "+table)
}

func TestATTLDeletesInChunksAndLeavesOnlyWhatIsReferredTo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.client.ChunkRows = 2
	check.NoError(t, w.apply())
	w.db.Exec("CREATE TABLE tickets (id int, at timestamptz, PRIMARY KEY (id))"+w.db.Either(` PARTITION BY HASH (id);
		CREATE TABLE tickets_0 PARTITION OF tickets FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE tickets_1 PARTITION OF tickets FOR VALUES WITH (MODULUS 2, REMAINDER 1)`, ""),
		"INSERT INTO tickets SELECT n, CASE WHEN n < 9 THEN '2025-01-01Z'::timestamptz ELSE '2025-06-01Z' END FROM generate_series(1, 12) n",
		"CREATE TABLE replies (ticket int CONSTRAINT reply_ticket REFERENCES tickets ON DELETE CASCADE); INSERT INTO replies VALUES (3)")
	check.Error(t, w.applyTTL("tickets", ""), "reply_ticket", "not archived: make the key ON DELETE NO ACTION")

	w.db.Exec("ALTER TABLE replies DROP CONSTRAINT reply_ticket; ALTER TABLE replies ADD FOREIGN KEY (ticket) REFERENCES tickets",
		"CREATE TABLE deletes (transaction bigint)",
		w.db.Either(`CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.deletes VALUES (txid_current()); RETURN NULL; END $$;
			CREATE TRIGGER noted AFTER DELETE ON tickets FOR EACH ROW EXECUTE FUNCTION note()`,
			"CREATE TRIGGER noted AFTER DELETE ON tickets FOR EACH ROW INSERT INTO deletes SELECT COUNT(*) FROM retention_trail"))
	rule := ttl.Rule{Table: public("tickets"), TimeColumn: "at", Zone: "UTC", KeepFor: period.Age{Days: 30}}
	err := w.process().ApplyTTL(t.Context(), w.client, rds.TTL{Rule: rule, AcceptRisks: []rds.Risk{rds.DeleteTriggers}}, check.Must(rule.Cutoff(today)))
	check.Error(t, err, "still referred to")
	w.wantIDsIn("tickets", "3 9 10 11 12")
	check.Equal(t, "2", w.db.Query("SELECT count(*) FROM deletes GROUP BY transaction ORDER BY 1 DESC")[0][0], "the most rows in one transaction")
}

func TestAConditionMeansInAFileWhatItDoesInTheTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.db.Exec(w.db.Either(`CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE notes (id int, at bigint, code char(4), name text COLLATE "und-x-icu", mood mood)`,
		"CREATE TABLE notes (id int, at bigint, code char(4), name text, mood ENUM('sad', 'glad'))"),
		"INSERT INTO notes (id, code, name, mood) VALUES (1, 'ab', 'z', 'glad'), (2, 'cd', 'a', 'glad'), (3, 'cd', 'z', 'sad'), (4, 'cd', 'Z', 'glad'), (5, NULL, NULL, NULL)",
		"UPDATE notes SET at = 1735772400")
	dating := rds.Dating{TimeFormat: period.EpochSeconds, TimeZone: "Europe/Berlin"}
	w.client.Tables = []rds.Table{{Name: public("notes"), TimeColumn: "at", HotFor: period.Age{Days: 14}, Purge: rds.PurgeDelete, Dating: dating}}
	check.NoError(t, w.apply())
	w.db.Exec("ALTER TABLE notes ALTER id TYPE bigint")

	check.NoError(t, w.applyTTL("notes", "id > 0 AND (code = 'ab' OR name < 'B' OR mood <> 'glad')", func(r *ttl.Rule) {
		r.TimeFormat = dating.TimeFormat
		r.Zone = string(dating.TimeZone)
	}))
	day := rds.DayOf(time.Date(2025, time.January, 2, 0, 0, 0, 0, time.UTC))
	check.NoError(t, w.process().ApplyRestore(t.Context(), w.client, rds.Restore{Table: public("notes"), Days: period.Range{From: day, Through: day}, Into: public("kept")}))
	w.wantIDsIn("kept", "4 5")
}

func TestATTLIsRefusedInAFamily(t *testing.T) {
	t.Parallel()
	w := newShop(t, "")
	check.NoError(t, w.apply())
	check.Error(t, w.applyTTL("orders", ""), "would leave them with no parent")
	check.Error(t, w.applyTTL("lines", ""), "archived by the time of public.orders")
}

func TestATTLIsRefusedOnATableThatDatesAnotherThroughADimension(t *testing.T) {
	t.Parallel()
	w := newShop(t, "")
	lines := childOf("orders", "lines", "order_id")
	w.client.Tables = []rds.Table{childOf("lines", "notes", "line_id")}
	w.client.Dimensions = []rds.Dimension{{Name: lines.Name, TimeColumn: lines.TimeColumn, TimeFrom: lines.TimeFrom}}
	check.NoError(t, w.apply())
	check.Error(t, w.applyTTL("orders", "", byCreation), "would leave them with no parent")
}

func byCreation(r *ttl.Rule) { r.TimeColumn = "created_at" }

// The lines are of June, and their files are of their orders' days.
func TestATTLDoesNotTakeAParentsTimeForThatOfAFormerChild(t *testing.T) {
	t.Parallel()
	w := newShop(t, "", "ALTER TABLE lines ADD created_at timestamptz DEFAULT '2025-06-10Z'")
	w.forEachTable(func(table *rds.Table) { table.Key = []sqlname.Identifier{"id"} })
	check.NoError(t, w.apply())

	lines := policyOf("lines")
	lines.Key = []sqlname.Identifier{"id"}
	w.client.Tables = []rds.Table{lines}
	w.db.Exec("INSERT INTO lines VALUES (11, 1, 7, '2025-05-30Z')") // It replaces its version, and the other rows of that file get a new one.
	check.NoError(t, w.apply())
	check.NoError(t, w.applyTTL("lines", "", byCreation))
	wantIDs(t, []int{11, 12, 13, 21, 31}, w.archivedIDs(ledger.Purged), "the archived lines")
}

func TestATTLDoesNotTakeTheRowsThatAreArchivedForAbsentOnes(t *testing.T) {
	t.Parallel()
	w := newShop(t, "", "CREATE TABLE visits (id int, at date)", "INSERT INTO visits VALUES (1, '2025-01-01'), (9, '2025-01-01')")
	const orphans = "id NOT IN (SELECT id FROM public.orders)"
	check.NoError(t, w.process().Declare(t.Context(), w.client))
	check.Error(t, w.applyTTL("visits", orphans), "public.orders", "NOT IN")

	check.NoError(t, w.apply())
	w.client.Tables = nil
	check.Error(t, w.applyTTL("visits", orphans), "public.orders", "NOT IN")
	check.NoError(t, w.applyTTL("visits", "id IN (SELECT id FROM public.orders)"))
	w.wantIDsIn("visits", "1 9")

	w.db.Exec("CREATE TABLE clicks (LIKE visits)")
	check.Error(t, w.applyTTL("clicks", "id NOT IN (SELECT id FROM public.visits)"), "public.visits has a TTL of its own")
}

func TestATTLDoesNotPassOverAnArchiveThatItCannotReach(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "partitions that are tables")
	w := parallelWorld(t, "CREATE TABLE issuance (id int, created_at timestamptz, note text) PARTITION BY HASH (id)",
		"CREATE TABLE part PARTITION OF issuance FOR VALUES WITH (MODULUS 1, REMAINDER 0)", fillIssuance)
	check.NoError(t, w.apply())
	check.Error(t, w.applyTTL("part", "", byCreation), "shares its rows with public.issuance")

	w.client.Tables = nil
	check.Error(t, w.applyTTL("part", "", byCreation), "shares its rows with public.issuance")
	w.db.Exec("DROP SCHEMA retention CASCADE")
	check.Error(t, w.applyTTL("issuance", "", byCreation), "adopt")
}
