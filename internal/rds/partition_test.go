package rds_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/postgres"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const createPartitioned = "CREATE TABLE issuance (id int, created_at timestamptz, note text) PARTITION BY RANGE (created_at); CREATE INDEX ON issuance (created_at)"

// byMonth has the due rows in one partition, and an empty one before it.
var byMonth = []string{
	createPartitioned, partition("april", "2025-04-01Z", "2025-05-01Z"), partition("may", "2025-05-01Z", "2025-06-01Z"), partition("june", "2025-06-01Z", "2025-07-01Z"), fillIssuance,
}

func partition(name, from, to string) string { return partitionOf("issuance", name, from, to) }

func partitionOf(parent, name, from, to string) string {
	return fmt.Sprintf("CREATE TABLE %s PARTITION OF %s FOR VALUES FROM ('%s') TO ('%s')", name, parent, from, to)
}

func partitionedWorld(t *testing.T, setUp ...string) *world {
	t.Helper()
	w := parallelWorld(t, setUp...)
	w.table().Purge = rds.PurgeDropPartition
	return w
}

// wantDropped takes each partition as name:rows, where the rows are those that it still had.
func (w *world) wantDropped(want ...string) {
	w.t.Helper()
	recorded := w.db.Query("SELECT replace(detail, 'public.', '') || ':' || row_count FROM retention.trail WHERE action = 'partition_drop'")
	check.SameItems(w.t, want, slices.Concat(recorded...), "the partitions that the trail calls dropped")
	for _, name := range namesIn(want) {
		check.Equal(w.t, "t", w.db.Query("SELECT to_regclass('" + name + "') IS NULL")[0][0], name+" is gone")
	}
}

func namesIn(dropped []string) []string {
	return lists.Map(dropped, func(entry string) string { return entry[:strings.LastIndex(entry, ":")] })
}

// plannedDrops names the partitions that a plan would drop.
func (w *world) plannedDrops() (names []string) {
	w.t.Helper()
	for _, notice := range w.report().Preview {
		if !strings.HasPrefix(notice.Summary, "will DROP") {
			continue
		}
		for line := range strings.Lines(notice.Detail) {
			if name, isPartition := strings.CutPrefix(line, "public."); isPartition {
				names = append(names, name[:strings.LastIndex(name, ":")])
			}
		}
	}
	return names
}

const doNothing = "CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"

func TestAPartitionIsDroppedOnlyIfAllOfItCanGo(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	t.Parallel()
	then := func(statements ...string) []string { return slices.Concat(byMonth, statements) }
	for name, c := range map[string]struct {
		setUp []string
		edit  func(*rds.Table)
		// hot is beside row 5.
		dropped, hot []string
		warns        string
	}{
		"many days and files, less a column": {
			setUp: then("ALTER TABLE issuance ADD secret int DEFAULT 9 CHECK (secret > 0), ADD twice int GENERATED ALWAYS AS (2 * id) STORED", "CREATE VIEW every_row AS TABLE issuance"),
			edit:  func(t *rds.Table) { t.Excluded = archive.Exclusion{"secret"} }, dropped: []string{"april:0", "may:4"},
		},
		"less than a day, an open bound and a default": {
			setUp: []string{
				createPartitioned, `CREATE TABLE "Early ""one""" PARTITION OF issuance FOR VALUES FROM (MINVALUE) TO ('2025-05-01 06:00Z')`,
				partition("noon", "2025-05-01 06:00Z", "2025-05-01 18:00Z"), partition("astride", "2025-05-31Z", "2025-06-01 00:00:00.000001Z"),
				"CREATE TABLE later PARTITION OF issuance FOR VALUES FROM ('2025-07-01Z') TO (MAXVALUE)", "CREATE TABLE rest PARTITION OF issuance DEFAULT", fillIssuance,
			},
			dropped: []string{`"Early ""one""":1`, "noon:1"},
		},
		"a zone in which the month ends on the cutoff": {
			setUp: byMonth, edit: func(t *rds.Table) { t.TimeZone = "Asia/Tokyo" }, dropped: []string{"april:0"}, hot: []string{"4:d"},
		},
		"the newest": {
			setUp:   then("DROP TABLE june", "CREATE TABLE rest PARTITION OF issuance DEFAULT", "INSERT INTO issuance VALUES (5, '2025-06-01Z', 'e')"),
			dropped: []string{"april:0"},
		},
		"sub-partitions, below another key": {
			setUp: []string{
				"CREATE TABLE issuance (id int, created_at timestamptz, note text) PARTITION BY LIST (id)",
				"CREATE TABLE others PARTITION OF issuance DEFAULT PARTITION BY RANGE (created_at)", "CREATE TABLE fourth PARTITION OF issuance FOR VALUES IN (4)",
				partitionOf("others", "spring", "2025-03-01Z", "2025-06-01Z") + " PARTITION BY RANGE (created_at)", partitionOf("others", "summer", "2025-06-01Z", "2025-09-01Z"),
				partitionOf("spring", "morning", "2025-05-01Z", "2025-05-01 06:00Z"), partitionOf("spring", "later", "2025-05-01 06:00Z", "2025-06-01Z"), fillIssuance,
			},
			dropped: []string{"spring:3"},
		},
		"a row outside where": {
			setUp: byMonth, edit: func(t *rds.Table) { t.Where = check.Must(condition.Parse("id <> 3")) }, dropped: []string{"april:0"}, hot: []string{"3:"},
		},
		"a view, a row type and a sequence": {
			setUp: then("CREATE VIEW of_may AS TABLE may", "CREATE TABLE keeps (rows may[])", "CREATE SEQUENCE numbers OWNED BY april.id"),
			warns: "public.april is needed by the users of sequence public.numbers.\npublic.may is needed by column rows of table public.keeps and view public.of_may.",
		},
		"a retention of pg_partman": {
			setUp:   then("CREATE SCHEMA partman; CREATE TABLE partman.part_config AS SELECT 'public.issuance' AS parent_table, '30 days' AS retention"),
			dropped: []string{"april:0", "may:4"}, warns: "pg_partman also removes the partitions of public.issuance, after 30 days",
		},
		"a sub-partition that is being detached": {
			setUp: then("DROP TABLE april", partition("april", "2025-04-01Z", "2025-05-01Z")+" PARTITION BY LIST (id)", "CREATE TABLE leaving PARTITION OF april FOR VALUES IN (6)",
				"INSERT INTO issuance VALUES (6, '2025-04-01Z', 'hidden')", "UPDATE pg_inherits SET inhdetachpending = true WHERE inhrelid = 'leaving'::regclass"),
			dropped: []string{"may:4"}, warns: "public.april is needed by the unfinished detach of public.leaving",
		},
		"a delete trigger": {
			setUp: then(doNothing, "CREATE TRIGGER counts AFTER DELETE ON issuance FOR EACH ROW EXECUTE FUNCTION nothing()"),
			edit:  func(t *rds.Table) { t.AcceptRisks = []rds.Risk{rds.DeleteTriggers} }, dropped: []string{"april:0", "may:0"},
		},
		"a publication of deletes": {
			setUp: then("ALTER TABLE issuance ADD PRIMARY KEY (id, created_at)", "CREATE PUBLICATION feed FOR TABLE issuance"),
			edit:  func(t *rds.Table) { t.AcceptRisks = []rds.Risk{rds.Publications} }, dropped: []string{"april:0", "may:0"},
		},
		"a row that is referred to": {
			setUp: then("ALTER TABLE issuance ADD PRIMARY KEY (id, created_at)",
				"CREATE TABLE claims (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES issuance); INSERT INTO claims VALUES (1, '2025-05-01Z')"),
			dropped: []string{"april:0"}, hot: []string{"1:a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := partitionedWorld(t, c.setUp...)
			if c.edit != nil {
				c.edit(w.table())
			}
			check.SameItems(t, namesIn(c.dropped), w.plannedDrops(), "the partitions that the plan names")
			w.converge()
			w.wantDropped(c.dropped...)
			w.wantHot(append(c.hot, "5:e")...)
			w.wantEachRowOnce(allRows...)
			if c.warns != "" {
				check.Contains(t, w.report().Warnings, c.warns)
			}
		})
	}
}

// No survey counts these rows, so only the fingerprint of the whole partition shows them.
func TestARowWithABadKeyOrAnImplausibleTimeKeepsItsPartition(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, createPartitioned, "CREATE TABLE early PARTITION OF issuance FOR VALUES FROM (MINVALUE) TO ('2025-05-02Z')",
		partition("may", "2025-05-02Z", "2025-06-01Z"), partition("june", "2025-06-01Z", "2025-07-01Z"), fillIssuance,
		"INSERT INTO issuance VALUES (6, '-infinity', 'never'), (NULL, '2025-05-31Z', 'keyless')")
	w.table().Key = byID
	check.Error(t, w.apply(), "is null or not unique")
	w.wantDropped()
	check.SameItems(t, []string{"never", "keyless", "e"}, slices.Concat(w.db.Query("SELECT note FROM issuance")...))
	check.SameItems(t, nil, w.plannedDrops())
}

func TestTheBoundsOfEveryTimeFormatAreRead(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, "SELECT")
	w.client.Tables = nil
	for i, c := range []struct {
		kind   string
		dating rds.Dating
		// bounds has the start of 31 May and of 1 June, the least value after that, and a later one.
		bounds [4]string
	}{
		{"date", rds.Dating{}, [4]string{"2025-05-31", "2025-06-01", "2025-06-02", "2025-06-03"}},
		{"timestamp", rds.Dating{TimeZone: "America/New_York"}, [4]string{"2025-05-31 04:00", "2025-06-01 04:00", "2025-06-01 04:00:00.000001", "infinity"}},
		{"integer", rds.Dating{TimeFormat: period.YearMonthDay}, [4]string{"20250531", "20250601", "20250602", "20250603"}},
		{"bigint", rds.Dating{TimeFormat: period.EpochMilliseconds}, [4]string{"1748649600000", "1748736000000", "1748736000001", "9223372036854775807"}},
	} {
		name := fmt.Sprint("t", i)
		w.db.Exec(fmt.Sprintf("CREATE TABLE %s (id int, created_at %s) PARTITION BY RANGE (created_at)", name, c.kind), partitionOf(name, name+"_due", c.bounds[0], c.bounds[1]),
			partitionOf(name, name+"_hot", c.bounds[1], c.bounds[2]), partitionOf(name, name+"_newest", c.bounds[2], c.bounds[3]), fmt.Sprintf("INSERT INTO %s VALUES (1, '%s')", name, c.bounds[0]))
		table := policyOf(check.Must(rds.ParseIdentifier(name)))
		table.Purge = rds.PurgeDropPartition
		table.Dating = c.dating
		w.client.Tables = append(w.client.Tables, table)
	}
	w.settle()
	w.wantDropped("t0_due:1", "t1_due:1", "t2_due:1", "t3_due:1")
}

func TestAFamilyLeavesByDeletesAndThenItsEmptyPartitionsGo(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, slices.Concat(byMonth, []string{"CREATE TABLE lines (id int, issued int); INSERT INTO lines VALUES (11, 1), (51, 5)"})...)
	child := childOf("issuance", "lines", "issued")
	child.Purge = rds.PurgeDropPartition
	w.client.Tables = append(w.client.Tables, child)
	check.SameItems(t, []string{"april", "may"}, w.plannedDrops())
	w.settle()
	w.wantSplit([]int{1, 2, 3, 4, 5, 11, 51}, 5, 51)
	w.wantDropped("april:0", "may:0")
}

func TestADropKeepsToTheLimitsOfAPurge(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.table().MaxPurgeRows = 3
	check.Error(t, w.apply(), "max_purge_rows")
	w.wantHot(allRows...)

	w.table().MaxPurgeRows = 4
	w.table().PurgeAfter = period.Age{Days: 1}
	check.SameItems(t, []string{"april"}, w.plannedDrops())
	w.converge()
	w.wantHot(allRows...)

	w.elapsed += 48 * time.Hour
	check.SameItems(t, []string{"may"}, w.plannedDrops())
	w.converge()
	w.wantDropped("april:0", "may:4")
}

func TestARestoreNeedsAPartitionAndKeepsIt(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.converge()
	_, err := w.process().InspectRestore(t.Context(), w.client, restoreOfMay(""))
	check.Error(t, err, "public.issuance has no partition for 2025-05-01 and 2025-05-31", "or set into")

	// The archive is applied before the restore, and must leave alone the partitions that were made for it.
	w.db.Exec(partition("first", "2025-05-01Z", "2025-05-02Z"), partition("last", "2025-05-31Z", "2025-06-01Z"))
	w.converge()
	check.NoError(t, w.restore(restoreOfMay("")))
	w.converge()
	w.wantHot(allRows...)

	check.NoError(t, w.process().DropRestore(t.Context(), w.client, restoreOfMay("")))
	w.converge()
	w.wantDropped("april:0", "may:4", "first:3", "last:1")
	w.wantEachRowOnce(allRows...)
}

func TestAnEmptyPartitionThatHadToStayGoesOnceItIsFree(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, slices.Concat(byMonth, []string{"CREATE VIEW of_april AS TABLE april"})...)
	w.converge()
	w.db.Exec("DROP VIEW of_april", partition("for_a_restore", "2025-05-01Z", "2025-06-01Z"))
	check.SameItems(t, []string{"april"}, w.plannedDrops())
	w.converge()
	w.wantDropped("april:0", "may:4")
}

func TestAStandingRestoreKeepsAnEmptyPartition(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, byMonth...)
	w.table().Purge = rds.PurgeDelete
	w.converge()
	check.NoError(t, w.restore(restoreOfMay("")))
	w.db.Exec("DELETE FROM may")
	w.table().Purge = rds.PurgeDropPartition
	w.converge()
	w.wantDropped("april:0")
}

// plainSource hides every optional capability.
type plainSource struct{ rds.Source }

func TestADropThatCouldNotWorkIsRefusedAtPlan(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "drop_partition")
	w := partitionedWorld(t, slices.Concat(byMonth, []string{
		"ALTER TABLE issuance ADD PRIMARY KEY (id, created_at); CREATE TABLE claims (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES issuance)",
		"CREATE TABLE by_id (id int, created_at timestamptz) PARTITION BY RANGE (id)", partitionOf("by_id", "low", "0", "9"),
		"CREATE FUNCTION notice() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'; CREATE EVENT TRIGGER capture ON sql_drop EXECUTE FUNCTION notice()",
	})...)
	wantRefusal := func(says ...string) {
		t.Helper()
		_, err := w.inspect()
		check.Error(t, err, says...)
	}
	withoutPartitions := rds.New(w.AWS, bucket.New(w.AWS), rds.Sources{rds.PostgreSQL: func(ctx context.Context, login rds.LoginFunc) (rds.Source, error) {
		source, err := postgres.Open(ctx, login)
		return plainSource{source}, err
	}}, slog.New(slog.DiscardHandler))
	_, err := withoutPartitions.InspectArchive(t.Context(), w.client, w.client.CutoffsAt(today))
	check.Error(t, err, "this database cannot drop a partition", `set purge = "delete"`)

	w.table().Name = public("by_id")
	wantRefusal("public.by_id has no partitions by ranges of created_at")
	w.table().Name = issuance
	wantRefusal("event trigger capture", `accept_risks = ["event_triggers"]`)
	w.table().AcceptRisks = []rds.Risk{rds.EventTriggers}

	user, owner := w.Name+"_archiver", w.Name+"_owner"
	w.db.Exec("CREATE USER "+user, "CREATE ROLE "+owner, "GRANT SELECT, DELETE ON issuance TO "+user, "GRANT CREATE ON DATABASE "+w.db.Name+" TO "+user)
	for _, table := range []string{"issuance", "april", "may", "june"} {
		w.db.Exec("ALTER TABLE " + table + " OWNER TO " + owner)
	}
	w.client.Database.User = user
	grant := "GRANT " + owner + " TO " + user
	wantRefusal("may not drop its partitions", grant)
	w.db.Exec(grant)
	check.Contains(t, w.report().Warnings, "public.may is needed by foreign key claims_id_at_fkey on public.claims, until this user may read")
	w.db.Exec("GRANT SELECT ON claims TO " + user)
	w.converge()
	w.wantDropped("april:0", "may:0")
}
