package lifetest

import (
	"fmt"
	"regexp"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// outsider is a user to whom default privileges give every new table and view, and whom the hot table's owner has granted nothing.
func (h *history) outsider() string { return h.box.Name + "_outsider" }

// addOutsider must follow the creation of the hot table.
func (h *history) addOutsider() {
	if !h.engine.has(defaultPrivileges) {
		return
	}
	h.engine.exec("CREATE USER " + h.outsider() + " PASSWORD 'Outsider1'")
	h.engine.exec("ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO " + h.outsider())
}

// wantNoNewReader wants the outsider to read no row that the provider has put anywhere. The ledgers and declarations hold none.
// A hot table that a step has made again is the step's, and has its default privileges.
func (h *history) wantNoNewReader(observation) {
	if !h.engine.has(defaultPrivileges) {
		return
	}
	readable := h.engine.query(fmt.Sprintf("SELECT n.nspname || '.' || c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "+
		"WHERE c.relkind IN ('r', 'v') AND n.nspname IN ('public', 'retention') AND has_table_privilege('%s', c.oid, 'SELECT')", h.outsider()))
	for _, row := range readable {
		if !isLedger.MatchString(row[0]) && !slices.Contains(lists.Map(h.table.names(), sqlname.Relation.String), row[0]) {
			h.Fatalf("a user with no grant on the hot table can read %s", row[0])
		}
	}
}

// isLedger matches the ledgers and declarations of either engine, under any name that the hot table has had.
var isLedger = regexp.MustCompile(`^retention\.(declarations(_trail)?|archives|slices|records|trail|public_.*)$`)
