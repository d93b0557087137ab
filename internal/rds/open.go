package rds

import (
	"cmp"
	"context"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
)

// archive is one table's archive, opened.
type archive struct {
	*session
	table  Table
	at     bucket.Location
	book   book
	marker marker
	// source is read only by work that copies or deletes.
	source source
	// marked is set once this process has written the marker, and so shut out every copy of the database.
	marked, adopting bool
}

func tableFolder(client bucket.Location, table Relation) bucket.Location {
	return client.Sub(folderOf(table))
}

func (s *session) open(ctx context.Context, table Table) (a *archive, err error) {
	a = &archive{session: s, table: table, at: tableFolder(s.client.Folder(), table.Name)}
	if a.marker, err = s.readMarker(ctx, a.at); err != nil {
		return nil, err
	}
	if a.book, err = loadBook(ctx, s.conn, table.Name); err != nil {
		return nil, err
	}
	switch was := a.book.head; {
	case a.book.IsUnused():
	case was.Location != a.at:
		return nil, finding.Problemf("%s is already archived at %s, and a table has one archive. Set the location and the client that lead there.", table.Name, was.Location)
	case table.TimeColumn != "" && table.TimeColumn != was.TimeColumn && len(a.book.Slices(ledger.Verified, ledger.Restored)) > 0:
		return nil, s.client.blamer(table.Name)("time_column", "%s has copies of rows that are still in it, made by column %s: go back to that until they are purged", table.Name, was.TimeColumn)
	}
	a.book.Location, a.book.TimeColumn = a.at, cmp.Or(table.TimeColumn, a.book.TimeColumn)
	return a, a.checkOwner()
}
