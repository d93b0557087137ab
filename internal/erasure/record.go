package erasure

import (
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Record is what a warehouse or a database keeps of an erasure. It commits with each delete that it counts.
type Record struct {
	Name        string               `json:"name"`
	Columns     []sqlname.Identifier `json:"columns"`
	StartedAt   time.Time            `json:"started_at"`
	CompletedAt time.Time            `json:"completed_at,omitzero"`
	HotRows     int64                `json:"hot_rows"`
	// ArchivedRows leaves out copies of hot rows.
	ArchivedRows int64 `json:"archived_rows"`
	// Cleared marks the cold slices that are known to hold no match, so that they are retrieved only once.
	Cleared []string `json:"cleared,omitempty"`
	// MatchDigest lets an apply that has no state go on with the record. A short value can be guessed from it, so it ends with the work.
	MatchDigest string `json:"match_digest,omitempty"`
	// Spared has the cold slices with held matches, by the same marks as Cleared.
	Spared map[string]Sparing `json:"spared,omitempty"`
	// Similar counts the similar rows of cold slices, by the same marks.
	Similar map[string]int64 `json:"similar,omitempty"`
}

// IsComplete reports whether every match was once gone.
func (r Record) IsComplete() bool { return !r.CompletedAt.IsZero() }

// AfterRewrite gives the record that commits with the swap of a slice for the rest of its rows.
func (r Record) AfterRewrite(old, rest ledger.Slice, removed int64) Record {
	if !old.State.CopiesHotRows() {
		r.ArchivedRows += removed
	}
	if rest.State != ledger.Cold {
		return r
	}
	similar := r.Similar[clearedMark(old)]
	r = r.withSimilar(old, 0).withSimilar(rest, similar)
	if held, found := r.Spared[clearedMark(old)]; found {
		return r.withSparing(old, Sparing{}).withSparing(rest, held)
	}
	return r.withCleared(rest)
}

func (r Record) withCleared(slice ledger.Slice) Record {
	r.Cleared = append(slices.Clip(r.Cleared), clearedMark(slice))
	return r
}

func (r Record) hasCleared(slice ledger.Slice) bool {
	return slices.Contains(r.Cleared, clearedMark(slice))
}

func clearedMark(slice ledger.Slice) string { return archive.Digest(slice.String())[:12] }

// Completion is the event that goes with storing the record. It is zero until the erasure is complete.
func (r Record) Completion(table sqlname.Relation) trail.Event {
	if !r.IsComplete() {
		return trail.Event{}
	}
	return trail.Event{Table: table.String(), Action: trail.ErasureCompleted, Rows: r.HotRows + r.ArchivedRows, Detail: "by " + report.Brief(r.Columns)}
}
