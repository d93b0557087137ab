package warehouse

import (
	"context"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// LedgerSchema holds every ledger and the declarations. The user who applies owns it.
const LedgerSchema sqlname.Identifier = "retention"

// MayJudgePolicies reports whether this client may go by the masking and row-level policies that it sees.
//
// A plan by a user who cannot apply may, though it may see none. The role that shows them also lets its holder change other users' passwords,
// so such a user must not have it. The apply looks again, as its own user.
func (c *Client) MayJudgePolicies(ctx context.Context) (bool, error) {
	sees, err := c.SeesAllPolicies(ctx)
	if err != nil || sees || !c.isPlanning() {
		return sees, err
	}
	rows, err := c.QueryShared(ctx, redshiftsql.SelectCannotCreateIn(LedgerSchema))
	return len(rows) > 0, err
}
