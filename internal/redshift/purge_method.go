package redshift

import (
	"cmp"
	"context"
	"fmt"

	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
)

// PurgeMethod is what happens to hot rows once their copy is proved.
type PurgeMethod string

// The purge methods.
const (
	PurgeNone   PurgeMethod = "none"
	PurgeDelete PurgeMethod = "delete"
	// PurgeRebuild copies the rows that stay into a new table, which takes the old one's place.
	PurgeRebuild PurgeMethod = "rebuild"
	// PurgeDropTable drops each period table of a pattern once it is wholly archived.
	PurgeDropTable PurgeMethod = "drop_table"
)

// UnmarshalText refuses a value from a newer release.
func (p *PurgeMethod) UnmarshalText(text []byte) error {
	return strictjson.Enum(p, text, PurgeMethods...)
}

// PurgeMethods lists them all.
var PurgeMethods = []PurgeMethod{PurgeNone, PurgeDelete, PurgeRebuild, PurgeDropTable}

// checkMethodFits refuses a method that would change more of a table than its rows, or that Redshift would refuse.
func (a *tableArchive) checkMethodFits(ctx context.Context, plan policyPlan) error {
	tables := a.tablesOf(plan.toDrop())
	obstacleTo := rewrite.Table.DropObstacle
	if plan.policy.Purge == PurgeRebuild {
		tables = a.tablesOf(plan.toPurge())
		obstacleTo = rewrite.Table.SwapObstacle
	}
	for _, name := range tables {
		table, err := rewrite.Describe(ctx, a.warehouse, name)
		if err != nil {
			return err
		}
		if obstacle := obstacleTo(table); obstacle.Exists() {
			return refuseMethod(plan.policy.Purge, name, obstacle)
		}
	}
	return nil
}

func refuseMethod(method PurgeMethod, table sqlname.Relation, obstacle rewrite.Obstacle) error {
	return report.Problemf(`Refusing to purge %s by %s: %s, or set purge = "delete".`, table, method, obstacle)
}

// reclaiming runs a purge that should free space, and reports how much it freed.
func (a *attempt) reclaiming(ctx context.Context, plan policyPlan, purge func() error) error {
	tables := a.archive.tablesOf(plan.toPurge())
	if len(tables) == 0 || a.policy.Purge == PurgeDelete && !a.policy.Vacuum {
		return purge()
	}
	before, errBefore := a.archive.engine.measure(ctx, tables)
	if err := purge(); err != nil {
		return err
	}
	if a.purgedRows == 0 {
		return nil
	}

	// The rows are safe and gone by now, so nothing below fails the apply.
	var errVacuum error
	if a.policy.Vacuum {
		errVacuum = a.archive.engine.vacuum(ctx, tables)
	}
	after, errAfter := a.archive.engine.measure(ctx, tables)
	notice := report.Notice{Summary: "measured its size as it purged " + report.Count(a.purgedRows, "row"), Detail: fmt.Sprintf("Before: %s.\nAfter: %s.", before, after)}
	if err := cmp.Or(errVacuum, errBefore, errAfter); err != nil {
		notice.Detail = "Whether the space came back is not known: " + err.Error()
	}
	report.Notify(ctx, notice)
	return nil
}

func (e *Engine) vacuum(ctx context.Context, tables []sqlname.Relation) error {
	for _, table := range tables {
		e.Log.InfoContext(ctx, "vacuuming", "table", table.String())
		end := report.Busy(ctx, table.String(), report.Vacuuming)
		err := rewrite.Vacuum(ctx, e.warehouse, table)
		end()
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) measure(ctx context.Context, tables []sqlname.Relation) (total rewrite.Size, err error) {
	for _, table := range tables {
		size, err := rewrite.Measure(ctx, e.warehouse, table)
		if err != nil {
			return total, err
		}
		total.Megabytes += size.Megabytes
		total.LiveRows += size.LiveRows
		total.GhostRows += size.GhostRows
	}
	return total, nil
}
