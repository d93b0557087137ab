package rds_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/postgres"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestASourceMatchesRowsWhateverTheirTime(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "this source")
	w := parallelWorld(t, `CREATE TABLE people (id int PRIMARY KEY, at timestamptz, name char(5), net inet, boss int REFERENCES people ON DELETE CASCADE);
		INSERT INTO people VALUES (1, NULL, 'ann', '10.0.0.1', 1), (2, '2025-01-01Z', 'ann', '10.0.0.1', NULL), (3, '2025-02-01Z', 'ann', '10.0.0.1', NULL),
		(4, '2025-02-01Z', 'bob', '10.0.0.1', 3), (5, '2025-02-01Z', 'ann', '10.0.0.1', NULL), (6, '2025-02-01Z', 'ann', '10.0.0.2', NULL)`)
	ctx := t.Context()
	source := check.Must(postgres.Open(ctx, func(ctx context.Context) (rds.Login, error) { return w.client.Database.Login(ctx, w.AWS) }))
	defer source.Close(ctx)
	live := check.Must(source.Describe(ctx, public("people")))
	held := check.Must(period.ParseAs(period.Day, "2025-01-01"))
	m := rds.ValueMatch{
		Selection: rds.Selection{Description: live, Time: rds.TimeColumn{Column: live.Columns[1]}, Obstacles: []rds.Obstacle{{Path: check.Must(source.References(ctx, live.Name))}}},
		Values:    []rds.ColumnValues{{Column: live.Columns[2], Values: []string{"ann", "o'x"}}, {Column: live.Columns[3], Values: []string{"10.0.0.1/32"}}},
		Spared:    []period.Range{{From: held, Through: held}},
	}
	check.Equal(t, rds.MatchCount{Free: 2, Spared: 1, Referred: 1}, check.Must(source.CountMatches(ctx, m)))

	var body bytes.Buffer
	writer := check.Must(rowfile.NewWriter(live.Columns))
	writer.Begin(&body)
	check.NoError(t, source.ReadAll(ctx, live, writer.Add))
	check.NoError(t, writer.End())
	var hot, archived rowfile.Fingerprint
	check.NoError(t, source.ReadMatches(ctx, m, hot.Add))
	check.NoError(t, source.MatchFile(ctx, m, check.Must(rowfile.Open(bytes.NewReader(body.Bytes()), int64(body.Len()))), archived.Add))
	check.Equal(t, int64(4), hot.Rows)
	check.Equal(t, hot, archived)

	for _, want := range []int64{1, 1, 0} {
		tx := check.Must(source.BeginUnrecorded(ctx))
		check.Equal(t, want, check.Must(tx.DeleteMatches(ctx, m, 1)))
		check.NoError(t, tx.Commit(ctx))
	}
	w.wantIDsIn("people", "2 3 4 6")

	m.Values = []rds.ColumnValues{{Column: live.Columns[0], Values: []string{"secret"}}}
	_, err := source.CountMatches(ctx, m)
	check.Error(t, err, "22P02")
	check.Equal(t, false, strings.Contains(err.Error(), "secret"))
}
