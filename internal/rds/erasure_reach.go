package rds

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// What keeps an erasure from being called complete while matching rows are under another name, or in another table.

// checkErasureReachesArchive refuses a table whose rows are archived under the name of its partition or its parent, or may be under a former name.
// It takes a nil archive for a table that seems to have none.
func (s *session) checkErasureReachesArchive(ctx context.Context, table sqlname.Relation, live Description, own *tableArchive) error {
	sharing, err := s.source.SharingRows(ctx, table)
	if err != nil {
		return err
	}
	archived, err := s.archivedAmong(ctx, sharing)
	if err != nil {
		return err
	}
	if len(archived) > 0 {
		return report.InputErrorf("table", "%s shares its rows with %s, whose archive the erasure would not reach: name the archived table in its place", table, report.Brief(namesOfTables(archived)))
	}
	if !live.exists() || own != nil && own.marker.exists() {
		return nil
	}
	entries, err := s.source.ListLedgers(ctx)
	if err != nil {
		return err
	}
	for _, entry := range lists.Reject(entries, func(entry LedgerEntry) bool { return entry.Table == table || s.client.isPreviousName(entry.Table) }) {
		mayBe, err := s.mayHaveBecome(ctx, entry.Table, live)
		if err != nil {
			return err
		}
		if mayBe {
			return report.Problemf("Refusing to erase from %[1]s: it may be %[2]s under a new name, whose archive would keep the subjects' rows. "+
				"If it is, apply its table block with previous_table = %[3]q first. If %[2]s was dropped, create it again, empty.", table, entry.Table, entry.Table.String())
		}
	}
	return s.checkNoHeldTableIsMissing(ctx, table)
}

// mayHaveBecome reports whether an archived table has the identity of a live one, or is gone and resembles it.
func (s *session) mayHaveBecome(ctx context.Context, former sqlname.Relation, live Description) (bool, error) {
	_, m, err := s.findMarker(ctx, s.client.Folder(), former)
	if err != nil || len(m.ledger().Slices(ledger.Kept...)) == 0 {
		return false, err
	}
	if live.hasID(m.TableID) && m.Database == s.client.Database.Identity() {
		return true, nil
	}
	underFormerName, err := s.source.Describe(ctx, former)
	return !underFormerName.exists() && live.resembles(m.Files), err
}

// resembles wants every archived column or, where tables have no identity, most of them, with one of any dates and timestamps.
func (d Description) resembles(archived []rowfile.Column) bool {
	shared := onlyNamed(archived, namesOf(d.Columns))
	if d.ID != "" {
		return len(shared) == len(archived)
	}
	return 2*len(shared) > len(archived) && slices.ContainsFunc(shared, isTime) == slices.ContainsFunc(archived, isTime)
}

// predecessorsIn gives, for a file that lacks a column of the match, those of its own that may be that one under an earlier name, with its values.
func (r fileEraser) predecessorsIn(slice ledger.Slice, stored []rowfile.Column) ([]ColumnValues, error) {
	missing, _ := lists.Find(r.columns(), func(name string) bool { return rowfile.Index(stored, name) < 0 })
	for _, name := range r.columns() {
		if rowfile.Index(stored, name) < 0 && r.archive.ledger.Excluded.Has(sqlname.Identifier(name)) {
			return nil, report.InputErrorf(erasure.ArgMatch, "column %s was in exclude_columns, so the matching rows of %s cannot be found: match by a column that was always archived",
				sqlname.Identifier(name), slice.Period)
		}
	}
	if rowfile.Index(r.live.Columns, missing) < 0 {
		return nil, nil
	}
	if was, isGone := lists.Find(r.archive.ledger.Excluded, func(name sqlname.Identifier) bool { return rowfile.Index(r.live.Columns, string(name)) < 0 }); isGone {
		return nil, report.InputErrorf(erasure.ArgMatch, "the files of %s lack a column of the match, which may be the excluded column %s under a new name: match by a column that was always archived",
			slice.Period, was)
	}
	suspects := mayBeFormerNames(stored, r.live.Columns, missing)
	spelt := lists.Map(suspects, func(c rowfile.Column) ColumnValues { return spellFor(c, r.values[missing]) })
	return lists.Filter(spelt, func(v ColumnValues) bool { return len(v.Values) > 0 }), nil
}

// searchPredecessors erases nothing, as the column may as well be another that was dropped.
func (r fileEraser) searchPredecessors(ctx context.Context, slice ledger.Slice, file *rowfile.File) error {
	suspects, err := r.predecessorsIn(slice, file.Columns)
	if err != nil {
		return err
	}
	for _, suspect := range suspects {
		note := func(rowfile.Row) error {
			r.renamed[slice.SliceID] = suspect.Column.Name
			return nil
		}
		if err := r.each(ctx, slice, file, note, suspect); err != nil {
			return err
		}
	}
	return nil
}

// Elsewhere looks at the columns that may have been renamed, at the receipts of lost files, and at the tables that restores have made.
func (r *eraser) Elsewhere(ctx context.Context) ([]report.Notice, error) {
	if r.archive == nil {
		return nil, nil
	}
	receipts, err := r.findLoneReceipts(ctx)
	if err != nil {
		return nil, err
	}
	notices := append(r.explainRenamed(), receipts...)
	tables := lists.Map(lists.Reject(r.archive.ledger.Restores, restoreRecord.GoesBack), restoreRecord.Target)
	for i, table := range tables {
		if slices.Index(tables, table) < i {
			continue
		}
		matches, err := r.countElsewhere(ctx, table)
		if err != nil {
			return nil, fmt.Errorf("counting the matching rows of %s: %w", table, err)
		}
		if matches > 0 {
			notices = append(notices, erasure.Unreached(matches, table, erasure.RestoredRemedy))
		}
	}
	return notices, nil
}

// findLoneReceipts names the receipts whose file is gone, and whose least or greatest values may be those of a matching row.
func (r *eraser) findLoneReceipts(ctx context.Context) ([]report.Notice, error) {
	a := r.archive
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return nil, err
	}
	conditions := lists.Map(r.columns(), func(name string) rowfile.Condition {
		return rowfile.Condition{Column: name, Alternatives: r.values[name]}
	})
	var urls []string
	for _, slice := range lists.Filter(a.ledger.Slices(ledger.Kept...), func(s ledger.Slice) bool { return len(files.BySlice[s.SliceID]) == 0 }) {
		receipt, err := a.readReceipt(ctx, a.at, slice.SliceID)
		if archive.IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		mayHold, err := receipt.MayHold(conditions)
		if err != nil {
			return nil, err
		}
		if mayHold {
			urls = append(urls, a.at.Sub(slice.String()).String()+receiptName)
		}
	}
	if len(urls) == 0 {
		return nil, nil
	}
	return []report.Notice{{
		Summary: "does not reach " + report.Count(len(urls), "receipt") + " of lost files",
		Detail:  "A receipt has each column's least and greatest value, which may be those of a matching row. Put the file back, or delete every version of " + report.Brief(urls) + ".",
	}}, nil
}

func (r *eraser) explainRenamed() []report.Notice {
	var notices []report.Notice
	for _, column := range slices.Compact(slices.Sorted(maps.Values(r.renamed))) {
		in := lists.Filter(r.archive.ledger.Slices(ledger.Kept...), func(s ledger.Slice) bool { return r.renamed[s.SliceID] == column })
		notices = append(notices, report.Notice{
			Summary: fmt.Sprintf("does not reach the rows of %s that have one of the values in column %s", ledger.SpanOf(in), sqlname.Identifier(column)),
			Detail: "Those files lack a column of the match, and this may be its former name. If it is, add an erasure that matches by that name: this one is not complete until then. " +
				"If it is another column, those rows do not match, and you can destroy this resource.",
		})
	}
	return notices
}

// countElsewhere finds no match in a table that is gone, or that lacks a column of the match.
func (r *eraser) countElsewhere(ctx context.Context, table sqlname.Relation) (int64, error) {
	other, err := r.session.source.Describe(ctx, table)
	if err != nil || !rowfile.HasAll(other.Columns, r.columns()) {
		return 0, err
	}
	values, err := r.valuesFor(other.Columns)
	if err != nil {
		return 0, err
	}
	count, err := r.session.source.CountMatches(ctx, ValueMatch{Selection: Selection{Description: other}, Values: values})
	return count.All(), err
}

func (r *eraser) Children(context.Context) ([]erasure.Child, error) {
	links := r.session.client.links()
	return lists.Map(links.Children(r.erasure.Table), func(name sqlname.Relation) erasure.Child {
		return erasure.Child{Table: name, Link: links[name], Open: func(ctx context.Context, match map[sqlname.Identifier][]string) (*erasure.Pass, error) {
			a, err := r.session.openIfArchived(ctx, name)
			if err != nil {
				return nil, err
			}
			child, err := r.session.openEraser(ctx, a, Erasure{Table: name, Match: match, ExactValues: true})
			if err != nil {
				return nil, err
			}
			return child.pass(), nil
		}}
	}), nil
}
