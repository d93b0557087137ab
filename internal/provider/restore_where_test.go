package provider_test

import (
	"fmt"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

func TestARestoreByConditionFromFirstPlanToImport(t *testing.T) {
	w := archivedWorld(t)
	restore := func(name, arguments string) string {
		return fmt.Sprintf(`
resource "retention_restore" %q {
  external_table = retention_external_table.events.id
  from           = "2024-01"
  through        = "2024-03"
  %s
}
`, name, arguments)
	}
	w.configure(job{}.String(), restore("first", `where = "id = 1"`))
	w.plan(exitError).says("set into, to restore the matching rows into a new table")

	first := restore("first", `into = "public.first"`+"\n"+`where = "id IN (1, 3)"`)
	second := restore("second", `into = "public.second"`+"\n"+`where = "id NOT IN (SELECT id FROM ${retention_restore.first.into})"`)
	w.configure(job{}.String(), first, second)
	w.apply(exitOK).says("will search 3 archived rows", "waits for the restore into public.first", "restored 2 matching rows into public.first")
	w.wantIDs("public.first", 1, 3)
	w.wantIDs("public.second", 2)
	check.Equal(t, "2", w.Value("SELECT MIN(format_version) FROM retention.declarations WHERE kind = 'restore'"), "the version that stops the first release")

	w.configure(job{}.String(), replace(t, first, "id IN (1, 3)", "ID in (1,3)"), second)
	w.plan(exitOK)
	w.configure(job{}.String(), replace(t, first, "(1, 3)", "(1)"), second)
	w.plan(exitError).says("set into to another table, or drop that one first")

	w.loseState()
	w.configure(replace(t, first, "retention_external_table.events.id", `"core/archive.events"`), `import {
  to = retention_restore.first
  id = "core/archive.events/2024-01..2024-03/public.first"
}`)
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")
}
