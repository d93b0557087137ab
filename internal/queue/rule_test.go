package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func table(name sqlname.Identifier) sqlname.Relation {
	return sqlname.Relation{Schema: "public", Name: name}
}

func TestChildrenGoFirstAlsoWithinACycle(t *testing.T) {
	listed := lists.Map([]sqlname.Identifier{"accounts", "lines", "orders", "teams"}, func(name sqlname.Identifier) Listed { return Listed{Table: table(name)} })
	ordered := childrenFirst(listed, map[sqlname.Relation][]sqlname.Relation{
		table("accounts"): {table("orders"), table("accounts"), table("teams"), table("unlisted")},
		table("orders"):   {table("lines")},
		table("teams"):    {table("accounts")},
	})
	check.Equal(t, []sqlname.Identifier{"lines", "orders", "teams", "accounts"}, lists.Map(ordered, func(l Listed) sqlname.Identifier { return l.Table.Name }))
}

func TestOwnTablesHaveDistinctNamesThatADatabaseKeepsWhole(t *testing.T) {
	long := table(sqlname.Identifier(strings.Repeat("r", 63)))
	names := slices.Concat(Rule{Requests: long, SubjectColumn: "id"}.OwnTables().All(), Rule{Requests: long, SubjectColumn: "email"}.OwnTables().All())
	distinct := map[string]bool{}
	for _, name := range names {
		distinct[fmt.Sprintf("%.63s", string(name.Name))] = true
	}
	check.Equal(t, 6, len(distinct))
}
