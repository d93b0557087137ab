package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
)

type cursor struct {
	login       rds.LoginFunc
	rows        selection
	lockTimeout time.Duration

	conn *conn
	day  period.Period
	// covered are the extents to leave out. Only the server can order them, so the first chunk of a day turns them into gaps.
	covered   []extent
	isSeeking bool
	gaps      []extent
	// overflows counts the tries at this chunk that did not fit in a file.
	overflows int
}

func (s source) Export(rows rds.Selection, lockTimeout time.Duration) rds.Cursor {
	return &cursor{login: s.login, rows: selection(rows), lockTimeout: lockTimeout}
}

func (c *cursor) Close(context.Context) {
	if c.conn != nil {
		c.conn.close()
	}
}

// Seek takes the whole day, as a survey does.
func (c *cursor) Seek(day period.Period, surveyed []rds.RangeCount, skipped []rds.Range) error {
	c.day = day
	c.isSeeking = len(surveyed) > 0
	c.covered = nil
	c.gaps = nil
	for _, r := range skipped {
		e, err := parseExtent(r)
		if err != nil {
			return err
		}
		if !e.isEmpty {
			c.covered = append(c.covered, e)
		}
	}
	return nil
}

func (c *cursor) More() bool { return c.isSeeking || len(c.gaps) > 0 }

func (c *cursor) Next(ctx context.Context, size rds.ChunkSize, receive rowfile.Receiver) (rds.Range, error) {
	// This connection keeps nothing from one chunk to the next, so it may be replaced.
	if c.conn == nil || c.conn.isClosed() {
		conn, err := connect(ctx, c.login)
		if err != nil {
			return "", err
		}
		c.conn = conn
	}
	// Equal rows stay together, so a chunk that overflows again must end well before them.
	wanted := max(1, size.Wanted>>max(0, c.overflows-1))
	var chunk extent
	err := c.conn.inTransaction(ctx, func() (err error) {
		chunk, err = c.read(ctx, wanted, receive)
		return err
	})
	if errors.Is(err, rds.ErrChunkFull) {
		c.overflows++
		if wanted == 1 {
			return "", errors.New("it has more equal rows than fit in one file: give the table a primary key")
		}
		return "", err
	}
	c.overflows = 0
	if err != nil || chunk.isEmpty {
		return "", err
	}
	c.gaps[0].From = chunk.Before
	if slices.Equal(chunk.Before, c.gaps[0].Before) {
		c.gaps = c.gaps[1:]
	}
	return chunk.asRange(), nil
}

// read sends the first rows of the first gap, and gives their extent.
func (c *cursor) read(ctx context.Context, wanted int64, receive rowfile.Receiver) (extent, error) {
	if err := c.conn.lockTable(ctx, c.rows.Name, c.lockTimeout); err != nil {
		return extent{}, err
	}
	if err := c.rows.CheckUnchanged(ctx, inspector{c.conn}); err != nil {
		return extent{}, err
	}
	if c.isSeeking {
		if err := c.findGaps(ctx); err != nil {
			return extent{}, err
		}
		c.isSeeking = false
	}
	if len(c.gaps) == 0 {
		return extent{isEmpty: true}, nil
	}
	chunk, err := c.cut(ctx, c.gaps[0], wanted)
	if err != nil {
		return extent{}, err
	}
	way, err := inspector{c.conn}.planScan(ctx, c.rows, c.rows.within(c.day, chunk))
	if err != nil {
		return extent{}, err
	}
	send := func(to rowfile.Receiver) error {
		return c.conn.readBulk(ctx, c.rows, nil, way.sql(), func(row rowfile.Row, _ []driver.Value) error { return to(row) })
	}
	return chunk, rowfile.ReadAhead(ctx, send, receive)
}

// findGaps keeps to the key of the day's other copies, so that a new primary key makes no two extents overlap.
func (c *cursor) findGaps(ctx context.Context) error {
	if len(c.covered) == 0 {
		primary, err := inspector{c.conn}.PrimaryKey(ctx, c.rows.Name)
		c.gaps = []extent{{Key: c.rows.usableKey(primary)}}
		return err
	}
	key := c.covered[0].Key
	sorted, err := collect[int](ctx, c.conn, sortByStart(c.rows.order(key), c.covered))
	if err != nil {
		return err
	}
	c.gaps = nil
	var from tuple
	for _, i := range sorted {
		next := c.covered[i]
		if len(next.From) > 0 && !slices.Equal(from, next.From) {
			c.gaps = append(c.gaps, extent{Key: key, From: from, Before: next.From})
		}
		if len(next.Before) == 0 {
			return nil
		}
		from = next.Before
	}
	c.gaps = append(c.gaps, extent{Key: key, From: from})
	return nil
}

// sortByStart gives the indexes of some extents in order.
func sortByStart(order terms, extents []extent) string {
	starts := make([]string, len(extents))
	names := make([]string, len(order))
	for i, e := range extents {
		starts[i] = fmt.Sprintf("SELECT %d, %s", i, strings.Join(order.literals(e.From), ", "))
	}
	for i := range names {
		names[i] = fmt.Sprint("term", i)
	}
	return fmt.Sprintf("WITH starts (place, %[1]s) AS (%s) SELECT place FROM starts ORDER BY %[1]s", strings.Join(names, ", "), strings.Join(starts, " UNION ALL "))
}

// cut gives the start of a gap that has about the wanted number of rows.
// It cuts by time alone if that comes close, since any index that starts with the time serves such a cut.
func (c *cursor) cut(ctx context.Context, gap extent, wanted int64) (extent, error) {
	chunk := gap
	byTime := c.rows.timeTerms()
	if len(byTime) == 0 {
		return c.cutByKey(ctx, gap, "TRUE", wanted)
	}
	at, err := c.nth(ctx, gap, "TRUE", byTime, wanted)
	if err != nil || at == nil {
		return chunk, err
	}
	chunk.Before = at
	// If few rows have that time, the cut is close, and the rows before it need no count. But rows may be deleted meanwhile,
	// so in a gap that starts among the rows of one time, only the count shows that the cut does not lie before that start.
	if len(gap.From) <= len(byTime) {
		tooMany, err := c.nth(ctx, gap, byTime.among([]tuple{at}), byTime, wanted/10+1)
		if err != nil || tooMany == nil {
			return chunk, err
		}
	}
	var earlier int64
	if err := c.conn.scan(ctx, "SELECT COUNT(*) "+c.rows.source(c.day, chunk), nil, &earlier); err != nil {
		return chunk, err
	}
	if earlier >= wanted-wanted/10 {
		return chunk, nil
	}
	chunk, err = c.cutByKey(ctx, gap, byTime.among([]tuple{at}), wanted-earlier)
	if err != nil || !slices.Equal(chunk.Before, gap.Before) {
		return chunk, err
	}
	// No row of that time is left over, so the chunk ends with the next time.
	next, err := c.nth(ctx, gap, byTime.compare(">", at), byTime, 0)
	if next != nil {
		chunk.Before = next
	}
	return chunk, err
}

// cutByKey ends a chunk after some of the rows that meet a condition. Equal rows of a table with no key stay together.
func (c *cursor) cutByKey(ctx context.Context, gap extent, condition string, rows int64) (extent, error) {
	order := c.rows.order(gap.Key)
	last, err := c.nth(ctx, gap, condition, order, rows-1)
	if err != nil || last == nil {
		return gap, err
	}
	next, err := c.nth(ctx, gap, condition+" AND "+order.compare(">", last), order, 0)
	if next != nil {
		gap.Before = next
	}
	return gap, err
}

// nth gives the values of the row that follows n others, or nil.
func (c *cursor) nth(ctx context.Context, gap extent, condition string, order terms, n int64) (found tuple, err error) {
	query := fmt.Sprintf("SELECT %s %s AND %s ORDER BY %s LIMIT 1 OFFSET %d", order.printed(""), c.rows.source(c.day, gap), condition, order.sql(""), n)
	err = c.conn.stream(ctx, query, nil, func(values []driver.Value) error {
		found = tupleOf(values)
		return nil
	})
	return found, err
}
