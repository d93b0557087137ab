package rds

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Partitioner is what a Source and its Tx add if they can drop a partition in a transaction.
type Partitioner interface {
	// Partitions lists those, at any depth, into which a table is cut by ranges of its time column. They are in the order of their ends.
	Partitions(ctx context.Context, rows Selection) ([]Partition, error)
	// PartitionOf gives the partition in which a range lies, or lay.
	PartitionOf(r Range) PartitionID
}

// PartitionTx is the Tx of a Partitioner. Its methods fail with ErrLocked rather than keep another session waiting for more than a moment.
type PartitionTx interface {
	Partitioner
	// LockPartition keeps out a partition's writers, and not its readers.
	LockPartition(ctx context.Context, p Partition, timeout time.Duration) error
	// FingerprintPartition takes in every row of a locked partition, whatever its time.
	// If one does not match the selection's condition or has a bad key, the error is ErrRowsChanged.
	FingerprintPartition(ctx context.Context, p Partition, rows Selection) (rowfile.Fingerprint, error)
	// DropPartition drops nothing else. If something depends on the partition, the error is ErrReferenced.
	DropPartition(ctx context.Context, p Partition, timeout time.Duration) error
}

// PartitionID is never that of an earlier partition with the same name.
type PartitionID string

// Partition is a part of a table that takes the rows of a span of time.
type Partition struct {
	ID           PartitionID
	Name, Parent sqlname.Relation
	// Below lists its own partitions, and theirs.
	Below []PartitionID
	// Days are those that it overlaps. It may share the first and the last with its neighbours.
	Days period.Range
	// IsDefault is set if it takes the rows that no other does. It overlaps every day.
	IsDefault bool
	// Dependents names the objects that could not outlive it, such as a view.
	Dependents []string
	// DeleteFirst, if set, says why its rows must leave by a delete, so that it is dropped only once it is empty.
	DeleteFirst string
}

func (p Partition) members() []PartitionID { return append([]PartitionID{p.ID}, p.Below...) }

func (p Partition) overlaps(days period.Range) bool {
	return !p.Days.Through.Before(days.From) && !days.Through.Before(p.Days.From)
}

// checkPartitioned refuses drop_partition for a table of which no partition could ever be dropped. A family's child only follows its root.
func checkPartitioned(ctx context.Context, source Source, t Table, rows Selection, inputErrorf inputErrorFunc) error {
	if t.Purge != PurgeDropPartition || rows.FollowsParent {
		return nil
	}
	const remedy = `set purge = "delete"`
	db, canDrop := source.(Partitioner)
	switch {
	case !canDrop:
		return inputErrorf("purge", "this database cannot drop a partition and record that in one transaction: %s", remedy)
	case rows.Parent != nil:
		return inputErrorf("purge", "%s takes its time from another table, so its partitions do not show which rows are due: %s", t.Name, remedy)
	case t.TimeFormat == period.ISO8601:
		return inputErrorf("purge", "the bounds of a partition by text do not show which times it takes: %s", remedy)
	}
	all, err := db.Partitions(ctx, rows)
	if err != nil || len(all) > 0 {
		return err
	}
	return inputErrorf("purge", "%s has no partitions by ranges of %s alone: %s", t.Name, t.TimeColumn, remedy)
}

func (a *tableArchive) dropsPartitions(do steps) bool {
	return do.purge && a.table.Purge == PurgeDropPartition && a.selection.Parent == nil
}

// duePartitions lists the partitions that can take no row of a day that stays, less those that lie in another such.
// The newest of each parent is never due, since pg_partman and its like make the next from it.
func (a *tableArchive) duePartitions(ctx context.Context, db Partitioner, before period.Period) ([]Partition, error) {
	all, err := db.Partitions(ctx, a.selection)
	if err != nil {
		return nil, err
	}
	bounded := lists.Reject(all, func(p Partition) bool { return p.IsDefault })
	newest := map[sqlname.Relation]PartitionID{}
	for _, p := range bounded {
		newest[p.Parent] = p.ID
	}
	due := lists.Filter(bounded, func(p Partition) bool {
		return p.Days.Through.Before(before) && p.ID != newest[p.Parent] && !slices.ContainsFunc(a.keptHot, p.overlaps)
	})
	isBelow := map[PartitionID]bool{}
	for _, p := range due {
		for _, id := range p.Below {
			isBelow[id] = true
		}
	}
	return lists.Reject(due, func(p Partition) bool { return isBelow[p.ID] }), nil
}

// awaitsRows reports whether a partition was made anew for days whose partitions had been dropped, as for a restore or a late load, and has had no rows yet.
func (a *tableArchive) awaitsRows(db Partitioner, p Partition) bool {
	if !p.Days.Through.Before(a.ledger.DroppedBefore) || slices.Contains(a.ledger.Undropped, p.ID) {
		return false
	}
	members := p.members()
	wasReadFromIt := func(s ledger.Slice) bool { return slices.Contains(members, db.PartitionOf(a.ledger.ranges[s.SliceID])) }
	return !slices.ContainsFunc(a.ledger.Slices(), wasReadFromIt)
}

// isUnused reports whether a partition is empty, and awaits no rows.
func (a *tableArchive) isUnused(ctx context.Context, db Partitioner, p Partition) (bool, error) {
	hasRows, err := a.source.HasRows(ctx, p.Name)
	if err != nil {
		return false, fmt.Errorf("looking into partition %s: %w", p.Name, err)
	}
	return !hasRows && !a.awaitsRows(db, p), nil
}

// previewPartitions names each partition that a purge would leave with no row, and so drop.
func (a *tableArchive) previewPartitions(ctx context.Context, f *report.Report, days triage, before period.Period, do steps) error {
	db, canDrop := a.source.(Partitioner)
	if !canDrop || !a.dropsPartitions(do) {
		return nil
	}
	due, err := a.duePartitions(ctx, db, before)
	if err != nil {
		return err
	}
	surveyed, purged := surveyedRows(db, days), a.rowsToPurge(db, days.toArchive, do)
	var names []sqlname.Relation
	var lines, kept []string
	for _, p := range due {
		if len(p.Dependents) > 0 {
			kept = append(kept, fmt.Sprintf("%s is needed by %s.", p.Name, report.Brief(p.Dependents)))
			continue
		}
		rows := surveyed.in(p)
		hasBadKeys := slices.ContainsFunc(days.keyFaults, func(fault KeyFault) bool { return p.Days.Contains(fault.Day) })
		if rows > purged.in(p) || hasBadKeys {
			continue
		}
		if rows == 0 {
			isUnused, err := a.isUnused(ctx, db, p)
			if err != nil {
				return err
			}
			if !isUnused {
				continue
			}
		}
		line := fmt.Sprintf("%s: %s", p.Name, report.Count(rows, "row"))
		if p.DeleteFirst != "" && rows > 0 {
			line += ", deleted first since " + p.DeleteFirst
		}
		names = append(names, p.Name)
		lines = append(lines, line)
	}
	if len(kept) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("keeps %s of %s, and deletes the due rows", report.Count(len(kept), "partition"), a.table.Name),
			Detail:  strings.Join(kept, "\n") + "\nA partition is dropped once nothing depends on it.",
		})
	}
	if len(names) > 0 {
		f.AddPending("drop the due partitions of %s: %s", a.table.Name, report.Brief(names))
		f.Preview = append(f.Preview, report.Notice{
			Summary: fmt.Sprintf("will DROP %s of %s", report.Count(len(names), "partition"), a.table.Name),
			Detail:  strings.Join(lines, "\n") + "\nA row that arrives for those times then goes to the default partition. If there is none, its insert fails.",
			Impact:  report.Loss,
		})
	}
	return nil
}

// partitionRows counts rows by the partition that has them.
type partitionRows map[PartitionID]int64

func (r partitionRows) in(p Partition) (rows int64) {
	for _, id := range p.members() {
		rows += r[id]
	}
	return rows
}

// surveyedRows counts the rows of the due days, also those that stay. It lacks those with a bad key or an implausible time, so it is no proof.
func surveyedRows(db Partitioner, due triage) partitionRows {
	rows := partitionRows{}
	for _, hot := range due.surveyed {
		for _, count := range hot.whole().ranges {
			rows[db.PartitionOf(count.Range)] += count.Rows
		}
	}
	return rows
}

// rowsToPurge counts the rows of some days that a purge would take.
func (a *tableArchive) rowsToPurge(db Partitioner, days []hotDay, do steps) partitionRows {
	rows := partitionRows{}
	for _, hot := range days {
		if a.purgesAtOnce(do) {
			for _, count := range hot.ranges {
				rows[db.PartitionOf(count.Range)] += count.Rows
			}
			continue
		}
		for _, slice := range a.purgeable(hot.day) {
			rows[db.PartitionOf(a.ledger.ranges[slice.SliceID])] += slice.Fingerprint.Rows
		}
	}
	return rows
}

// checkHasPartitions refuses a restore into the table itself of a day that no partition would take.
func (a *tableArchive) checkHasPartitions(ctx context.Context, r Restore, wanted []ledger.Slice) error {
	db, hasPartitions := a.source.(Partitioner)
	if !hasPartitions || !r.GoesBack() || len(a.ledger.TimeFrom) > 0 || a.ledger.TimeFormat == period.ISO8601 {
		return nil
	}
	live, err := a.source.Describe(ctx, r.Table)
	if err != nil {
		return err
	}
	timed, errTime := live.timeColumn(a.ledger.TimeColumn, a.ledger.Dating)
	if errTime != nil {
		return nil // The load names the column that is gone.
	}
	all, err := db.Partitions(ctx, Selection{Description: live, Time: timed})
	if err != nil || len(all) == 0 {
		return err
	}
	isParent := map[sqlname.Relation]bool{}
	for _, p := range all {
		isParent[p.Parent] = true
	}
	// Below another key, a part of the table that is not cut by time may take the rows.
	if !isParent[r.Table] && a.table.Purge != PurgeDropPartition {
		return nil
	}
	homeless := lists.Reject(wanted, func(s ledger.Slice) bool {
		return slices.ContainsFunc(all, func(p Partition) bool { return !isParent[p.Name] && p.Days.Contains(s.Period) })
	})
	if len(homeless) == 0 {
		return nil
	}
	return report.InputErrorf("into", "%s has no partition for %s: create one for those days or a default partition, or set into", r.Table, ledger.SpanOf(homeless))
}
