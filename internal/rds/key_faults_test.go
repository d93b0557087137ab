package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

var byNote = []sqlname.Identifier{"note"}

func TestOnlyTheRowsWithABadKeyStayHot(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "INSERT INTO issuance VALUES (6, '2025-05-31', 'e')")
	w.table().Key = byNote
	check.Contains(t, w.report().Preview, "will move 3 rows")
	check.Error(t, w.apply(), "2 rows", "2025-05-01", "2025-05-31", "null or not unique")
	w.wantHot("2:null", "5:e", "6:e")
	w.wantEachRowOnce(append(allRows, "6:e")...)
	check.Equal(t, nil, w.report().Preview, "what is left to archive")

	w.later("UPDATE issuance SET note = 'n' || id WHERE id IN (2, 6)")
	w.converge()
	w.wantHot("5:e")
	w.wantEachRowOnce("1:a", "2:n2", "3:", "4:d", "5:e", "6:n6")
}

func TestAKeyThatRepeatsAfterItsCopyIsNotPurged(t *testing.T) {
	w := parallelWorld(t)
	w.table().Key = byID
	w.copy()
	w.later("INSERT INTO issuance VALUES (1, '2025-06-12', 'twin')")
	check.Error(t, w.purge(), "1 row of", "null or not unique")
	w.wantHot("1:a", "1:twin", "5:e")

	w.later("DELETE FROM issuance WHERE note = 'twin'")
	w.converge()
	check.SameItems(t, dueRows, w.archived(ledger.Kept...), "the archived rows")
}

// A key that repeats may be the wrong one, and then a row that shares it with an archived one is no version of that.
func TestADayWithARepeatedKeyReplacesNoArchivedRow(t *testing.T) {
	w := keyedWorld(t)
	w.later("INSERT INTO issuance VALUES (6, '2025-05-20', 'x'), (6, '2025-05-20', 'y'), (1, '2025-05-20', 'other')")
	check.Error(t, w.apply(), "The rows of 2025-05-20", "null or not unique")
	w.wantEachRowOnce(append(allRows, "6:x", "6:y", "1:other")...)
}

func TestADayWithABadKeyStaysWholeIfItsFilesLackTheKey(t *testing.T) {
	w := parallelWorld(t)
	w.converge()
	w.table().Key = []sqlname.Identifier{"extra"}
	w.later("ALTER TABLE issuance ADD extra int", "INSERT INTO issuance VALUES (1, '2025-05-01 00:00Z', 'new', 1), "+
		"(2, '2025-05-01 12:00Z', 'new', NULL), (3, '2025-05-01 23:59:59.999999Z', 'new', NULL)")
	check.Error(t, w.apply(), "The rows of 2025-05-01", "null or not unique")
	w.wantHot("1:new", "2:new", "3:new", "5:e")
}

func TestAKeyThatRepeatsVeryOftenKeepsItsDaysWhole(t *testing.T) {
	w := parallelWorld(t, createIssuance, fillIssuance, "INSERT INTO issuance SELECT 10 + n / 2, '2025-05-31', 'x' FROM generate_series(0, 2003) n")
	w.table().Key = byID
	check.Contains(t, w.report().Problems, "The rows of 2025-05-31")
	check.Error(t, w.apply(), "The rows of 2025-05-31", "null or not unique")
	check.SameItems(t, []string{"1:a", "2:null", "3:"}, w.archived(ledger.Kept...), "the archived rows")
}
