package redshift

import (
	"context"
	"slices"
	"strings"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// Athena and other readers of the Glue table do not consult the ledger. So a run whose rows are also in another slice is read back
// through a Glue table of its own, the staging table. That exists only while the run is unloading, or a handover or a withheldRun names it.

const stagingPrefix = "retention_staging_"

// stagingTable names a run's staging table. It is in the Glue database, and so in the external schema, of the archive's table.
func stagingTable(of sqlname.Relation, run ledger.RunID) sqlname.Relation {
	return sqlname.Relation{Schema: of.Schema, Name: sqlname.Identifier(stagingPrefix + strings.ReplaceAll(string(run), "-", "_"))}
}

// throughStaging gives a source whose archived rows are those of a run's staging table.
func throughStaging(source redshiftsql.Source, run ledger.RunID) redshiftsql.Source {
	source.External = stagingTable(source.External, run)
	return source
}

// sharesPeriod reports whether a slice in one of the states has a period of the run.
func sharesPeriod(l ledger.Ledger, run []ledger.Slice, states ...ledger.State) bool {
	periods := ledger.PeriodsOf(run)
	return slices.ContainsFunc(l.Slices(states...), func(s ledger.Slice) bool { return slices.Contains(periods, s.Period) })
}

// stagedRuns lists the unfinished runs that may have left a staging table.
func stagedRuns(l ledger.Ledger, unfinished []ledger.Slice) [][]ledger.Slice {
	// What a run was to replace may have expired since.
	replaceable := append(slices.Clone(ledger.Kept), ledger.Expired)
	return lists.Filter(ledger.ByRun(unfinished), func(run []ledger.Slice) bool { return sharesPeriod(l, run, replaceable...) })
}

func (a *tableArchive) stagingDefinition(ctx context.Context, run ledger.RunID) (catalog.Table, error) {
	name, err := a.external.GlueName(ctx, stagingTable(a.table.Name, run))
	return catalog.Table{Name: name, Location: a.table.Location.String() + runFolder(run), Columns: a.glueColumns(), PartitionKeys: a.gluePartitionKeys()}, err
}

// createStaging makes a run's staging table, with these slices in it.
func (a *tableArchive) createStaging(ctx context.Context, run ledger.RunID, written []ledger.Slice) error {
	table, err := a.stagingDefinition(ctx, run)
	if err != nil {
		return err
	}
	if err := a.Catalog.PutTable(ctx, table); err != nil {
		return err
	}
	return a.addToStaging(ctx, run, written)
}

func (a *tableArchive) addToStaging(ctx context.Context, run ledger.RunID, added []ledger.Slice) error {
	table, err := a.stagingDefinition(ctx, run)
	if err != nil {
		return err
	}
	if err := a.Catalog.PutPartitions(ctx, table, lists.Map(added, a.partitionOf)); err != nil {
		return a.files().UnlessOvertaken(ctx, err)
	}
	return nil
}

func (e *Engine) dropStaging(ctx context.Context, table sqlname.Relation, run ledger.RunID) error {
	name, err := e.External().GlueName(ctx, stagingTable(table, run))
	if err != nil {
		return err
	}
	return e.Catalog.DeleteTable(ctx, name)
}

// dropUnfinishedStaging comes before the unfinished runs are discarded, since nothing names their tables afterwards.
func (a *tableArchive) dropUnfinishedStaging(ctx context.Context, unfinished []ledger.Slice) error {
	runs := stagedRuns(a.ledger.Ledger, unfinished)
	if len(runs) == 0 {
		return nil
	}
	// This stops a run that is still alive from putting its table into a view.
	if err := a.commitWith(ctx, nil); err != nil {
		return err
	}
	if err := a.finishHandovers(ctx); err != nil {
		return err
	}
	for _, run := range runs {
		if err := a.engine.dropStaging(ctx, a.table.Name, run[0].Run); err != nil {
			return err
		}
	}
	return nil
}

// giveWay removes the staging table, the partitions and the files that this process made only after another had discarded its run.
func (a *tableArchive) giveWay(ctx context.Context) error {
	wasDiscarded := false
	for _, run := range ledger.ByRun(a.ledger.Slices(ledger.Unloading)) {
		latest, err := a.store.Load(ctx, a.layout.Source)
		if err != nil {
			return err
		}
		if now, _ := latest.Slice(run[0].SliceID); now.State != ledger.Discarded {
			continue
		}
		if err := a.engine.dropStaging(ctx, a.table.Name, run[0].Run); err != nil {
			return err
		}
		wasDiscarded = true
	}
	if !wasDiscarded {
		return nil
	}
	// A late partition has the other process's rows a second time. If that was an erasure, a late file may have the erased rows.
	_, err := a.files().Reconcile(ctx)
	return err
}

// dropLeftoverStaging is for a table that is being destroyed, where no later apply would clear away a killed run.
func (e *Engine) dropLeftoverStaging(ctx context.Context, t Table) error {
	handovers, err := e.handoversOf(ctx, t.Name)
	if err != nil {
		return err
	}
	if err := e.endHandovers(ctx, handovers); err != nil {
		return err
	}
	// These records stay, since the copies are still withheld if the table is made again.
	withheld, err := e.withheldRunsOf(ctx, t.Name)
	if err != nil {
		return err
	}
	for _, w := range withheld {
		if err := e.dropStaging(ctx, t.Name, w.Run); err != nil {
			return err
		}
	}
	// A ledger that cannot be read names no run, and must not stop a destroy.
	stored, _ := e.store.Load(ctx, t.Source.Table)
	for _, run := range stagedRuns(stored.Ledger, stored.Slices(ledger.Unloading)) {
		if err := e.dropStaging(ctx, t.Name, run[0].Run); err != nil {
			return err
		}
	}
	return nil
}
