package redshiftsql

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sqlname"
)

// GranteeKind is a kind of identity, as the system views spell it.
type GranteeKind string

// The kinds of identity that can hold a privilege.
const (
	GranteeUser   GranteeKind = "user"
	GranteeGroup  GranteeKind = "group"
	GranteeRole   GranteeKind = "role"
	GranteePublic GranteeKind = "public"
)

// Grantee holds a privilege. GranteePublic has no name.
type Grantee struct {
	Kind GranteeKind        `json:"kind"`
	Name sqlname.Identifier `json:"name,omitempty"`
}

// ParseIdentity reads the name of a user, group or role. Unlike other names it keeps its letter case when it
// is quoted, or comes from an identity provider, as IAM:deploy_bot does.
func ParseIdentity(text string) (sqlname.Identifier, error) {
	text = strings.TrimSpace(text)
	quoted := strings.HasPrefix(text, `"`)
	if !quoted {
		text = sqlname.Identifier(text).SQL()
	}
	parts, err := splitName(text)
	switch {
	case err != nil:
		return "", err
	case len(parts) != 1:
		return "", fmt.Errorf("%s is more than one name", text)
	case quoted || strings.Contains(text, ":"):
		return parts[0], nil
	}
	return parts[0].Folded(), nil
}

func (g Grantee) String() string {
	if g.Kind == GranteePublic {
		return "PUBLIC"
	}
	return string(g.Kind) + " " + g.Name.String()
}

// Is compares in any letter case, since Redshift folds some kinds of name and not others.
func (g Grantee) Is(other Grantee) bool {
	return g.Kind == other.Kind && (g.Kind == GranteePublic || g.Name.Folded() == other.Name.Folded())
}

func (g Grantee) sql() string {
	switch g.Kind {
	case GranteePublic:
		return "PUBLIC"
	case GranteeUser:
		return g.Name.SQL()
	default:
		return strings.ToUpper(string(g.Kind)) + " " + g.Name.SQL()
	}
}

// Privilege is one right on one schema, table or view.
type Privilege struct {
	on string
	// Holders is a lookup of Object that gives the kind and name of each grantee.
	Holders Lookup
	Object  sqlname.Relation
}

const identityColumns = "identity_type, identity_name"

// Usage is the right to read through a schema.
func Usage(schema sqlname.Identifier) Privilege {
	return Privilege{
		on:     "USAGE ON SCHEMA " + schema.SQL(),
		Object: sqlname.Relation{Schema: schema},
		Holders: Lookup{
			columns: identityColumns, from: "svv_schema_privileges WHERE privilege_type = 'USAGE' AND",
			about: func(r sqlname.Relation) string { return "namespace_name = " + nameLiteral(r.Schema) },
		},
	}
}

// Select is the right to read a table or a view.
func Select(view sqlname.Relation) Privilege { return onRelation("SELECT", view) }

// Insert is the right to add rows to a table.
func Insert(table sqlname.Relation) Privilege { return onRelation("INSERT", table) }

func onRelation(name string, relation sqlname.Relation) Privilege {
	return Privilege{
		on:      name + " ON " + relation.SQL(),
		Object:  relation,
		Holders: Lookup{columns: identityColumns, from: "svv_relation_privileges WHERE privilege_type = '" + name + "' AND", about: namedIn("namespace_name", "relation_name")},
	}
}

// Name is the privilege's keyword.
func (p Privilege) Name() string { return strings.Fields(p.on)[0] }

// Grant gives the privilege.
func (p Privilege) Grant(to Grantee) Statement { return statementf("GRANT %s TO %s", p.on, to.sql()) }

// Revoke takes it away.
func (p Privilege) Revoke(from Grantee) Statement {
	return statementf("REVOKE %s FROM %s", p.on, from.sql())
}

// Grant is privileges on a table, as the system views spell them, for one grantee.
type Grant struct {
	To         Grantee
	Privileges []string
	// Columns limits the privileges, if it is not empty.
	Columns   []sqlname.Identifier
	Grantable bool
}

func (g Grant) privileges() string {
	var columns string
	if len(g.Columns) > 0 {
		columns = " (" + joinEach(g.Columns, ", ", sqlname.Identifier.SQL) + ")"
	}
	return joinEach(g.Privileges, ", ", func(privilege string) string { return privilege + columns })
}

// GrantAll makes the grants. Grantees of one kind with the same privileges share a statement.
func GrantAll(table sqlname.Relation, grants []Grant) (statements []Statement) {
	shared := map[string]int{}
	for _, g := range grants {
		grant := statementf("GRANT %s ON %s TO %s", g.privileges(), table.SQL(), g.To.sql())
		key := string(g.To.Kind) + " " + g.privileges()
		i, found := shared[key]
		switch {
		case g.Grantable:
			statements = append(statements, grant+" WITH GRANT OPTION")
		case found:
			statements[i] += Statement(", " + g.To.sql())
		default:
			shared[key] = len(statements)
			statements = append(statements, grant)
		}
	}
	return statements
}

// RevokeAll takes every privilege on a table from these grantees, with a statement for each kind of them.
func RevokeAll(table sqlname.Relation, from []Grantee) (statements []Statement) {
	for _, kind := range []GranteeKind{GranteeUser, GranteeGroup, GranteeRole, GranteePublic} {
		var names []string
		for _, grantee := range from {
			if grantee.Kind == kind {
				names = append(names, grantee.sql())
			}
		}
		if len(names) > 0 {
			statements = append(statements, statementf("REVOKE ALL ON %s FROM %s", table.SQL(), strings.Join(names, ", ")))
		}
	}
	return statements
}

// SelectDefaultACL gives a row if a user has default privileges for the tables that it creates in a schema.
// Unlike the system view, it hides nothing from an ordinary user, but it may leave out roles.
func SelectDefaultACL(schema, creator sqlname.Identifier) Statement {
	return statementf("SELECT 1 FROM pg_catalog.pg_default_acl d JOIN pg_catalog.pg_user u ON u.usesysid = d.defacluser "+
		"LEFT JOIN pg_catalog.pg_namespace n ON n.oid = d.defaclnamespace "+
		"WHERE d.defaclobjtype = 'r' AND u.usename = %s AND (n.nspname IS NULL OR n.nspname = %s)", nameLiteral(creator), nameLiteral(schema))
}
