package postgres

import (
	"fmt"
	"math"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A queue's subjects are joined, and are in no statement. Each is kept as text, and is cast to a column's type only
// if it is spelt so that the cast can neither fail nor round.

const (
	integerSpelling = `'^(0|-?[1-9][0-9]{0,37})$'`
	uuidSpelling    = `'^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$'`
)

// equalForms gives a column's value and a subject in the forms in which they are equal. A column of its own type can use its index.
func equalForms(column, subject string, kind, requested queue.Kind) (value, wanted string) {
	bare := "btrim(" + subject + ")"
	switch {
	case kind == queue.Integer:
		return column, fmt.Sprintf("CASE WHEN %[1]s ~ %[2]s THEN CASE WHEN %[1]s::numeric BETWEEN %[3]d AND %[4]d THEN %[1]s::bigint END END", bare, integerSpelling, math.MinInt64, math.MaxInt64)
	case kind == queue.LongInteger:
		return column, fmt.Sprintf("CASE WHEN %[1]s ~ %[2]s THEN %[1]s::numeric END", bare, integerSpelling)
	case kind == queue.UUID:
		return column, fmt.Sprintf("CASE WHEN %[1]s ~* %[2]s THEN %[1]s::uuid END", bare, uuidSpelling)
	case kind == queue.CaselessText || requested == queue.CaselessText || requested == queue.UUID:
		return "lower(" + column + "::text)", "lower(" + subject + ")"
	case kind == queue.PaddedText:
		return column + "::text", "rtrim(" + subject + ")"
	}
	return column + "::text", subject
}

// requests builds the statements on a request table, and on the tables in which its queue keeps its progress.
type requests rds.Requests

// subject has the default collation, which gives way to that of any column that it is compared with.
func (r requests) subject() string { return r.Column.SQL() + `::text COLLATE "default"` }

func (r requests) isUsable() string {
	return fmt.Sprintf("%[1]s ~ '[^[:space:]]' AND octet_length(%[1]s) <= %[2]d", r.subject(), queue.MaxSubjectBytes)
}

func (r requests) requested() string {
	return fmt.Sprintf("SELECT DISTINCT %s AS subject FROM %s WHERE %s", r.subject(), r.Table.SQL(), r.isUsable())
}

// isSubject is true of the rows whose column has one of some subjects.
func isSubject(column rowfile.Column, s rds.Subjects) string {
	r := requests(s.Requests)
	subjects := fmt.Sprintf("SELECT subject FROM %s WHERE batch <= %d", r.Progress.SQL(), s.Through)
	if s.AreRequested {
		subjects = r.requested()
	}
	value, wanted := equalForms(nameOf(column), "retention_subjects.subject", rds.KindOf(column), r.Kind)
	return fmt.Sprintf("%s IN (SELECT %s FROM (%s) AS retention_subjects OFFSET 0)", value, wanted, subjects)
}

// havingRowsIn selects the admitted subjects that a column of some rows has.
func (r requests) havingRowsIn(rows string, column sqlname.Identifier, kind queue.Kind) string {
	value, wanted := equalForms("retention_rows."+column.SQL(), "retention_admitted.subject", kind, r.Kind)
	return fmt.Sprintf("SELECT subject FROM %s AS retention_admitted WHERE EXISTS (SELECT FROM %s AS retention_rows WHERE %s = %s)", r.Progress.SQL(), rows, value, wanted)
}

// The primary keys let a publication of all tables pass the updates on. Statistics would keep a subject after its request is withdrawn.
func (r requests) create() string {
	return fmt.Sprintf(`CREATE TABLE %[1]s (subject text PRIMARY KEY, batch bigint NOT NULL, received_at timestamptz NOT NULL, completed_at timestamptz);
		CREATE TABLE IF NOT EXISTS %[2]s (slice_key text, subject text, PRIMARY KEY (slice_key, subject));
		CREATE TABLE IF NOT EXISTS %[3]s (name text PRIMARY KEY, batch bigint NOT NULL, body text NOT NULL);
		ALTER TABLE %[1]s ALTER subject SET STATISTICS 0;
		ALTER TABLE %[2]s ALTER subject SET STATISTICS 0`, r.Progress.SQL(), r.Kept.SQL(), r.Notes.SQL())
}

// census gives the fields of a queue.Census, in order.
func (r requests) census(hasProgress bool) string {
	progress := r.Progress.SQL()
	if !hasProgress {
		progress = "(SELECT NULL::text AS subject, 0::bigint AS batch, now() AS received_at, now() AS completed_at WHERE false)"
	}
	return fmt.Sprintf(`SELECT count(*) FILTER (WHERE p.subject IS NULL), count(*) FILTER (WHERE r.subject IS NULL),
		count(*) FILTER (WHERE r.subject = p.subject AND completed_at IS NULL), count(completed_at) FILTER (WHERE r.subject = p.subject),
		coalesce(max(batch) FILTER (WHERE r.subject = p.subject), 0), min(received_at) FILTER (WHERE r.subject = p.subject AND completed_at IS NULL),
		(SELECT count(*) FROM %s WHERE (%s) IS NOT TRUE), count(*) FILTER (WHERE p.subject IS NULL AND btrim(r.subject) !~ %s)
		FROM (%s) AS r FULL JOIN %s AS p ON r.subject = p.subject`, r.Table.SQL(), r.isUsable(), integerSpelling, r.requested(), progress)
}

// lastBatchNote outlasts the subjects of that batch. Every other note has batch 0.
const lastBatchNote = "last batch"

// setNote takes the name, the batch and the body.
func (r requests) setNote() string {
	return "INSERT INTO " + r.Notes.SQL() + " VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET batch = $2, body = $3"
}

// admit takes the batch and the time.
func (r requests) admit() string {
	return fmt.Sprintf("INSERT INTO %[1]s (subject, batch, received_at) SELECT subject, $1, $2 FROM (%[2]s) AS r WHERE NOT EXISTS (SELECT FROM %[1]s AS p WHERE p.subject = r.subject)",
		r.Progress.SQL(), r.requested())
}

func (r requests) forget() string {
	return fmt.Sprintf("DELETE FROM %s AS p WHERE NOT EXISTS (SELECT FROM (%s) AS r WHERE p.subject = r.subject)", r.Progress.SQL(), r.requested())
}

func (r requests) forgetKept() string {
	return fmt.Sprintf("DELETE FROM %s AS k WHERE NOT EXISTS (SELECT FROM %s AS p WHERE p.subject = k.subject)", r.Kept.SQL(), r.Progress.SQL())
}

// standing gives each subject through batch $2, and whether it has a row in the places, or in the slices whose keys are $1.
func (r requests) standing(places []queue.Place) string {
	kept := lists.Map(places, func(p queue.Place) string { return r.havingRowsIn(p.Table.SQL(), p.Column, p.Kind) })
	kept = append(kept, "SELECT DISTINCT subject FROM "+r.Kept.SQL()+" WHERE slice_key = ANY ($1)")
	return fmt.Sprintf("(SELECT subject, batch, completed_at, k.subject IS NOT NULL AS is_kept FROM %s LEFT JOIN (%s) AS k USING (subject) WHERE batch <= $2) AS s",
		r.Progress.SQL(), strings.Join(kept, " UNION "))
}

// isUnsettled takes as $3 the last batch that may become complete, and as $4 the last that is clean.
const isUnsettled = "CASE WHEN s.completed_at IS NULL THEN NOT is_kept AND s.batch <= $3 ELSE is_kept OR s.batch > $4 END"

func (r requests) tally(places []queue.Place) string {
	return fmt.Sprintf("SELECT count(*) FILTER (WHERE %s), count(*) FILTER (WHERE is_kept) FROM %s", isUnsettled, r.standing(places))
}

// settle takes the time as $5.
func (r requests) settle(places []queue.Place) string {
	return fmt.Sprintf("UPDATE %s AS p SET completed_at = CASE WHEN s.completed_at IS NULL THEN $5::timestamptz END FROM %s WHERE p.subject = s.subject AND %s",
		r.Progress.SQL(), r.standing(places), isUnsettled)
}
