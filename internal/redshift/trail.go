package redshift

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/trail"
)

// A run of the first release cannot follow a declaration that has a reference, and would give way for ever with no error.

// StopsFirstRelease is true with a reference.
func (t Tiers) StopsFirstRelease() bool { return t.Reference != "" }

// StopsFirstRelease is true with a reference.
func (x awaitedErasure) StopsFirstRelease() bool { return x.Reference != "" }

// ReadTrail is the trail.Reader of the warehouse.
func (e *Engine) ReadTrail(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
	return e.store.ReadTrail(ctx, q, receive)
}

// protectionEvents compares the holds and the lock that are about to be declared with those in force.
func (a *tableArchive) protectionEvents(ctx context.Context) ([]trail.Event, error) {
	declared, err := store.DeclaredOrZero(ctx, a.store, a.table)
	if err != nil {
		return nil, err
	}
	was, err := a.engine.DeclaredHolds(ctx, a.table)
	if err != nil {
		return nil, err
	}
	now, table := a.table.Holds(), a.layout.Source
	return slices.Concat(
		a.table.HoldReferences.Events(trail.HoldPlaced, now.Without(was), table, a.ledger.Ledger),
		declared.HoldReferences.Events(trail.HoldLifted, was.Without(now), table, a.ledger.Ledger),
		archive.LockEvents(declared.Lock, a.table.Lock, table)), nil
}
