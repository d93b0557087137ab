package warehouse

import (
	"context"
	"fmt"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// GrantsAlike gives the statements that let those who read a model table read a new one, and those who insert into it insert there.
// The model's owner gets both, and no one gets the right to change or delete a row. A model that does not exist gives none.
func (c *Client) GrantsAlike(ctx context.Context, model, created sqlname.Relation) ([]redshiftsql.Statement, error) {
	owners, err := c.lookUpEach(ctx, redshiftsql.OwnerLookup, []sqlname.Relation{model})
	if err != nil {
		return nil, fmt.Errorf("looking up the owner of %s: %w", model, err)
	}
	var grants []redshiftsql.Grant
	for _, privilege := range []redshiftsql.Privilege{redshiftsql.Select(model), redshiftsql.Insert(model)} {
		holders, err := c.Holders(ctx, privilege)
		if err != nil {
			return nil, err
		}
		owner := lists.Map(owners[model], granteeOf)
		for _, grantee := range append(redshiftsql.Without(holders, owner), owner...) {
			grants = append(grants, redshiftsql.Grant{To: grantee, Privileges: []string{privilege.Name()}})
		}
	}
	return redshiftsql.GrantAll(created, grants), nil
}
