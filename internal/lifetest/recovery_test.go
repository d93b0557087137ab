package lifetest

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

// The steps in which a record is lost, or the archive gets another owner.

// importAll wants all that a lost state held to be found in the system. No process here has a state, so each apply is one after its loss.
func (h *history) importAll() {
	for _, r := range h.engine.resources(h.config) {
		if r.checkImport != nil {
			check.NoError(h, r.checkImport(h.Context()))
		}
	}
}

func (h *history) takeSnapshot() {
	h.engine.takeSnapshot()
	h.snapshot = &snapshot{hot: rowsOf(h.surelyIn(hot)), served: rowsOf(h.surelyIn(served)), keys: h.box.Objects(""), written: maps.Clone(h.written)}
}

func (h *history) rollBackAndAdopt() {
	h.rollBack(*h.snapshot, h.observe())
	h.engine.rollBack()
	h.rollBackTrail()
	h.snapshot = nil
	h.policyStands = false
	h.adoptArchive()
}

// moveToClone wants the clone to change nothing until it has adopted the archive.
func (h *history) moveToClone() {
	h.engine.moveToClone()
	h.snapshot = nil
	check.Error(h, h.applyAll(h.Context(), h.config), "adopt")
	h.check()
	h.adoptArchive()
}

var adoptionCode = regexp.MustCompile(`adopt = "(\w+)"`)

// adoptArchive gives each code that the plan asks for.
func (h *history) adoptArchive() {
	for _, problem := range h.plan().Problems {
		switch offer := adoptionCode.FindStringSubmatch(problem); {
		case offer == nil:
		case namesChildsFolder(problem):
			h.adoptChild = offer[1]
		default:
			h.adopt = offer[1]
		}
	}
	h.declared = false
	h.defined = false
	if h.flip("a first try is killed") {
		h.tryToKill(h.applyAll)
	}
	if !h.declared {
		h.apply()
	}
}

func (h *history) loseLedger() {
	h.model.loseLedger()
	harm := pick(h, "harm", "DELETE FROM %[2]s", "DROP TABLE %[2]s", "DELETE FROM %[1]s", "DROP TABLE %[1]s", "DROP TABLE %[1]s, %[2]s")
	statements := lists.Map(h.table.names(), func(table sqlname.Relation) string {
		head, slices := h.engine.ledgerTables(table)
		return fmt.Sprintf(harm, head, slices)
	})
	for _, statement := range slices.Compact(statements) {
		h.engine.exec(statement)
	}
	h.adoptArchive()
}

func (h *history) receipts() []string {
	return lists.Filter(h.box.Objects(""), func(key string) bool { return path.Base(key) == archive.ReceiptName })
}

// loseReceipt picks by position, as the names differ each time that a history is run.
func (h *history) loseReceipt() {
	receipts := h.receipts()
	h.box.DeleteObject(receipts[pick(h, "receipt", 0, 1, 2, 3, 4, 5)%len(receipts)])
	h.change(func(*config) {})
}
