package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// An archive knows a column only by its name. So a queue searches no file in which the subjects may be under another,
// until the configuration says what the column was called.

// columnAmong finds the subject column by its name, or else by a former one. Former names that include its own give the order.
func (t queueTable) columnAmong(columns []rowfile.Column) (rowfile.Column, bool) {
	names := t.listed.Previous
	if !slices.Contains(names, t.listed.Column) {
		names = append([]sqlname.Identifier{t.listed.Column}, names...)
	}
	name, found := lists.Find(names, isAmong(columns))
	if !found {
		return rowfile.Column{}, false
	}
	return columns[rowfile.Index(columns, string(name))], true
}

func isAmong(columns []rowfile.Column) func(sqlname.Identifier) bool {
	return func(name sqlname.Identifier) bool { return rowfile.Index(columns, string(name)) >= 0 }
}

func (q queueArchive) Fit(ctx context.Context, slice ledger.Slice) (queue.Fit, error) {
	a := q.archive
	r, err := a.readReceipt(ctx, a.at, slice.SliceID)
	if err != nil && !archive.IsLost(err) {
		return queue.Unfit, err
	}
	if err != nil || columnsDigest(r.Columns) != slice.ColumnsDigest { // The archive's upkeep writes it again.
		return queue.Unfit, nil
	}
	return q.table.fitOf(r.Columns, a.ledger.Excluded), nil
}

func (t queueTable) fitOf(stored []rowfile.Column, excluded archive.Exclusion) queue.Fit {
	column, found := t.columnAmong(stored)
	switch {
	case found && KindOf(column) != 0 && !t.mayBeNamesake(stored):
		return queue.HasColumn
	case found, excluded.Has(t.listed.Column), slices.ContainsFunc(t.listed.Previous, excluded.Has):
		return queue.Unfit
	case t.listed.Previous != nil:
		return queue.PredatesColumn
	}
	live := t.live
	hasSubjects := func(c rowfile.Column) bool { return KindOf(c) != 0 }
	if slices.ContainsFunc(mayBeFormerNames(stored, live, string(t.listed.Column)), hasSubjects) || len(lists.Reject(excluded, isAmong(live))) > 0 {
		return queue.Unfit
	}
	return queue.PredatesColumn
}

// mayBeNamesake reports whether a file's column may only share the name of the subject column: the file has a former name too,
// or the column has since moved behind another, as one does that was added and then renamed.
func (t queueTable) mayBeNamesake(stored []rowfile.Column) bool {
	name := t.listed.Column
	place := rowfile.Index(stored, string(name))
	if place < 0 || slices.Contains(t.listed.Previous, name) {
		return false
	}
	live := t.live
	nowBefore := live[:rowfile.Index(live, string(name))]
	return slices.ContainsFunc(t.listed.Previous, isAmong(stored)) || slices.ContainsFunc(identifiersOf(stored[place+1:]), isAmong(nowBefore))
}

// mayBeFormerNames gives those of a file's columns that may be a live one which the file lacks. The table has lost their names,
// or has them behind that column, and so has given them to newer ones.
func mayBeFormerNames(stored, live []rowfile.Column, missing string) []rowfile.Column {
	older := live[:rowfile.Index(live, missing)]
	return lists.Filter(stored, func(c rowfile.Column) bool { return rowfile.Index(older, c.Name) < 0 })
}
