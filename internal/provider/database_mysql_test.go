package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// The example and the grants are those of the guide, with a socket and a password in place of TLS and a token.
func TestMySQLArchiveFromFirstPlanToDestroy(t *testing.T) {
	t.Parallel()
	w := clientWorld{world: &world{World: sandboxtest.New(t), t: t, asOf: today}, db: sandboxtest.NewMySQL(t, "shop")}
	w.Sandbox()
	w.cli = newCLI(t, append(w.Env(), "MYSQL_PWD="+databasePassword))
	grants := string(check.Must(os.ReadFile(filepath.Join(examplesDir, "permissions", "mysql.sql"))))
	w.db.Exec("CREATE TABLE orders (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, createdAt DATETIME NOT NULL, weight FLOAT, KEY (createdAt))",
		"INSERT INTO orders VALUES (1, '2025-01-05', 1.2345678), (2, '2025-03-17', NULL), (3, '2025-06-10', 0), (4, '0000-00-00', 0)",
		replace(t, grants, "WITH AWSAuthenticationPlugin AS 'RDS'", "BY '"+databasePassword+"'"))
	ids := func() []string { return slices.Concat(w.db.Query("SELECT id FROM orders ORDER BY id")...) }
	example := replace(t, string(check.Must(os.ReadFile(filepath.Join(examplesDir, "mysql", "main.tf")))),
		`"s3://acme-rds-archive/"`, "local.root", `"rds_archive"`, "local.glue_database", `"shop.abc123.us-east-1.rds.amazonaws.com"`, strconv.Quote(w.db.Host),
		"iam_auth ", "# ", "ssl_root_cert", "#", `"created_at"`, "\"`createdAt`\"")

	w.configure(example)
	w.converge().says("shop.orders (acme): will move 1 row before 2025-03-17", "implausible")
	check.Equal(t, []string{"2", "3", "4"}, ids())
	w.binary(exitOK, "run", "--as-of", "2025-06-16")
	check.Equal(t, []string{"3", "4"}, ids())
	w.binary(exitOK, "lookup", "--table", "shop.orders", "--where", "id=1").says("1.2345678")
	w.binary(exitOK, "verify")
	w.binary(exitOK, "status", "--as-of", "2025-06-16").says("shop.orders")

	// The first release reads no declaration beyond version 1.
	check.Contains(t, string(w.ReadObject("acme/_declaration.json")), `"format_version":2`)
	stored := w.state()
	for _, path := range w.Objects("") {
		stored = append(stored, w.ReadObject(path)...)
	}
	check.Equal(t, false, strings.Contains(string(stored), databasePassword), "whether the password is stored")

	w.loseState()
	w.configure(example, fmt.Sprintf("import {\n to = retention_database_archive.acme\n id = %q\n}\n", w.Location("acme/")))
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	// The scheduling module's command goes by the real clock.
	clients := fmt.Sprintf(`clients = { acme = { location = %q, secret_arn = "only-for-the-role" } }`, w.Location(""))
	w.exactly(exitOK, scheduledCommands(t, clients)["client-acme"][0].Arguments...)
	w.destroy()
	check.Equal(t, []string{"4"}, ids())
}
