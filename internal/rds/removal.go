package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// removal is what one transaction deletes from one table.
type removal struct {
	of    *tableArchive
	parts []Part
	// archived is the fingerprint of what was read back from S3.
	archived ledger.Fingerprint
	changed  []ledger.Slice
	// partition is set if the rows leave with it. They are then all that it has.
	partition *duePartition
}

func (a *tableArchive) removalOf(copies []ledger.Slice) removal {
	return removal{of: a, parts: lists.Map(copies, a.partOf), archived: inLedger(sumOf(copies)), changed: ledger.AllIn(ledger.Purged, copies)}
}

func (a *tableArchive) partOf(slice ledger.Slice) Part {
	return Part{Day: slice.Period, Range: a.ledger.ranges[slice.SliceID], Batch: a.batchOf(slice)}
}

// deleteExactly is the only place that deletes rows. It commits only if what the source took is exactly what was read back from S3.
// Parents come before their children. Every ledger changes, also one with nothing to remove, so that a restore that has just begun stops the purge.
func deleteExactly(ctx context.Context, removals ...removal) error {
	if err := removals[0].of.awaitReplicas(ctx); err != nil {
		return err
	}
	var changes []change
	for _, r := range removals {
		c, err := r.of.propose(ctx, r.forgetBatches, r.changed)
		if err != nil {
			return err
		}
		changes = append(changes, c)
	}
	err := writeAll(ctx, changes, func(tx Tx) ([]trail.Event, error) {
		return slices.Concat(lists.Map(removals, removal.events)...), removeAll(ctx, tx, removals)
	})
	if errors.Is(err, ErrReferenced) {
		removals[0].of.refusal = err
	}
	if err != nil {
		return err
	}
	for _, r := range removals {
		archive.Advance(ctx, report.Purging, r.changed...)
	}
	return nil
}

func removeAll(ctx context.Context, tx Tx, removals []removal) error {
	for _, r := range removals {
		if err := r.lockTable(ctx, tx); err != nil {
			return err
		}
	}
	for _, r := range removals {
		if err := r.lockRows(ctx, tx); err != nil {
			return err
		}
	}
	for _, r := range slices.Backward(removals) {
		if err := r.delete(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

func (r removal) events() []trail.Event {
	days := lists.Map(r.parts, func(part Part) period.Period { return part.Day })
	purged := trail.Purged(r.of.table.Name, days, r.archived.Rows, r.changed)
	if r.partition == nil {
		return []trail.Event{purged}
	}
	return []trail.Event{purged, trail.DroppedPartition(r.of.table.Name, r.partition.Name, days, r.archived.Rows)}
}

// forgetBatches keeps only the batches of the copies that remain.
func (r removal) forgetBatches(h *head) {
	if len(h.Batches) == 0 {
		return
	}
	remaining := map[ledger.RunID]Range{}
	for _, slice := range r.of.ledger.With(r.changed...).Slices(ledger.Verified) {
		if batch, isKnown := h.Batches[slice.Run]; isKnown {
			remaining[slice.Run] = batch
		}
	}
	h.Batches = remaining
}

// lockTable checks again, under a lock that keeps it so, all that the selection was built from.
func (r removal) lockTable(ctx context.Context, tx Tx) error {
	a := r.of
	if err := tx.LockTable(ctx, a.table.Name, a.client.LockTimeout); err != nil {
		return err
	}
	if err := a.selection.CheckUnchanged(ctx, tx); err != nil {
		return err
	}
	if err := checkHazards(ctx, tx, a.table, a.selection.Guards, a.client.inputErrorsOf(a.table.Name)); err != nil {
		return err
	}
	if len(a.selection.Guards) == 0 {
		return nil
	}
	keys, err := tx.References(ctx, a.table.Name)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(a.client.guardsOf(a.table.Name, keys), a.selection.Guards, Reference.equal) {
		return fmt.Errorf("the foreign keys to %s were changed meanwhile; nothing is lost: run again", a.table.Name)
	}
	return nil
}

// lockRows keeps out a new child that a cascade would take. The delete sees every child that was there before, and then takes nothing.
// Under any other foreign key the database itself refuses.
func (r removal) lockRows(ctx context.Context, tx Tx) error {
	if len(r.parts) == 0 || !slices.ContainsFunc(r.of.selection.Guards, func(guard Reference) bool { return guard.Cascades }) {
		return nil
	}
	return r.check(tx.LockRows(ctx, r.of.selection, r.parts))
}

func (r removal) delete(ctx context.Context, tx Tx) error {
	if r.partition != nil {
		return r.dropPartition(ctx, tx)
	}
	if len(r.parts) == 0 {
		return nil
	}
	return r.check(tx.Delete(ctx, r.of.selection, r.parts))
}

func (r removal) check(found rowfile.Fingerprint, err error) error {
	if err != nil {
		return err
	}
	if inLedger(found) != r.archived {
		return ErrRowsChanged
	}
	return nil
}
