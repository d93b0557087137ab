package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/ttl"
)

// Standing sums a table up in a word.
type Standing string

// The standings, the gravest first.
const (
	// Unknown: the table could not be read, or some of its times could not.
	Unknown Standing = "unknown"
	Problem Standing = "problem"
	// Blocked: an erasure is not complete.
	Blocked Standing = "blocked"
	Overdue Standing = "overdue"
	// Waiting: rows stay past their time for a reason that someone has declared, or a rule has a warning.
	Waiting Standing = "waiting"
	Retired Standing = "retired"
	OnTime  Standing = "on time"
)

// NeedsAttention is true if something is overdue, or may be.
func (s Standing) NeedsAttention() bool {
	return s == Unknown || s == Problem || s == Blocked || s == Overdue
}

func (t Table) standing() Standing {
	switch {
	case t.IsUnread || t.Hot.LikelyFormat != "":
		return Unknown
	case len(t.Problems) > 0:
		return Problem
	case t.UnfinishedErasures > 0 || slices.ContainsFunc(t.Requests, QueueStatus.isBlocked):
		return Blocked
	case len(t.Overdue) > 0:
		return Overdue
	case len(t.Notes) > 0 || t.keepsDueRows() || slices.ContainsFunc(t.Requests, QueueStatus.isWaiting):
		return Waiting
	case t.IsRetired:
		return Retired
	}
	return OnTime
}

func (t Table) keepsDueRows() bool { return t.Hot.Due > 0 && t.Purge != purgeNone }

func (r Report) legend() string {
	warm := "Warm rows are in S3, and in the union view."
	if r.Engine == Database {
		warm = "Warm rows are in S3, and can be queried there."
	}
	return fmt.Sprintf("Hot rows are in %s. %s Cold rows are in S3, and need a restore. Expired rows are deleted.", r.Engine, warm)
}

// rules says what is declared, in words for people who have not read the configuration.
func (t Table) rules(engine Engine) []string {
	ttls := lists.Map(t.TTLs, ttl.Rule.Sentence)
	if t.Location == (bucket.Location{}) {
		return append(ttls, t.queueRules()...)
	}
	sentences := t.policyRules(engine)
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	for _, step := range t.Steps {
		say("At %s they move to %s.", step.After, step.Class)
	}
	switch {
	case !t.ExpireAfter.IsZero():
		say("At %s they are deleted for good.", t.ExpireAfter)
	case len(ttls) == 0:
		say("They never expire.")
	}
	sentences = slices.Concat(sentences, ttls, t.queueRules())
	if t.Iceberg != (iceberg.Table{}) {
		say("Other engines read the warm rows as the Iceberg table %s.", t.Iceberg)
	}
	if t.Lock != nil {
		say("Files are locked in %s mode until their data is %s old.", t.Lock.Mode, t.Lock.RetainFor)
	}
	if len(t.LegalHolds) > 0 {
		say("A legal hold covers %s.", report.Brief(t.LegalHolds))
	}
	for _, hold := range t.RowHolds {
		say("A legal hold keeps %s from being deleted, whatever their age.", hold)
	}
	return sentences
}

func (t Table) policyRules(engine Engine) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	switch {
	case t.IsRetired:
		say("The table no longer exists, and its archived rows stay in %s.", t.Location)
		return sentences
	case t.Purge == "":
		say("No policy archives it to %s.", t.Location)
	case t.Purge == purgeNone:
		say("Rows are copied to %s after %s, and also stay in %s.", t.Location, t.HotFor, engine)
	default:
		say("Rows stay in %s for %s, then move to %s.", engine, t.HotFor, t.Location)
	}
	switch {
	case t.LeavesWith != "":
		say("Each goes with its row of %s.", t.LeavesWith)
	case !t.Where.IsZero():
		say("That applies only to rows where %s. The others stay in %s.", t.Where, engine)
	}
	if t.Suspended {
		say("This policy is suspended.")
	}
	return sentences
}

// findings has the gravest first, and is never empty.
func (t Table) findings() (lines []string) {
	if t.Hot.LikelyFormat != "" {
		lines = append(lines, fmt.Sprintf("It is not known what is overdue: some rows look like %s, which is not the time_format, and are never archived.", t.Hot.LikelyFormat))
	}
	for _, problem := range t.Problems {
		lines = append(lines, "Problem: "+strings.Join(strings.Fields(problem), " "))
	}
	if t.UnfinishedErasures > 0 {
		lines = append(lines, fmt.Sprintf("Blocked: %s could not be finished, so matching rows may remain. A plan, or run --dry-run, says what is in the way.", report.Count(t.UnfinishedErasures, "erasure")))
	}
	for _, work := range t.Overdue {
		lines = append(lines, "Overdue: "+work+".")
	}
	for _, q := range t.Requests {
		lines = append(lines, q.findings()...)
	}
	for _, note := range t.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	if len(lines) == 0 {
		lines = append(lines, t.verdict())
	}
	if t.Hot == (archive.HotRows{}) {
		return lines
	}
	return append(lines, t.Hot.Sentence())
}

// verdict is for a table with no work to do, which is not the same as one with no row past its time.
func (t Table) verdict() string {
	switch {
	case t.keepsDueRows():
		return "Rows that are due stay hot, because of a restore, a row that refers to them, or suspended, purge_after or late_rows."
	case t.Hot.Rows() > 0:
		return "No dated row is overdue. Undated and implausibly dated rows are never archived."
	}
	return "Nothing is overdue."
}

func (e Engine) storageOf(b archive.Band) string {
	if b.Temperature == archive.InTable {
		return strings.TrimPrefix(string(e), "the ")
	}
	return report.Brief(b.Classes)
}

// sizeOf is empty for a size that is not known.
func sizeOf(bytes int64) string {
	if bytes <= 0 {
		return ""
	}
	return humanize.IBytes(uint64(bytes))
}
