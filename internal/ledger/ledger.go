package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshiftsql"
)

// FormatVersion is the version of the ledger's tables.
const FormatVersion = 1

// RunID names one UNLOAD and its folder. Ids sort by time.
type RunID string

// SliceID names one period of one run.
type SliceID struct {
	Run    RunID
	Period period.Period
}

func (id SliceID) String() string { return id.Period.String() + "/" + string(id.Run) }

// Slice is a set of immutable files, one Glue partition and one row of the ledger.
type Slice struct {
	SliceID
	State       State
	Fingerprint redshiftsql.Fingerprint
	Files       int64
	Bytes       int64
	// FilesDigest covers the files' keys, sizes and ETags, so that a listing shows any change.
	FilesDigest string
	// ColumnsDigest covers the columns that were fingerprinted. The run's receipt lists them.
	ColumnsDigest string
	// Class is the storage class for which every file has been tagged, if any.
	Class      bucket.StorageClass
	VerifiedAt time.Time
}

// In gives the slice in another state.
func (s Slice) In(state State) Slice {
	s.State = state
	return s
}

// AllIn gives the slices in another state.
func AllIn(state State, of []Slice) []Slice {
	return lists.Map(of, func(slice Slice) Slice { return slice.In(state) })
}

// Layout is what cannot change about an archive once it has a slice.
type Layout struct {
	Source          redshiftsql.Relation   `json:"source"`
	TimeColumn      redshiftsql.Identifier `json:"time_column"`
	TimeFormat      redshiftsql.TimeFormat `json:"time_format,omitempty"`
	Grain           period.Grain           `json:"grain"`
	Zone            string                 `json:"time_zone"`
	PartitionPrefix redshiftsql.Identifier `json:"partition_prefix"`
	Location        bucket.Location        `json:"location"`
}

// Ledger is one source table's ledger at one instant. The zero value is a ledger that does not exist yet.
type Ledger struct {
	Layout Layout
	// Sequence counts the changes. A change commits only if no other has since the ledger was read.
	Sequence int64
	// Token is unique to the last change, so that its author can tell that it took.
	Token  string
	slices map[SliceID]Slice
}

// Exists reports whether the ledger has been created.
func (l Ledger) Exists() bool { return l.Sequence > 0 }

// Slice finds one slice.
func (l Ledger) Slice(id SliceID) (Slice, bool) {
	slice, found := l.slices[id]
	return slice, found
}

// Slices lists those in any of the states, or all of them, oldest period first.
func (l Ledger) Slices(states ...State) []Slice {
	var found []Slice
	for _, slice := range l.slices {
		if len(states) == 0 || slices.Contains(states, slice.State) {
			found = append(found, slice)
		}
	}
	slices.SortFunc(found, func(a, b Slice) int { return cmp.Or(a.Period.Compare(b.Period), cmp.Compare(a.Run, b.Run)) })
	return found
}

// IDs names the slices, in no order.
func (l Ledger) IDs() iter.Seq[SliceID] { return maps.Keys(l.slices) }

// States gives the state of each slice, by run and period.
func (l Ledger) States() map[RunID]map[period.Period]State {
	states := map[RunID]map[period.Period]State{}
	for id, slice := range l.slices {
		if states[id.Run] == nil {
			states[id.Run] = map[period.Period]State{}
		}
		states[id.Run][id.Period] = slice.State
	}
	return states
}

// IsUnused reports whether nothing but discarded slices was ever recorded.
func (l Ledger) IsUnused() bool { return len(l.Slices(Discarded)) == len(l.slices) }

// With gives the ledger with these slices added or replaced.
func (l Ledger) With(changed ...Slice) Ledger {
	all := make(map[SliceID]Slice, len(l.slices)+len(changed))
	maps.Copy(all, l.slices)
	for _, slice := range changed {
		all[slice.SliceID] = slice
	}
	l.slices = all
	return l
}

// takesThePlaceOf reports whether a new slice inherits its state from one of its period that the same change supersedes.
func (l Ledger) takesThePlaceOf(slice Slice, changed []Slice) bool {
	return l.slices[slice.SliceID].State == Unloading && slices.ContainsFunc(changed, func(old Slice) bool {
		return old.State == Superseded && old.Period == slice.Period && l.slices[old.SliceID].State == slice.State
	})
}
