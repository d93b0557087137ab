package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A column's Type comes from a file, so it reaches a statement only through typeSQL.

var (
	plainType     = regexp.MustCompile(`^[a-z0-9]+(\(\d+(,\d+)?\))?( unsigned)?( zerofill)?$`)
	collationName = regexp.MustCompile(`^[a-z0-9_]*$`)
	quotedMember  = regexp.MustCompile(`'(?:[^']|'')*'`)
	typeLength    = regexp.MustCompile(`^(?:var)?char\((\d+)\)`)
	// The catalog prints a member with backslashes, whatever the session's mode.
	memberEscapes = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

func hasMembers(c rowfile.Column) bool { return c.BaseType() == "enum" || c.BaseType() == "set" }

// membersOf lists those of an ENUM or a SET. It gives none if the catalog may have lost one: that prints ? for a character of four bytes.
func membersOf(c rowfile.Column) []string {
	if !hasMembers(c) || c.Collation == "binary" || strings.Contains(c.Type, "?") {
		return nil
	}
	return lists.Map(quotedMember.FindAllString(c.Type, -1), func(quoted string) string { return memberEscapes.Replace(quoted[1 : len(quoted)-1]) })
}

func collationSQL(c rowfile.Column) string {
	if c.Collation == "" {
		return ""
	}
	return " CHARACTER SET " + charsetOf(c) + " COLLATE " + c.Collation
}

// typeSQL spells a column's type for this session.
func typeSQL(c rowfile.Column) (string, error) {
	bare := strings.TrimSuffix(c.Type, collationSQL(c))
	isKnown := plainType.MatchString(bare)
	if members := membersOf(c); members != nil {
		bare = c.BaseType() + "(" + strings.Join(lists.Map(members, literal), ", ") + ")"
		isKnown = true
	}
	if !isKnown || c.Dialect != rowfile.MySQL || !collationName.MatchString(c.Collation) {
		return "", fmt.Errorf("column %s has type %q, which is none of MySQL's", sqlname.Identifier(c.Name), c.Type)
	}
	return bare + collationSQL(c), nil
}

// definitionsOf gives no column a default or NOT NULL, which some servers add to a TIMESTAMP unless they are told otherwise.
func definitionsOf(columns []rowfile.Column) ([]string, error) {
	definitions := make([]string, len(columns))
	for i, c := range columns {
		declared, err := typeSQL(c)
		if err != nil {
			return nil, err
		}
		definitions[i] = nameOf(c) + " " + declared + " NULL"
	}
	return definitions, nil
}

// lengthOf is zero for any type but CHAR and VARCHAR.
func lengthOf(c rowfile.Column) int {
	match := typeLength.FindStringSubmatch(c.Type)
	if match == nil {
		return 0
	}
	length, _ := strconv.Atoi(match[1])
	return length
}

// asText gives a column another type of text, and a collation.
func asText(c rowfile.Column, bare, collation string) rowfile.Column {
	c.Form = rowfile.Text
	c.Collation = collation
	c.Type = bare + collationSQL(c)
	return c
}

const exactCollation = "utf8mb4_bin"

// covering gives each column its newest type or, if that would not hold the texts of an older one, a type that holds any text.
func covering(versions []rowfile.Column) []rowfile.Column {
	return lists.Map(rowfile.Union(nil, versions), func(newest rowfile.Column) rowfile.Column {
		isUnheld := func(older rowfile.Column) bool { return older.Name == newest.Name && !holdsTextsOf(newest, older) }
		switch {
		case !slices.ContainsFunc(versions, isUnheld):
			return newest
		case charsetOf(newest) == "utf8mb4":
			return asText(newest, "longtext", newest.Collation)
		}
		return asText(newest, "longtext", exactCollation)
	})
}

func holdsTextsOf(newer, older rowfile.Column) bool {
	switch {
	case older.Form != rowfile.Text:
		return true
	case charsetOf(newer) != charsetOf(older) || newer.BaseType() != older.BaseType():
		return false
	case hasMembers(older):
		had, has := membersOf(older), membersOf(newer)
		return had != nil && len(has) >= len(had) && slices.Equal(had, has[:len(had)])
	}
	return lengthOf(newer) >= lengthOf(older)
}
