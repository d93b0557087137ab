package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
	"terraform-provider-retention/internal/ttl"
)

// One transaction of a TTL takes whole days, up to these limits. A larger day has a transaction to itself.
const (
	ttlBatchRows = 10_000_000
	ttlBatchDays = 200
)

// ttlTable is the ttl.Table of a table in Redshift.
type ttlTable struct {
	engine *Engine
	rule   TTL
	// source has only the time column, in days, and the condition.
	source redshiftsql.Source
	// archive is nil for a table that has none.
	archive *tableArchive
}

// openTTL takes the table's external table, or the zero value.
func (e *Engine) openTTL(ctx context.Context, x TTL, t Table, planned ...Table) (ttlTable, error) {
	declared, err := e.Archives(ctx)
	if err != nil {
		return ttlTable{}, err
	}
	if err := x.CheckNotInFamily(linksOf(slices.Concat(declared, planned))); err != nil {
		return ttlTable{}, err
	}
	if err := checkNoHoldSelectsFrom(x.Table, declared); err != nil {
		return ttlTable{}, err
	}
	source, err := e.sourceOfTTL(ctx, x)
	if err != nil {
		return ttlTable{}, err
	}
	if err := e.checkNegatedSubquery(ctx, x, planned); err != nil {
		return ttlTable{}, err
	}
	hot := ttlTable{engine: e, rule: x, source: source}
	if t.Source == nil {
		return hot, e.checkNoHeldTableIsMissing(ctx, x.Table, declared)
	}
	if t.Source.IsPattern {
		return hot, report.InputErrorf(ttl.ArgTable, "%s is one of the tables of %s, which %s archives, and a TTL cannot follow a table_pattern: use expire_after of retention_lifecycle_tiers", x.Table, t.Source, t.Name)
	}
	if err := x.CheckSameTime(t.Source.TimeColumn, t.Source.TimeFormat, t.Source.Zone); err != nil {
		return hot, err
	}
	hot.archive, err = e.openWithSource(ctx, t)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return hot, report.Problemf("The archive of %s cannot be opened until external table %s is put right: %s.", x.Table, t.Name, fault)
	}
	return hot, err
}

// checkNoHeldTableIsMissing is for a table that seems to have no archive. It may be a held one under a new name, of which its archive has yet to learn.
func (e *Engine) checkNoHeldTableIsMissing(ctx context.Context, table sqlname.Relation, archives []Table) error {
	if err := e.checkNoRetainedHold(ctx, table); err != nil {
		return err
	}
	for _, t := range lists.Filter(archives, func(t Table) bool { return !t.Holds().IsZero() && !t.Source.IsPattern }) {
		_, err := e.warehouse.FindTable(ctx, t.Source.Table)
		if errors.Is(err, warehouse.ErrNotFound) {
			return report.Problemf("Refusing to delete from %s: %s has a legal hold and no longer exists, so this may be that table under a new name. "+
				"If it is, apply %s with previous_table first. If that table was dropped, create it again, empty.", table, t.Source, t.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) sourceOfTTL(ctx context.Context, x TTL) (redshiftsql.Source, error) {
	source := redshiftsql.Source{Keys: redshiftsql.PartitionKeys("event", period.Day)}
	hot, err := findHotTable(ctx, e.warehouse, ttl.ArgTable, x.Table)
	if err != nil {
		return source, err
	}
	if x.Table.Schema == store.Schema {
		return source, report.InputErrorf(ttl.ArgTable, "schema %s holds the ledgers: choose a table outside it", store.Schema)
	}
	source.Table = hot.Name
	source.Time, err = timeColumnOf(x.Rule, hot)
	if err != nil {
		return source, err
	}
	where, err := e.warehouse.CheckCondition(ctx, ArgWhere, x.Where, hot)
	source.Where = where.ForDeletion()
	return source, err
}

func timeColumnOf(rule ttl.Rule, hot warehouse.Table) (redshiftsql.TimeColumn, error) {
	calendar, err := rule.Calendar()
	if err != nil {
		return redshiftsql.TimeColumn{}, err
	}
	columns := lists.Map(hot.Columns, func(c warehouse.Column) redshiftsql.Column {
		columnType, _ := redshiftsql.ParseType(c.Type) // A type that cannot be archived is no obstacle here, and holds no time.
		return redshiftsql.Column{Name: c.Name, StoredAs: c.Name, Type: columnType}
	})
	column, found := lists.Find(columns, func(c redshiftsql.Column) bool { return c.Name.Folded() == rule.TimeColumn })
	if !found {
		return redshiftsql.TimeColumn{}, report.InputErrorf(ttl.ArgTimeColumn, "table %s has no column %s: choose one of %s", hot.Name, rule.TimeColumn, report.Brief(likelyTimeColumns(columns)))
	}
	timeColumn, err := redshiftsql.NewTimeColumn(column, rule.TimeFormat, calendar)
	if err != nil {
		return timeColumn, &report.InputError{Argument: ttl.ArgTimeColumn, Err: err}
	}
	return timeColumn, nil
}

// sparingHeld gives the table with the row holds of its archive.
func (t ttlTable) sparingHeld(ctx context.Context) (ttlTable, error) {
	if t.archive == nil {
		return t, nil
	}
	spared, err := t.archive.sparingHeld(ctx, t.archive.source)
	t.source.Holds = spared.Holds
	return t, err
}

func (t ttlTable) pass(before period.Period) ttl.Pass {
	pass := ttl.Pass{Rule: t.rule.Rule, Before: before, Table: t}
	if t.archive != nil {
		filter := sliceFilter{archive: t.archive, where: t.source.Where, columns: t.rule.Where.Columns(), before: before, byRun: map[ledger.RunID]redshiftsql.Filter{}}
		pass.Archive = ttlArchive{sliceFilter: filter, rule: t.rule, hot: t.source}
	}
	return pass
}

// warnOfUndeclaredArchive is for a table whose external table was destroyed, which leaves the files.
func (t ttlTable) warnOfUndeclaredArchive(ctx context.Context, findings *report.Report) error {
	if t.archive != nil {
		return nil
	}
	stored, err := t.engine.store.Load(ctx, t.rule.Table)
	if err != nil || len(stored.Slices(ledger.Kept...)) == 0 {
		return err
	}
	findings.Warnings = append(findings.Warnings, report.Notice{
		Summary: "does not reach the archive at " + stored.Layout.Location.String(),
		Detail:  fmt.Sprintf("It has rows of %s, and no retention_external_table declares it. Declare it again to have its old rows deleted too.", t.rule.Table),
	})
	return nil
}

func (t ttlTable) Count(ctx context.Context, before period.Period) (map[period.Period]int64, archive.Unplaced, error) {
	census, err := t.engine.warehouse.Survey(ctx, t.source, t.source.Survey(before))
	return census.Rows, unplacedOf(census), err
}

// Subquery refuses a table of which this user may see only a part, since NOT IN would then match too many rows.
func (t ttlTable) Subquery(ctx context.Context) (archive.Subquery, error) {
	other, _ := t.rule.Where.OtherTable()
	if err := t.engine.checkSubqueryIsWhole(ctx, other, t.rule.AcceptRisks); err != nil {
		return archive.Subquery{}, err
	}
	return t.engine.readSubquery(ctx, t.source.Where, other)
}

func (e *Engine) readSubquery(ctx context.Context, where condition.Checked, other sqlname.Relation) (archive.Subquery, error) {
	digest, err := e.warehouse.Query(ctx, redshiftsql.DigestSubquery(where))
	if err != nil {
		return archive.Subquery{}, fmt.Errorf("reading %s for the subquery: %w", other, err)
	}
	subquery := archive.Subquery{Digest: strings.Join(digest[0], " ")}
	if digest[0][0] != "0" {
		return subquery, nil
	}
	rows, err := e.warehouse.Query(ctx, redshiftsql.SelectAnyRow(other))
	subquery.IsTableEmpty = len(rows) == 0
	return subquery, err
}

func (t ttlTable) CheckMayDelete(ctx context.Context) error {
	client := t.engine.warehouse
	table := t.source.Table
	accepted := t.rule.AcceptRisks
	if err := checkUnprotected(ctx, client, "delete from", table.String(), accepted, []sqlname.Relation{table}); err != nil {
		return err
	}
	if err := rewrite.CheckNoPendingAppend(ctx, client, table); err != nil {
		return err
	}
	found, err := client.FindDownstream(ctx, []sqlname.Relation{table}, nil)
	if err != nil {
		return err
	}
	deleting := removalHazards{client: client, action: "delete from", table: table.String(), accepted: accepted}
	if err := deleting.checkDownstream(ctx, found, "would lose the rows too. If that is meant"); err != nil {
		return err
	}
	keys := func() ([]foreignKey, error) { return findForeignKeys(ctx, client, table) }
	return deleting.checkNoOrphans(keys, "If they go too, or may stay without them")
}

func (t ttlTable) Delete(ctx context.Context, days []ttl.Day) (deleted int64, err error) {
	if t.archive != nil {
		if err := t.archive.lowerTotalsByDays(ctx, days); err != nil {
			return 0, err
		}
	}
	for _, batch := range batchesOf(days) {
		rows, err := t.deleteBatch(ctx, batch)
		if err != nil {
			return deleted, err
		}
		deleted += rows
		report.Complete(ctx, report.Deleting, batch.days...)
	}
	return deleted, nil
}

// dayBatch is the days of one transaction, and how many of their rows were counted.
type dayBatch struct {
	days []period.Period
	rows int64
}

func batchesOf(days []ttl.Day) (batches []dayBatch) {
	for _, day := range days {
		last := len(batches) - 1
		if last < 0 || batches[last].rows+day.Rows > ttlBatchRows || len(batches[last].days) == ttlBatchDays {
			batches = append(batches, dayBatch{})
			last++
		}
		batches[last].days = append(batches[last].days, day.Period)
		batches[last].rows += day.Rows
	}
	return batches
}

// deleteBatch goes on with fewer rows than were counted, as when another TTL of the table has taken some.
func (t ttlTable) deleteBatch(ctx context.Context, batch dayBatch) (int64, error) {
	t.engine.Log.InfoContext(ctx, "deleting", "table", t.source.Table.String(), "periods", report.Span(batch.days))
	for range copyTries {
		err := t.deleteExactly(ctx, batch)
		if !errors.Is(err, errRowsChanged) {
			return batch.rows, err
		}
		counted, err := t.engine.warehouse.Query(ctx, t.source.CountHot(batch.days))
		if err != nil {
			return 0, err
		}
		rows, err := counted[0].Int(0)
		if err != nil {
			return 0, err
		}
		if rows > batch.rows {
			break
		}
		batch.rows = rows
	}
	return 0, ttl.ErrMoreMatches
}

func (t ttlTable) deleteExactly(ctx context.Context, batch dayBatch) error {
	table := t.source.Table
	sameRows := t.source.GuardHotRows(batch.days, batch.rows)
	// The catalog is outside the snapshot, so its guards come once a lock keeps the tables from being altered.
	noRisk, _ := Policy{AcceptRisks: t.rule.AcceptRisks}.guardRisks(table)
	if other, hasSubquery := t.rule.Where.OtherTable(); hasSubquery {
		for _, protection := range lists.Without(redshiftsql.Protections, t.rule.AcceptRisks) {
			noRisk = append(noRisk, protection.GuardAbsent(other))
		}
	}
	effect := trail.Deleted(trail.TTL, t.rule.Table, batch.days, batch.rows)
	err := t.commit(ctx, effect, slices.Concat([]redshiftsql.Statement{sameRows, t.source.Delete(batch.days), rewrite.GuardNoPendingAppend(table)}, noRisk))

	refused, guarded := errors.AsType[*store.GuardError](err)
	switch {
	case !guarded:
		return err
	case refused.Guard == sameRows:
		return errRowsChanged
	}
	return cmp.Or(t.CheckMayDelete(ctx), fmt.Errorf("refusing to delete from %s: it, or the table of its subquery, got a new hazard meanwhile; plan again", table))
}

// commit moves the ledger on if there is one, so that no copy that was made before it can be committed.
func (t ttlTable) commit(ctx context.Context, effect trail.Event, statements []redshiftsql.Statement) error {
	if t.archive != nil {
		return t.archive.commitWriting(ctx, t.source.Table, effect, nil, nil, statements...)
	}
	return t.engine.commitUnarchived(ctx, t.rule.Table, effect, statements)
}

// commitUnarchived returns errArchiveBegun if the table has an archive after all.
func (e *Engine) commitUnarchived(ctx context.Context, table sqlname.Relation, effect trail.Event, statements []redshiftsql.Statement) error {
	noArchive, err := e.store.GuardNoArchiveOf(table)
	if err != nil {
		return err
	}
	err = e.store.CommitUnrecorded(ctx, table, effect, append([]redshiftsql.Statement{noArchive}, statements...)...)
	if refused, guarded := errors.AsType[*store.GuardError](err); guarded && refused.Guard == noArchive {
		return errArchiveBegun
	}
	return err
}
