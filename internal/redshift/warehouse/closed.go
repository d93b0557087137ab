package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Closing gives the statements that take back what default privileges grant on new relations. They belong in the
// transaction that creates them. The relations share a schema, and are to hold rows of source, which may be zero.
func (c *Client) Closing(ctx context.Context, source sqlname.Relation, created ...sqlname.Relation) ([]redshiftsql.Statement, error) {
	check := c.ForCheck()
	check.Prefetch(ctx, Reads{Empty: []redshiftsql.Statement{redshiftsql.Shares(created[0]).Select()}, Others: []redshiftsql.Statement{redshiftsql.SelectSuperuser}})
	if err := check.checkNotShared(ctx, source, created[0]); err != nil {
		return nil, err
	}
	grantees, err := check.defaultGrantees(ctx, created[0].Schema)
	if err != nil {
		return nil, err
	}
	var statements []redshiftsql.Statement
	for _, r := range created {
		statements = append(statements, redshiftsql.RevokeAll(r, grantees)...)
	}
	return statements, nil
}

// checkNotShared refuses a schema whose new relations join a datashare, unless that has the source already.
func (c *Client) checkNotShared(ctx context.Context, source, created sqlname.Relation) error {
	rows, err := c.QueryShared(ctx, redshiftsql.Shares(created).Select())
	if err != nil {
		return fmt.Errorf("listing the datashares of schema %s: %w", created.Schema, err)
	}
	for _, row := range rows {
		if redshiftsql.FactKind(row[0]) != redshiftsql.FactSharesNew {
			continue
		}
		ofSource, err := c.datashares(ctx, source)
		if err != nil {
			return err
		}
		if !slices.Contains(ofSource, row[1]) {
			return report.Problemf("Refusing to create anything in schema %[1]s: datashare %[2]s would take it in, and show rows that it does not have today. "+
				"Choose another schema, or run ALTER DATASHARE %[2]s SET INCLUDENEW = FALSE FOR SCHEMA %[1]s.", created.Schema, sqlname.Identifier(row[1]))
		}
	}
	return nil
}

// defaultGrantees lists who gets a privilege on what this user creates in a schema. It refuses if some may be hidden.
func (c *Client) defaultGrantees(ctx context.Context, schema sqlname.Identifier) ([]redshiftsql.Grantee, error) {
	user, isSuperuser, err := c.currentUser(ctx)
	if err != nil {
		return nil, err
	}
	if !isSuperuser {
		if err := c.CheckSeesDefaults(ctx, schema, user); err != nil {
			return nil, err
		}
	}
	rows, err := c.Query(ctx, redshiftsql.DefaultGrantees(schema, user).Select())
	if err != nil {
		return nil, fmt.Errorf("listing the default privileges in schema %s: %w", schema, err)
	}
	return lists.Without(lists.Map(rows, granteeOf), []redshiftsql.Grantee{redshiftsql.User(user)}), nil
}

// CheckSeesDefaults refuses a user, who is no superuser, if it has default privileges in a schema and cannot list them.
func (c *Client) CheckSeesDefaults(ctx context.Context, schema, user sqlname.Identifier) error {
	monitor, monitorErr := c.Query(ctx, redshiftsql.SelectMonitorRole(user))
	defaults, defaultsErr := c.Query(ctx, redshiftsql.SelectDefaultACL(schema, user))
	if err := errors.Join(monitorErr, defaultsErr); err != nil {
		return fmt.Errorf("looking for default privileges in schema %s: %w", schema, err)
	}
	if len(monitor) > 0 || len(defaults) == 0 {
		return nil
	}
	return report.Problemf("Refusing to create anything in schema %s: default privileges would open it to others, and Redshift hides from %s who they are. "+
		"Have a superuser run GRANT ROLE sys:monitor TO %s.", schema, user, user.SQL())
}

func granteeOf(row Row) redshiftsql.Grantee {
	return redshiftsql.Grantee{Kind: redshiftsql.GranteeKind(row[0]), Name: sqlname.Identifier(row[1])}
}
