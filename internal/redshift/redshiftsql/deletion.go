package redshiftsql

import (
	"regexp"
	"strings"

	"terraform-provider-retention/internal/sqlname"
)

var deletionFromSchema = regexp.MustCompile(`^DELETE FROM ("(?:[^"]|"")+")\.`)

// DeletesOutside reports whether a statement deletes from a table of another schema. A temporary table is in none.
func (s Statement) DeletesOutside(schema sqlname.Identifier) bool {
	match := deletionFromSchema.FindStringSubmatch(strings.TrimPrefix(string(s), privateLabel+" "))
	return match != nil && match[1] != schema.SQL()
}
