package rds

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// restoreRecord is a restore as the ledger records it, in the transaction of each load.
type restoreRecord struct {
	Restore
	// Waiting is what is still to go into another table. The slices are chosen once, so that no row arrives twice.
	Waiting []ledger.RunID `json:"waiting,omitempty"`
	// Tentative is set until an apply has succeeded. Terraform keeps no state for a create that failed and so could never
	// withdraw it: the record then only lets the next apply go on, and no run heeds it.
	Tentative bool `json:"tentative,omitempty"`
	// Created is set if the restore made its table, and so may change the types of its columns.
	Created bool `json:"created,omitempty"`
	// Vacant days got no row back, because each of their rows has a newer version on another day.
	Vacant []period.Period `json:"vacant,omitempty"`
	// Moved days lost all their restored rows in a table with no key, which had some of them on other days.
	Moved []period.Period `json:"moved,omitempty"`
	// BeganAt is set for a restore into the table itself. No older file can have a row that has moved since. The first release stored none.
	BeganAt time.Time `json:"began_at,omitzero"`
	// Matches counts the rows that Where has chosen so far, and Subquery is the digest of its subquery's result.
	Matches  int64  `json:"matches,omitempty"`
	Subquery string `json:"subquery,omitempty"`
}

func (h head) standingRestores() []restoreRecord {
	return lists.Reject(h.Restores, func(l restoreRecord) bool { return l.Tentative })
}

// unconfirmRestores keeps a run from finishing the restores of a snapshot, which may have been destroyed since.
func (b *storedLedger) unconfirmRestores() {
	for _, l := range b.standingRestores() {
		if len(b.unloaded(l.Restore)) > 0 {
			l.Tentative = true
			l.record(&b.head)
		}
	}
}

// keepsHot reports whether a restore keeps a day in the table.
func (h head) keepsHot(day period.Period) bool {
	return slices.ContainsFunc(h.standingRestores(), func(l restoreRecord) bool { return l.GoesBack() && l.Days.Contains(day) })
}

// needs reports whether the restore keeps a slice from expiring.
func (l restoreRecord) needs(slice ledger.Slice) bool {
	return l.GoesBack() && l.Days.Contains(slice.Period) || slices.Contains(l.Waiting, slice.Run)
}

func (h head) restore(name string) (l restoreRecord, begun bool) {
	return lists.Find(h.Restores, func(l restoreRecord) bool { return l.Name() == name })
}

func (h *head) forget(name string) {
	h.Restores = lists.Reject(h.Restores, func(l restoreRecord) bool { return l.Name() == name })
}

func (l restoreRecord) record(h *head) {
	h.forget(l.Name())
	h.Restores = append(h.Restores, l)
}

// unloaded lists the slices that a restore has yet to load.
func (b storedLedger) unloaded(r Restore) []ledger.Slice {
	states := []ledger.State{ledger.Purged, ledger.Cold}
	record, begun := b.restore(r.Name())
	switch {
	case r.GoesBack():
	case begun:
		return lists.Filter(b.Slices(), func(s ledger.Slice) bool { return slices.Contains(record.Waiting, s.Run) })
	case r.IncludeStranded:
		states = ledger.Kept
	default:
		states = append(states, ledger.Verified, ledger.Restored)
	}
	return lists.Filter(b.Slices(states...), func(s ledger.Slice) bool { return r.Days.Contains(s.Period) })
}

func (a *tableArchive) declareRestore(ctx context.Context, l *restoreRecord, begun bool, wanted []ledger.Slice) error {
	if !begun && l.GoesBack() {
		l.BeganAt = a.Now().UTC().Truncate(time.Second)
	}
	if begun || l.GoesBack() {
		return a.transact(ctx, l.record, nil, nil)
	}
	if len(wanted) == 0 {
		return report.InputErrorf("from", "the archive of %s has no rows of %s: choose other days", l.Table, l.Days)
	}
	l.Waiting = lists.Map(wanted, func(s ledger.Slice) ledger.RunID { return s.Run })
	var versions []rowfile.Column
	for _, slice := range wanted {
		r, err := a.readReceipt(ctx, a.at, slice.SliceID)
		if archive.IsLost(err) || err == nil && columnsDigest(r.Columns) != slice.ColumnsDigest {
			r.Columns = a.ledger.Columns
		} else if err != nil {
			return err
		}
		versions = rowfile.Versions(versions, r.Columns)
	}
	live, err := a.source.Describe(ctx, l.Into)
	if err != nil {
		return err
	}
	l.Created = l.Created || !live.exists()
	if err := a.stopFirstReleaseFor(ctx, l.Restore); err != nil {
		return err
	}
	return a.transact(ctx, l.record, nil, func(tx Tx) ([]trail.Event, error) {
		exists, err := checkEmpty(ctx, tx, l.Into)
		if err != nil || exists {
			return nil, err
		}
		if err := tx.CreateTable(ctx, l.Into, versions); err != nil {
			return nil, report.InputErrorf("into", "creating %s: %w", l.Into, err)
		}
		return nil, nil
	})
}
