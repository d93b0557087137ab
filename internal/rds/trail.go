package rds

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/awsconfig"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// effect is what a transaction does beside changing ledgers. It says what it did to hot rows, for the audit trail.
type effect func(Tx) ([]trail.Event, error)

// commitRecorded is the only place that commits. It runs the effect, if there is one, and records its events with the others.
func (s *session) commitRecorded(ctx context.Context, begin func() (Tx, error), events []trail.Event, do effect) error {
	if do != nil || len(events) > 0 {
		if err := s.prepareTrail(ctx); err != nil {
			return err
		}
	}
	tx, err := begin()
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	if do != nil {
		done, err := do(tx)
		if err != nil {
			return err
		}
		events = slices.Concat(done, events)
	}
	events = trail.Stamp(ctx, time.Now(), awsconfig.Identity(s.aws), events)
	if err := tx.Record(ctx, s.client.Client, events); err != nil {
		return fmt.Errorf("adding to the audit trail: %w", err)
	}
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	trail.Notify(ctx, events)
	return nil
}

func (s *session) prepareTrail(ctx context.Context) error {
	if s.hasTrail {
		return nil
	}
	if err := s.source.PrepareTrail(ctx); err != nil {
		return err
	}
	s.hasTrail = true
	return nil
}

func (s *session) readTrail(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
	if err := s.source.ReadTrail(ctx, s.client.Client, q, receive); err != nil {
		return fmt.Errorf("reading the audit trail: %w", err)
	}
	return nil
}

// ReadTrail sends a client's events, also of tables that are no longer declared.
func (e *Engine) ReadTrail(ctx context.Context, client Archive, q trail.Query, receive func(trail.Event)) error {
	return e.inSession(ctx, client, func(s *session) error { return s.readTrail(ctx, q, receive) })
}

// TrailIn gives the trail of the client that a folder declares.
func (e *Engine) TrailIn(folder bucket.Location) trail.Reader {
	return func(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
		client, _, err := e.Archives(ctx, folder)
		if err != nil {
			return err
		}
		return e.ReadTrail(ctx, client, q, receive)
	}
}

// takeOverEvents leaves out those of an apply that was killed before it saved the marker.
func (a *tableArchive) takeOverEvents(ctx context.Context, adopted []ledger.Slice) ([]trail.Event, error) {
	var events []trail.Event
	if a.ledger.renamedFrom != (sqlname.Relation{}) {
		events = append(events, trail.Renamed(a.table.Name, a.ledger.renamedFrom))
	}
	if !a.adopting {
		return events, nil
	}
	adoption := trail.Adopted(a.table.Name, a.table.Adopt, a.ledger.With(adopted...))
	adoption.Reference = a.table.Reference
	isRecorded, err := trail.Reader(a.readTrail).Has(ctx, adoption)
	if err != nil || isRecorded {
		return events, err
	}
	return append(events, adoption), nil
}

// holdEvents compares the holds that are about to be recorded with those of the ledger.
func (a *tableArchive) holdEvents(now archive.HoldSet) []trail.Event {
	was := a.ledger.holds()
	return slices.Concat(
		a.table.HoldReferences.Events(trail.HoldPlaced, now.Without(was), a.table.Name, a.ledger.Ledger),
		a.ledger.HoldReferences.Events(trail.HoldLifted, was.Without(now), a.table.Name, a.ledger.Ledger))
}

// recordLock copies the lock into the ledger, since the declaration is in S3 and so cannot change in one transaction with the trail.
// The references of the holds go with it, for the day on which they are lifted.
func (a *tableArchive) recordLock(ctx context.Context) error {
	events := archive.LockEvents(a.ledger.Lock, a.table.Lock, a.table.Name)
	if _, isDeclared := a.client.table(a.table.Name); !isDeclared || len(events) == 0 && a.ledger.HoldReferences.Equal(a.table.HoldReferences) {
		return nil
	}
	proposed, err := a.propose(ctx, func(h *head) {
		h.Lock = a.table.Lock
		h.HoldReferences = a.table.HoldReferences
	}, nil)
	if err != nil {
		return err
	}
	proposed.events = events
	return writeAll(ctx, []change{proposed}, nil)
}
