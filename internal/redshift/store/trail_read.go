package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// trailsPerQuery keeps a statement well inside the Data API's limit.
const trailsPerQuery = 100

// ReadTrail is the trail.Reader of the whole database, also of tables that are no longer declared.
func (s *Store) ReadTrail(ctx context.Context, q trail.Query, receive func(trail.Event)) error {
	names, err := s.warehouse.Query(ctx, redshiftsql.SelectTablesWithColumn(s.schema, "aws_identity"))
	if err != nil {
		return fmt.Errorf("listing the tables of the audit trail: %w", err)
	}
	var selects []string
	for _, name := range names {
		if strings.HasSuffix(name[0], trailSuffix) {
			selects = append(selects, selectTrail(s.Relation(sqlname.Identifier(name[0])), q))
		}
	}
	for some := range slices.Chunk(selects, trailsPerQuery) {
		err := s.warehouse.QueryEach(ctx, redshiftsql.Statement(strings.Join(some, " UNION ALL ")), func(row warehouse.Row) error {
			event, err := parseEvent(row)
			if err != nil {
				return err
			}
			receive(event)
			return nil
		})
		if err != nil {
			return fmt.Errorf("reading the audit trail: %w", err)
		}
	}
	return nil
}

func selectTrail(table sqlname.Relation, q trail.Query) string {
	conditions := []string{"TRUE"}
	if !q.Since.IsZero() {
		conditions = append(conditions, "happened_at >= "+redshiftsql.Literal(q.Since.UTC().Format(trailTimeLayout)))
	}
	if !q.Until.IsZero() {
		conditions = append(conditions, "happened_at < "+redshiftsql.Literal(q.Until.UTC().Format(trailTimeLayout)))
	}
	if q.Action != "" {
		conditions = append(conditions, "action = "+redshiftsql.Literal(string(q.Action)))
	}
	return "SELECT happened_at, table_name, action, place, periods, row_count, byte_count, detail, reference, via, database_user, aws_identity FROM " +
		table.SQL() + " WHERE " + strings.Join(conditions, " AND ")
}

func parseEvent(row warehouse.Row) (trail.Event, error) {
	e := trail.Event{Table: row[1], Action: trail.Action(row[2]), Place: trail.Place(row[3]), Detail: row[7], Reference: trail.Reference(row[8])}
	// Redshift may pad the name of a user.
	e.Actor = trail.Actor{Via: trail.Via(row[9]), DatabaseUser: strings.TrimRight(row[10], " "), AWSIdentity: row[11]}
	var errs [4]error
	e.At, errs[0] = row.Time(0)
	e.Periods, errs[1] = trail.ParsePeriods(row[4])
	e.Rows, errs[2] = row.Int(5)
	e.Bytes, errs[3] = row.Int(6)
	return e, errors.Join(errs[:]...)
}
