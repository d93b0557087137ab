package trail

import (
	"context"
	"maps"
	"slices"
	"sync"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

type copiesKey struct{}

// copies has, for each table, the slices that were verified and have not been purged since.
type copies struct {
	sync.Mutex
	byTable map[sqlname.Relation]map[ledger.SliceID]ledger.Slice
}

// CollectCopies gives a context under which new copies are added up, and a function that says what they hold.
// The audit trail has no event for a copy, as no row goes anywhere.
func CollectCopies(ctx context.Context) (context.Context, func() []report.Notice) {
	c := &copies{byTable: map[sqlname.Relation]map[ledger.SliceID]ledger.Slice{}}
	return context.WithValue(ctx, copiesKey{}, c), c.notices
}

// NotifyChange passes a committed change of a ledger to whoever collects copies.
func NotifyChange(ctx context.Context, table sqlname.Relation, before ledger.Ledger, changed []ledger.Slice) {
	c, isCollecting := ctx.Value(copiesKey{}).(*copies)
	if !isCollecting {
		return
	}
	c.Lock()
	defer c.Unlock()
	if c.byTable[table] == nil {
		c.byTable[table] = map[ledger.SliceID]ledger.Slice{}
	}
	isRewrite := slices.ContainsFunc(changed, func(s ledger.Slice) bool { return s.State == ledger.Superseded })
	for _, slice := range changed {
		was, _ := before.Slice(slice.SliceID)
		switch {
		case slice.State != ledger.Verified:
			delete(c.byTable[table], slice.SliceID)
		case was.State == ledger.Unloading && !isRewrite:
			c.byTable[table][slice.SliceID] = slice
		}
	}
}

func (c *copies) notices() (notices []report.Notice) {
	c.Lock()
	defer c.Unlock()
	for table, made := range c.byTable {
		if len(made) == 0 {
			continue
		}
		sum := outcome{Event: Of("", table, Hot, slices.Collect(maps.Values(made)))}
		notices = append(notices, report.Notice{
			Summary: "copied " + sum.amount("row") + " to S3",
			Detail:  "Periods: " + report.Brief(sum.Periods) + ". A copy takes no row out of the table.",
			Table:   sum.Table,
			Impact:  report.Transfer,
		})
	}
	return notices
}
