package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

const maxRecipeLines = 15

func TestTheRecipesKeepTheirSchedules(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	w.Exec("CREATE SCHEMA support", "CREATE SCHEMA app", "CREATE SCHEMA shop", "CREATE SCHEMA segment",
		"CREATE TABLE support.tickets (id INT, opened_at DATE, status VARCHAR(8))",
		"INSERT INTO support.tickets VALUES (1, '2020-01-01', 'closed'), (2, '2020-01-01', 'open'), (3, '2025-01-01', 'closed')",
		"CREATE TABLE app.tenants (id INT, plan VARCHAR(16))", "INSERT INTO app.tenants VALUES (1, 'free'), (2, 'enterprise'), (3, 'team')",
		"CREATE TABLE app.activity (id INT, tenant_id INT, at DATE)",
		"INSERT INTO app.activity VALUES (1, 1, '2024-06-14'), (2, 1, '2024-06-15'), (3, 2, '2018-06-14'), (4, 2, '2018-06-15'), (5, 3, '2010-01-01')",
		"CREATE TABLE app.logs (id INT, logged_at TIMESTAMP)", "INSERT INTO app.logs VALUES (1, '2025-03-16 23:59:59'), (2, '2025-03-17')",
		"CREATE TABLE shop.orders (id INT PRIMARY KEY, ordered_at DATE)", "INSERT INTO shop.orders VALUES (1, '2020-01-01'), (2, '2025-01-01')",
		"CREATE TABLE shop.order_lines (id INT, order_id INT REFERENCES shop.orders (id))", "INSERT INTO shop.order_lines VALUES (10, 1), (11, 1), (20, 2)",
		"CREATE TABLE segment.tracks (id INT, sent_at DATE)", "INSERT INTO segment.tracks VALUES (1, '2020-01-01'), (2, '2025-01-01')")
	w.Exec("CREATE SCHEMA IF NOT EXISTS analytics", "CREATE SCHEMA billing", "CREATE SCHEMA privacy", "CREATE SCHEMA crm",
		"CREATE TABLE analytics.events (id INT, event_ts DATE)", "INSERT INTO analytics.events VALUES (1, '2021-01-01'), (2, '2023-01-01'), (3, '2025-01-01')",
		"CREATE TABLE billing.invoices (id INT, customer_id INT, issued_at DATE)", "INSERT INTO billing.invoices VALUES (1, 42, '2015-01-01'), (2, 7, '2015-01-01')",
		"CREATE TABLE privacy.requests (user_id INT)", "INSERT INTO privacy.requests VALUES (7)",
		"CREATE TABLE crm.contacts (id INT, user_id INT)", "INSERT INTO crm.contacts VALUES (1, 7), (2, 8)",
		"CREATE TABLE crm.emails (id INT, recipient_id INT)", "INSERT INTO crm.emails VALUES (1, 8), (2, 7)")

	w.inExample("recipes")
	check.NoError(t, os.Remove(filepath.Join(w.dir, "versions.tf")))
	ownNames := strings.NewReplacer(`"acme_`, `"${local.glue_database}_`, `"default"`, "local.role", `"s3://acme-archive/"`, "local.root")
	for _, file := range check.Must(filepath.Glob(filepath.Join(w.dir, "*.tf"))) {
		recipe := string(check.Must(os.ReadFile(file)))
		if lines := strings.Count(recipe, "\n"); lines > maxRecipeLines {
			t.Errorf("%s has %d lines", filepath.Base(file), lines)
		}
		w.write(filepath.Base(file), ownNames.Replace(recipe))
	}
	w.configure()
	w.converge()

	for table, ids := range map[string][]int{
		"support.tickets": {2, 3}, "support.tickets_all": {1, 2, 3},
		"app.activity": {2, 4, 5}, "app.logs": {2},
		"shop.orders": {2}, "shop.order_lines": {20}, "shop.order_lines_all": {10, 11, 20},
		"segment.tracks": {2}, "segment.tracks_all": {1, 2},
		"analytics.events": {3}, "analytics.events_all": {2, 3},
		"billing.invoices_all": {1},
		"crm.contacts":         {2}, "crm.emails": {1},
	} {
		w.wantIDs(table, ids...)
	}
}
