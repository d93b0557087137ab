package archive_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/status"
	"terraform-provider-retention/internal/trail"
)

func TestTheTrailHasEachStepOfARowsLifeAndOutlivesADestroy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.converge()
		w.engine.exec("INSERT INTO events VALUES (5, '2025-03-10')")
		w.converge()
		w.wantTrail()

		w.copyOnly = false
		w.tiers = tierAfter(60, bucket.Glacier)
		w.converge()
		w.tiers = expireAfter(120)
		w.tiers.Reference = "POL-9"
		check.NoError(w.t, w.apply())
		check.NoError(w.t, w.engine.destroy(w.config))
		// Three rows were bound for Glacier, and the two that did not expire came back.
		w.wantTrail("public.events purge hot 4", "public.events tier archive 5", "public.events expiry archive 1")
		check.Equal(w.t, "POL-9", w.eventsOf(trail.Expiry)[0].Reference, "the reference of the expiry")
	})
}

func TestTheTrailHasAFamilysPurgeForEachTable(t *testing.T) {
	forEachFamily(t, func(w *familyWorld) {
		check.NoError(w.t, w.apply())
		w.wantTrail("public.orders purge hot 3", "public.lines purge hot 5", "public.discounts purge hot 2")
	})
}

func TestTheTrailHasTheEndOfAStrandedCopyAndOfATableWithNoLedger(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.discardVanished = true
		check.NoError(w.t, w.apply())
		w.engine.exec("DELETE FROM events WHERE id = 1")
		w.converge()

		w.engine.exec("CREATE TABLE logs (id INTEGER, happened_at TIMESTAMP)")
		w.engine.exec("INSERT INTO logs VALUES (424242, '2025-01-10'), (424242, '2025-01-12'), (2, '2025-01-11')")
		rule := keepFor("logs", 30, "id = 424242")
		rule.Reference = `O'Hara \ "LOG-7"`
		check.NoError(w.t, w.applyTTL(rule))
		w.engine.exec("INSERT INTO logs VALUES (424242, '2025-02-01')")
		check.Equal(w.t, nil, w.run(), "the run's failures")

		w.wantTrail("public.events discard stranded 1", "public.logs ttl hot 3")
		told := status.ReadTrail(w.t.Context(), w.readTrail, trail.Query{}, []string{"public.logs"})
		check.Equal(w.t, []string{`apply 2025-01-10, 2025-01-12 O'Hara \ "LOG-7"`, `run 2025-02-01 O'Hara \ "LOG-7"`},
			lists.Map(told.Entries, func(e trail.Entry) string { return fmt.Sprint(e.Via, " ", e.Periods, " ", e.Reference) }))
		check.Equal(w.t, false, strings.Contains(fmt.Sprint(w.trail()), "424242"), "whether the trail has a value of the condition")
	})
}

// A ledger of the first release has no trail. Another user than its owner may be the first to need one.
func TestATrailThatIsAddedLaterHasTheGrantsOfTheLedger(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "tables with owners")
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		check.NoError(w.t, w.apply())
		_, ledgerTable := w.ledgerTables()
		trailTable := "retention.trail"
		query := func(sql string) [][]string { return w.engine.(inDatabase).db.Query(sql) }
		create := "CREATE USER %s"
		if _, isWarehouse := w.engine.(inWarehouse); isWarehouse {
			trailTable = ledgerTable + "_trail"
			query = w.Query
			create += " PASSWORD DISABLE"
		}
		w.engine.exec("DROP TABLE " + trailTable)
		for _, user := range []string{"owner", "writer", "reader", "other"} {
			w.engine.exec(fmt.Sprintf(create, w.Name+user))
		}
		w.engine.exec("ALTER TABLE " + ledgerTable + " OWNER TO " + w.Name + "owner")
		w.engine.exec("GRANT ALL ON " + ledgerTable + " TO " + w.Name + "writer")
		w.engine.exec("GRANT SELECT ON " + ledgerTable + " TO " + w.Name + "reader")

		w.copyOnly = false
		check.Equal(w.t, nil, w.trail(), "a trail that does not exist")
		w.converge()
		w.wantTrail("public.events purge hot 3")
		for user, want := range map[string][]string{"owner": {"SELECT", "INSERT"}, "writer": {"SELECT", "INSERT"}, "reader": {"SELECT"}, "other": nil} {
			held := lists.Filter([]string{"SELECT", "INSERT", "UPDATE", "DELETE"}, func(privilege string) bool {
				return strings.HasPrefix(query(fmt.Sprintf("SELECT has_table_privilege('%s', '%s', '%s')", w.Name+user, trailTable, privilege))[0][0], "t")
			})
			check.SameItems(w.t, want, held, "the privileges of the", user)
		}
	})
}

func TestUnrelatedTablesDoNotMeetInTheTrail(t *testing.T) {
	t.Parallel()
	box := sandboxtest.New(t)
	box.SetSerializable(true)
	w := &world{World: box, t: t, config: config{now: today}, engine: newWarehouse(t, box)}
	box.Exec(createEvents, fillEvents, "CREATE TABLE logs AS SELECT * FROM events")
	rule := keepFor("logs", 150, "")
	check.NoError(t, w.applyTTL(rule))
	w.copyOnly = true
	check.NoError(t, w.apply())

	// The purge has added its event and not yet committed, while a TTL deletes from another table.
	var deletes atomic.Int32
	box.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if !strings.HasPrefix(sql.Text, `DELETE FROM "public"."events"`) || deletes.Add(1) > 1 {
			return nil
		}
		rule.KeepFor.Days = 30
		return w.applyTTL(rule)
	})
	w.copyOnly = false
	check.NoError(t, w.apply())
	check.Equal(t, int32(1), deletes.Load(), "the tries of the purge")
	w.wantTrail("public.events purge hot 3", "public.logs ttl hot 3")
}
