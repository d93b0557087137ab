package mysql

import (
	"context"
	"time"

	"terraform-provider-retention/internal/trail"
)

const (
	insertEvent = `INSERT INTO retention_trail (client, happened_at, table_name, action, place, first_period, last_period, periods,
		row_count, byte_count, detail, reference, via, database_user, aws_identity) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, SUBSTRING_INDEX(USER(), '@', 1), ?)`
	selectEvents = `SELECT happened_at, table_name, action, place, periods, row_count, byte_count, detail, reference, via, database_user, aws_identity
		FROM retention_trail WHERE client = ? AND happened_at >= ? AND happened_at < ? AND ? IN ('', action)`
)

var endOfTime = time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)

func (s source) PrepareTrail(ctx context.Context) error { return s.createOwnTables(ctx) }

func (t transaction) Record(ctx context.Context, client string, events []trail.Event) error {
	for _, e := range events {
		_, err := t.conn.exec(ctx, insertEvent, client, instant(e.At), e.Table, e.Action, e.Place, e.Periods.First().String(), e.Periods.Last().String(), e.Periods.String(),
			e.Rows, e.Bytes, e.Detail, e.Reference, e.Via, e.AWSIdentity)
		if err != nil {
			return t.explainDenial(err)
		}
	}
	return nil
}

func (s source) ReadTrail(ctx context.Context, client string, q trail.Query, receive func(trail.Event)) error {
	exists, err := s.hasOwnTable(ctx, trailTable)
	if err != nil || !exists {
		return err
	}
	if q.Until.IsZero() {
		q.Until = endOfTime
	}
	var e trail.Event
	var periods string
	fields := []any{(*instant)(&e.At), &e.Table, &e.Action, &e.Place, &periods, &e.Rows, &e.Bytes, &e.Detail, &e.Reference, &e.Via, &e.DatabaseUser, &e.AWSIdentity}
	return s.conn.each(ctx, selectEvents, []any{client, instant(q.Since), instant(q.Until), q.Action}, fields, func() (err error) {
		e.Periods, err = trail.ParsePeriods(periods)
		if err != nil {
			return err
		}
		receive(e)
		return nil
	})
}
