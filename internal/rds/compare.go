package rds

import (
	"context"
	"errors"
	"slices"
	"sync"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
)

// comparedAtOnce bounds the rows whose hashes are in memory.
const comparedAtOnce = 500_000

// comparison is what newer files have of a slice's keys.
type comparison struct {
	slice ledger.Slice
	keys  *rowfile.Keys
	// outdated has the keys of which another file has a newer version.
	outdated map[rowfile.Hash]bool
	// frozen lists the newer slices that may have more, and cannot be read.
	frozen []ledger.Slice
	// losesColumn is set if a newer version may lack a column that the slice has.
	losesColumn bool
}

func (c comparison) isOutdated(key rowfile.Hash) bool { return c.outdated[key] }

// uncompared keeps those of some slices that may have an outdated version of a row.
// A verified copy has the table's own rows, and an adopted stranded one may be of another history.
func (l storedLedger) uncompared(among []ledger.Slice) []ledger.Slice {
	listed := map[ledger.RunID]bool{}
	for _, run := range l.Uncompared {
		listed[run] = true
	}
	return lists.Filter(among, func(s ledger.Slice) bool {
		return listed[s.Run] && s.State != ledger.Verified && (s.State != ledger.Stranded || !l.isAdopted(s))
	})
}

// mayOutdate reports whether a rival's rows are at least as new as a slice's.
func mayOutdate(rival, slice ledger.Slice) bool {
	switch {
	case rival.SliceID == slice.SliceID:
		return false
	case rival.State == ledger.Restored:
		return rival.VerifiedAt.After(slice.VerifiedAt)
	}
	return !rival.VerifiedAt.Before(slice.VerifiedAt)
}

// inBatches cuts slices into groups whose rows can be compared at once.
func inBatches(rest []ledger.Slice) [][]ledger.Slice {
	var batches [][]ledger.Slice
	for len(rest) > 0 {
		size := 1
		for size < len(rest) && ledger.RowsOf(rest[:size+1]) <= comparedAtOnce {
			size++
		}
		batches = append(batches, rest[:size])
		rest = rest[size:]
	}
	return batches
}

// compareEach looks for newer versions of the rows of some slices, of a bounded number of rows at a time.
func (a *tableArchive) compareEach(ctx context.Context, all []ledger.Slice, receive func([]comparison) error) error {
	for _, batch := range inBatches(all) {
		compared, err := a.compare(ctx, batch)
		if err != nil {
			return err
		}
		if err := receive(compared); err != nil {
			return err
		}
	}
	return nil
}

func (a *tableArchive) compare(ctx context.Context, group []ledger.Slice) ([]comparison, error) {
	rivals := a.ledger.Slices(ledger.Verified, ledger.Purged, ledger.Cold, ledger.Restored)
	if err := a.summarize(ctx, slices.Concat(rivals, group)); err != nil {
		return nil, err
	}
	compared := make([]comparison, len(group))
	for i, slice := range group {
		keys, err := a.comparableKeys(ctx, slice)
		if err != nil {
			return nil, err
		}
		compared[i] = comparison{slice: slice, keys: keys, outdated: map[rowfile.Hash]bool{}}
	}
	for _, rival := range rivals {
		keysOfRival := sync.OnceValues(func() ([]rowfile.Hash, error) { return a.keysOf(ctx, rival) })
		for i := range compared {
			if err := a.compareWith(&compared[i], rival, keysOfRival); err != nil {
				return nil, err
			}
		}
	}
	return compared, nil
}

// comparableKeys gives nil for a slice whose rows the key does not identify.
func (a *tableArchive) comparableKeys(ctx context.Context, slice ledger.Slice) (*rowfile.Keys, error) {
	file, err := a.fetchToCompare(ctx, slice)
	if err != nil || file == nil || !rowfile.HasAll(file.Columns, a.ledger.Key) {
		return nil, err
	}
	keys := rowfile.NewKeys(file.Columns, a.ledger.Key)
	if err := file.Each(keys.Add); err != nil {
		return nil, err
	}
	switch {
	case !keys.HasRepeats:
		return keys, nil
	case slice.State == ledger.Stranded:
		return nil, nil
	}
	return nil, a.notUnique("archived rows of " + slice.Period.String())
}

func (a *tableArchive) compareWith(c *comparison, rival ledger.Slice, keysOfRival func() ([]rowfile.Hash, error)) error {
	theirs := a.index.summaries[rival.SliceID]
	if c.keys == nil || !mayOutdate(rival, c.slice) || !c.keys.MayBeIn(theirs) {
		return nil
	}
	// With no receipt, a rival's summary has the columns of every file.
	isGuessed := columnsDigest(theirs.Columns) != rival.ColumnsDigest
	losesColumn := rival.ColumnsDigest != c.slice.ColumnsDigest && (isGuessed || a.hasColumnBeyond(c.slice, theirs.Columns))
	if c.slice.State == ledger.Stranded && losesColumn {
		return nil // The copy may be all that is left of a column.
	}
	hashes, err := keysOfRival()
	if errors.Is(err, bucket.ErrFrozen) {
		c.frozen = append(c.frozen, rival)
		return nil
	}
	if err != nil {
		return err
	}
	archivedTogether := rival.State.IsOnlyCopy() && c.slice.State.IsOnlyCopy() && rival.VerifiedAt.Equal(c.slice.VerifiedAt)
	for _, hash := range lists.Filter(hashes, c.keys.Has) {
		if archivedTogether {
			return a.notUnique("archived rows of " + c.slice.Period.String())
		}
		c.outdated[hash] = true
		c.losesColumn = c.losesColumn || losesColumn
	}
	return nil
}

func (a *tableArchive) notUnique(rows string) report.Problem {
	return report.Problemf("Nothing of %s is archived or replaced: its key, %s, repeats among %s that were in the table together. "+
		"Add the columns that tell them apart to key, or remove key.", a.table.Name, report.Brief(a.table.Key), rows)
}
