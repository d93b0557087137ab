package redshift

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// ErasureRecord is an erasure's record as a declaration.
type ErasureRecord struct{ erasure.Record }

func (r ErasureRecord) Key() store.Key { return store.Key{Kind: store.KindErasure, Name: r.Name} }

// firstReleaseID is the ID of an erasure that the first release began.
func (x Erasure) firstReleaseID() string { return archive.Digest(fmt.Sprintf("%q", x.Match))[:16] }

// IdentifyErasure gives the ID for an erasure that has none.
func (e *Engine) IdentifyErasure(ctx context.Context, x Erasure) (string, error) {
	stored, err := store.AllDeclared[ErasureRecord](ctx, e.store)
	if err != nil {
		return "", err
	}
	records := lists.Map(stored, func(r ErasureRecord) erasure.Record { return r.Record })
	x.ID = x.firstReleaseID()
	if slices.ContainsFunc(records, func(r erasure.Record) bool { return r.Name == x.Name() && !r.IsComplete() }) {
		return x.ID, nil
	}
	return x.request().Identify(records), nil
}

// FindErasureRecord gives the zero record for an erasure that has not begun.
func (e *Engine) FindErasureRecord(ctx context.Context, x Erasure) (ErasureRecord, error) {
	return store.DeclaredOrZero(ctx, e.store, ErasureRecord{erasure.Record{Name: x.Name()}})
}

// awaitedErasure is stored, values and all, only while something is in its way, so that a run can finish it.
type awaitedErasure struct{ Erasure }

func (x awaitedErasure) Key() store.Key {
	return store.Key{Kind: store.KindAwaitedErasure, Name: x.Name()}
}

func (e *Engine) storesValues(ctx context.Context, x Erasure) (bool, error) {
	stored, err := store.DeclaredOrZero(ctx, e.store, awaitedErasure{x})
	return stored.Match != nil, err
}

func (e *Engine) forgetValues(ctx context.Context, x Erasure) error {
	stored, err := e.storesValues(ctx, x)
	if err != nil {
		return err
	}
	if !stored {
		return nil
	}
	return e.store.Withdraw(ctx, awaitedErasure{x})
}

// await stores an erasure that could not be finished, and passes its outcome on.
func (e *Engine) await(ctx context.Context, x Erasure, awaited report.Incomplete) error {
	if err := e.store.Declare(ctx, awaitedErasure{x}); err != nil {
		return err
	}
	return awaited
}

// DropErasure keeps the record, with nothing in it that follows from the values.
func (e *Engine) DropErasure(ctx context.Context, x Erasure) error {
	if err := e.forgetValues(ctx, x); err != nil {
		return err
	}
	record, err := e.FindErasureRecord(ctx, x)
	if err != nil {
		return err
	}
	if record.Name == "" {
		return nil
	}
	kept := record
	kept.MatchDigest = ""
	if cmp.Or(x.ID, x.firstReleaseID()) != x.firstReleaseID() {
		return e.store.Declare(ctx, kept)
	}
	x.ID = erasure.NewID()
	kept.Name = x.Name()
	if err := e.store.Declare(ctx, kept); err != nil {
		return err
	}
	return e.store.Withdraw(ctx, record)
}
