package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Compaction keeps a table's share of ghost rows under a limit.
type Compaction struct {
	Table           sqlname.Relation `json:"table"`
	MaxGhostPercent float64          `json:"max_ghost_percent"`
	Method          Method           `json:"method"`
	// AllowTruncate lets Auto choose ByTruncateAppend.
	AllowTruncate bool `json:"allow_truncate,omitempty"`
}

// Key implements store.Declarable.
func (c Compaction) Key() store.Key {
	return store.Key{Kind: store.KindCompaction, Name: c.Table.String()}
}

// futileRepair is the record of a repair that left the table over its limit.
type futileRepair struct {
	Compaction Compaction `json:"compaction"`
	Method     Method     `json:"method"`
	GhostRows  int64      `json:"ghost_rows"`
}

func (f futileRepair) Key() store.Key {
	return store.Key{Kind: store.KindFutileRepair, Name: f.Compaction.Table.String()}
}

// repair is what a compaction would do now.
type repair struct {
	choice
	table  Table
	size   Size
	isOver bool
	// last is zero unless the latest repair did not help.
	last futileRepair
}

// isFutile reports whether the same repair of much the same rows has been tried.
func (r repair) isFutile(c Compaction) bool {
	change := r.size.GhostRows - r.last.GhostRows
	return r.last.Compaction == c && r.last.Method == r.method && max(change, -change) <= r.last.GhostRows/10
}

// assess chooses a method if the table is over its limit, or if the settings are new and so must be checked.
func (e *Engine) assess(ctx context.Context, c Compaction, table sqlname.Relation, isNew bool) (r repair, err error) {
	r.size, err = Measure(ctx, e.warehouse, table)
	if err != nil {
		return r, err
	}
	r.isOver = r.size.GhostPercent() > c.MaxGhostPercent
	if !r.isOver && !isNew {
		return r, nil
	}
	r.table, err = Describe(ctx, e.warehouse, table)
	if err != nil {
		return r, err
	}
	r.choice, err = c.choose(r.table)
	if err != nil {
		return r, err
	}
	r.last, err = store.DeclaredOrZero(ctx, e.store, futileRepair{Compaction: c})
	return r, err
}

// InspectCompaction says what ApplyCompaction would do. It only reads.
func (e *Engine) InspectCompaction(ctx context.Context, c Compaction) (report.Report, error) {
	found, err := e.store.InspectDeclaration(ctx, c)
	if err != nil {
		return found, err
	}
	isNew := len(found.Pending) > 0
	table, left, err := e.inspectStaging(ctx, c.Table, forSwap, &found)
	if err != nil {
		return found, err
	}
	if left.pendingAppend { // No other check may fail the plan that brings the rows back.
		return found, nil
	}
	r, err := e.assess(ctx, c, table, isNew)
	if err != nil {
		return found, err
	}
	switch {
	case r.isOver && r.isFutile(c):
		found.Warnings = append(found.Warnings, r.futilityNotice(c))
	case r.isOver:
		found.AddPending("remove its ghost rows, which are over %g%%, by %s", c.MaxGhostPercent, r.method)
		found.Preview = append(found.Preview, report.Notice{
			Summary: fmt.Sprintf("will remove %s by %s", report.Count(r.size.GhostRows, "ghost row"), r.method),
			Detail:  fmt.Sprintf("It has %s; the limit is %g%%.\n%s", r.size, c.MaxGhostPercent, r.explanation),
			Impact:  report.Transfer,
		})
	}
	return found, nil
}

func (r repair) futilityNotice(c Compaction) report.Notice {
	return report.Notice{
		Summary: fmt.Sprintf("%s did not bring its ghost rows under %g%%", r.method, c.MaxGhostPercent),
		Detail: fmt.Sprintf("It has %s. A transaction that is still open, a stale materialized view or a steady stream of updates can be the cause. "+
			"It is not tried again until the ghost rows change by a tenth, or the settings do.", r.size),
	}
}

// ApplyCompaction repairs the table if it is over its limit. It may be killed and repeated.
func (e *Engine) ApplyCompaction(ctx context.Context, c Compaction) error {
	return e.store.DeclareWith(ctx, c, func() error {
		if err := e.store.CheckFollowed(ctx); err != nil { // A run may have waited hours for its turn.
			return err
		}
		table, err := e.find(ctx, c.Table)
		if err != nil {
			return err
		}
		if err := e.cleanUpStaging(ctx, table, forSwap); err != nil {
			return err
		}
		r, err := e.assess(ctx, c, table, false)
		if err != nil {
			return err
		}
		if !r.isOver || r.isFutile(c) {
			return nil
		}
		if err := e.compact(ctx, r.table, r.method); err != nil {
			return fmt.Errorf("compacting %s by %s: %w", table, r.method, err)
		}
		return e.recordOutcome(ctx, c, r)
	})
}

func (e *Engine) compact(ctx context.Context, t Table, method Method) error {
	defer report.Busy(ctx, t.Name.String(), report.Compacting)()
	if method == ByVacuum {
		return Vacuum(ctx, e.warehouse, t.Name)
	}
	followed, err := e.store.GuardFollowed()
	if err != nil {
		return err
	}
	if method == ByDeepCopy {
		err = e.swap(ctx, t.Name, t.PlanSwap("", swapRoom), followed...)
	} else {
		err = e.refill(ctx, t, t.stageOwnRows(), followed...)
	}
	if errors.Is(err, ErrChanged) {
		return cmp.Or(e.store.CheckFollowed(ctx), err)
	}
	return err
}

// stageOwnRows gives the statements that copy the table's rows to its staging table for APPEND.
func (t Table) stageOwnRows() []redshiftsql.Statement {
	staging := stagingFor(t.Name, forAppend)
	copyRows := redshiftsql.CopyRows(staging, t.Name, t.columns(), "")
	// The definition is guarded because it names the columns that are copied.
	return slices.Concat(t.createStaging(staging), []redshiftsql.Statement{copyRows, t.definition.guard()}, t.guardPolicies())
}

// recordOutcome measures the table again, and remembers a repair that did not help.
func (e *Engine) recordOutcome(ctx context.Context, c Compaction, r repair) (err error) {
	before := r.size
	r.size, err = Measure(ctx, e.warehouse, r.table.Name)
	if err != nil {
		return err
	}
	report.Notify(ctx, report.Notice{Summary: "was compacted by " + string(r.method), Detail: beforeAndAfter(before, r.size)})
	switch {
	case r.size.GhostPercent() > c.MaxGhostPercent:
		report.Notify(ctx, r.futilityNotice(c))
		return e.store.Declare(ctx, futileRepair{Compaction: c, Method: r.method, GhostRows: r.size.GhostRows})
	case r.last != futileRepair{}:
		return e.store.Withdraw(ctx, r.last)
	}
	return nil
}

// DropCompaction withdraws a compaction. It deletes no data.
func (e *Engine) DropCompaction(ctx context.Context, c Compaction) error {
	if err := e.release(ctx, c.Table, forSwap); err != nil {
		return err
	}
	repairErr := e.store.Withdraw(ctx, futileRepair{Compaction: c})
	compactionErr := e.store.Withdraw(ctx, c)
	if err := errors.Join(repairErr, compactionErr); err != nil {
		return err
	}
	if c.Method != ByTruncateAppend && !c.AllowTruncate {
		return nil
	}
	// A run that has already locked the table saw the declaration, and may truncate it. No later run would bring the rows back.
	return e.releaseAfterRuns(ctx, c.Table, forSwap)
}
