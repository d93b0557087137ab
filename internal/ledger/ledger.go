package ledger

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// RunID names one copy and its folder. Ids sort by time.
type RunID string

const runTimeLayout = "20060102t150405"

// NewRunID gives an id that no other run has.
func NewRunID(now time.Time) RunID {
	return RunID(now.UTC().Format(runTimeLayout) + "-" + strings.ToLower(rand.Text()[:10]))
}

// Began gives the time in an id, or zero if it has none.
func (id RunID) Began() time.Time {
	text, _, _ := strings.Cut(string(id), "-")
	began, _ := time.Parse(runTimeLayout, text)
	return began
}

// SliceID names one period of one run.
type SliceID struct {
	Run    RunID
	Period period.Period
}

func (id SliceID) String() string { return id.Period.String() + "/" + string(id.Run) }

// Fingerprint identifies a multiset of rows: their number, and the sum of their hashes. Each engine has its own hash and its own sum.
type Fingerprint struct {
	Rows int64  `json:"rows"`
	Sum  string `json:"sum"`
	// Version names the hash, in an engine that has had several. A receipt records it once for all its slices.
	Version FingerprintVersion `json:"-"`
}

// FingerprintVersion names one definition of a hash. Sums of two versions say nothing about each other.
type FingerprintVersion int

// Slice is a set of immutable files, one Glue partition and one row of the ledger.
type Slice struct {
	SliceID
	State       State
	Fingerprint Fingerprint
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

// LosesRows reports whether a slice that has just come into its state takes rows out of the archive.
func (s Slice) LosesRows() bool { return s.State == Expired || s.State == Superseded }

// AllIn gives the slices in another state.
func AllIn(state State, of []Slice) []Slice {
	return lists.Map(of, func(slice Slice) Slice { return slice.In(state) })
}

// Ledger is what one table has archived, at one instant. The zero value is a ledger that does not exist yet.
type Ledger struct {
	// Token is unique to the last change, so that its author can tell that it took.
	Token  string
	slices map[SliceID]Slice
}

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

// All gives the slices, in no order.
func (l Ledger) All() iter.Seq[Slice] { return maps.Values(l.slices) }

// IsUnused reports whether nothing but discarded slices was ever recorded.
func (l Ledger) IsUnused() bool { return len(l.Slices(Discarded)) == len(l.slices) }

// With gives the ledger with these slices added or replaced.
func (l Ledger) With(changed ...Slice) Ledger {
	if len(changed) == 0 {
		return l
	}
	all := maps.Clone(l.slices) // It copies without hashing.
	if all == nil {
		all = make(map[SliceID]Slice, len(changed))
	}
	for _, slice := range changed {
		all[slice.SliceID] = slice
	}
	l.slices = all
	return l
}

// takesThePlaceOf reports whether a new slice inherits its state from one of its period that the same change supersedes,
// expires or takes out of the view, or sets some of its rows aside.
func (l Ledger) takesThePlaceOf(slice Slice, changed []Slice) bool {
	return l.slices[slice.SliceID].State == Unloading && slices.ContainsFunc(changed, func(old Slice) bool {
		was := l.slices[old.SliceID].State
		givesWay := old.State == Superseded || old.State == Expired || old.State == Stranded && was == Purged
		return givesWay && old.Period == slice.Period && (was == slice.State || slice.State == Stranded)
	})
}

// CheckChange refuses a change that the protocol does not allow.
func (l Ledger) CheckChange(changed []Slice) error {
	for _, slice := range changed {
		from := l.slices[slice.SliceID].State
		if !from.CanBecome(slice.State) && !l.takesThePlaceOf(slice, changed) {
			return fmt.Errorf("refusing to move slice %s from %q to %q", slice.SliceID, from, slice.State)
		}
	}
	return nil
}
