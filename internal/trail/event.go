// Package trail is the audit trail: what was done to a table's rows, when and by whom. Each engine stores it its own way.
//
// An event is written in the transaction of its effect, and is never changed. It holds no value of any row.
// What a change of a ledger does to archived rows is derived from that change, so no caller can leave it out.
// What a transaction does to hot rows is stated by the code that builds it.
package trail

import (
	"slices"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Action is what was done.
type Action string

// The actions.
const (
	// Purge removed hot rows that the archive has.
	Purge Action = "purge"
	// PartitionDrop removed the partition that the detail names. Its rows are those of the purge in the same transaction.
	PartitionDrop Action = "partition_drop"
	// Tier bound files for a storage class, which the detail names.
	Tier Action = "tier"
	// Restore loaded archived rows into the table that the detail names.
	Restore Action = "restore"

	Expiry  Action = "expiry"
	TTL     Action = "ttl"
	Erasure Action = "erasure"
	// Replacement removed archived rows of which a key shows newer versions.
	Replacement Action = "replacement"
	// Discard gave up a stranded copy.
	Discard Action = "discard"

	// ErasureCompleted ends an erasure, also one that found nothing. Its detail names the columns.
	ErasureCompleted Action = "erasure_completed"

	HoldPlaced Action = "hold_placed"
	HoldLifted Action = "hold_lifted"
	// LockSet and LockUnset change the Object Lock that files are given.
	LockSet   Action = "lock_set"
	LockUnset Action = "lock_unset"

	Adoption Action = "adoption"
	// Rename carried an archive over from the table that the detail names.
	Rename Action = "rename"
)

// Destroys reports whether the action's rows are gone for good.
func (a Action) Destroys() bool {
	return slices.Contains([]Action{Expiry, TTL, Erasure, Replacement, Discard}, a)
}

// MovesRows is false for an action whose rows only say what it covered, and so cannot be added up.
func (a Action) MovesRows() bool { return a.Destroys() || a == Purge || a == Tier || a == Restore }

// Place is where an event's rows were.
type Place string

// The places.
const (
	Hot      Place = "hot"
	Archived Place = "archive"
	// Stranded rows were in a copy that was set aside. Some may exist elsewhere too.
	Stranded Place = "stranded"
)

// Event is one effect on one table.
type Event struct {
	At      time.Time `json:"at"`
	Table   string    `json:"table"`
	Action  Action    `json:"action"`
	Place   Place     `json:"place"`
	Periods Periods   `json:"periods"`
	Rows    int64     `json:"rows"`
	// Bytes are those of the archived files. A database does not say how many its hot rows took.
	Bytes     int64     `json:"bytes"`
	Detail    string    `json:"detail,omitempty"`
	Reference Reference `json:"reference,omitempty"`
	Actor
}

// Of is an action on whole slices.
func Of(action Action, table sqlname.Relation, place Place, of []ledger.Slice) Event {
	event := Event{Table: table.String(), Action: action, Place: place, Periods: PeriodsOf(ledger.PeriodsOf(of)), Rows: ledger.RowsOf(of)}
	for _, slice := range of {
		event.Bytes += slice.Bytes
	}
	return event
}

// Deleted is the deletion of hot rows that have no copy. An erasure, which takes rows of any time, gives no periods.
func Deleted(action Action, table sqlname.Relation, periods []period.Period, rows int64) Event {
	return Event{Table: table.String(), Action: action, Place: Hot, Periods: PeriodsOf(periods), Rows: rows}
}

// Purged is the removal of hot rows. Those that the copies lack were in the archive already.
func Purged(table sqlname.Relation, periods []period.Period, rows int64, copies []ledger.Slice) Event {
	event := Of(Purge, table, Hot, copies)
	event.Periods = PeriodsOf(periods)
	event.Rows = rows
	return event
}

// DroppedPartition is the drop of a partition with some rows, which may be none.
func DroppedPartition(table, partition sqlname.Relation, periods []period.Period, rows int64) Event {
	return Event{Table: table.String(), Action: PartitionDrop, Place: Hot, Periods: PeriodsOf(periods), Rows: rows, Detail: partition.String()}
}

// Restored is the load of some of the slices' rows.
func Restored(table, into sqlname.Relation, from []ledger.Slice, rows int64) Event {
	event := Of(Restore, table, Archived, from)
	event.Rows = rows
	event.Detail = into.String()
	return event
}

// Adopted is the adoption, under a code, that left a table with this ledger.
func Adopted(table sqlname.Relation, code string, adopted ledger.Ledger) Event {
	event := Of(Adoption, table, Archived, adopted.Slices(ledger.Purged, ledger.Cold))
	event.Detail = code
	return event
}

// Renamed links a table's events to those under its previous name.
func Renamed(table, previous sqlname.Relation) Event {
	return Event{Table: table.String(), Action: Rename, Place: Archived, Detail: previous.String()}
}

// isEmpty is true of the zero value, and of a deletion or a move that found no rows.
func (e Event) isEmpty() bool { return e.Action == "" || e.Action.MovesRows() && e.Rows == 0 }
