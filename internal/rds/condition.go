package rds

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// checkCondition checks a where argument against its table.
func checkCondition(ctx context.Context, source Source, where condition.Condition, table sqlname.Relation, inputErrorf inputErrorFunc) (condition.Checked, error) {
	checked, err := source.CheckCondition(ctx, where, table)
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return condition.Checked{}, inputErrorf("where", "%s", fault)
	}
	return checked, err
}
