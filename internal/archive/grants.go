package archive

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/redshiftsql"
)

func (e *Engine) inspectGrants(ctx context.Context, f *finding.Report, privilege redshiftsql.Privilege, want []redshiftsql.Grantee) error {
	if len(want) == 0 {
		return nil
	}
	holders, err := e.warehouse.Holders(ctx, privilege)
	if missing := without(want, holders); len(missing) > 0 {
		f.Pend("grant access to %s", phrase.Brief(missing))
	}
	return err
}

// applyGrants revokes only what an earlier declaration gave, so grants made by others survive.
// Each is a statement of its own: Redshift refuses a GRANT on an external schema inside a transaction.
func (e *Engine) applyGrants(ctx context.Context, privilege redshiftsql.Privilege, had, want []redshiftsql.Grantee) error {
	if len(had)+len(want) == 0 {
		return nil
	}
	holders, err := e.warehouse.Holders(ctx, privilege)
	if err != nil {
		return err
	}
	for _, grantee := range without(want, holders) {
		if err := e.warehouse.Exec(ctx, privilege.Grant(grantee)); err != nil {
			return fmt.Errorf("granting access to %s: %w", grantee, err)
		}
	}
	for _, grantee := range without(had, want) {
		if !slices.ContainsFunc(holders, grantee.Is) {
			continue
		}
		if err := e.warehouse.Exec(ctx, privilege.Revoke(grantee)); err != nil {
			return fmt.Errorf("revoking the access of %s: %w", grantee, err)
		}
	}
	return nil
}

func without(all, except []redshiftsql.Grantee) []redshiftsql.Grantee {
	return slices.DeleteFunc(slices.Clone(all), func(g redshiftsql.Grantee) bool { return slices.ContainsFunc(except, g.Is) })
}
