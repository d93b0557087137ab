package rds

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// Archives gives the client that is declared in a folder, and its tables. They include those that it has archived and no longer declares.
func (e *Engine) Archives(ctx context.Context, folder bucket.Location) (Archive, []sqlname.Relation, error) {
	client, err := e.FindArchive(ctx, folder)
	if err != nil {
		return Archive{}, nil, err
	}
	var tables []Table
	err = e.inSession(ctx, client, func(s *session) (err error) {
		tables, err = s.tieredTables(ctx)
		return err
	})
	return client, namesOfTables(tables), err
}

// Audit downloads a table's whole archive. It changes nothing.
func (e *Engine) Audit(ctx context.Context, client Archive, table sqlname.Relation) (audit archive.Audit, err error) {
	err = e.inArchive(ctx, client, table, func(a *tableArchive) (err error) {
		audit, err = a.audit(ctx)
		return err
	})
	return audit, err
}

func (a *tableArchive) audit(ctx context.Context) (archive.Audit, error) {
	audit, err := a.archive().Audit(ctx)
	audit.Source = a.table.Name.String()
	if a.usesGlue() {
		audit.Table = a.client.glueName(a.table.Name).String()
	}
	if err != nil || audit.Differences() > 0 {
		return audit, err
	}
	audit.ArchivedTwice, err = a.countArchivedTwice(ctx)
	if err != nil || audit.ArchivedTwice > 0 {
		return audit, a.archive().UnlessOvertaken(ctx, err)
	}
	return audit, nil
}

// countArchivedTwice counts the purged rows that have a newer version or, with no key, a twin in another file of their day.
func (a *tableArchive) countArchivedTwice(ctx context.Context) (int64, error) {
	purged := a.ledger.Slices(ledger.Purged)
	if len(a.ledger.Key) > 0 {
		return a.countOutdated(ctx, purged)
	}
	if a.table.LateRows == KeepBoth {
		return 0, nil
	}
	primary, err := a.source.PrimaryKey(ctx, a.table.Name)
	if err != nil {
		return 0, err
	}
	byDay := map[period.Period][]ledger.Slice{}
	for _, slice := range purged {
		byDay[slice.Period] = append(byDay[slice.Period], slice)
	}
	var total int64
	for _, ofDay := range byDay {
		twice, err := a.countTwiceInDay(ctx, ofDay, primary)
		if err != nil {
			return 0, err
		}
		total += twice
	}
	return total, nil
}

func (a *tableArchive) countOutdated(ctx context.Context, purged []ledger.Slice) (int64, error) {
	var rows int64
	err := a.compareEach(ctx, purged, func(compared []comparison) error {
		for _, c := range compared {
			rows += int64(len(c.outdated))
		}
		return nil
	})
	return rows, err
}

// countTwiceInDay goes by the primary key if every file has it, and otherwise by all the columns that they share.
func (a *tableArchive) countTwiceInDay(ctx context.Context, ofDay []ledger.Slice, primary []string) (int64, error) {
	if len(ofDay) < 2 {
		return 0, nil
	}
	if err := a.summarize(ctx, ofDay); err != nil {
		return 0, err
	}
	shared := a.index.summaries[ofDay[0].SliceID].Columns
	for _, slice := range ofDay {
		shared = onlyNamed(shared, namesOf(a.index.summaries[slice.SliceID].Columns))
	}
	if len(primary) > 0 && rowfile.HasAll(shared, primary) {
		return a.countTwins(ctx, ofDay, primary)
	}
	twins, err := a.countTwins(ctx, ofDay, namesOf(shared))
	if err != nil || mayBeOneCopy(ofDay, twins) {
		return 0, err
	}
	return twins, nil
}

// countTwins counts the rows that equal, in some columns, a row of an earlier file. It reads the files once for each share of the hashes.
func (a *tableArchive) countTwins(ctx context.Context, of []ledger.Slice, columns []string) (int64, error) {
	var twins int64
	shares := uint32(ledger.RowsOf(of)/comparedAtOnce + 1)
	for share := range shares {
		mostInOneFile := map[rowfile.Hash]int64{}
		for _, slice := range of {
			inFile := newTally(columns, share, shares)
			if err := a.eachHash(ctx, slice, columns, inFile.add); err != nil {
				return 0, err
			}
			for row, count := range inFile.unmatched {
				twins += min(count, mostInOneFile[row])
				mostInOneFile[row] = max(count, mostInOneFile[row])
			}
		}
	}
	return twins, nil
}

// longestChunk is more than it takes to read and store one chunk.
const longestChunk = time.Minute

// mayBeOneCopy excuses the equal rows of a table with no key, which one copy can cut into different files.
// Its files follow one another closely, and the twins fill none of them, as those of a reload would.
func mayBeOneCopy(ofDay []ledger.Slice, twins int64) bool {
	inOrder := slices.SortedFunc(slices.Values(ofDay), func(x, y ledger.Slice) int { return x.VerifiedAt.Compare(y.VerifiedAt) })
	for i, slice := range inOrder {
		if twins >= slice.Fingerprint.Rows || i > 0 && slice.VerifiedAt.Sub(inOrder[i-1].VerifiedAt) > longestChunk {
			return false
		}
	}
	return true
}
