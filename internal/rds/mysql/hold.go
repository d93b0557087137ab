package mysql

import (
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
)

// unheld has the clauses, each with its AND, that leave out the rows which a hold keeps. None is ever null.
func (s selection) unheld() (clause string) {
	for _, hold := range s.Holds {
		free := hold.Where.NotHeld(dialect)
		if len(hold.Days) > 0 {
			free = "(" + free + " OR " + s.outside(hold.Days) + ")"
		}
		clause += " AND " + free
	}
	return clause
}

// outside is true of the rows that are known to be of none of some days.
func (s selection) outside(days []period.Range) string {
	if len(days) == 0 {
		return "TRUE"
	}
	if s.Parent != nil {
		return joins.ParentMeets(rds.Selection(s), s.parent().outside(days))
	}
	each := lists.Map(days, func(r period.Range) string { return "(" + s.time().between(r.From, r.Through.Next()) + ")" })
	return "((" + strings.Join(each, " OR ") + ") IS NOT TRUE)"
}
