package trail

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Outcome says in the past tense what the entries did, with one notice for each action on a table.
func Outcome(entries []Entry, hasFailed bool) []report.Notice {
	var sums []outcome
	for _, entry := range entries {
		i := slices.IndexFunc(sums, func(o outcome) bool { return o.includes(entry.Event) })
		if i < 0 {
			sums = append(sums, outcome{Event: entry.Event, details: []string{entry.Detail}})
			continue
		}
		sums[i].absorb(entry.Event)
		sums[i].details = append(sums[i].details, entry.Detail)
	}
	return lists.Map(sums, func(o outcome) report.Notice { return o.notice(hasFailed) })
}

// outcome is the sum of some events, with the detail of each.
type outcome struct {
	Event
	details []string
}

func (o outcome) includes(e Event) bool {
	return totalKeyOf(o.Event) == totalKeyOf(e) && (o.Detail == e.Detail || o.Action == PartitionDrop)
}

// rowNouns name a row by its place.
var rowNouns = map[Place]string{Hot: "hot row", Archived: "archived row", Stranded: "stranded row"}

// causes say why rows are gone for good.
var causes = map[Action]string{
	Expiry:      "They were past expire_after.",
	TTL:         "They were past keep_for.",
	Erasure:     "They matched an erasure.",
	Replacement: "Each has a newer version, which is kept.",
	Discard:     "They were in a copy that had been set aside.",
}

func (o outcome) notice(hasFailed bool) report.Notice {
	n := report.Notice{Table: o.Table, Impact: report.Transfer}
	if len(o.Periods) > 0 {
		n.Detail = "Periods: " + report.Brief(o.Periods) + "."
	}
	switch {
	case o.Action.Destroys() && o.Place != Hot && hasFailed:
		// The event is that of the ledger's change, and the files go only afterwards.
		n.Summary = "began to delete " + o.amount(rowNouns[o.Place])
		n.Detail = strings.TrimSpace(causes[o.Action] + " They have left the archive for good, but their files may still be in S3 until an apply or a run succeeds. " + n.Detail)
		n.Impact = report.Loss
	case o.Action.Destroys():
		n.Summary = "permanently deleted " + o.amount(rowNouns[o.Place])
		n.Detail = strings.TrimSpace(causes[o.Action] + " " + n.Detail)
		n.Impact = report.Loss
	case o.Action == Purge:
		n.Summary = "moved " + o.amount("row") + " to S3"
	case o.Action == Tier:
		n.Summary = "tagged " + o.amount(rowNouns[o.Place]) + " for " + o.Detail
	case o.Action == Restore:
		n.Summary = "restored " + o.amount("row") + " into " + o.Detail
	case o.Action == PartitionDrop:
		n.Summary = "dropped " + report.Brief(o.details)
	case o.Action == HoldLifted:
		n.Summary = o.What()
		n.Impact = report.Loss
	default:
		n.Summary = o.What()
		n.Impact = report.Alert
	}
	return n
}

func (o outcome) amount(noun string) string {
	if o.Bytes <= 0 {
		return report.Count(o.Rows, noun)
	}
	return report.Count(o.Rows, noun) + " (" + humanize.IBytes(uint64(o.Bytes)) + ")"
}
