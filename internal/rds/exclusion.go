package rds

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// excluding moves some columns from Columns to Excluded.
func (d Description) excluding(names archive.Exclusion) Description {
	isExcluded := func(c rowfile.Column) bool { return names.Has(sqlname.Identifier(c.Name)) }
	d.Excluded = lists.Filter(d.Columns, isExcluded)
	d.Columns = lists.Reject(d.Columns, isExcluded)
	return d
}

func (c Archive) checkExclusion(t Table, live Description) error {
	links := lists.Map(c.Tables, func(other Table) family.Link { return other.TimeFrom })
	if err := t.Excluded.CheckJoins(t.Name, t.TimeFrom, links); err != nil {
		return err
	}
	ownTime := t.TimeColumn
	if !t.TimeFrom.IsZero() {
		ownTime = ""
	}
	return t.Excluded.Check(t.Name.String(), identifiersOf(live.Columns), ownTime, t.Key)
}

func identifiersOf(columns []rowfile.Column) []sqlname.Identifier {
	return lists.Map(columns, func(c rowfile.Column) sqlname.Identifier { return sqlname.Identifier(c.Name) })
}

// predatesExclusion reports whether a day has a copy that may have been made with other columns excluded.
func (a *tableArchive) predatesExclusion(day period.Period) bool {
	return len(a.ledger.Excluded) > 0 && slices.ContainsFunc(a.ledger.slicesOf(day, ledger.Verified), func(s ledger.Slice) bool {
		return s.ColumnsDigest != columnsDigest(a.selection.Columns)
	})
}

// noteUnpurged records which of the copies that are being set aside were still waiting for their first purge.
func (a *tableArchive) noteUnpurged(outdated []ledger.Slice) func(*head) {
	return func(h *head) {
		if len(a.table.Excluded) == 0 && a.holds().IsZero() {
			return
		}
		noted := lists.Filter(a.ledger.Slices(ledger.Stranded), func(s ledger.Slice) bool { return slices.Contains(h.Unpurged, s.Run) })
		waiting := lists.Filter(outdated, func(s ledger.Slice) bool { return s.State == ledger.Verified })
		h.Unpurged = lists.Map(slices.Concat(noted, waiting), func(s ledger.Slice) ledger.RunID { return s.Run })
	}
}

// columnsToKeep gives the columns of some stranded copies that newer files must have, for the copies to be discarded.
// Values that were archived and purged before their column was excluded are kept.
func (a *tableArchive) columnsToKeep(stranded []ledger.Slice, columns []rowfile.Column) []rowfile.Column {
	if slices.ContainsFunc(stranded, func(s ledger.Slice) bool { return !slices.Contains(a.ledger.Unpurged, s.Run) }) {
		return columns
	}
	return Description{Columns: columns}.excluding(a.table.Excluded).Columns
}

// checkRequiredColumns refuses a restore that would leave a NOT NULL column with no value. A trigger that was accepted may give it one.
func (a *tableArchive) checkRequiredColumns(ctx context.Context, r Restore, wanted []ledger.Slice) error {
	if r.AcceptTriggers {
		return nil
	}
	target, err := a.source.Describe(ctx, r.Target())
	if err != nil || len(target.Required) == 0 {
		return err
	}
	checked := map[string]bool{columnsDigest(target.Columns): true}
	for _, slice := range wanted {
		if checked[slice.ColumnsDigest] {
			continue
		}
		receipt, err := a.readReceipt(ctx, a.at, slice.SliceID)
		if archive.IsLost(err) {
			continue
		}
		if err != nil {
			return err
		}
		if name, lacks := lists.Find(target.Required, func(name string) bool { return rowfile.Index(receipt.Columns, name) < 0 }); lacks {
			alike := lists.Filter(wanted, func(s ledger.Slice) bool { return s.ColumnsDigest == slice.ColumnsDigest })
			return archive.NoValueToRestore(r.Target(), sqlname.Identifier(name), alike)
		}
		checked[slice.ColumnsDigest] = true
	}
	return nil
}
