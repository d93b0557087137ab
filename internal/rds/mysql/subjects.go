package mysql

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A queue's subjects are copied by the server, and are in no statement. Each is kept as the bytes of its UTF-8, which no collation joins with another's.

// requests builds the statements on a request table, and on the tables in which its queue keeps its progress.
type requests rds.Requests

// subject is a request's value as text.
func (r requests) subject(c rowfile.Column) string {
	value := nameOf(c)
	switch {
	case c.Form == rowfile.Bytea:
		value = fmt.Sprintf("LOWER(INSERT(INSERT(INSERT(INSERT(HEX(%s), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-'))", value)
	case r.Kind == queue.Integer || r.Kind == queue.LongInteger: // ZEROFILL
		value += " + 0"
	case c.Form == rowfile.UUID:
		value = "CAST(" + value + " AS CHAR)"
	}
	return "CONVERT(" + value + " USING utf8mb4)"
}

func (r requests) isUsable(c rowfile.Column) string {
	return fmt.Sprintf("%[1]s REGEXP '[^[:space:]]' AND LENGTH(%[1]s) <= %[2]d", r.subject(c), queue.MaxSubjectBytes)
}

// requested gives the subjects a length, as the server indexes no longer ones in a join.
func (r requests) requested(c rowfile.Column) string {
	return fmt.Sprintf("SELECT DISTINCT LEFT(CAST(%s AS BINARY), %d) AS subject FROM %s WHERE %s", r.subject(c), queue.MaxSubjectBytes, r.Table.SQL(), r.isUsable(c))
}

func (r requests) admitted() string { return "SELECT subject FROM " + r.Progress.SQL() }

func (i inspector) subjectColumn(ctx context.Context, r requests) (rowfile.Column, error) {
	live, err := i.Describe(ctx, r.Table)
	if err != nil {
		return rowfile.Column{}, err
	}
	at := rowfile.Index(live.Columns, string(r.Column))
	if at < 0 || rds.KindOf(live.Columns[at]) != r.Kind {
		return rowfile.Column{}, fmt.Errorf("column %s of %s was changed meanwhile; nothing is lost: run again", r.Column, r.Table)
	}
	return live.Columns[at], nil
}

// selectSubjects gives a query with a column named subject.
func (i inspector) selectSubjects(ctx context.Context, r requests, which queue.Subjects) (string, error) {
	if !which.AreRequested {
		return fmt.Sprintf("%s WHERE batch <= %d", r.admitted(), which.Through), nil
	}
	column, err := i.subjectColumn(ctx, r)
	return r.requested(column), err
}

// create makes the progress table last, as that stands for them all.
func (r requests) create() []string {
	table := func(name sqlname.Relation, columns string) string {
		return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", name.SQL(), columns, innoDB)
	}
	return []string{
		table(r.Notes, "name VARBINARY(3000) PRIMARY KEY, batch BIGINT NOT NULL, body LONGTEXT NOT NULL"),
		table(r.Kept, "slice_key VARBINARY(2000), "+subjectDefinition+", PRIMARY KEY (slice_key, subject)"),
		table(r.Progress, subjectDefinition+" PRIMARY KEY, batch BIGINT NOT NULL, received_at DATETIME(6) NOT NULL, completed_at DATETIME(6)"),
	}
}

var subjectDefinition = fmt.Sprintf("subject VARBINARY(%d)", queue.MaxSubjectBytes)

// noProgress stands for the progress table until that is made.
const noProgress = "(SELECT CAST('' AS BINARY) AS subject, 0 AS batch, NOW() AS received_at, NOW() AS completed_at LIMIT 0)"

// census gives the fields of a queue.Census, in order.
func (r requests) census(c rowfile.Column, progress string) string {
	return fmt.Sprintf(`SELECT COUNT(*) - COUNT(batch), (SELECT COUNT(*) FROM %[1]s AS admitted) - COUNT(batch), COUNT(batch) - COUNT(completed_at), COUNT(completed_at),
		COALESCE(MAX(batch), 0), MIN(IF(completed_at IS NULL, received_at, NULL)), (SELECT COUNT(*) FROM %[2]s WHERE (%[3]s) IS NOT TRUE),
		COUNT(IF(batch IS NULL AND NOT (%[4]s), 1, NULL))
		FROM (%[5]s) AS r LEFT JOIN %[1]s AS p USING (subject)`, progress, r.Table.SQL(), r.isUsable(c), spelt(integerSpelling), r.requested(c))
}

// lastBatchNote outlasts the subjects of that batch. Every other note has batch 0.
const lastBatchNote = "last batch"

// lock takes the one row that every change of the queue's tables waits for.
func (r requests) lock() string {
	return fmt.Sprintf("INSERT INTO %s VALUES (%s, 0, '') ON DUPLICATE KEY UPDATE batch = batch", r.Notes.SQL(), literal(lastBatchNote))
}

// setNote takes the name, the batch and the body.
func (r requests) setNote() string { return "REPLACE INTO " + r.Notes.SQL() + " VALUES (?, ?, ?)" }

// admit takes the batch and the time.
func (r requests) admit(c rowfile.Column) string {
	return fmt.Sprintf("INSERT INTO %[1]s (subject, batch, received_at) SELECT subject, ?, ? FROM (%[2]s) AS r LEFT JOIN %[1]s AS p USING (subject) WHERE p.batch IS NULL",
		r.Progress.SQL(), r.requested(c))
}

// forget takes a copy of the requested subjects, since a DELETE would lock the requests that it read.
func (r requests) forget(requested string) string {
	return fmt.Sprintf("DELETE p FROM %s AS p LEFT JOIN %s AS r ON r.subject = p.subject WHERE r.subject IS NULL", r.Progress.SQL(), requested)
}

func (r requests) forgetKept() string {
	return fmt.Sprintf("DELETE k FROM %s AS k LEFT JOIN %s AS p ON p.subject = k.subject WHERE p.subject IS NULL", r.Kept.SQL(), r.Progress.SQL())
}

// standing joins each subject to its row among those that are kept.
func (r requests) standing(kept string) string {
	return fmt.Sprintf("%s AS p LEFT JOIN %s AS k ON k.subject = p.subject", r.Progress.SQL(), kept)
}

func isUnsettled(c queue.Completion) string {
	return fmt.Sprintf("IF(completed_at IS NULL, k.subject IS NULL AND batch <= %d, k.subject IS NOT NULL OR batch > %d)", c.Completes(), c.Clean)
}

func (r requests) tally(kept string, c queue.Completion) string {
	return fmt.Sprintf("SELECT COUNT(IF(%s, 1, NULL)), COUNT(k.subject) FROM %s WHERE batch <= %d", isUnsettled(c), r.standing(kept), c.Searched)
}

// settle takes the time.
func (r requests) settle(kept string, c queue.Completion) string {
	return fmt.Sprintf("UPDATE %s SET completed_at = IF(completed_at IS NULL, CAST(? AS DATETIME(6)), NULL) WHERE batch <= %d AND %s", r.standing(kept), c.Searched, isUnsettled(c))
}
