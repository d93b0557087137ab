package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Change is what one transaction does to one of several ledgers. Only the states of its slices may change, and all to one.
type Change struct {
	Base    Ledger
	Changed []ledger.Slice
}

// CommitTogether is Commit for several ledgers, all or nothing. The statements write to their source tables.
// It takes two statements for each ledger, and at most seven more. All the events go to the first ledger's trail.
func (s *Store) CommitTogether(ctx context.Context, changes []Change, with ...redshiftsql.Statement) ([]Ledger, error) {
	if err := s.checkRecorded(with); err != nil {
		return nil, err
	}
	effects := slices.Clone(s.effects)
	for _, c := range changes {
		if err := c.Base.CheckChange(c.Changed); err != nil {
			return nil, err
		}
		if !changeOnlyState(c.Base, c.Changed) {
			return nil, fmt.Errorf("refusing to change more than the state of the slices of %s beside another ledger", c.Base.Layout.Source)
		}
		effects = append(effects, trail.Derive(trail.CauseOf(ctx), c.Base.Layout.Source, c.Base.Ledger, c.Changed)...)
	}
	followed, err := s.GuardFollowed()
	if err != nil {
		return nil, err
	}
	first := changes[0].Base.Layout.Source
	firstTrail := s.tablesOf(first).trail
	var next []Ledger
	var events []trail.Event
	var statements []redshiftsql.Statement
	err = warehouse.RetryConflicts(ctx, func() error {
		next = advanced(changes, rand.Text())
		writes, err := s.writeTogether(changes, next)
		if err != nil {
			return err
		}
		events = s.Recording(effects...).stamped(ctx)
		record := firstTrail.insert(events)
		statements = slices.Concat(s.locksTogether(changes), writes, record, with, s.asRead, followed)
		err = s.transactWithTrail(ctx, firstTrail, record, statements)
		s.Writing(first).noteConflict(err)
		return err
	})
	if err == nil {
		notifyTogether(ctx, changes, events)
		return next, nil
	}
	if index, guarded := warehouse.FailedGuard(err); guarded {
		return nil, guardError(statements[index], with, followed)
	}
	// The reply may have been lost after the commit. The stored token of any one ledger tells.
	current, loadErr := s.Load(ctx, first)
	if loadErr != nil || current.Token != next[0].Token {
		return nil, fmt.Errorf("changing the ledgers of %s and its children: %w", first, err)
	}
	notifyTogether(ctx, changes, events)
	return next, nil
}

func notifyTogether(ctx context.Context, changes []Change, events []trail.Event) {
	trail.Notify(ctx, events)
	for _, c := range changes {
		trail.NotifyChange(ctx, c.Base.Layout.Source, c.Base.Ledger, c.Changed)
	}
}

func advanced(changes []Change, token string) []Ledger {
	return lists.Map(changes, func(c Change) Ledger {
		next := c.Base.With(c.Changed...)
		next.Sequence++
		next.Token = token
		return next
	})
}

// writeTogether has one guard for all the heads, since a transaction has room for only 40 statements.
func (s *Store) writeTogether(changes []Change, next []Ledger) ([]redshiftsql.Statement, error) {
	var heads, writes []redshiftsql.Statement
	var tokens []string
	for i, c := range changes {
		t := s.tablesOf(c.Base.Layout.Source)
		advance, err := t.advance(c.Base.Sequence, next[i])
		if err != nil {
			return nil, err
		}
		heads = append(heads, advance[0])
		tokens = append(tokens, "SELECT token FROM "+t.head.SQL())
		if len(c.Changed) > 0 {
			writes = append(writes, t.restate(c.Base, c.Changed))
		}
	}
	allAdvanced := redshiftsql.Guard(fmt.Sprintf("COUNT(*) = %d", len(changes)),
		fmt.Sprintf("(%s) AS heads WHERE token = %s", strings.Join(tokens, " UNION ALL "), redshiftsql.Literal(next[0].Token)))
	return slices.Concat(heads, []redshiftsql.Statement{allAdvanced}, writes), nil
}

// locksTogether keeps loaders out once one has aborted a change. The statement that lets readers go on takes the snapshot,
// so it can serve only one table. Several need LOCK.
func (s *Store) locksTogether(changes []Change) []redshiftsql.Statement {
	sources := lists.Map(changes, func(c Change) sqlname.Relation { return c.Base.Layout.Source })
	if _, isContended := s.contended.Load(sources[0]); !isContended {
		return nil
	}
	heads := lists.Map(sources, func(source sqlname.Relation) sqlname.Relation { return s.tablesOf(source).head })
	return redshiftsql.Yielding(redshiftsql.Lock(slices.Concat(heads, sources)...))
}
