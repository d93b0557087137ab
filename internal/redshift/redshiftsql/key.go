package redshiftsql

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// Lineage is the stored columns that hold one column's values: the one in use, and then those from before its type was widened.
type Lineage []Column

// value reads the column from whichever of the stored columns a relation has. read gives "" for one that it lacks.
func (l Lineage) value(read func(stored Column) string) string {
	var values []string
	for _, stored := range l {
		switch value := read(stored); {
		case value == "":
		case stored.Type == l[0].Type:
			values = append(values, value)
		default:
			values = append(values, l[0].Type.cast(value))
		}
	}
	switch len(values) {
	case 0:
		return l[0].Type.cast("NULL")
	case 1:
		return values[0]
	}
	return "COALESCE(" + strings.Join(values, ", ") + ")"
}

// inArchive reads the external table, under the alias a.
func inArchive(stored Column) string { return stored.Type.decode("a." + stored.StoredAs.SQL()) }

// inTable reads the source's table, under the alias h.
func (s Source) inTable(stored Column) string {
	if own, found := s.Stored(stored.StoredAs); found {
		return "h." + own.Name.SQL()
	}
	return ""
}

// inStage reads the staging table of files that have the source's columns.
func (s Source) inStage(stored Column) string {
	if own, found := s.Stored(stored.StoredAs); found {
		return own.Type.decode(stage.SQL() + "." + own.StoredAs.SQL())
	}
	return ""
}

// Key is the columns that make two rows versions of one row. Keys are compared by value, never by hash.
// A key with a NULL in it equals no other.
type Key []Lineage

// CanBeKey reports whether two values of the type are equal only if they are the same.
func (t Type) CanBeKey() bool { return t.Base != Real && t.Base != Double && t.Base != Super }

func (k Key) values(read func(Column) string) []string {
	return lists.Map(k, func(column Lineage) string {
		if column[0].Type.IsText() { // Redshift ignores trailing blanks, and Spectrum may not.
			return "RTRIM(" + column.value(read) + ")"
		}
		return column.value(read)
	})
}

// names are those under which a subquery gives the key, each after a prefix.
func (k Key) names(prefix string) []string {
	names := make([]string, len(k))
	for i := range k {
		names[i] = fmt.Sprintf("%skey_%d", prefix, i+1)
	}
	return names
}

func (k Key) list() string { return strings.Join(k.names(""), ", ") }

func (k Key) selectList(read func(Column) string) string {
	return pairUp(k.values(read), " AS ", k.names(""), ", ")
}

func (k Key) hasNull(prefix string) string {
	return "(" + strings.Join(k.names(prefix), " IS NULL OR ") + " IS NULL)"
}

// absentFrom is true for the archived rows whose key is not in a hot table.
func (k Key) absentFrom(hot Source) string {
	return fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s h WHERE %s)", hot.Table.SQL(), allEqual(k.values(hot.inTable), k.values(inArchive)))
}

func allEqual(left, right []string) string { return pairUp(left, " = ", right, " AND ") }

func pairUp(left []string, operator string, right []string, separator string) string {
	pairs := make([]string, len(left))
	for i := range left {
		pairs[i] = left[i] + operator + right[i]
	}
	return strings.Join(pairs, separator)
}

var constraintColumn = regexp.MustCompile(`"((?:[^"]|"")*)"|[^\s",()]+`)

// ParsePrimaryKey reads the columns from a definition such as PRIMARY KEY (id, "order").
func ParsePrimaryKey(definition string) []sqlname.Identifier {
	_, columns, _ := strings.Cut(definition, "(")
	return lists.Map(constraintColumn.FindAllStringSubmatch(columns, -1), func(match []string) sqlname.Identifier {
		return sqlname.Identifier(cmp.Or(strings.ReplaceAll(match[1], `""`, `"`), match[0]))
	})
}
