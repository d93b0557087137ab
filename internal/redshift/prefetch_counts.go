package redshift

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

const (
	countsPerBatch = 25
	// slowBatch is the time after which a batch shows that this warehouse's tables are better counted side by side.
	slowBatch = 2 * time.Second
)

// countGroups deals the tables of a plan into groups, each of which is counted by one batch.
type countGroups struct {
	mu      sync.Mutex
	byTable map[sqlname.Relation]*countGroup
	wasSlow atomic.Bool
}

type countGroup struct {
	tables []Table
	once   sync.Once
}

// of gives a table's group. A new one takes in other tables that have none yet.
func (g *countGroups) of(t Table, others []Table) *countGroup {
	g.mu.Lock()
	defer g.mu.Unlock()
	if group := g.byTable[t.Name]; group != nil {
		return group
	}
	group := &countGroup{}
	for _, member := range append([]Table{t}, others...) {
		if member.Source != nil && g.byTable[member.Name] == nil && len(group.tables) < countsPerBatch {
			group.tables = append(group.tables, member)
			g.byTable[member.Name] = group
		}
	}
	return group
}

// BatchingCountsAt gives, from an engine that Planning and Seeing gave, one that counts the due rows of the plan's tables in batches.
// It is for a refresh, which counts them all by the cutoffs of one instant.
func (e *Engine) BatchingCountsAt(now time.Time) *Engine {
	batching := e.withStore(e.store)
	batching.plannedAt = now
	return batching
}

// prefetchCounts sends a table's count in one batch with those of the plan's other tables. It scans no table that the plan lacks,
// and does nothing in an apply. A result serves only the very same count, so a wrong guess changes no answer.
func (e *Engine) prefetchCounts(ctx context.Context, t Table) {
	if e.cache == nil || e.plannedTables == nil || e.plannedAt.IsZero() {
		return
	}
	type key struct{}
	groups, err := memo.Share(ctx, e.cache, key{}, func(context.Context) (*countGroups, error) {
		return &countGroups{byTable: map[sqlname.Relation]*countGroup{}}, nil
	})
	if err != nil {
		return
	}
	group := groups.of(t, e.plannedTables())
	group.once.Do(func() {
		if len(group.tables) < 2 || groups.wasSlow.Load() {
			return
		}
		counts := e.likelyCounts(ctx, group.tables)
		began := e.Now()
		e.warehouse.PrefetchCounts(ctx, counts)
		if e.Now().Sub(began) > slowBatch {
			groups.wasSlow.Store(true)
		}
	})
}

func (e *Engine) likelyCounts(ctx context.Context, tables []Table) []redshiftsql.DueCount {
	ctx, cancel := context.WithTimeout(ctx, peersReadTime)
	defer cancel()
	var counts []redshiftsql.DueCount
	for _, t := range tables {
		if count, ok := e.likelyCount(ctx, t); ok {
			counts = append(counts, count)
		}
	}
	return counts
}

// likelyCount gives the count that a table's declared policy calls for, if that reads the table alone.
func (e *Engine) likelyCount(ctx context.Context, t Table) (redshiftsql.DueCount, bool) {
	p, err := e.FindPolicy(ctx, t.Name, period.Period{})
	if err != nil || p.Suspended || t.Source.IsPattern || !t.Source.TimeFrom.IsZero() {
		return redshiftsql.DueCount{}, false
	}
	before, err := p.Cutoff(t, e.plannedAt)
	if err != nil {
		return redshiftsql.DueCount{}, false
	}
	a, err := e.openWithSource(ctx, t)
	if err != nil || a.undatable != nil {
		return redshiftsql.DueCount{}, false
	}
	return a.source.DueCount(a.pastPurged(before)), true
}
