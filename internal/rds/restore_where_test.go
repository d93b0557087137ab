package rds_test

import (
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func restoreWhere(table, into sqlname.Identifier, where string) rds.Restore {
	r := restoreOfMay(into)
	r.Table = public(table)
	r.Where = check.Must(condition.Parse(where))
	return r
}

func TestARestoreByConditionFollowsRetypesAndStopsTheFirstRelease(t *testing.T) {
	w := parallelWorld(t, sandboxtest.ForSuite("CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TABLE issuance (id int, created_at timestamptz, owner int, mood mood)",
		"CREATE TABLE issuance (id int, created_at timestamptz, owner int, mood enum('glad', 'sad'))"),
		`INSERT INTO issuance VALUES (1, '2025-05-01Z', 7, 'sad'), (2, '2025-05-02Z', 42, 'sad'), (3, '2025-05-02Z', 42, 'glad')`)
	check.NoError(t, w.apply())
	w.later("ALTER TABLE issuance ALTER owner TYPE text; INSERT INTO issuance VALUES (4, '2025-05-03Z', '42', 'sad')")
	check.NoError(t, w.apply())
	check.Error(t, w.restore(restoreWhere("issuance", "found", "owner = 42")), "in the files of 2025-05-03", "write a text in single quotes")
	check.Error(t, w.restore(restoreWhere("issuance", "found", "mood = 'sat'")), w.db.Either("refuses a value", "has no such value"))

	// The first file has no match, and the restore fails after it.
	r := restoreWhere("issuance", "found", "owner = '42' AND mood = 'sad'")
	second := issuanceFolder + rds.RowsPath(w.ledger().Slices(ledger.Purged)[1].SliceID)
	intact := w.ReadObject(second)
	w.WriteObject(second, []byte("damaged"))
	check.Error(t, w.restore(r), "does not hold the rows")
	check.Contains(t, string(w.ReadObject(issuanceFolder+archive.MarkerName)), `"format_version":2`)

	w.WriteObject(second, intact)
	w.ResetHistory()
	check.NoError(t, w.restore(r))
	w.wantIDsIn("found", "2 4")
	downloads := lists.Filter(w.Calls(), func(c sandbox.Call) bool { return c.Operation == "GetObject" && strings.HasSuffix(c.Key, rds.RowsName) })
	check.Equal(t, 2, len(downloads), "the files that the second try read")
}
