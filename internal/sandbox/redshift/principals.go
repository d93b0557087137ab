package redshift

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

// principal is the PostgreSQL role of a user, or with a prefix, of a role or group. PostgreSQL shares
// its roles among databases, so a name used in two warehouses is one role.
type principal string

const (
	rolePrefix  principal = "role:"
	groupPrefix principal = "group:"
	public      principal = "public"
)

func (p principal) SQL() string { return dialect.Quote(string(p)) }

// user consumes a user's name, which keeps its case in quotes whatever the session's settings.
func (st *statement) user() principal {
	if st.Accept("current_user") {
		return principal(st.target.User)
	}
	return principal(st.Name().Text)
}

func (st *statement) principal(prefix principal) principal {
	if prefix == "" {
		return st.user()
	}
	return prefix + principal(st.identifier())
}

func (st *statement) grantee() principal {
	switch {
	case st.Accept("public"):
		return public
	case st.Accept("group"):
		return st.principal(groupPrefix)
	case st.Accept("role"):
		return st.principal(rolePrefix)
	}
	return st.user()
}

func (st *statement) users() string {
	return strings.Join(st.list(func() string { return st.user().SQL() }), ", ")
}

func ensureRole(name principal, attributes string) string {
	return "DO " + dialect.Literal(fmt.Sprintf(
		"BEGIN CREATE ROLE %s %s; EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL; END", name.SQL(), attributes))
}

func (st *statement) requireSuperuser(ctx context.Context) {
	st.require(ctx, "permission denied: must be superuser", "pg_redshift.is_superuser()")
}

// withPrincipals calls use on the warehouse's users, roles and groups.
func (st *statement) withPrincipals(use func(known map[principal]settings)) {
	st.engine.mu.Lock()
	defer st.engine.mu.Unlock()
	use(st.engine.warehouse(st.target).principals)
}

func (st *statement) createPrincipal(ctx context.Context, name principal, attributes string, then ...string) error {
	st.requireSuperuser(ctx)
	exists := st.holds(ctx, "to_regrole($1) IS NOT NULL", name.SQL())
	st.withPrincipals(func(known map[principal]settings) {
		if exists && known[name] != nil {
			st.Fail(fmt.Errorf("%s already exists", name.SQL()))
		}
	})
	if err := st.exec(ctx, append([]string{ensureRole(name, attributes)}, then...)...); err != nil {
		return err
	}
	st.withPrincipals(func(known map[principal]settings) { known[name] = settings{} })
	return nil
}

func (st *statement) createUser(ctx context.Context) error {
	name := st.user()
	st.Accept("with")
	if st.Ahead().Index("password") == len(st.Ahead()) {
		st.Fail(errors.New("CREATE USER needs a PASSWORD, or PASSWORD DISABLE"))
	}
	attributes, memberships := st.userOptions(name)
	return st.createPrincipal(ctx, name, "LOGIN"+attributes, memberships...)
}

func (st *statement) userOptions(user principal) (attributes string, memberships []string) {
	for st.More() {
		switch option := st.Expect("password disable", "password", "createuser", "nocreateuser", "createdb", "nocreatedb",
			"in group", "syslog access restricted", "syslog access unrestricted"); option {
		case "password":
			st.Fail(checkPassword(st.Text()))
		case "createuser", "nocreateuser":
			attributes += " " + strings.Replace(option, "createuser", "superuser", 1)
		case "createdb", "nocreatedb":
			attributes += " " + option
		case "in group":
			memberships = st.list(func() string { return "GRANT " + st.principal(groupPrefix).SQL() + " TO " + user.SQL() })
		}
	}
	return attributes, memberships
}

func checkPassword(password string) error {
	hashed := strings.HasPrefix(password, "md5") || strings.HasPrefix(password, "sha256|")
	if hashed || len(password) >= 8 && strings.ContainsFunc(password, unicode.IsUpper) &&
		strings.ContainsFunc(password, unicode.IsLower) && strings.ContainsFunc(password, unicode.IsDigit) {
		return nil
	}
	return errors.New("password must contain at least 8 characters, an uppercase letter, a lowercase letter and a number")
}

func (st *statement) createRole(ctx context.Context) error {
	return st.createPrincipal(ctx, st.principal(rolePrefix), "")
}

func (st *statement) createGroup(ctx context.Context) error {
	name := st.principal(groupPrefix)
	if st.AcceptAny("with user", "user") != "" {
		return st.createPrincipal(ctx, name, "", "GRANT "+name.SQL()+" TO "+st.users())
	}
	return st.createPrincipal(ctx, name, "")
}

func (st *statement) alterGroup(ctx context.Context) error {
	return st.exec(ctx, "ALTER GROUP "+st.principal(groupPrefix).SQL()+" "+st.Expect("add user", "drop user")+" "+st.users())
}

func (st *statement) alterUser(ctx context.Context) error {
	user := st.user()
	st.Accept("with")
	var name, value string
	switch {
	case st.Accept("set"):
		name, value = st.assignment()
	case st.Accept("reset"):
		name = st.parameterName()
	default:
		attributes, _ := st.userOptions(user)
		return st.exec(ctx, "ALTER ROLE "+user.SQL()+attributes)
	}
	if string(user) != st.target.User {
		st.requireSuperuser(ctx)
	}
	st.withPrincipals(func(known map[principal]settings) {
		if known[user] == nil {
			st.Fail(fmt.Errorf("user %s does not exist", user.SQL()))
		} else if st.Finish() == nil {
			known[user][name] = value
		}
	})
	return st.Err()
}

func dropPrincipal(prefix principal) func(*statement, context.Context) error {
	return func(st *statement, ctx context.Context) error {
		st.requireSuperuser(ctx)
		ifExists := st.AcceptAny("if exists")
		name := st.principal(prefix)
		drop := []string{"DROP ROLE " + ifExists + " " + name.SQL()}
		st.withPrincipals(func(map[principal]settings) {
			for namespace, other := range st.engine.warehouses {
				if namespace != st.target.namespace() && other.principals[name] != nil {
					drop = nil // Another warehouse still needs the role.
				}
			}
		})
		if err := st.exec(ctx, drop...); err != nil {
			return err
		}
		st.withPrincipals(func(known map[principal]settings) { delete(known, name) })
		return nil
	}
}
