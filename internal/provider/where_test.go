package provider_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPolicyArchivesOnlyTheRowsThatMatchWhere(t *testing.T) {
	w := newWorld(t)
	with := func(where string, more ...string) string {
		return job{policy: deletePolicy + fmt.Sprintf("where = %q\n", where) + strings.Join(more, "\n")}.String()
	}
	w.configure(with("lower(note) = 'x'"))
	w.plan(exitError).says("Invalid where", "character 1", "cannot call a function")
	w.configure(with("amount > 0", `late_rows = "hold"`))
	w.plan(exitError).says("remove late_rows or where")
	w.configure(with("amount > 0  and  state = 'x'"))
	w.plan(exitError).says("where = ", "character 18", "has no column state")

	w.Exec("CREATE TABLE disputed (id INT)")
	w.configure(with("amount > 0 AND id NOT IN (SELECT id FROM public.disputed)"))
	w.converge().says("will move 2 rows", "leaves 1 old row hot")
	w.wantHot(2, 4, 5)
	w.binary(exitOK, "status", "--as-of", today).says("only to rows where amount > 0 AND", "Nothing is overdue", "0 due, 1 old but not matching")

	respelt := with(`(0.0 < "AMOUNT") and not ID in (select id from Public.Disputed)`)
	w.configure(respelt)
	w.plan(exitOK).omits("old row")
	w.loseState()
	w.configure(respelt, "import {\n to = retention_policy.events\n id = \"core/archive.events\"\n}")
	w.apply(exitOK).says("1 imported", "0 changed")

	w.Exec("DROP TABLE disputed")
	w.plan(exitChanges).says("has a problem", "public.disputed does not exist")
	w.destroy()
}

func TestADatabaseArchivesOnlyTheRowsThatMatchWhere(t *testing.T) {
	w := newClientWorld(t)
	with := func(where string, more ...string) string {
		return replace(t, w.archive(), `"delete"`, fmt.Sprintf("\"delete\"\nwhere = %q\n", where)+strings.Join(more, "\n"))
	}
	w.configure(with("id > 1", `late_rows = "hold"`))
	w.plan(exitError).says("remove late_rows or where")
	w.configure(with("id =  'one'"))
	w.plan(exitError).says("where = ", "character 7", "write a number")

	w.configure(with("id != 1"))
	w.converge().says("will move 1 row", "leaves 1 old row hot")
	w.wantIDs("issuance", "1 3 4")

	w.configure(with("(ID<>01)"))
	w.plan(exitOK)
	w.loseState()
	w.configure(with("(ID<>01)"), fmt.Sprintf("import {\n to = retention_database_archive.acme\n id = %q\n}", w.Location("acme/")))
	w.plan(exitChanges).says("1 to import, 0 to add, 0 to change")
}
