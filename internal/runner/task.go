// Package runner does what is due with nobody watching: it inspects each task as a plan would, and applies it as an apply would.
package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Step is a kind of work.
type Step string

// The steps that a run can be limited to.
const (
	Copy    Step = "copy"
	Purge   Step = "purge"
	Tier    Step = "tier"
	Restore Step = "restore"
	Erase   Step = "erase"
	TTL     Step = "ttl"
	Compact Step = "compact"
	History Step = "history"
)

// Steps lists the steps that a run can be limited to.
var Steps = []Step{Copy, Purge, Tier, Restore, Erase, TTL, Compact, History}

const (
	// Archive is Copy and Purge in one pass, which reads the files back once and not twice.
	Archive Step = "archive"
	// Upkeep repairs and checks an archive. If it fails, nothing else is done to its table.
	Upkeep Step = "upkeep"
)

// Scope is what a run is asked to do.
type Scope struct {
	// Steps is empty for all of them.
	Steps []Step
	// AsOf is the clock by which work falls due.
	AsOf   time.Time
	DryRun bool
	// ReadsNoArchive keeps a dry run from reading archived rows to count those that a TTL or an expiry would delete.
	ReadsNoArchive bool
}

// RepeatsTTLs reports whether a policy of this run may make slices that a TTL has yet to search.
func (s Scope) RepeatsTTLs() bool { return !s.DryRun && s.Has(Copy) }

// Has reports whether the run includes a step.
func (s Scope) Has(step Step) bool { return len(s.Steps) == 0 || slices.Contains(s.Steps, step) }

// Archiving gives Archive, Copy or Purge, whichever the run includes, or "".
func (s Scope) Archiving() Step {
	switch {
	case s.Has(Copy) && s.Has(Purge):
		return Archive
	case s.Has(Copy):
		return Copy
	case s.Has(Purge):
		return Purge
	}
	return ""
}

// Phase orders the tasks that reach many tables around those of single tables.
type Phase int

// The phases of a run, in order. Each ends before the next begins.
const (
	Before Phase = iota - 1
	ByTable
	After
)

// Task is one step for one table. The tasks of a table run in the order given.
type Task struct {
	Table string
	// Alias is another name by which the table may be chosen.
	Alias string
	// Root is the table whose policy may reach this one, if that is another. The tasks of a family run one after another.
	Root    string
	Step    Step
	Phase   Phase
	Inspect func(context.Context) (report.Report, error)
	Apply   func(context.Context) error
}

// Choose keeps the tasks of the named tables, or all if none is named. A name that has no task is an error.
func Choose(tasks []Task, names []string) ([]Task, error) {
	if len(names) == 0 {
		return tasks, nil
	}
	chosen := map[string]bool{}
	for _, name := range names {
		i := slices.IndexFunc(tasks, func(t Task) bool { return t.isNamed(name) })
		if i < 0 {
			return nil, fmt.Errorf("nothing of this kind is declared for %s: leave --table out, or choose from %s", name, report.Brief(tablesOf(tasks)))
		}
		chosen[tasks[i].Table] = true
	}
	return lists.Filter(tasks, func(t Task) bool { return chosen[t.Table] }), nil
}

func (t Task) isNamed(name string) bool {
	return sameName(t.Table, name) || (t.Alias != "" && sameName(t.Alias, name))
}

var dropQuotesAndSpaces = strings.NewReplacer(`"`, "", " ", "")

func sameName(a, b string) bool {
	return strings.EqualFold(dropQuotesAndSpaces.Replace(a), dropQuotesAndSpaces.Replace(b))
}

func tablesOf(tasks []Task) []string {
	tables := lists.Map(tasks, func(t Task) string { return t.Table })
	slices.Sort(tables)
	return slices.Compact(tables)
}
