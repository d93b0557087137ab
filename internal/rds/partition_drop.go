package rds

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// maxLockouts is how many drops in a row may fail for a lock before the empty partitions are left to the next run.
// One long query stops them all, and each try delays the table's other users.
const maxLockouts = 3

// partitionDropper drops the partitions of one table that are due by a cutoff.
type partitionDropper struct {
	of     *tableArchive
	db     Partitioner
	before period.Period
	// due has those that are still there, and that nothing depends on.
	due        []Partition
	surveyed   partitionRows
	hasDropped bool
	// lockouts counts the drops that have failed for a lock since the last that succeeded.
	lockouts int
}

// newPartitionDropper gives one with nothing due for a table that drops no partitions.
func (a *tableArchive) newPartitionDropper(ctx context.Context, days triage, before period.Period, do steps) (*partitionDropper, error) {
	db, canDrop := a.source.(Partitioner)
	d := &partitionDropper{of: a, db: db, before: before}
	if !canDrop || !a.dropsPartitions(do) {
		return d, nil
	}
	d.surveyed = surveyedRows(db, days)
	due, err := a.duePartitions(ctx, db, before)
	d.due = lists.Filter(due, func(p Partition) bool { return len(p.Dependents) == 0 })
	return d, err
}

// mayTake reports whether some rows of a day could leave with their partition.
func (d *partitionDropper) mayTake(day period.Period) bool {
	return slices.ContainsFunc(d.due, func(p Partition) bool { return p.DeleteFirst == "" && p.Days.Contains(day) })
}

// dropCopied drops each partition whose rows are all in the copies of some days. It leaves to a delete those that are in use or have changed.
func (d *partitionDropper) dropCopied(ctx context.Context, days []period.Period) error {
	a := d.of
	purgeable := map[PartitionID][]ledger.Slice{}
	for _, day := range days {
		for _, slice := range a.purgeable(day) {
			id := d.db.PartitionOf(a.ledger.ranges[slice.SliceID])
			purgeable[id] = append(purgeable[id], slice)
		}
	}
	for _, p := range slices.Clone(d.due) {
		var copies []ledger.Slice
		for _, id := range p.members() {
			copies = append(copies, purgeable[id]...)
		}
		slices.SortStableFunc(copies, func(x, y ledger.Slice) int { return x.Period.Compare(y.Period) })
		if len(copies) == 0 || p.DeleteFirst != "" || ledger.RowsOf(copies) < d.surveyed.in(p) {
			continue
		}
		if _, err := d.drop(ctx, p, copies); err != nil {
			return err
		}
	}
	return nil
}

// dropEmpty comes after the deletes. It lists the empty partitions that it had to leave.
func (d *partitionDropper) dropEmpty(ctx context.Context) (left []sqlname.Relation, err error) {
	a := d.of
	d.lockouts = 0 // The deletes have taken time.
	for _, p := range slices.Clone(d.due) {
		isUnused, err := a.isUnused(ctx, d.db, p)
		if err != nil {
			return nil, err
		}
		if !isUnused {
			continue
		}
		if d.lockouts >= maxLockouts {
			left = append(left, p.Name)
			continue
		}
		isDropped, err := d.drop(ctx, p, nil)
		if err != nil {
			return nil, err
		}
		if !isDropped {
			left = append(left, p.Name)
		}
	}
	return left, d.recordCutoff(ctx)
}

// recordCutoff lets a later run tell a partition that is made for the dropped days from one that had to stay.
func (d *partitionDropper) recordCutoff(ctx context.Context) error {
	a := d.of
	if !d.hasDropped || !a.ledger.DroppedBefore.Before(d.before) {
		return nil
	}
	all, err := d.db.Partitions(ctx, a.selection)
	if err != nil {
		return err
	}
	undropped := lists.Filter(all, func(p Partition) bool { return p.Days.Through.Before(d.before) && !a.awaitsRows(d.db, p) })
	return a.transact(ctx, func(h *head) {
		h.DroppedBefore = d.before
		h.Undropped = lists.Map(undropped, func(p Partition) PartitionID { return p.ID })
	}, nil, nil)
}

func (d *partitionDropper) explainUndropped(left []sqlname.Relation) error {
	if len(left) == 0 {
		return nil
	}
	return report.Incomplete(fmt.Sprintf("%s still has %s, in use or changed at the moment of the drop: %s. The next run tries again.",
		d.of.table.Name, report.Count(len(left), "empty partition"), report.Brief(left)))
}

// drop purges some copies by dropping their partition, which must have exactly their rows.
func (d *partitionDropper) drop(ctx context.Context, p Partition, copies []ledger.Slice) (isDropped bool, err error) {
	report.Begin(ctx, report.Purging)
	a := d.of
	log := a.log.With("client", a.client.Client, "table", a.table.Name.String(), "partition", p.Name.String())
	err = d.commitDrop(ctx, p, copies)
	if errors.Is(err, ErrLocked) {
		d.lockouts++
	}
	if errors.Is(err, ErrLocked) || errors.Is(err, ErrReferenced) || errors.Is(err, ErrRowsChanged) || errors.Is(err, errDamaged) {
		log.InfoContext(ctx, "not dropped", "reason", err.Error())
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("dropping partition %s of %s: %w", p.Name, a.table.Name, err)
	}
	log.InfoContext(ctx, "dropped", "rows", ledger.RowsOf(copies))
	a.purgedRows += ledger.RowsOf(copies)
	d.due = lists.Reject(d.due, func(other Partition) bool { return other.ID == p.ID })
	d.hasDropped = true
	d.lockouts = 0
	return true, smithytime.SleepWithContext(ctx, a.client.Pause)
}

func (d *partitionDropper) commitDrop(ctx context.Context, p Partition, copies []ledger.Slice) error {
	a := d.of
	if err := a.table.checkPurgeSize(a.purgedRows + ledger.RowsOf(copies)); err != nil {
		return err
	}
	if err := a.checkMayPurge(ctx, copies); err != nil {
		return err
	}
	if err := a.saveMarker(ctx); err != nil {
		return err
	}
	r := a.removalOf(copies)
	r.partition = &duePartition{p, d.before}
	return deleteExactly(ctx, r)
}

// duePartition is a partition, and the cutoff by which it was found to be due.
type duePartition struct {
	Partition
	before period.Period
}

// dropPartition proves the partition's rows while only its writers are kept out. Readers wait only for the drop itself.
func (r removal) dropPartition(ctx context.Context, locked Tx) error {
	a, p := r.of, r.partition.Partition
	tx, canDrop := locked.(PartitionTx)
	if !canDrop {
		return errors.ErrUnsupported
	}
	if err := tx.LockPartition(ctx, p, a.client.LockTimeout); err != nil {
		return err
	}
	due, err := a.duePartitions(ctx, tx, r.partition.before)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(due, func(now Partition) bool { return reflect.DeepEqual(now, p) }) {
		return Classified(errors.New("the partition was changed meanwhile"), ErrRowsChanged)
	}
	if err := r.check(tx.FingerprintPartition(ctx, p, a.selection)); err != nil {
		return err
	}
	return tx.DropPartition(ctx, p, a.client.LockTimeout)
}
