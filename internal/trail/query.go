package trail

import (
	"context"
	"time"
)

// Query picks stored events. Its zero value picks them all.
type Query struct {
	// Since is included, and Until is not.
	Since, Until time.Time
	Action       Action
}

// Reader sends the stored events that a query picks, in no order.
type Reader func(ctx context.Context, q Query, receive func(Event)) error

// Has reports whether an event of this table, action and detail is stored. It is for work that a kill can make an apply repeat.
func (read Reader) Has(ctx context.Context, like Event) (found bool, err error) {
	err = read(ctx, Query{Action: like.Action}, func(stored Event) {
		found = found || stored.Table == like.Table && stored.Detail == like.Detail
	})
	return found, err
}
