package redshift

import (
	"context"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

func (r *eraser) Matched(ctx context.Context, columns []sqlname.Identifier, hot bool, in []ledger.Slice) ([][]string, error) {
	var rows []warehouse.Row
	if hot {
		var err error
		rows, err = r.matchedHot(ctx, columns)
		if err != nil {
			return nil, err
		}
	}
	for _, run := range ledger.ByRun(in) {
		found, err := r.matchedInRun(ctx, columns, run)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return lists.Map(rows, func(row warehouse.Row) []string { return row }), nil
}

func (r *eraser) matchedHot(ctx context.Context, names []sqlname.Identifier) ([]warehouse.Row, error) {
	var rows []warehouse.Row
	for _, h := range r.hot {
		var columns []redshiftsql.Column
		for _, name := range names {
			column, _ := lists.Find(r.knownColumns(), func(c redshiftsql.Column) bool { return c.Name.Folded() == name.Folded() })
			if own, found := h.Stored(column.StoredAs); found {
				columns = append(columns, own)
			}
		}
		if len(columns) < len(names) {
			continue
		}
		found, err := r.archive.warehouse.Query(ctx, h.SelectMatched(h.match, columns))
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// matchedInRun loads the slices that Spectrum could not read.
func (r *eraser) matchedInRun(ctx context.Context, names []sqlname.Identifier, run []ledger.Slice) ([]warehouse.Row, error) {
	written := r.written[run[0].Run]
	stored := written.Staged().Columns
	var columns []redshiftsql.Column
	for _, name := range names {
		i, err := r.archive.findStored(stored, name.Folded())
		if err != nil || i < 0 {
			return nil, err
		}
		stored[i].Type = written.Columns[i].Type
		columns = append(columns, stored[i])
	}
	var rows []warehouse.Row
	inGlue := ledger.Without(run, r.unread)
	for _, slice := range ledger.Without(run, inGlue) {
		found, err := r.archive.onStage(ctx, "", slice, written.Source, written.Staged().SelectMatched(written.match, columns))
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	if len(inGlue) == 0 {
		return rows, nil
	}
	found, err := r.archive.warehouse.Query(ctx, written.SelectArchivedMatched(written.match, columns, string(run[0].Run), ledger.PeriodsOf(inGlue)))
	return append(rows, found...), err
}

func (r *eraser) Children(ctx context.Context) ([]erasure.Child, error) {
	e, parent := r.archive.engine, r.archive.table
	related, err := e.relativesOf(ctx, parent)
	if err != nil {
		return nil, err
	}
	children := lists.Filter(related.descendants, func(t Table) bool { return t.Source.TimeFrom.Parent == parent.Source.Table })
	return lists.Map(children, func(t Table) erasure.Child {
		return erasure.Child{Table: t.Source.Table, Link: t.Source.TimeFrom, Open: func(ctx context.Context, match map[sqlname.Identifier][]string) (*erasure.Pass, error) {
			child, err := e.openEraser(ctx, t, Erasure{Table: t.Name, Match: match, ExactValues: true, AcceptRisks: r.erasure.AcceptRisks})
			if err != nil {
				return nil, err
			}
			return child.newPass(), nil
		}}
	}), nil
}
