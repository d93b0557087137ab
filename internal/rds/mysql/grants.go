package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sqlname"
)

type privilege string

const (
	allPrivileges    privilege = "ALL PRIVILEGES"
	selectPrivilege  privilege = "SELECT"
	insertPrivilege  privilege = "INSERT"
	deletePrivilege  privilege = "DELETE"
	createPrivilege  privilege = "CREATE"
	triggerPrivilege privilege = "TRIGGER"
	processPrivilege privilege = "PROCESS"
)

// grant is a line of SHOW GRANTS, without what it gives on single columns. An empty name stands for all.
type grant struct {
	isRevoke   bool
	privileges []privilege
	on         sqlname.Relation
	grantee    string
}

func (g grant) lists(p privilege) bool {
	return slices.Contains(g.privileges, p) || slices.Contains(g.privileges, allPrivileges)
}

// grants are what the session's user and its active roles may do. The catalog's own tables leave roles out. In doubt a privilege is not held.
type grants struct {
	// account is the user as a GRANT names it.
	account string
	lines   []grant
	// hasPatterns is set if _ and % in the name of a database are wildcards.
	hasPatterns bool
}

const quotedName = "\"(?:[^\"]|\"\")*\"|`(?:[^`]|``)*`"

var (
	onColumns = regexp.MustCompile(`[A-Z]+ \((?:` + quotedName + `|[^)])*\)`)
	grantLine = regexp.MustCompile(`^(GRANT|REVOKE) ((?:` + onColumns.String() + `|[A-Z_0-9, ])+?) ON (\*|` + quotedName + `)\.(\*|` + quotedName + `) (?:TO|FROM) (PUBLIC|` + quotedName + `)`)
)

// readGrants keeps the lines out of every error, since MariaDB puts the hash of the password in one.
func (i inspector) readGrants(ctx context.Context) (grants, error) {
	var g grants
	var account string
	if err := i.conn.scan(ctx, "SELECT CURRENT_USER(), TRUE /*!80016 AND NOT @@partial_revokes */", nil, &account, &g.hasPatterns); err != nil {
		return g, fmt.Errorf("reading this user's privileges: %w", err)
	}
	at := strings.LastIndex(account, "@")
	g.account = literal(account[:max(at, 0)]) + "@" + literal(account[at+1:])
	lines, err := collect[string](ctx, i.conn, "SHOW GRANTS")
	if err != nil {
		return g, fmt.Errorf("reading this user's privileges: %w", err)
	}
	g.lines = parseGrants(lines)
	return g, nil
}

func parseGrants(lines []string) []grant {
	var all []grant
	for _, line := range lines {
		match := grantLine.FindStringSubmatch(line)
		if match == nil {
			continue // It grants a role, a proxy or a routine.
		}
		g := grant{isRevoke: match[1] == "REVOKE", on: sqlname.Relation{Schema: unquote(match[3]), Name: unquote(match[4])}, grantee: match[5]}
		for name := range strings.SplitSeq(onColumns.ReplaceAllString(match[2], ""), ",") {
			g.privileges = append(g.privileges, privilege(strings.TrimSpace(name)))
		}
		all = append(all, g)
	}
	return all
}

func unquote(name string) sqlname.Identifier {
	if name == "*" {
		return ""
	}
	quote := name[:1]
	return sqlname.Identifier(strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote))
}

func (g grants) has(on sqlname.Relation, p privilege, isRevoke bool) bool {
	return slices.ContainsFunc(g.lines, func(line grant) bool { return line.on == on && line.isRevoke == isRevoke && line.lists(p) })
}

func (g grants) hasOnServer(p privilege) bool { return g.has(sqlname.Relation{}, p, false) }

// hasOn reports whether a privilege is held on the whole of a table.
func (g grants) hasOn(table sqlname.Relation, p privilege) bool {
	isRevoked := g.has(sqlname.Relation{Schema: table.Schema}, p, true)
	return g.hasOnServer(p) && !isRevoked || g.has(table, p, false) || g.hasOnDatabase(table.Schema, p)
}

// hasOnDatabase wants the privilege in each of a grantee's lines that match, since the server goes by only one of them.
func (g grants) hasOnDatabase(database sqlname.Identifier, p privilege) bool {
	isHeld := map[string]bool{}
	for _, line := range g.lines {
		if line.isRevoke || line.on.Schema == "" || line.on.Name != "" || !g.matches(line.on.Schema, database) {
			continue
		}
		soFar, isSeen := isHeld[line.grantee]
		isHeld[line.grantee] = line.lists(p) && (soFar || !isSeen)
	}
	for _, held := range isHeld {
		if held {
			return true
		}
	}
	return false
}

var patternPart = regexp.MustCompile(`(?s)\\.|.`)

func (g grants) matches(pattern, database sqlname.Identifier) bool {
	if !g.hasPatterns {
		return pattern == database
	}
	expression := patternPart.ReplaceAllStringFunc(string(pattern), func(part string) string {
		switch part {
		case "%":
			return ".*"
		case "_":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	isMatch, _ := regexp.MatchString("^"+expression+"$", string(database))
	return isMatch
}

// statement is what an administrator runs to give a privilege on a table or, with none, on the server.
func (g grants) statement(p privilege, on sqlname.Relation) string {
	object := "*.*"
	if on != (sqlname.Relation{}) {
		object = backticked(on.Schema) + "." + backticked(on.Name)
	}
	return fmt.Sprintf("GRANT %s ON %s TO %s", p, object, g.account)
}
