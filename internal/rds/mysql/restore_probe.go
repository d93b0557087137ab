package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A probe is a condition that is true of the rows that a load is looking for, and of few others. Their bytes then tell them apart.

// indexedQuery gives the whole primary key, and the first column of each other index, with the most selective first.
const indexedQuery = `SELECT COLUMN_NAME, INDEX_NAME = 'PRIMARY' FROM information_schema.STATISTICS
WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_TYPE = 'BTREE' AND COLUMN_NAME IS NOT NULL AND (INDEX_NAME = 'PRIMARY' OR SEQ_IN_INDEX = 1)
ORDER BY CARDINALITY DESC, INDEX_NAME, SEQ_IN_INDEX`

const counterQuery = `SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND EXTRA LIKE '%auto_increment%'`

// probe finds the loaded rows by the primary key, by a number that the table gives them, or by an index. With none of these, it takes every row.
func (l load) probe(ctx context.Context) (string, error) {
	table := []any{string(l.target.Name.Schema), string(l.target.Name.Name)}
	var primary, leading []string
	var name string
	var isPrimary bool
	err := l.conn.each(ctx, indexedQuery, table, []any{&name, &isPrimary}, func() error {
		if isPrimary {
			primary = append(primary, name)
		}
		leading = append(leading, name)
		return nil
	})
	if err != nil {
		return "", err
	}
	if len(primary) > 0 && rowfile.HasAll(l.columns, primary) {
		return l.among(ctx, primary)
	}
	counters, err := collect[string](ctx, l.conn, counterQuery, table...)
	if err != nil {
		return "", err
	}
	if len(counters) > 0 && !rowfile.HasAll(l.columns, counters) && rowfile.HasAll(l.target.Columns, counters) {
		return l.beyondLast(ctx, sqlname.Identifier(counters[0]))
	}
	for _, name := range leading {
		isUsable, err := l.hasValueInEveryRow(name)
		if err != nil {
			return "", err
		}
		if isUsable {
			return l.among(ctx, []string{name})
		}
	}
	return "TRUE", nil
}

func (l load) beyondLast(ctx context.Context, counter sqlname.Identifier) (string, error) {
	var last string
	err := l.conn.scan(ctx, fmt.Sprintf("SELECT COALESCE(MAX(%s), 0) + 0 FROM %s", counter.SQL(), l.target.Name.SQL()), nil, &last)
	return counter.SQL() + " > " + last, err
}

func (l load) hasValueInEveryRow(name string) (bool, error) {
	if rowfile.Index(l.columns, name) < 0 {
		return false, nil
	}
	hasAll := true
	for _, file := range l.files {
		err := file.EachOf(columnsNamed(l.columns, []string{name}), func(row rowfile.Row) error {
			field, _ := row.Cut()
			hasAll = hasAll && field != nil
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return hasAll, nil
}

// forStaging gives some of the table's columns for a temporary table.
func (l load) forStaging(names []string) []rowfile.Column {
	return lists.Map(columnsNamed(l.target.Columns, names), func(c rowfile.Column) rowfile.Column { return comparedAs(c, nil) })
}

// among is true of the rows that have, in some columns, the values of a loaded row.
func (l load) among(ctx context.Context, names []string) (string, error) {
	columns := l.forStaging(names)
	err := l.conn.stage(ctx, probeTable, columns, l.files...)
	sought := listed(columnsNamed(l.target.Columns, names), func(c rowfile.Column) string {
		// An index is searched for the number of a text, and an empty member makes that ambiguous.
		if members := membersOf(c); hasMembers(c) && (members == nil || slices.Contains(members, "")) {
			return "CONCAT(" + nameOf(c) + ")"
		}
		return nameOf(c)
	})
	return fmt.Sprintf("(%s) IN (SELECT %s FROM %s)", sought, listed(columns, nameOf), l.conn.temporary(probeTable)), err
}

// findPresent compares keys by their bytes, so that no row is left out for another that a collation takes for the same.
func (l load) findPresent(ctx context.Context, key []string) (func(rowfile.Row) bool, error) {
	if len(key) == 0 {
		return func(rowfile.Row) bool { return false }, nil
	}
	probe, err := l.among(ctx, key)
	if err != nil {
		return nil, err
	}
	columns := columnsNamed(l.columns, key)
	present := rowfile.NewKeys(columns, key)
	hasher := rowfile.NewHasher(l.columns, key)
	isPresent := func(row rowfile.Row) bool {
		hash, _ := hasher.Hash(row)
		return present.Has(hash)
	}
	return isPresent, l.readAsArchived(ctx, columns, probe, present.Add)
}

// readAsArchived sends some columns of the table's rows in their archived types. It passes over a row that those cannot hold.
func (l load) readAsArchived(ctx context.Context, archived []rowfile.Column, probe string, receive rowfile.Receiver) error {
	now := lists.Map(archived, func(c rowfile.Column) rowfile.Column {
		return l.target.Columns[rowfile.Index(l.target.Columns, c.Name)]
	})
	encoder := newRowEncoder(archived)
	return l.conn.stream(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", valueList(now), l.target.Name.SQL(), probe), nil, func(values []driver.Value) error {
		row, err := encoder.encode(values)
		if errors.Is(err, errTooLong) {
			return err
		}
		if err != nil {
			return nil // It is none of the archived rows.
		}
		return receive(row)
	})
}

// columnsNamed keeps the order of the columns.
func columnsNamed(columns []rowfile.Column, names []string) []rowfile.Column {
	return lists.Filter(columns, func(c rowfile.Column) bool { return slices.Contains(names, c.Name) })
}
