package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// hotMatch is a hot table, and an erasure's match in terms of its columns.
type hotMatch struct {
	redshiftsql.Source
	match redshiftsql.Match
}

// findHotTables takes the columns of the match, in order.
func (r *eraser) findHotTables(columns []redshiftsql.Column) {
	for _, source := range r.archive.hotTables() {
		h := hotMatch{Source: source}
		for i, column := range columns {
			if own, found := source.Stored(column.StoredAs); found {
				h.match = append(h.match, r.match[i].On(own))
			}
		}
		if len(h.match) == len(columns) {
			r.hot = append(r.hot, h)
		}
	}
}

func (r *eraser) countIn(ctx context.Context, h hotMatch, apart []period.Range) (outside, inside int64, err error) {
	if err := r.archive.checkDatable(); err != nil && len(apart) > 0 {
		return 0, 0, err
	}
	rows, err := r.archive.warehouse.Query(ctx, h.CountMatches(h.match, apart))
	if err != nil {
		return 0, 0, fmt.Errorf("counting the matching rows of %s: %w", h.Table, err)
	}
	all, allErr := rows[0].Int(0)
	outside, err = rows[0].Int(1)
	return outside, all - outside, errors.Join(allErr, err)
}

func (r *eraser) Count(ctx context.Context) (erasure.Hot, error) {
	var free, held int64
	for _, h := range r.hot {
		h, err := r.sparingHeld(ctx, h)
		if err != nil {
			return erasure.Hot{}, err
		}
		out, in, err := r.countIn(ctx, h, r.archive.table.LegalHolds)
		if err != nil {
			return erasure.Hot{}, err
		}
		free += out
		held += in
	}
	return r.outcome(free, held), nil
}

func (r *eraser) sparingHeld(ctx context.Context, h hotMatch) (hotMatch, error) {
	source, err := r.archive.sparingHeld(ctx, h.Source)
	return hotMatch{Source: source, match: h.match}, err
}

func (r *eraser) outcome(erased, held int64) erasure.Hot {
	return erasure.Hot{Erased: erased, Left: held, Blocked: erasure.HeldPeriods(held, r.archive.source.TimeFrom != nil)}
}

func (r *eraser) CountIn(ctx context.Context, periods []period.Range) (matches int64, err error) {
	for _, h := range r.hot {
		_, inside, err := r.countIn(ctx, h, periods)
		if err != nil {
			return 0, err
		}
		matches += inside
	}
	return matches, nil
}

func (r *eraser) Commit(ctx context.Context, record erasure.Record) error {
	return r.archive.commitWriting(ctx, sqlname.Relation{}, record.Completion(r.archive.layout.Source), ErasureRecord{record}, nil)
}

func (r *eraser) Erase(ctx context.Context, record *erasure.Record) (erasure.Hot, error) {
	if len(r.hot) == 0 {
		return erasure.Hot{}, r.Commit(ctx, *record)
	}
	before := record.HotRows
	var spared int64
	for _, h := range r.hot {
		held, err := r.eraseFrom(ctx, h, record)
		if err != nil {
			return erasure.Hot{}, err
		}
		spared += held
	}
	return r.outcome(record.HotRows-before, spared), nil
}

func (r *eraser) eraseFrom(ctx context.Context, h hotMatch, record *erasure.Record) (spared int64, err error) {
	h, err = r.sparingHeld(ctx, h)
	if err != nil {
		return 0, err
	}
	holds := r.archive.table.LegalHolds
	totals, err := r.archive.totalsWithoutHot(ctx, h.Source, func() redshiftsql.Statement { return h.SurveyMatches(h.match, holds) })
	if err != nil {
		return 0, err
	}
	if err := r.archive.lowerTotals(ctx, totals); err != nil {
		return 0, err
	}
	// It stands on both sides of the delete, since the catalog and a TRUNCATE are outside the snapshot.
	noAppend := []redshiftsql.Statement{rewrite.GuardNoPendingAppend(h.Table)}
	for range copyTries {
		rows, held, err := r.countIn(ctx, h, holds)
		if err != nil {
			return 0, err
		}
		record.HotRows += rows
		effect := trail.Deleted(trail.Erasure, r.archive.layout.Source, nil, rows)
		err = r.archive.commitWriting(ctx, h.Table, effect, ErasureRecord{*record}, nil, slices.Concat(noAppend, h.DeleteMatches(h.match, holds, rows), noAppend)...)
		refused, guarded := errors.AsType[*store.GuardError](err)
		if !guarded {
			return held, err
		}
		if refused.Guard == noAppend[0] {
			return 0, rewrite.PendingAppendError(h.Table)
		}
		record.HotRows -= rows
	}
	return 0, fmt.Errorf("matching rows keep arriving in %s: stop what writes them, and apply again", h.Table)
}
