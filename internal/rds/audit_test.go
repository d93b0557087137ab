package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func (w *world) archivedTwice() int64 {
	w.t.Helper()
	audit, err := w.process().Audit(w.t.Context(), w.client, issuance)
	check.NoError(w.t, err)
	return audit.ArchivedTwice
}

func TestAnAuditTellsEqualRowsOfOneCopyFromAReload(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "equal rows in several files")
	const load = "INSERT INTO issuance SELECT n, '2025-05-01', 'a' FROM unnest(ARRAY[1, 2, 2, 3]) n"
	w := parallelWorld(t, createIssuance, load)
	w.converge()
	check.Equal(t, 0, w.archivedTwice(), "the rows that are archived twice")

	// A reload in the very same second, of the rows of one file.
	w.table().LateRows = rds.KeepBoth
	w.db.Exec(load + " LIMIT 2")
	w.converge()
	w.table().LateRows = rds.ArchiveLateRows
	check.Equal(t, 3, w.archivedTwice(), "the rows that have a twin")
}

func TestAnAuditGoesByThePrimaryKey(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, addKey)
	w.table().LateRows = rds.KeepBoth
	w.converge()
	w.later("INSERT INTO issuance VALUES (1, '2025-05-01 09:00Z', 'new')")
	w.converge()
	w.table().LateRows = rds.ArchiveLateRows
	check.Equal(t, 1, w.archivedTwice(), "the rows that are archived twice")
}
