package trail

import (
	"cmp"
	"strings"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/report"
)

// What names an action for people, with its detail.
func (e Event) What() string {
	switch e.Action {
	case Tier:
		return "moved to " + e.Detail
	case Restore:
		return "restored into " + e.Detail
	case Rename:
		return "renamed from " + e.Detail
	case Adoption:
		return "archive adopted"
	case HoldPlaced, HoldLifted, LockSet, LockUnset, ErasureCompleted, PartitionDrop:
		return strings.TrimSpace(Total{Action: e.Action}.What() + " " + e.Detail)
	default:
		return Total{Action: e.Action, Place: e.Place}.What()
	}
}

var phrases = map[Action]string{
	Purge: "purged to S3", Tier: "moved to another class", Restore: "restored", Discard: "stranded copy discarded", PartitionDrop: "partition dropped",
	HoldPlaced: "hold placed", HoldLifted: "hold lifted", LockSet: "Object Lock set", LockUnset: "Object Lock unset", ErasureCompleted: "erasure completed",
}

var removals = map[Action]string{Expiry: "expired", TTL: "deleted by a TTL", Erasure: "erased", Replacement: "replaced"}

var places = map[Place]string{Hot: "table", Archived: "archive", Stranded: "stranded copies"}

// What names the action for people. One that a later release has recorded keeps its stored name.
func (t Total) What() string {
	if verb, isRemoval := removals[t.Action]; isRemoval {
		return verb + " from the " + cmp.Or(places[t.Place], string(t.Place))
	}
	return cmp.Or(phrases[t.Action], string(t.Action))
}

// Sentence says what was done, as in "public.events, purged to S3: 1,200 rows of 2024-01 (3.4 MiB)".
func (e Event) Sentence() string {
	sentence := e.Table + ", " + e.What()
	if !e.Action.MovesRows() {
		return sentence
	}
	sentence += ": " + report.Count(e.Rows, "row")
	if len(e.Periods) > 0 {
		sentence += " of " + report.Brief(e.Periods)
	}
	if e.Bytes > 0 {
		sentence += " (" + humanize.IBytes(uint64(e.Bytes)) + ")"
	}
	return sentence
}

// Who is as in "run by archiver as arn:aws:iam::111111111111:role/Retention".
func (a Actor) Who() string {
	who := string(a.Via) + " by " + a.DatabaseUser
	if a.AWSIdentity != "" {
		who += " as " + a.AWSIdentity
	}
	return who
}
