package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// MySQL's = takes '12abc' for 12, and under most collations é for e. So the values of a match are first put into a temporary table,
// in the column's own kind of type and only if they are spelt exactly, and texts are compared by a digest of their UTF-8.

const (
	givenTable sqlname.Identifier = "retention_given"

	integerSpelling = `'^(0|-?[1-9][0-9]{0,64})\z'`
	uuidSpelling    = `'^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\z'`
	// standardUUID has a version and the usual variant.
	standardUUID = `'^[0-9a-fA-F]{8}-?[0-9a-fA-F]{4}-?[1-8][0-9a-fA-F]{3}-?[89abAB]'`

	// subjectText is a subject, which is kept as the bytes of its UTF-8.
	subjectText = "CONVERT(subject USING utf8mb4)"
	bareSubject = "TRIM(" + subjectText + ")"
	uuidBytes   = "UNHEX(REPLACE(" + bareSubject + ", '-', ''))"
)

// wanted is a temporary table of the values that a column is to have, each with its subject.
type wanted struct {
	table  string
	column rowfile.Column
	// isCaseless is set for a text that is compared with UUIDs.
	isCaseless bool
}

// reading turns the subjects that meet a condition into values.
type reading struct{ value, condition string }

func spelt(pattern string) string { return bareSubject + " REGEXP " + pattern }

// readings gives the type of the values, and the ways in which a subject stands for one.
func (w wanted) readings() (declared string, all []reading) {
	c := w.column
	decimal := fmt.Sprintf("DECIMAL(%d, %d)", maxDecimalDigits, c.Scale)
	number := fmt.Sprintf("CAST(%s AS %s)", bareSubject, decimal)
	switch equality := c.Equality(); {
	case equality.IsText():
		converted := fmt.Sprintf("CONVERT(%s USING %s)", w.text(), charsetOf(c))
		return "longtext" + collationSQL(c), []reading{{converted, inUTF8(converted) + " = " + inUTF8(w.text())}}
	case equality == rowfile.AsBoolean:
		return "tinyint", []reading{{"subject = 'true'", "subject IN ('true', 'false')"}}
	case equality == rowfile.AsDate:
		return "date", []reading{{"CAST(" + bareSubject + " AS DATE)", spelt(`'^[0-9]{4}-[0-9]{2}-[0-9]{2}\z'`)}}
	case equality == rowfile.AsNetwork:
		return c.BaseType(), []reading{{bareSubject, "TRUE"}}
	case c.Form == rowfile.UUID:
		return "uuid", []reading{{uuidBytes, spelt(uuidSpelling)}}
	case equality == rowfile.AsUUID:
		// UUID_TO_BIN can put the parts of the time in another order, and nothing says whether it did.
		swapped := fmt.Sprintf("CONCAT(SUBSTRING(%[1]s, 7, 2), SUBSTRING(%[1]s, 5, 2), SUBSTRING(%[1]s, 1, 4), SUBSTRING(%[1]s, 9))", uuidBytes)
		return "binary(16)", []reading{{uuidBytes, spelt(uuidSpelling)}, {swapped, spelt(uuidSpelling) + " AND " + spelt(standardUUID)}}
	case c.Scale > 0: // Only Spell gives such values, and none that would be rounded.
		return decimal, []reading{{number, "TRUE"}}
	}
	return decimal, []reading{{number, spelt(integerSpelling)}}
}

// text is a subject as a column of text would have it.
func (w wanted) text() string {
	if w.column.BaseType() == "char" {
		return "RTRIM(" + subjectText + ")"
	}
	return subjectText
}

func (w wanted) digest(text string) string {
	text = "CONVERT(" + text + " USING utf8mb4)"
	if w.isCaseless {
		text = "LOWER(" + text + ")"
	}
	return "UNHEX(SHA2(" + text + ", 256))"
}

// isNarrowed reports whether the server's own = is true of every match, and so may pick the candidates by an index.
// Some character sets have two codes for one character.
func (w wanted) isNarrowed() bool {
	c := w.column
	hasOneCode := slices.Contains([]string{"utf8mb4", "utf8mb3", "utf8", "latin1", "ascii"}, charsetOf(c))
	return hasOneCode && c.BaseType() != "set" && (!w.isCaseless || strings.HasSuffix(c.Collation, "_ci"))
}

// A pairing gives what a row's value and a wanted one must have equal.
type pairing func(value string) (ofRow, ofWanted string)

func (w wanted) pairs(value string) (ofRow, ofWanted string) {
	switch {
	case w.column.BaseType() == "year", w.column.BaseType() == "bit": // An index would take 24 for the YEAR 2024.
		return value + " + 0", "retention_value"
	case !w.column.Equality().IsText():
		return value, "retention_value"
	case w.isNarrowed():
		return value + ", " + w.digest(value), "retention_value, retention_digest"
	}
	return w.digest(value), "retention_digest"
}

// collatedPairs are also equal for a text that only the column's collation takes for the value.
func (w wanted) collatedPairs(value string) (ofRow, ofWanted string) {
	if w.column.Equality().IsText() && w.isNarrowed() {
		return value, "retention_value"
	}
	return w.pairs(value)
}

// sql is true of the rows that have one of the values.
func (w wanted) sql() string { return w.among(w.pairs) }

func (w wanted) collatedSQL() string { return w.among(w.collatedPairs) }

func (w wanted) among(pairs pairing) string {
	ofRow, ofWanted := pairs(nameOf(w.column))
	return fmt.Sprintf("(%s) IN (SELECT %s FROM %s)", ofRow, ofWanted, w.table)
}

// subjectsIn selects the subject of each row of a table that has one, or a similar text.
func (w wanted) subjectsIn(table string) string {
	ofRow, ofWanted := w.collatedPairs("retention_rows." + nameOf(w.column))
	return fmt.Sprintf("SELECT retention_subject FROM %s JOIN %s AS retention_rows ON (%s) = (%s)", w.table, table, ofRow, ofWanted)
}

// loadWanted fills the temporary table with a number, from a query that gives a column named subject.
func (c *conn) loadWanted(ctx context.Context, number int, column rowfile.Column, subjects string, requested queue.Kind) (wanted, error) {
	name := sqlname.Identifier(fmt.Sprint("retention_wanted_", number))
	w := wanted{table: c.temporary(name), column: column, isCaseless: requested == queue.UUID}
	if _, err := typeSQL(comparedAs(column, nil)); err != nil {
		return w, err
	}
	declared, readings := w.readings()
	digest, index := "NULL", "KEY (retention_value)"
	if column.Equality().IsText() {
		digest, index = w.digest(w.text()), "KEY (retention_digest), KEY (retention_value(64))"
	}
	subject := fmt.Sprintf("retention_subject varbinary(%d)", queue.MaxSubjectBytes)
	if err := c.createTemporary(ctx, name, subject, "retention_value "+declared+" NULL", "retention_digest binary(32)", index); err != nil {
		return w, err
	}
	for _, r := range readings {
		// A text that the character set lacks raises a warning, which would otherwise be an error.
		insert := fmt.Sprintf("INSERT IGNORE INTO %s (retention_subject, retention_value, retention_digest) SELECT subject, %s, %s FROM (%s) AS subjects WHERE %s",
			w.table, r.value, digest, subjects, r.condition)
		if _, err := c.exec(ctx, insert); err != nil {
			return w, err
		}
	}
	return w, nil
}

// loadValues takes a column as the table that is searched has it.
func (c *conn) loadValues(ctx context.Context, number int, column rowfile.Column, v rds.ColumnValues) (wanted, error) {
	if v.Subjects != nil {
		r := requests(v.Subjects.Requests)
		subjects, err := inspector{c}.selectSubjects(ctx, r, v.Subjects.Subjects)
		if err != nil {
			return wanted{}, err
		}
		return c.loadWanted(ctx, number, column, subjects, r.Kind)
	}
	if err := c.createTemporary(ctx, givenTable, "subject longblob"); err != nil {
		return wanted{}, err
	}
	given := inserter{conn: c, statement: "INSERT INTO " + c.temporary(givenTable) + " (subject)"}
	for _, value := range v.Values {
		if err := given.add(ctx, []parameter{bound(value)}); err != nil {
			return wanted{}, err
		}
	}
	if err := given.flush(ctx); err != nil {
		return wanted{}, err
	}
	return c.loadWanted(ctx, number, column, "SELECT subject FROM "+c.temporary(givenTable), 0)
}
