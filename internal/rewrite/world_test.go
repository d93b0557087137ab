package rewrite_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/warehouse"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

var orders = redshiftsql.Relation{Schema: "shop", Name: "orders"}

// world is a warehouse with shop.orders, which has ten rows and one of everything that a rewrite could lose.
type world struct {
	*sandboxtest.World
	t *testing.T
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{World: sandboxtest.New(t), t: t}
	w.Exec("BEGIN",
		"CREATE USER keeper PASSWORD DISABLE", "CREATE USER loader PASSWORD DISABLE", "CREATE USER auditor PASSWORD DISABLE",
		"CREATE GROUP clerks", "CREATE GROUP interns", "CREATE ROLE analyst", "COMMIT", "BEGIN",
		"CREATE SCHEMA shop", "GRANT ALL ON SCHEMA shop TO PUBLIC", "CREATE TABLE shop.kinds (id INT PRIMARY KEY)",
		`CREATE TABLE shop.orders (id INT NOT NULL ENCODE delta, kind INT REFERENCES shop.kinds, parent INT, "user" VARCHAR(16) DEFAULT 'nobody',
			CONSTRAINT z_key PRIMARY KEY (id), CONSTRAINT a_tree FOREIGN KEY (parent) REFERENCES shop.orders (id)) DISTKEY (id) SORTKEY (kind, id)`,
		"INSERT INTO shop.orders (id) VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"ALTER TABLE shop.orders OWNER TO keeper", `COMMENT ON TABLE shop.orders IS 'O''Hara\\s'`, `COMMENT ON COLUMN shop.orders."user" IS 'who'`,
		"GRANT SELECT ON shop.orders TO GROUP clerks", "GRANT INSERT ON shop.orders TO loader WITH GRANT OPTION", "GRANT ALL ON shop.orders TO ROLE analyst",
		`GRANT SELECT (id, "user"), UPDATE (kind) ON shop.orders TO auditor`,
		"ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO GROUP interns", "ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO loader, keeper",
		"COMMIT")
	return w
}

func (w *world) clientAs(user string, options ...faulttest.Option) *warehouse.Client {
	config := w.AWS.Copy()
	config.APIOptions = slices.Concat(config.APIOptions, options)
	target := warehouse.Target{ClusterIdentifier: w.Cluster, WorkgroupName: w.Workgroup, Database: w.Database, DBUser: user}
	return warehouse.New(config, target, warehouse.DefaultConcurrency)
}

// portrait is everything about shop.orders but its rows, read with queries of the test's own.
func (w *world) portrait() (lines []string) {
	w.t.Helper()
	const id = "'shop.orders'::regclass"
	for _, query := range []string{
		"SELECT pg_get_userbyid(relowner), reldiststyle, has_table_privilege('keeper', reloid, 'DELETE') FROM pg_class_info WHERE reloid = " + id,
		"SELECT attname, format_type(atttypid, atttypmod), attnotnull, attencodingtype, attisdistkey, attsortkeyord FROM pg_attribute WHERE attnum > 0 AND attrelid = " + id + " ORDER BY attnum",
		"SELECT adsrc FROM pg_attrdef WHERE adrelid = " + id + " ORDER BY adnum",
		"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = " + id + " ORDER BY 1",
		"SELECT objsubid, description FROM pg_description WHERE objoid = " + id + " ORDER BY 1",
		"SELECT identity_name, privilege_type, admin_option FROM svv_relation_privileges WHERE relation_name = 'orders' ORDER BY 1, 2",
		"SELECT identity_name, privilege_type, column_name FROM svv_column_privileges WHERE relation_name = 'orders' ORDER BY 1, 2, 3",
	} {
		for _, row := range w.Query(query) {
			lines = append(lines, strings.Join(row, " "))
		}
	}
	return lines
}

func (w *world) ids(table string) string {
	w.t.Helper()
	return w.Value("SELECT NVL(LISTAGG(id, ' ') WITHIN GROUP (ORDER BY id), '') FROM " + table)
}

func (w *world) wantIDs(want string) {
	w.t.Helper()
	wantSame(w.t, "the ids in shop.orders", want, w.ids("shop.orders"))
}

func (w *world) wantNoStaging() {
	w.t.Helper()
	if left := w.Query("SELECT tablename FROM pg_tables WHERE schemaname = 'shop' AND tablename LIKE '%retention%'"); len(left) > 0 {
		w.t.Errorf("staging tables are left: %q", left)
	}
}

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in: %s", part, got)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
