package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// CommitUnrecorded runs statements on a table that has no ledger, and records their effect in the trail, unless a followed object has changed.
// It reads the declarations first, so that its lock on them makes any change to them wait for its end. The statements must fail
// unless they have that effect.
func (s *Store) CommitUnrecorded(ctx context.Context, table sqlname.Relation, effect trail.Event, changes ...redshiftsql.Statement) error {
	followed, err := s.GuardFollowed()
	if err != nil {
		return err
	}
	t := s.tablesOf(table).trail
	t.model = s.declarationsTable()
	if err := s.ensureTrail(ctx, t); err != nil {
		return err
	}
	var events []trail.Event
	var statements []redshiftsql.Statement
	err = warehouse.RetryConflicts(ctx, func() error {
		events = s.Recording(effect).stamped(ctx)
		record := t.insert(events)
		// The trail comes last, so that the table's own lock is always taken first.
		statements = slices.Concat(followed, changes, record)
		if _, isContended := s.contended.Load(table); isContended {
			statements = slices.Insert(statements, 0, redshiftsql.LockWriters(table))
		}
		err := s.transactWithTrail(ctx, t, record, statements)
		s.Writing(table).noteConflict(err)
		return err
	})
	if index, guarded := warehouse.FailedGuard(err); guarded {
		return guardError(statements[index], changes, followed)
	}
	if err != nil {
		return err
	}
	trail.Notify(ctx, events)
	return nil
}

// AwaitUnrecorded returns once every CommitUnrecorded that could have read earlier declarations has ended.
func (s *Store) AwaitUnrecorded(ctx context.Context) error {
	return s.await(ctx, redshiftsql.Lock(s.declarationsTable()))
}

// GuardNoArchiveOf fails if an external table is declared with this source.
func (s *Store) GuardNoArchiveOf(source sqlname.Relation) (redshiftsql.Statement, error) {
	name, err := json.Marshal(source)
	return redshiftsql.Guard("COUNT(*) = 0", fmt.Sprintf("%s WHERE kind = %s AND STRPOS(body, %s) > 0",
		s.declarationsTable().SQL(), redshiftsql.Literal(string(KindTable)), redshiftsql.Literal(`"source":{"table":`+string(name)))), err
}
