// Package status says what is declared for each table, where its rows are, and what is overdue. It is the same for every engine.
package status

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/ttl"
)

// Engine is where the hot rows are, as a sentence names it.
type Engine string

// The engines.
const (
	Redshift Engine = "Redshift"
	Database Engine = "the database"
)

// Report is the status of some tables of one warehouse or database.
type Report struct {
	Engine Engine    `json:"-"`
	AsOf   time.Time `json:"as_of"`
	Tables []Table   `json:"tables"`
	Totals Totals    `json:"totals"`
	// Trail is nil unless it was asked for.
	Trail *Trail `json:"trail,omitempty"`
}

// Rules is what is declared for a table.
type Rules struct {
	Table         string `json:"table"`
	ExternalTable string `json:"external_table,omitempty"`
	// Location is zero for a table that has only a TTL.
	Location bucket.Location `json:"location,omitzero"`
	HotFor   period.Age      `json:"hot_for,omitzero"`
	// Purge is empty if there is no policy.
	Purge string              `json:"purge,omitempty"`
	Where condition.Condition `json:"where,omitzero"`
	// LeavesWith is the root of the table's family, whose policy this is.
	LeavesWith  string              `json:"leaves_with,omitempty"`
	Suspended   bool                `json:"suspended,omitempty"`
	Steps       []archive.Step      `json:"tiers,omitempty"`
	ExpireAfter period.Age          `json:"expire_after,omitzero"`
	Lock        *archive.ObjectLock `json:"object_lock,omitempty"`
	LegalHolds  []period.Range      `json:"legal_holds,omitempty"`
	RowHolds    archive.RowHolds    `json:"row_holds,omitempty"`
	TTLs        []ttl.Rule          `json:"ttls,omitempty"`
	// Queues take their requests from the table. ErasedFor names the request tables of those that erase from it.
	Queues    []Queue       `json:"erasure_queues,omitempty"`
	ErasedFor []string      `json:"erased_for,omitempty"`
	Iceberg   iceberg.Table `json:"iceberg_table,omitzero"`
	// UnfinishedErasures have begun, and may have left a match.
	UnfinishedErasures int `json:"unfinished_erasures,omitempty"`
}

// purgeNone is the purge of a policy that only copies, in every engine.
const purgeNone = "none"

// Count is where a table's rows are.
type Count struct {
	Status archive.Status
	// Hot is nil if the hot rows were not counted.
	Hot *HotTable
	// IsRetired is set for an archive whose table no longer exists.
	IsRetired bool
}

// HotTable is the rows of a hot table, and the room that they take.
type HotTable struct {
	Rows archive.HotRows
	// Bytes is zero if the user may not see it. It also holds the GhostRows, which are deleted and not yet vacuumed.
	Bytes, GhostRows int64
}

// Subject is a table that a report can cover.
type Subject struct {
	Rules
	// Count is nil for a table with no archive. With an error, it gives as much as it could read.
	Count func(context.Context) (Count, error)
}

// WithTTLs gives each subject its TTLs, and adds the tables that have nothing else.
func WithTTLs(subjects []Subject, rules []ttl.Rule) []Subject {
	for _, rule := range rules {
		var i int
		subjects, i = findOrAdd(subjects, rule.Table.String())
		subjects[i].TTLs = append(subjects[i].TTLs, rule)
	}
	return subjects
}

// WithErasures gives each table its number of unfinished erasures, and adds the tables that have nothing else.
func WithErasures(subjects []Subject, unfinished map[string]int) []Subject {
	for _, table := range slices.Sorted(maps.Keys(unfinished)) {
		var i int
		subjects, i = findOrAdd(subjects, table)
		subjects[i].UnfinishedErasures = unfinished[table]
	}
	return subjects
}

// findOrAdd gives the index of a table's subject, which it appends if there is none.
func findOrAdd(subjects []Subject, table string) ([]Subject, int) {
	if i := slices.IndexFunc(subjects, func(s Subject) bool { return s.Table == table }); i >= 0 {
		return subjects, i
	}
	return append(subjects, Subject{Rules: Rules{Table: table}}), len(subjects)
}

// Table is the status of one table.
type Table struct {
	Rules
	Bands     []archive.Band  `json:"rows"`
	Hot       archive.HotRows `json:"hot_rows"`
	IsRetired bool            `json:"retired,omitempty"`
	// IsUnread is set if some of it could not be read. Problems says why.
	IsUnread bool     `json:"unread,omitempty"`
	Standing Standing `json:"standing"`
	Overdue  []string `json:"overdue,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Requests has the progress of each of the Queues that could be read.
	Requests []QueueStatus `json:"requests,omitempty"`
	// Notes are the warnings of tiers and TTLs that have nothing to do, such as that a hold keeps rows past their time.
	Notes         []string `json:"notes,omitempty"`
	MonthlySaving float64  `json:"monthly_saving_usd"`
}

// Scope is that of the tasks which Gather takes. Erasures are left out, since their preview reads the archive.
func Scope(asOf time.Time) runner.Scope {
	steps := []runner.Step{runner.Copy, runner.Purge, runner.Tier, runner.Restore, runner.TTL}
	return runner.Scope{Steps: steps, AsOf: asOf, DryRun: true, ReadsNoArchive: true}
}

// Gather goes on past a table that cannot be read.
func Gather(ctx context.Context, engine Engine, asOf time.Time, subjects []Subject, tasks []runner.Task) Report {
	r := Report{Engine: engine, AsOf: asOf, Tables: []Table{}}
	for _, subject := range subjects {
		t := subject.count(ctx, engine)
		if !t.IsUnread {
			t.findOverdue(ctx, tasks)
		}
		t.readQueues(ctx)
		t.Standing = t.standing()
		r.Tables = append(r.Tables, t)
		r.Totals = r.Totals.plus(t.totals())
	}
	return r
}

func (s Subject) count(ctx context.Context, engine Engine) Table {
	t := Table{Rules: s.Rules, Bands: []archive.Band{}}
	if s.Count == nil {
		return t
	}
	count, err := s.Count(ctx)
	t.IsRetired = count.IsRetired
	t.Problems = count.Status.Problems
	t.Iceberg = count.Status.Iceberg.Table
	t.Overdue = count.Status.Iceberg.Report.Pending
	t.Notes = lists.Map(count.Status.Iceberg.Report.Warnings, func(n report.Notice) string { return n.Summary })
	t.MonthlySaving = engine.monthlySaving(count)
	if err != nil {
		t.IsUnread = true
		t.Problems = append(t.Problems, err.Error())
	}
	switch {
	case count.Hot != nil:
		t.Hot = count.Hot.Rows
		t.Bands = count.Status.Bands(count.Hot.Bytes)
	case len(count.Status.Periods) > 0:
		t.Bands = lists.Reject(count.Status.Bands(0), func(b archive.Band) bool { return b.Temperature == archive.InTable })
	}
	return t
}

func (t *Table) findOverdue(ctx context.Context, all []runner.Task) {
	// A family's archiving is one task, which is its root's.
	isFamilyWork := func(task runner.Task) bool {
		return task.Table == t.LeavesWith && task.Step == runner.Archive && t.Hot.Due > 0
	}
	own := lists.Filter(all, func(task runner.Task) bool {
		return task.Table == t.Table && task.Step != runner.Upkeep || isFamilyWork(task)
	})
	dryRun := runner.Runner{DryRun: true, Parallelism: 1, Log: slog.New(slog.DiscardHandler)}
	for _, result := range dryRun.Run(ctx, own) {
		t.Overdue = append(t.Overdue, result.Work...)
		if result.Reason != "" && len(t.Problems) == 0 {
			t.Problems = append(t.Problems, result.Reason)
		}
		if result.Outcome == runner.Idle && (result.Step == runner.TTL || result.Step == runner.Tier) {
			for _, notice := range result.Notices {
				t.Notes = append(t.Notes, notice.Summary)
			}
		}
	}
}

// Unread names the tables that could not be read.
func (r Report) Unread() []string {
	return lists.Map(lists.Filter(r.Tables, func(t Table) bool { return t.IsUnread }), func(t Table) string { return t.Table })
}

// Has reports whether any table has a standing that passes a test.
func (r Report) Has(passes func(Standing) bool) bool {
	return slices.ContainsFunc(r.Tables, func(t Table) bool { return passes(t.Standing) })
}

// Totals adds up rows and bytes.
type Totals struct {
	HotRows int64 `json:"hot_rows"`
	// DueRows are the hot rows that are past their policy's cutoff.
	DueRows int64 `json:"due_rows"`
	// ArchivedRows and ArchivedBytes are warm and cold.
	ArchivedRows  int64   `json:"archived_rows"`
	ArchivedBytes int64   `json:"archived_bytes"`
	ExpiredRows   int64   `json:"expired_rows"`
	MonthlySaving float64 `json:"monthly_saving_usd"`
}

func (t Table) totals() Totals {
	sum := Totals{DueRows: t.Hot.Due, MonthlySaving: t.MonthlySaving}
	for _, band := range t.Bands {
		switch band.Temperature {
		case archive.InTable:
			sum.HotRows += band.Rows
		case archive.Gone:
			sum.ExpiredRows += band.Rows
		default:
			sum.ArchivedRows += band.Rows
			sum.ArchivedBytes += band.Bytes
		}
	}
	return sum
}

func (t Totals) plus(other Totals) Totals {
	return Totals{
		HotRows: t.HotRows + other.HotRows, DueRows: t.DueRows + other.DueRows,
		ArchivedRows: t.ArchivedRows + other.ArchivedRows, ArchivedBytes: t.ArchivedBytes + other.ArchivedBytes,
		ExpiredRows: t.ExpiredRows + other.ExpiredRows, MonthlySaving: toCents(t.MonthlySaving + other.MonthlySaving),
	}
}
