package rds

import (
	"cmp"
	"context"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// tableArchive is one table's archive, opened.
type tableArchive struct {
	*session
	table  Table
	at     bucket.Location
	ledger storedLedger
	marker marker
	// iceberg is the marker's, until this process declares another.
	iceberg iceberg.Declaration
	// receipts has the marker's, and those that this process has written or read since.
	receipts archive.ReceiptETags
	// copiedFrom is where the ledger has the archive, if that is elsewhere.
	copiedFrom bucket.Location
	// selection is read only by work that copies or deletes.
	selection Selection
	index     *keyIndex
	// held is read only by work that removes rows.
	held heldRows
	// relatives has every table of the family, root first, while several are purged together.
	relatives []*tableArchive
	// keptHot has the days of the restores of its whole family, once that is prepared.
	keptHot    []period.Range
	purgedRows int64
	// leastMarkerVersion is set ahead of a change of the ledger that the first release must not act on.
	leastMarkerVersion int
	// liftable has the recorded holds that a plan may take for lifted. It is empty under the table's lock.
	liftable archive.HoldSet
	// refusal is the last purge that a foreign key stopped.
	refusal error
	// marked is set once this process has written the marker, and so shut out every copy of the database.
	marked, adopting bool
}

func tableFolder(client bucket.Location, table sqlname.Relation) bucket.Location {
	return client.Sub(folderOf(table))
}

func (s *session) open(ctx context.Context, table Table) (a *tableArchive, err error) {
	chain, err := s.client.chainOf(table.Name)
	if err != nil {
		return nil, s.client.inputErrorsOf(table.Name)("time_from", "%s", err)
	}
	table.Suspended = s.client.isSuspended(table)
	a = &tableArchive{session: s, table: table, index: newKeyIndex(), liftable: s.client.seenHoldsOn(table.Name)}
	a.at, a.marker, err = s.findArchive(ctx, table)
	if err != nil {
		return nil, err
	}
	a.ledger, err = a.findLedger(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.checkFitsLedger(); err != nil {
		return nil, err
	}
	if err := a.useDating(); err != nil {
		return nil, err
	}
	if a.isElsewhere() {
		a.copiedFrom = a.ledger.Location
	}
	a.receipts = a.marker.Receipts.With(nil)
	a.iceberg = a.marker.Iceberg
	a.ledger.Location = a.at
	a.ledger.Excluded = a.ledger.Excluded.With(a.marker.Excluded).With(table.Excluded)
	a.ledger.Readmitted = lists.Without(a.ledger.Readmitted, table.Excluded)
	if a.lineage() != archive.Same { // Otherwise the marker can only be behind, with holds that have been lifted.
		a.ledger.setHolds(a.ledger.holds().With(a.marker.holds()))
	}
	a.followMarkerFields()
	a.ledger.TimeColumn = cmp.Or(table.TimeColumn, a.ledger.TimeColumn)
	if _, isDeclared := s.client.table(table.Name); isDeclared {
		a.ledger.useKey(table.keyNames())
		a.ledger.TimeFrom = chain
	}
	return a, a.checkOwner()
}

func (a *tableArchive) isElsewhere() bool {
	return !a.ledger.IsUnused() && a.ledger.Location != (bucket.Location{}) && a.ledger.Location != a.at
}

func (a *tableArchive) isCopy() bool { return a.copiedFrom != (bucket.Location{}) }

func (a *tableArchive) checkFitsLedger() error {
	name, was := a.table.Name, a.ledger.head
	hasOtherColumn := a.table.TimeColumn != "" && was.TimeColumn != "" && a.table.TimeColumn != was.TimeColumn
	switch {
	case a.isElsewhere() && a.marker.ledger().IsUnused():
		return report.Problemf("%s is already archived at %s, and a table has one archive. Set the location and the client that lead there or, "+
			"to move the archive, first copy all of the client's folder to %s.", name, was.Location, a.client.Folder())
	case a.isElsewhere() && len(a.marker.ledger().Lacks(a.ledger.Ledger)) > 0:
		return archive.OutdatedCopy(a.at, was.Location)
	case hasOtherColumn && len(a.ledger.Slices(ledger.Verified, ledger.Restored)) > 0:
		return a.client.inputErrorsOf(name)("time_column", "%s has copies of rows that are still in it, made by column %s: go back to that until they are purged", name, was.TimeColumn)
	}
	return nil
}
