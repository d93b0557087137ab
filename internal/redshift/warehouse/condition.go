package warehouse

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// CheckCondition checks a condition against a table, and against the table of its subquery, which the user must be able to read.
// A fault is an InputError on the argument. Whether masking or row-level security applies to either table is for the caller to judge.
func (c *Client) CheckCondition(ctx context.Context, argument report.Argument, where condition.Condition, table Table) (condition.Checked, error) {
	var other Table
	otherName, hasSubquery := where.OtherTable()
	if hasSubquery {
		var err error
		other, err = c.FindTable(ctx, otherName)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return condition.Checked{}, err
		}
	}
	checked, err := where.Check(table.forConditions(), other.forConditions())
	if err != nil {
		return condition.Checked{}, &report.InputError{Argument: argument, Err: err}
	}
	if !hasSubquery {
		return checked, nil
	}
	_, err = c.QueryShared(ctx, redshiftsql.TrySubquery(checked))
	if IsDenied(err) {
		return condition.Checked{}, report.InputErrorf(argument, "this user may not read %s, which the subquery selects from: grant it USAGE on the schema and SELECT on the table", otherName)
	}
	if err != nil {
		return condition.Checked{}, fmt.Errorf("reading %s for the subquery of %s: %w", otherName, argument, err)
	}
	return checked, nil
}

func (t Table) forConditions() condition.Table {
	columns := lists.Map(t.Columns, func(c Column) condition.Column {
		return condition.Column{Name: c.Name, Type: c.Type, Kind: redshiftsql.KindOf(c.Type)}
	})
	return condition.Table{Name: t.Name, Columns: columns}
}
