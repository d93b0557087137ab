package provider_test

import (
	"fmt"
	"strconv"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestADatabasesHoldIsOrderedImportedAndLiftedOnlyAsPlanned(t *testing.T) {
	w := newClientWorld(t)
	with := func(blocks string) string { return replace(t, w.archive(), `"delete"`, `"delete"`+"\n"+blocks) }
	const (
		hold = `
legal_hold {
  from    = "2025-01-01"
  through = "2025-01-31"
}
object_lock {
  mode       = "GOVERNANCE"
  retain_for = "1 day"
}`
		expiry = `
resource "retention_lifecycle_tiers" "acme" {
  database_archive = retention_database_archive.acme.id
  expire_after     = "90 days"
}
`
	)
	w.configure(with(replace(t, hold, "2025-01-01", "2025-01", "2025-01-31", "2025-02")))
	w.plan(exitError).says("2025-01 is a month: write days")
	w.configure(with(hold))
	w.plan(exitError).says("does not have Object Lock")

	w.TurnOnObjectLock()
	w.configure(w.archive())
	w.apply(exitOK)
	literal := replace(t, expiry, "retention_database_archive.acme.id", strconv.Quote(w.Location("acme/")))
	w.configure(replace(t, with(hold), "  database {", "  depends_on = [retention_lifecycle_tiers.acme]\n  database {"), literal)
	w.plan(exitError).says("does not wait for that", "database_archive = retention_database_archive.<name>.id")
	w.configure(with(hold), expiry)
	w.converge().says("hold 2025-01-01 to 2025-01-31 of public.issuance", "public.issuance (acme): a hold blocks the expiry of 2025-01-05")
	w.binary(exitOK, "status", "--as-of", today).says("A legal hold covers 2025-01-01 to 2025-01-31", "locked in GOVERNANCE mode")

	w.loseState()
	w.configure(with(hold), fmt.Sprintf("import {\n to = retention_database_archive.acme\n id = %q\n}", w.Location("acme")))
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	w.destroy()
	w.configure(w.archive(), expiry)
	w.apply(exitOK).says("public.issuance (acme): keeps the legal hold on 2025-01-01 to 2025-01-31")
	check.Equal(t, 2, len(w.Objects("acme/public.issuance/2025-01-05/")), "the held file and its receipt")
	w.converge().says("public.issuance (acme): will lift the legal hold on 2025-01-01 to 2025-01-31", "will permanently DELETE 1 archived row")
	check.Equal(t, nil, w.Objects("acme/public.issuance/2025-01-05/"), "the files of the expired day")
}
