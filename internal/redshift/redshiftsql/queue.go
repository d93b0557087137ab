package redshiftsql

import (
	"fmt"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// Queue builds the statements on a request table, and on the tables in which its queue keeps its progress.
type Queue struct {
	Requests sqlname.Relation
	Column   sqlname.Identifier
	IsText   bool
	// MaxBytes is the length of the longest subject.
	MaxBytes              int
	Progress, Kept, Notes sqlname.Relation
}

// SubjectColumn is a column of a table that has subjects.
type SubjectColumn struct {
	Table  sqlname.Relation
	Column sqlname.Identifier
	IsText bool
}

// Create makes the queue's tables.
func (q Queue) Create() []Statement {
	return []Statement{
		statementf("CREATE TABLE %s (subject VARCHAR(%d) NOT NULL, batch BIGINT NOT NULL, received_at TIMESTAMP NOT NULL, completed_at TIMESTAMP) DISTSTYLE ALL", q.Progress.SQL(), q.MaxBytes),
		statementf("CREATE TABLE IF NOT EXISTS %s (slice_key VARCHAR(32) NOT NULL, subject VARCHAR(%d) NOT NULL) DISTSTYLE ALL", q.Kept.SQL(), q.MaxBytes),
		statementf("CREATE TABLE IF NOT EXISTS %s (name VARCHAR(1024) NOT NULL, batch BIGINT NOT NULL, body VARCHAR(65535) NOT NULL) DISTSTYLE ALL", q.Notes.SQL()),
	}
}

func (q Queue) usable() string {
	return fmt.Sprintf("%[1]s WHERE %[2]s ~ '[^[:space:]]' AND OCTET_LENGTH(%[2]s) <= %[3]d", q.Requests.SQL(), asSubject(q.Column, q.IsText), q.MaxBytes)
}

// Requested are the subjects of the request table.
func (q Queue) Requested() Subjects {
	return Subjects(fmt.Sprintf("SELECT DISTINCT CAST(%s AS VARCHAR(%d)) AS subject FROM %s", asSubject(q.Column, q.IsText), q.MaxBytes, q.usable()))
}

// Admitted are the subjects through a batch.
func (q Queue) Admitted(through int64) Subjects {
	return Subjects(fmt.Sprintf("SELECT subject FROM %s WHERE batch <= %d", q.Progress.SQL(), through))
}

// Census gives the numbers of new, withdrawn, open and complete subjects; the highest batch and the earliest open time among the last two;
// the number of new subjects that are no integers; and, in the same row, that of the requests that name no subject.
func (q Queue) Census(hasProgress bool) Statement {
	progress := q.Progress.SQL()
	if !hasProgress {
		progress = "(SELECT CAST(NULL AS VARCHAR) AS subject, 0 AS batch, CAST(NULL AS TIMESTAMP) AS received_at, CAST(NULL AS TIMESTAMP) AS completed_at)"
	}
	const isNew, stands = "r.subject IS NOT NULL AND p.subject IS NULL", "r.subject = p.subject"
	count := func(condition string) string { return "COUNT(CASE WHEN " + condition + " THEN 1 END)" }
	numbers := strings.Join([]string{
		count(isNew) + " AS new_subjects",
		count("r.subject IS NULL AND p.subject IS NOT NULL") + " AS withdrawn",
		count(stands+" AND p.completed_at IS NULL") + " AS open_subjects",
		count(stands+" AND p.completed_at IS NOT NULL") + " AS completed",
		"NVL(MAX(CASE WHEN " + stands + " THEN p.batch END), 0) AS highest",
		"TO_CHAR(MIN(CASE WHEN " + stands + " AND p.completed_at IS NULL THEN p.received_at END), 'YYYY-MM-DD HH24:MI:SS') AS oldest",
		count(isNew+" AND BTRIM(r.subject) !~ '^(0|-?[1-9][0-9]*)$'") + " AS non_integers",
	}, ", ")
	return statementf("SELECT subjects.*, requests.all_rows - usable.all_rows FROM (SELECT %s FROM (%s) AS r FULL JOIN %s AS p ON r.subject = p.subject) AS subjects, "+
		"(SELECT COUNT(*) AS all_rows FROM %s) AS requests, (SELECT COUNT(*) AS all_rows FROM %s) AS usable",
		numbers, q.Requested(), progress, q.Requests.SQL(), q.usable()).Private()
}

// lastBatchNote outlasts the subjects of that batch. Every other note has batch 0.
const lastBatchNote = "'last batch'"

// SelectNotes gives each note's name, batch and body.
func (q Queue) SelectNotes() Statement {
	return statementf("SELECT name, batch, body FROM %s", q.Notes.SQL())
}

// SetNote stores a note, or removes it if it is empty.
func (q Queue) SetNote(name, body string) []Statement {
	remove := statementf("DELETE FROM %s WHERE name = %s", q.Notes.SQL(), Literal(name))
	if body == "" {
		return []Statement{remove}
	}
	return []Statement{remove, statementf("INSERT INTO %s VALUES (%s, 0, %s)", q.Notes.SQL(), Literal(name), Literal(body))}
}

func timestamp(at time.Time) string {
	return "CAST(" + Literal(at.UTC().Format(time.DateTime)) + " AS TIMESTAMP)"
}

// Admit gives the new subjects a batch, after guards that no such batch was given and that they are no more than the limit.
func (q Queue) Admit(batch, limit int64, at time.Time) []Statement {
	fresh := fmt.Sprintf("(%s) AS r WHERE r.subject NOT IN (SELECT subject FROM %s)", q.Requested(), q.Progress.SQL())
	return []Statement{
		Guard("COUNT(*) = 0", fmt.Sprintf("(SELECT batch FROM %s UNION ALL SELECT batch FROM %s) AS given WHERE batch >= %d", q.Notes.SQL(), q.Progress.SQL(), batch)),
		Guard(fmt.Sprintf("COUNT(*) <= %d", limit), fresh).Private(),
		statementf("INSERT INTO %s (subject, batch, received_at) SELECT r.subject, %d, %s FROM %s", q.Progress.SQL(), batch, timestamp(at), fresh).Private(),
		statementf("DELETE FROM %s WHERE name = %s", q.Notes.SQL(), lastBatchNote),
		statementf("INSERT INTO %s VALUES (%s, %d, '')", q.Notes.SQL(), lastBatchNote, batch),
	}
}

// Forget removes the subjects that are no longer requested.
func (q Queue) Forget() []Statement {
	return []Statement{statementf("DELETE FROM %s WHERE subject NOT IN (%s)", q.Progress.SQL(), q.Requested()).Private(), q.forgetKept()}
}

func (q Queue) forgetKept() Statement {
	return statementf("DELETE FROM %s WHERE subject NOT IN (SELECT subject FROM %s)", q.Kept.SQL(), q.Progress.SQL()).Private()
}

// Clear leaves only the number of the last batch.
func (q Queue) Clear() []Statement {
	return []Statement{
		statementf("DELETE FROM %s", q.Progress.SQL()),
		statementf("DELETE FROM %s", q.Kept.SQL()),
		statementf("DELETE FROM %s WHERE name <> %s", q.Notes.SQL(), lastBatchNote),
	}
}

// havingRowsIn selects the admitted subjects that a column has.
func (q Queue) havingRowsIn(c SubjectColumn) string {
	return fmt.Sprintf("SELECT retention_admitted.subject FROM %s AS retention_admitted WHERE %s IN (SELECT %s FROM %s)",
		q.Progress.SQL(), spelling("retention_admitted.subject", c.IsText), asSubject("retention_subject", c.IsText),
		fmt.Sprintf("(SELECT retention_rows.%s AS retention_subject FROM %s AS retention_rows) AS retention_values", c.Column.SQL(), c.Table.SQL()))
}

// RecordKept stores under a key the admitted subjects that a column has, and then gives their number.
func (q Queue) RecordKept(key string, in SubjectColumn) []Statement {
	own := fmt.Sprintf("%s WHERE slice_key = %s", q.Kept.SQL(), Literal(key))
	return []Statement{
		statementf("DELETE FROM %s", own),
		statementf("INSERT INTO %s SELECT %s, subject FROM (%s) AS kept", q.Kept.SQL(), Literal(key), q.havingRowsIn(in)).Private(),
		statementf("SELECT COUNT(*) FROM %s", own),
	}
}

// SelectCoveringKeys gives enough of some keys to have every subject that is recorded under any of them.
func (q Queue) SelectCoveringKeys(keys []string) Statement {
	return statementf("SELECT DISTINCT first_key FROM (SELECT MIN(slice_key) AS first_key FROM %s WHERE slice_key IN (%s) GROUP BY subject) AS covering",
		q.Kept.SQL(), joinEach(keys, ", ", Literal))
}

// Completion says which subjects have no row left.
type Completion struct {
	// A subject through Completes may become complete. One after Clean, and through Searched, is not.
	Completes, Clean, Searched int64
	// The subjects that are recorded under the Keys, and those in the Columns, are not complete.
	Keys    []string
	Columns []SubjectColumn
}

func (q Queue) kept(c Completion) string {
	// No key is empty, and IN takes no empty list.
	recorded := fmt.Sprintf("SELECT subject FROM %s WHERE slice_key IN (%s)", q.Kept.SQL(), joinEach(append([]string{""}, c.Keys...), ", ", Literal))
	return "SELECT DISTINCT subject FROM (" + strings.Join(append([]string{recorded}, lists.Map(c.Columns, q.havingRowsIn)...), " UNION ALL ") + ") AS kept"
}

// Tally gives the number of subjects that Settle would change, and of those that still have a row.
func (q Queue) Tally(c Completion) Statement {
	return statementf("SELECT COUNT(CASE WHEN p.completed_at IS NULL AND k.subject IS NULL AND p.batch <= %d THEN 1 "+
		"WHEN p.completed_at IS NOT NULL AND (k.subject IS NOT NULL OR p.batch > %d) THEN 1 END), COUNT(k.subject) "+
		"FROM %s AS p LEFT JOIN (%s) AS k ON k.subject = p.subject WHERE p.batch <= %d", c.Completes, c.Clean, q.Progress.SQL(), q.kept(c), c.Searched).Private()
}

// Settle records which subjects are complete, and which no longer are.
func (q Queue) Settle(c Completion, at time.Time) []Statement {
	progress := q.Progress.SQL()
	return []Statement{
		statementf("UPDATE %s SET completed_at = %s WHERE completed_at IS NULL AND batch <= %d", progress, timestamp(at), c.Completes),
		statementf("UPDATE %s SET completed_at = NULL WHERE batch > %d AND batch <= %d", progress, c.Clean, c.Searched),
		statementf("UPDATE %s SET completed_at = NULL WHERE subject IN (%s)", progress, q.kept(c)).Private(),
		q.forgetKept(),
	}
}
