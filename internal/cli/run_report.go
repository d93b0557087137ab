package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
)

type runReport struct {
	Version int             `json:"format_version"`
	AsOf    time.Time       `json:"as_of"`
	DryRun  bool            `json:"dry_run"`
	Failed  int             `json:"failed"`
	Tasks   []runner.Result `json:"tasks"`
	// Totals is set for a dry run.
	*report.Totals
}

func newRunReport(scope runner.Scope, results []runner.Result) runReport {
	r := runReport{
		Version: reportVersion,
		AsOf:    scope.AsOf.UTC().Truncate(time.Second),
		DryRun:  scope.DryRun,
		Tasks:   append([]runner.Result{}, results...), // With no tasks, the JSON has [] and not null.
	}
	r.Failed = r.outcomes()[runner.Failed]
	if r.DryRun {
		r.Totals = new(totalsOf(results))
	}
	return r
}

func totalsOf(results []runner.Result) report.Totals {
	var previews []report.Notice
	for _, task := range results {
		if task.Outcome == runner.Due {
			previews = append(previews, task.Preview...)
		}
	}
	return report.TotalsOf(previews)
}

func (r runReport) outcomes() map[runner.Outcome]int {
	counts := map[runner.Outcome]int{}
	for _, task := range r.Tasks {
		counts[task.Outcome]++
	}
	return counts
}

func (r runReport) writeText(out io.Writer) error {
	var page strings.Builder
	for _, task := range r.Tasks {
		if task.Outcome == runner.Idle && len(task.Notices) == 0 {
			continue
		}
		fmt.Fprintf(&page, "%s, %s: %s\n", task.Table, task.Step, inWords(task.Outcome))
		for _, work := range task.Work {
			fmt.Fprintf(&page, "  - %s\n", work)
		}
		for _, entry := range task.Events {
			fmt.Fprintf(&page, "  Done: %s\n", entry.Sentence())
		}
		for _, notice := range task.Notices {
			fmt.Fprintf(&page, "  Note: %s\n%s\n", notice.Summary, indented(notice.Detail, "    "))
		}
		if task.Reason != "" {
			fmt.Fprintln(&page, indented(task.Reason, "  "))
		}
		fmt.Fprintln(&page)
	}
	fmt.Fprintf(&page, "As of %s: %s.\n", r.AsOf.Format(time.RFC3339), r.summary())
	if r.Totals != nil && !r.IsEmpty() {
		fmt.Fprintf(&page, "\nTotals of the due tasks:\n%s\n", indented(r.Lines(), "  "))
	}
	_, err := io.WriteString(out, page.String())
	return err
}

func (r runReport) summary() string {
	counts := r.outcomes()
	delete(counts, runner.Idle)
	if len(counts) == 0 {
		return "nothing is due"
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], inWords(outcome)))
	}
	if r.DryRun {
		return strings.Join(parts, ", ") + ". This was a dry run, and changed nothing"
	}
	return strings.Join(parts, ", ")
}

func inWords(outcome runner.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }
