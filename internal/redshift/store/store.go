package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/retry"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// MaxChange is how many slices one commit may change, so that it fits a batch. Any number may go to one state, if nothing else of theirs changes.
const MaxChange = 200

// GuardError means that one of the caller's guards ended the transaction. The change did not happen.
type GuardError struct{ Guard redshiftsql.Statement }

func (e *GuardError) Error() string { return "a guard refused the transaction" }

// Store reads and changes the ledgers and declarations of one database.
type Store struct {
	*database
	followed []Declarable
	// asRead is the guard of Guarding.
	asRead []redshiftsql.Statement
	// locked is a table that each change locks before it takes its snapshot.
	locked sqlname.Relation
	// written is a table that each change writes to, and that loaders may be writing to as well.
	written sqlname.Relation
	// verifies is set if a guard of each change compares its slices with the hot rows.
	verifies bool
	// effects are the events of Recording.
	effects []trail.Event
}

// database is what the stores of one database share.
type database struct {
	warehouse *warehouse.Client
	schema    sqlname.Identifier
	// creating keeps this process's resources from racing to create the schema.
	creating sync.Mutex
	declared declarations
	// contended has as its keys the written tables on which a change has lost a conflict.
	contended sync.Map
	// trails has as its keys the tables that ensureTrail has found.
	trails sync.Map
}

// NewStore calls nothing. The client must have no cache: a store writes, and a cached lookup waits for the declarations.
func NewStore(client *warehouse.Client) *Store { return NewStoreIn(client, Schema) }

// NewStoreIn is NewStore for another schema than Schema, where no plan and no run looks.
func NewStoreIn(client *warehouse.Client, schema sqlname.Identifier) *Store {
	return &Store{database: &database{warehouse: client, schema: schema}}
}

// Relation names a table in the store's schema.
func (s *Store) Relation(name sqlname.Identifier) sqlname.Relation {
	return sqlname.Relation{Schema: s.schema, Name: name}
}

// Load reads a source table's ledger.
func (s *Store) Load(ctx context.Context, source sqlname.Relation) (Ledger, error) {
	t := s.tablesOf(source)
	l, err := s.loadWhole(ctx, t)
	if _, refused := errors.AsType[*warehouse.StatementError](err); refused {
		// That does not prove that a table is absent.
		return s.LoadIfAny(ctx, source)
	}
	return l, t.wrapReadError(err)
}

// LoadIfAny is Load for a ledger that may well be absent. It asks the catalog first.
func (s *Store) LoadIfAny(ctx context.Context, source sqlname.Relation) (Ledger, error) {
	t := s.tablesOf(source)
	l, err := s.loadRemains(ctx, t)
	return l, t.wrapReadError(err)
}

func (t tables) wrapReadError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading ledger %s: %w", t.slices, err)
}

func (s *Store) loadWhole(ctx context.Context, t tables) (Ledger, error) {
	rows, err := s.warehouse.Query(ctx, t.selectAll(0))
	if err != nil {
		return Ledger{}, err
	}
	if len(rows) == 0 {
		return s.loadIncomplete(ctx, t.selectHeadless())
	}
	return parseLedger(rows)
}

// SelectEach reads the ledgers of several tables in one statement, which fails unless they all exist.
func (s *Store) SelectEach(sources []sqlname.Relation) redshiftsql.Statement {
	selects := make([]string, len(sources))
	for i, source := range sources {
		selects[i] = string(s.tablesOf(source).selectAll(i))
	}
	return redshiftsql.Statement(strings.Join(selects, " UNION ALL "))
}

// ParseEach gives the ledgers in the result of SelectEach.
func ParseEach(sources []sqlname.Relation, all []warehouse.Row) (map[sqlname.Relation]Ledger, error) {
	rows := map[string][]warehouse.Row{}
	for _, row := range all {
		position := row[len(row)-1]
		rows[position] = append(rows[position], row)
	}
	ledgers := make(map[sqlname.Relation]Ledger, len(sources))
	for i, source := range sources {
		l, err := parseLedger(rows[strconv.Itoa(i)])
		if err != nil {
			return nil, err
		}
		ledgers[source] = l
	}
	return ledgers, nil
}

// Define creates a ledger, or gives an unused one another layout.
func (s *Store) Define(ctx context.Context, base Ledger, layout Layout) (Ledger, error) {
	t := s.tablesOf(layout.Source)
	if !base.IsUnused() {
		return Ledger{}, fmt.Errorf("refusing to redefine ledger %s: it has slices", t.slices)
	}
	if err := s.createLedger(ctx, t, base); err != nil {
		return Ledger{}, err
	}
	return s.compareAndSet(ctx, t, base.Sequence, Ledger{Layout: layout, Sequence: base.Sequence + 1}, t.clear())
}

// createLedger first tries with no lookup if the ledger was read as absent, and a declaration shows that the schema exists.
func (s *Store) createLedger(ctx context.Context, t tables, base Ledger) error {
	if !base.Exists() && s.declared.hasAny() {
		s.creating.Lock()
		err := s.warehouse.Transact(ctx, t.create()...)
		s.creating.Unlock()
		if err == nil {
			return nil
		}
	}
	return s.createIfAbsent(ctx, t.head, t.create()...)
}

// Commit changes slices and runs the statements in the same transaction, unless the ledger has moved on from base.
func (s *Store) Commit(ctx context.Context, base Ledger, changed []ledger.Slice, with ...redshiftsql.Statement) (Ledger, error) {
	if err := s.checkChange(base, changed); err != nil {
		return Ledger{}, err
	}
	if err := s.checkRecorded(with); err != nil {
		return Ledger{}, err
	}
	derived := trail.Derive(trail.CauseOf(ctx), base.Layout.Source, base.Ledger, changed)
	return s.Recording(slices.Concat(s.effects, derived)...).Overrule(ctx, base, base.Sequence+1, changed, with...)
}

// Verifying gives a store for a transaction whose guard is the verification of its slices. They pass through verified within it.
func (s *Store) Verifying() *Store {
	verifying := *s
	verifying.verifies = true
	return &verifying
}

func (s *Store) checkChange(base Ledger, changed []ledger.Slice) error {
	if !s.verifies {
		return base.CheckChange(changed)
	}
	verified := ledger.AllIn(ledger.Verified, changed)
	return cmp.Or(base.CheckChange(verified), base.With(verified...).CheckChange(changed))
}

// Overrule is Commit with a chosen sequence number, no check of transitions and no derived event. It is for adopting an archive.
func (s *Store) Overrule(ctx context.Context, base Ledger, sequence int64, changed []ledger.Slice, with ...redshiftsql.Statement) (Ledger, error) {
	next := base.With(changed...)
	next.Sequence = sequence
	t := s.tablesOf(base.Layout.Source)
	return s.compareAndSet(ctx, t, base.Sequence, next, append(t.write(base, changed), with...)...)
}

// compareAndSet runs the changes, records their events and stores the head of next in one transaction, if the stored sequence number is still from.
func (s *Store) compareAndSet(ctx context.Context, t tables, from int64, next Ledger, changes ...redshiftsql.Statement) (Ledger, error) {
	var statements []redshiftsql.Statement
	followed, err := s.GuardFollowed()
	if err != nil {
		return Ledger{}, err
	}
	var events []trail.Event
	err = warehouse.RetryConflicts(ctx, func() error {
		next.Token = rand.Text()
		advance, err := t.advance(from, next)
		if err != nil {
			return err
		}
		events = s.stamped(ctx)
		record := t.trail.insert(events)
		// The declarations come last, so that a long change does not keep every apply from locking them.
		statements = slices.Concat(s.locks(t), advance, record, changes, s.asRead, followed)
		err = s.transactWithTrail(ctx, t.trail, record, statements)
		s.noteConflict(err)
		return err
	})
	if err == nil {
		trail.Notify(ctx, events)
		return next, nil
	}
	if index, guarded := warehouse.FailedGuard(err); guarded {
		return Ledger{}, guardError(statements[index], changes, followed)
	}
	// The reply may have been lost after the commit. The stored token tells.
	current, loadErr := s.Load(ctx, next.Layout.Source)
	if loadErr != nil || current.Token != next.Token {
		return Ledger{}, fmt.Errorf("changing the ledger of %s: %w", next.Layout.Source, err)
	}
	trail.Notify(ctx, events)
	return current, nil
}

// guardError says what a failed guard means, by the part of the transaction that it belongs to.
func guardError(guard redshiftsql.Statement, changes, followed []redshiftsql.Statement) error {
	switch {
	case slices.Contains(followed, guard):
		return ledger.ErrRedeclared
	case slices.Contains(changes, guard):
		return &GuardError{Guard: guard}
	}
	return ledger.ErrOvertaken
}

// QueryIfExists runs a query of a table, and reports whether the table exists.
// A failed query does not prove that the table is absent, so the catalog is then asked.
func (s *Store) QueryIfExists(ctx context.Context, table sqlname.Relation, query redshiftsql.Statement) ([]warehouse.Row, bool, error) {
	rows, err := s.warehouse.Query(ctx, query)
	if _, refused := errors.AsType[*warehouse.StatementError](err); !refused {
		return rows, true, err
	}
	_, err = s.warehouse.FindRelation(ctx, table)
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil, false, nil
	}
	// Someone may have created it since the first try.
	rows, err = s.warehouse.Query(ctx, query)
	return rows, true, err
}

const createAttempts = 3

func (s *Store) createIfAbsent(ctx context.Context, table sqlname.Relation, create ...redshiftsql.Statement) error {
	s.creating.Lock()
	defer s.creating.Unlock()
	return retry.Do(ctx, createAttempts, &backoff.ZeroBackOff{}, func() (bool, error) {
		found, err := s.warehouse.FindPresence(ctx, table)
		if err != nil || found.HasRelation {
			return false, err
		}
		statements := create
		if !found.HasSchema {
			statements = slices.Concat(s.createSchema(), create)
		}
		if err := s.warehouse.Transact(ctx, statements...); err != nil {
			// Another process may have created the schema or the table first, so look again.
			return true, fmt.Errorf("creating %s: %w", table, err)
		}
		return false, nil
	})
}

func (s *Store) createSchema() []redshiftsql.Statement {
	// Readers of a late-binding view need USAGE on each schema that it names. It opens no table to them.
	everyone := redshiftsql.Grantee{Kind: redshiftsql.GranteePublic}
	return []redshiftsql.Statement{redshiftsql.CreateSchema(s.schema), redshiftsql.Usage(s.schema).Grant(everyone)}
}
