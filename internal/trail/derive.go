package trail

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Derive gives what a change of a ledger does to archived rows. A copy of hot rows counts for nothing, since its rows are counted where they are hot.
func Derive(cause Cause, table sqlname.Relation, before ledger.Ledger, changed []ledger.Slice) []Event {
	d := derivation{table: table}
	rewrites := map[period.Period]*rewrite{}
	for _, slice := range changed {
		was, _ := before.Slice(slice.SliceID)
		place, isCounted := placeOf(was.State)
		switch {
		case slice.State == ledger.Superseded || was.State == ledger.Unloading:
			if rewrites[slice.Period] == nil {
				rewrites[slice.Period] = &rewrite{}
			}
			rewrites[slice.Period].add(was, slice)
		case slice.State == ledger.Expired && isCounted:
			// It no longer counts the held rows that a new slice has taken over.
			d.add(Of(cause.removal(Expiry), table, place, []ledger.Slice{slice}))
		case slice.State == ledger.Expired && cause.removal(Expiry) == Expiry:
			// Tiers expire a copy only once its hot rows are gone.
			d.add(Of(Expiry, table, Stranded, []ledger.Slice{slice}))
		case slice.State == ledger.Discarded && isCounted && !cause.IsRedundant:
			d.add(Of(Discard, table, place, []ledger.Slice{was}))
		case slice.Class != was.Class && !slice.State.IsTerminal():
			moved := Of(Tier, table, cmp.Or(place, Archived), []ledger.Slice{slice})
			moved.Detail = string(cmp.Or(slice.Class, bucket.Standard))
			d.add(moved)
		}
	}
	for _, p := range slices.SortedFunc(maps.Keys(rewrites), period.Period.Compare) {
		archived, stranded := rewrites[p].lost()
		d.addLoss(cause.removal(Replacement), Archived, p, archived)
		d.addLoss(cause.removal(Replacement), Stranded, p, stranded)
	}
	return d.events
}

func placeOf(state ledger.State) (place Place, isCounted bool) {
	switch {
	case state.IsOnlyCopy():
		return Archived, true
	case state == ledger.Stranded:
		return Stranded, true
	}
	return "", false
}

// derivation has one event for each action, place and detail.
type derivation struct {
	table  sqlname.Relation
	events []Event
}

func (d *derivation) add(event Event) {
	i := slices.IndexFunc(d.events, func(e Event) bool {
		return e.Action == event.Action && e.Place == event.Place && e.Detail == event.Detail
	})
	if i < 0 {
		d.events = append(d.events, event)
		return
	}
	d.events[i].absorb(event)
}

func (d *derivation) addLoss(action Action, place Place, p period.Period, lost size) {
	if lost.rows > 0 {
		// A file with fewer rows may compress worse.
		d.add(Event{Table: d.table.String(), Action: action, Place: place, Periods: PeriodsOf([]period.Period{p}), Rows: lost.rows, Bytes: max(lost.bytes, 0)})
	}
}

func (e *Event) absorb(other Event) {
	e.Periods = e.Periods.Union(other.Periods)
	e.Rows += other.Rows
	e.Bytes += other.Bytes
}

type size struct{ rows, bytes int64 }

func sizeOf(slice ledger.Slice) size { return size{slice.Fingerprint.Rows, slice.Bytes} }

func (s size) plus(other size) size { return size{s.rows + other.rows, s.bytes + other.bytes} }

func (s size) minus(other size) size { return size{s.rows - other.rows, s.bytes - other.bytes} }

// rewrite is the slices of one period that a change supersedes, and those that it begins to keep.
type rewrite struct{ oldArchived, newArchived, oldStranded, newStranded size }

func (r *rewrite) add(was, slice ledger.Slice) {
	switch {
	case was.State.IsOnlyCopy():
		r.oldArchived = r.oldArchived.plus(sizeOf(was))
	case was.State == ledger.Stranded:
		r.oldStranded = r.oldStranded.plus(sizeOf(was))
	case slice.State.IsOnlyCopy():
		r.newArchived = r.newArchived.plus(sizeOf(slice))
	case slice.State == ledger.Stranded:
		r.newStranded = r.newStranded.plus(sizeOf(slice))
	}
}

// lost counts the rows that no new slice has. Where no stranded slice is rewritten, a new one sets archived rows aside.
func (r *rewrite) lost() (archived, stranded size) {
	archived = r.oldArchived.minus(r.newArchived)
	if r.oldStranded.rows == 0 {
		return archived.minus(r.newStranded), size{}
	}
	return archived, r.oldStranded.minus(r.newStranded)
}
