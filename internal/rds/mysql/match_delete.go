package mysql

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

const (
	candidatesTable sqlname.Identifier = "retention_candidates"
	doomedTable     sqlname.Identifier = "retention_doomed"
)

func (t transaction) DeleteMatches(ctx context.Context, m rds.ValueMatch, limit int64) (int64, error) {
	prepared, err := t.prepareHotMatch(ctx, m)
	if err != nil {
		return 0, withoutValues(err)
	}
	remove := t.deleteByKey
	if len(prepared.key) == 0 {
		remove = t.deleteByScan
	}
	deleted, err := remove(ctx, prepared, limit)
	if err != nil {
		return 0, withoutValues(err)
	}
	return deleted, t.checkNoNewCascade(ctx, m.Name, prepared.guards())
}

func (m match) guards() []rds.Reference {
	return lists.Map(m.Obstacles, func(o rds.Obstacle) rds.Reference { return o.Path[0] })
}

// deleteByKey finds the rows without a lock, so that it waits for no other row. It locks them, after which none can change or gain a child,
// and only then decides.
func (t transaction) deleteByKey(ctx context.Context, m match, limit int64) (int64, error) {
	table := m.Name.SQL()
	found, err := t.keepKeys(ctx, candidatesTable, m, fmt.Sprintf("%s WHERE %s LIMIT %d", table, m.isFree(), limit))
	if err != nil || found == 0 {
		return 0, err
	}
	if _, err := t.conn.exec(ctx, "SELECT COUNT(*) FROM "+t.joinedToKeys(candidatesTable, m)+" FOR UPDATE"); err != nil {
		return 0, err
	}
	if err := t.lockReferred(ctx, m.Name, "FROM "+t.joinedToKeys(candidatesTable, m), cascading(m.guards())); err != nil {
		return 0, err
	}
	if _, err := t.keepKeys(ctx, doomedTable, m, t.joinedToKeys(candidatesTable, m)+" WHERE "+m.isFree()+" FOR UPDATE"); err != nil {
		return 0, err
	}
	return t.conn.exec(ctx, "DELETE "+table+" FROM "+t.joinedToKeys(doomedTable, m))
}

// deleteByScan is for a table with no primary key. A DELETE locks each row before it tests it.
func (t transaction) deleteByScan(ctx context.Context, m match, limit int64) (int64, error) {
	if err := t.lockReferred(ctx, m.Name, "FROM "+m.Name.SQL()+" WHERE "+m.sql(), cascading(m.guards())); err != nil {
		return 0, err
	}
	return t.conn.exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s LIMIT %d", m.Name.SQL(), m.isFree(), limit))
}

// keptKey names a key's columns in a temporary table, so that a plain name is always the table's.
func keptKey(key []rowfile.Column) []rowfile.Column {
	kept := make([]rowfile.Column, len(key))
	for i, c := range key {
		kept[i] = c
		if hasMembers(c) && membersOf(c) == nil {
			kept[i] = comparedAs(c, nil)
		}
		kept[i].Name = fmt.Sprint("retention_key_", i)
	}
	return kept
}

// keepKeys fills a temporary table with the keys of some rows, given from their FROM on, and gives their number.
func (t transaction) keepKeys(ctx context.Context, name sqlname.Identifier, m match, from string) (int64, error) {
	kept := keptKey(m.key)
	if err := t.conn.stage(ctx, name, kept); err != nil {
		return 0, err
	}
	return t.conn.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", t.conn.temporary(name), listed(kept, nameOf), keyIn(m.Name.SQL(), m.key), from))
}

func (t transaction) joinedToKeys(name sqlname.Identifier, m match) string {
	equal := make([]string, len(m.key))
	for i, kept := range keptKey(m.key) {
		equal[i] = qualified(m.Name.SQL(), m.key[i]) + " = " + nameOf(kept)
	}
	return fmt.Sprintf("%s STRAIGHT_JOIN %s ON %s", t.conn.temporary(name), withIndex(m.Name, primaryIndex), strings.Join(equal, " AND "))
}
