package rds

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/sqlname"
)

// maxNameBytes is where PostgreSQL cuts a name, without an error.
const maxNameBytes = 63

const namePattern = `\s*("(?:[^"\pC]|"")+"|` + "`(?:[^`\\pC]|``)+`" + `|[^".\s\pC](?:[^".\pC]*[^".\s\pC])?)\s*`

var (
	oneName    = regexp.MustCompile(`^` + namePattern + `$`)
	twoNames   = regexp.MustCompile(`^` + namePattern + `\.` + namePattern + `$`)
	clientName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,62}$`)
)

// ParseIdentifier reads one name in lower case, unless it is in double quotes or backticks.
func ParseIdentifier(text string) (sqlname.Identifier, error) {
	match := oneName.FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("%q is not a name: give one, in double quotes if it has capitals or a dot", text)
	}
	name := sqlname.Identifier(match[1]).Folded()
	for _, quote := range []string{`"`, "`"} {
		if quoted := match[1]; len(quoted) > 2 && strings.HasPrefix(quoted, quote) && strings.HasSuffix(quoted, quote) {
			name = sqlname.Identifier(strings.ReplaceAll(quoted[1:len(quoted)-1], quote+quote, quote))
		}
	}
	if len(name) > maxNameBytes {
		return "", fmt.Errorf("%s has %d bytes and a name may have %d: shorten it", name, len(name), maxNameBytes)
	}
	return name, nil
}

// ParseRelation reads schema.name.
func ParseRelation(text string) (r sqlname.Relation, err error) {
	match := twoNames.FindStringSubmatch(text)
	if match == nil {
		if name, err := ParseIdentifier(text); err == nil {
			return r, fmt.Errorf("%q has no schema: write it as schema.name, such as public.%[2]s, or in MySQL as database.%[2]s", text, name)
		}
		return r, fmt.Errorf("%q is not a table's name: write it as schema.name, with double quotes around a part that has capitals or a dot", text)
	}
	r.Schema, err = ParseIdentifier(match[1])
	if err != nil {
		return r, err
	}
	r.Name, err = ParseIdentifier(match[2])
	return r, err
}

// ParseClient reads a client's name, in any letter case.
func ParseClient(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if !clientName.MatchString(name) || strings.Contains(name, "..") {
		return "", fmt.Errorf("%q cannot name a client, which is also a folder: use up to 63 letters, digits, dots, - and _, starting with a letter or digit", text)
	}
	return name, nil
}

// folderOf gives each table a folder name of its own.
func folderOf(table sqlname.Relation) string {
	escape := func(name sqlname.Identifier) string {
		return strings.ReplaceAll(url.PathEscape(string(name)), ".", "%2E")
	}
	return escape(table.Schema) + "." + escape(table.Name)
}
