package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// The audit trail lies in several tables, since Redshift locks whole tables and, under SERIALIZABLE, aborts one of two
// transactions that write to the same. Each is written only by transactions that wait for each other anyway:
// those of one source or one family, or those that change the declarations.

const trailSuffix = "_trail"

// trailTable is one table of the trail. It takes its grants from its model.
type trailTable struct{ name, model sqlname.Relation }

func trailBeside(model sqlname.Relation) trailTable {
	name := model
	name.Name += trailSuffix
	return trailTable{name: name, model: model}
}

func (t trailTable) create() redshiftsql.Statement {
	return redshiftsql.Statement("CREATE TABLE IF NOT EXISTS " + t.name.SQL() + ` (happened_at TIMESTAMP NOT NULL, table_name VARCHAR(1024) NOT NULL, ` +
		`action VARCHAR(32) NOT NULL, place VARCHAR(16) NOT NULL, first_period VARCHAR(10) NOT NULL, last_period VARCHAR(10) NOT NULL, ` +
		`periods VARCHAR(16384) NOT NULL, row_count BIGINT NOT NULL, byte_count BIGINT NOT NULL, detail VARCHAR(16384) NOT NULL, ` +
		`reference VARCHAR(256) NOT NULL, via VARCHAR(16) NOT NULL, database_user VARCHAR(256) NOT NULL, aws_identity VARCHAR(2048) NOT NULL) DISTSTYLE ALL`)
}

const trailTimeLayout = "2006-01-02 15:04:05.999999"

// insert gives one statement, or none for no events.
func (t trailTable) insert(events []trail.Event) []redshiftsql.Statement {
	if len(events) == 0 {
		return nil
	}
	text := redshiftsql.Literal
	rows := lists.Map(events, func(e trail.Event) string {
		return fmt.Sprintf("(%s, %s, %s, %s, %s, %s, %s, %d, %d, %s, %s, %s, current_user, %s)",
			text(e.At.Format(trailTimeLayout)), text(e.Table), text(string(e.Action)), text(string(e.Place)),
			text(e.Periods.First().String()), text(e.Periods.Last().String()), text(e.Periods.String()), e.Rows, e.Bytes,
			text(e.Detail), text(string(e.Reference)), text(string(e.Via)), text(e.AWSIdentity))
	})
	return []redshiftsql.Statement{redshiftsql.Statement(fmt.Sprintf("INSERT INTO %s VALUES %s", t.name.SQL(), strings.Join(rows, ", ")))}
}

// Recording gives a store whose change records what its statements do to hot rows. What it does to slices is recorded in any case.
func (s *Store) Recording(effects ...trail.Event) *Store {
	recording := *s
	recording.effects = lists.Filter(effects, func(e trail.Event) bool { return e.Action != "" })
	return &recording
}

// checkRecorded keeps a new kind of deletion from being left out of the trail.
func (s *Store) checkRecorded(statements []redshiftsql.Statement) error {
	deletes := func(statement redshiftsql.Statement) bool { return statement.DeletesOutside(s.schema) }
	if len(s.effects) == 0 && slices.ContainsFunc(statements, deletes) {
		return errors.New("refusing to delete rows with no event for the audit trail")
	}
	return nil
}

func (s *Store) stamped(ctx context.Context) []trail.Event {
	return trail.Stamp(ctx, time.Now(), s.warehouse.AWSIdentity(), s.effects)
}

// transactWithTrail runs a transaction that may insert into a table of the trail. A ledger of the first release has none,
// and asking first would cost every apply a call, so the table is created when the insert fails.
func (s *Store) transactWithTrail(ctx context.Context, t trailTable, insert, statements []redshiftsql.Statement) error {
	err := s.warehouse.Transact(ctx, statements...)
	failure, failed := errors.AsType[*warehouse.StatementError](err)
	if !failed || failure.Index < 0 || !slices.Contains(insert, statements[failure.Index]) {
		return err
	}
	if warehouse.IsDenied(err) {
		return report.Problemf("Nothing was changed, since this user may not add to the audit trail. Have its owner run GRANT SELECT, INSERT ON %s TO this user.", t.name)
	}
	if !warehouse.IsMissing(err) {
		return err
	}
	if err := s.createTrail(ctx, t); err != nil {
		return err
	}
	return s.warehouse.Transact(ctx, statements...)
}

func (s *Store) createTrail(ctx context.Context, t trailTable) error {
	grants, err := s.warehouse.GrantsAlike(ctx, t.model, t.name)
	if err != nil {
		return err
	}
	err = s.createIfAbsent(ctx, t.name, append([]redshiftsql.Statement{t.create()}, grants...)...)
	if warehouse.IsDenied(err) {
		return report.Problemf("Nothing was changed, since this user may not create %s, which the audit trail needs. "+
			"Have the schema's owner run GRANT CREATE ON SCHEMA %s TO this user.", t.name, s.schema)
	}
	return err
}

// ensureTrail is for a transaction that inserts last, and so would waste its work if the table were missing.
func (s *Store) ensureTrail(ctx context.Context, t trailTable) error {
	if _, isKnown := s.trails.Load(t.name); isKnown {
		return nil
	}
	exists, err := s.exists(ctx, t.name)
	if err != nil {
		return err
	}
	if !exists {
		if err := s.createTrail(ctx, t); err != nil {
			return err
		}
	}
	s.trails.Store(t.name, true)
	return nil
}
