package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"terraform-provider-retention/internal/trail"
)

// createTrail gives a new trail the readers and the writers of the ledger, which another user may own. It lets none of them change or delete an event.
// The key lets a publication take the table in, and serves a read by time.
const createTrail = `
DO $$ DECLARE holder record; BEGIN
	IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'retention' AND tablename = 'trail') THEN RETURN; END IF;
	CREATE TABLE retention.trail (
		id bigint GENERATED ALWAYS AS IDENTITY, client text NOT NULL, happened_at timestamptz NOT NULL, table_name text NOT NULL,
		action text NOT NULL, place text NOT NULL, first_period text NOT NULL, last_period text NOT NULL, periods text NOT NULL,
		row_count bigint NOT NULL, byte_count bigint NOT NULL, detail text NOT NULL, reference text NOT NULL,
		via text NOT NULL, database_user text NOT NULL, aws_identity text NOT NULL,
		PRIMARY KEY (happened_at, id));
	FOR holder IN
		SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name
		FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
		WHERE oid = to_regclass('retention.slices') AND privilege_type IN ('SELECT', 'INSERT')
	LOOP
		EXECUTE format('GRANT %s ON retention.trail TO %s', holder.privilege_type, holder.name);
	END LOOP;
END $$`

const (
	// insertEvent names the user who logged in, since the clone of a rotated user acts under the original's name.
	insertEvent = `INSERT INTO retention.trail (client, happened_at, table_name, action, place, first_period, last_period, periods,
		row_count, byte_count, detail, reference, via, database_user, aws_identity) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, session_user, $14)`
	selectEvents = `SELECT happened_at, table_name, action, place, periods, row_count, byte_count, detail, reference, via, database_user, aws_identity
		FROM retention.trail WHERE client = $1 AND happened_at >= $2 AND happened_at < coalesce($3::timestamptz, 'infinity') AND $4 IN ('', action)`
)

func (s source) hasTrail(ctx context.Context) (exists bool, err error) {
	err = s.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'retention' AND tablename = 'trail')").Scan(&exists)
	return exists, err
}

func (s source) PrepareTrail(ctx context.Context) error {
	exists, err := s.hasTrail(ctx)
	if err != nil || exists {
		return err
	}
	return createOnce(ctx, s.conn, "the audit trail", func() (bool, error) { return s.hasTrail(ctx) }, createTrail)
}

func (t transaction) Record(ctx context.Context, client string, events []trail.Event) error {
	for _, e := range events {
		_, err := t.conn.Exec(ctx, insertEvent, client, e.At, e.Table, e.Action, e.Place, e.Periods.First().String(), e.Periods.Last().String(), e.Periods.String(),
			e.Rows, e.Bytes, e.Detail, string(e.Reference), e.Via, e.AWSIdentity)
		if err != nil {
			return classify(err)
		}
	}
	return nil
}

func (s source) ReadTrail(ctx context.Context, client string, q trail.Query, receive func(trail.Event)) error {
	exists, err := s.hasTrail(ctx)
	if err != nil || !exists {
		return err
	}
	until := pgtype.Timestamptz{Time: q.Until, Valid: !q.Until.IsZero()}
	rows, _ := s.conn.Query(ctx, selectEvents, client, q.Since, until, q.Action) // The rows carry the error.
	var e trail.Event
	var periods string
	fields := []any{&e.At, &e.Table, &e.Action, &e.Place, &periods, &e.Rows, &e.Bytes, &e.Detail, &e.Reference, &e.Via, &e.DatabaseUser, &e.AWSIdentity}
	_, err = pgx.ForEachRow(rows, fields, func() (err error) {
		e.At = e.At.UTC()
		e.Periods, err = trail.ParsePeriods(periods)
		if err != nil {
			return err
		}
		receive(e)
		return nil
	})
	return err
}
