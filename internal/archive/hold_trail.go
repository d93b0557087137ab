package archive

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// HoldReference is the reference of one legal_hold block. Where is zero for a hold on whole periods.
type HoldReference struct {
	Periods   period.Range        `json:"periods,omitzero"`
	Where     condition.Condition `json:"where,omitzero"`
	Reference trail.Reference     `json:"reference"`
}

func (r HoldReference) isFor(periods period.Range, where condition.Condition) bool {
	return r.Periods == periods && r.Where.Equal(where)
}

// HoldReferences lie beside the holds, so that a change of one neither places nor lifts a hold.
type HoldReferences []HoldReference

// Of gives the reference of the block that has exactly these periods and this condition.
func (refs HoldReferences) Of(periods period.Range, where condition.Condition) trail.Reference {
	found, _ := lists.Find(refs, func(r HoldReference) bool { return r.isFor(periods, where) })
	return found.Reference
}

// Equal reports whether both have the same blocks, in the same order.
func (refs HoldReferences) Equal(other HoldReferences) bool {
	return slices.EqualFunc(refs, other, func(a, b HoldReference) bool { return a.isFor(b.Periods, b.Where) && a.Reference == b.Reference })
}

// Events gives an action for each of some holds. One that spans several blocks is cut into their parts, each with its own reference.
// The rows of a hold on periods are those that the archive then has. Those of a hold by condition are not counted.
func (refs HoldReferences) Events(action trail.Action, holds HoldSet, table sqlname.Relation, l ledger.Ledger) []trail.Event {
	var events []trail.Event
	add := func(periods []period.Range, reference trail.Reference) {
		if len(periods) == 0 {
			return
		}
		held := lists.Filter(l.Slices(ledger.Purged, ledger.Cold), func(s ledger.Slice) bool { return period.InAny(periods, s.Period) })
		event := trail.Of(action, table, trail.Archived, held)
		event.Periods = trail.Periods(nil).Union(periods)
		event.Reference = reference
		events = append(events, event)
	}
	rest := holds.Periods
	for _, r := range lists.Filter(refs, func(r HoldReference) bool { return r.Where.IsZero() }) {
		outside := period.Subtract(rest, []period.Range{r.Periods})
		add(period.Subtract(rest, outside), r.Reference)
		rest = outside
	}
	add(rest, "")
	for _, hold := range holds.Rows {
		event := trail.Event{Table: table.String(), Action: action, Place: trail.Archived, Detail: "on " + hold.Redacted(), Reference: refs.Of(hold.Periods, hold.Where)}
		if hold.HasPeriods() {
			event.Periods = trail.Periods{hold.Periods}
		}
		events = append(events, event)
	}
	return events
}

// LockEvents gives the event of a change of object_lock, if there is one.
func LockEvents(was, now *ObjectLock, table sqlname.Relation) []trail.Event {
	event := trail.Event{Table: table.String(), Action: trail.LockUnset, Place: trail.Archived}
	switch {
	case was == nil && now == nil, was != nil && now != nil && *was == *now:
		return nil
	case now != nil:
		event.Action = trail.LockSet
		event.Detail = fmt.Sprintf("in %s mode for %s", now.Mode, now.RetainFor)
	}
	return []trail.Event{event}
}
