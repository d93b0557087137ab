package rds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
)

// withoutHotVersions is for a restore into another table. It leaves out the rows of a purged slice whose key the hot table has with other values.
// The file has the slice's rows that are still wanted, and it gives the fingerprint of those that are left.
func (a *tableArchive) withoutHotVersions(ctx context.Context, slice ledger.Slice, file *rowfile.File, wanted ledger.Fingerprint) (*rowfile.File, ledger.Fingerprint, error) {
	key := a.ledger.Key
	if len(key) == 0 || wanted.Rows == 0 || !slice.State.IsOnlyCopy() || !rowfile.HasAll(file.Columns, key) {
		return file, wanted, nil
	}
	changed, err := a.findChangedInTable(ctx, slice.Period, file)
	if err != nil {
		return nil, wanted, fmt.Errorf("looking for newer versions of the rows of %s in %s: %w", slice.Period, a.table.Name, err)
	}
	if len(changed) == 0 {
		return file, wanted, nil
	}
	rest, err := without(file, withKeyIn(key, func(hash rowfile.Hash) bool { return changed[hash] }))
	if err != nil {
		return nil, wanted, err
	}
	if inLedger(rest.fingerprint.Plus(rest.removed)) != wanted {
		return nil, wanted, errors.New("the current and the outdated rows do not add up to those that were chosen")
	}
	file, err = rowfile.Open(bytes.NewReader(rest.body), int64(len(rest.body)))
	return file, inLedger(rest.fingerprint), err
}

// findChangedInTable gives the keys of a file's rows that the hot table has with another value in a column of both.
func (a *tableArchive) findChangedInTable(ctx context.Context, day period.Period, file *rowfile.File) (map[rowfile.Hash]bool, error) {
	key := a.ledger.Key
	live, err := a.source.Describe(ctx, a.table.Name)
	if err != nil || !rowfile.HasAll(live.Columns, key) {
		return nil, err
	}
	live.Columns = onlyNamed(live.Columns, namesOf(file.Columns))
	shared := namesOf(live.Columns)

	archived := map[rowfile.Hash]rowfile.Hash{}
	if err := file.Each(hashedVersions(file.Columns, key, shared, func(key, version rowfile.Hash) { archived[key] = version })); err != nil {
		return nil, err
	}
	changed := map[rowfile.Hash]bool{}
	compare := hashedVersions(live.Columns, key, shared, func(key, version rowfile.Hash) {
		if was, isArchived := archived[key]; isArchived && was != version {
			changed[key] = true
		}
	})
	if slices.Contains(key, string(a.ledger.TimeColumn)) && len(a.ledger.TimeFrom) == 0 {
		return changed, a.readHotDay(ctx, live.Columns, day, compare)
	}
	return changed, a.readByKeysOf(ctx, live, file, compare)
}

// hashedVersions sends on, for each row, the hashes of its key and of the compared columns.
func hashedVersions(columns []rowfile.Column, key, compared []string, receive func(key, version rowfile.Hash)) rowfile.Receiver {
	ofKey, ofValues := rowfile.NewHasher(columns, key), rowfile.NewHasher(columns, compared)
	return func(row rowfile.Row) error {
		keyHash, hasNull := ofKey.Hash(row)
		if !hasNull {
			version, _ := ofValues.Hash(row)
			receive(keyHash, version)
		}
		return nil
	}
}

// readHotDay sends some columns of all the hot rows of a day.
func (a *tableArchive) readHotDay(ctx context.Context, columns []rowfile.Column, day period.Period, receive rowfile.Receiver) error {
	rows, err := a.readAllDated(ctx, a.table.Name, a.ledger.TimeFrom)
	if err != nil || rows == nil {
		return err
	}
	rows.Columns = columns
	ranges, err := a.source.Survey(ctx, *rows, day, day.Next())
	if err != nil {
		return err
	}
	return a.readDay(ctx, *rows, hotDay{day: day, ranges: ranges}, receive)
}

// readByKeysOf sends at least the hot rows that have a key of a file. It narrows them by each column of the key whose values a database can be given.
func (a *tableArchive) readByKeysOf(ctx context.Context, live Description, file *rowfile.File, receive rowfile.Receiver) error {
	match := ValueMatch{Selection: Selection{Description: live}}
	isMatchable := func(c rowfile.Column) bool { return c.Equality() != rowfile.Unmatchable }
	for _, column := range lists.Filter(onlyNamed(live.Columns, a.ledger.Key), isMatchable) {
		printed, err := file.Values(column.Name)
		if err != nil {
			return err
		}
		values := ColumnValues{Column: column}
		for _, value := range printed {
			if spelt, isValue := column.Spell(value); isValue {
				values.Values = append(values.Values, spelt)
			}
		}
		match.Values = append(match.Values, values)
	}
	return a.source.ReadMatches(ctx, match, receive)
}
