package mysql

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// A cascade shows in no count of deleted rows. So a delete keeps new children out before it looks for any, and looks for new keys afterwards.

func cascading(keys []rds.Reference) []rds.Reference {
	return lists.Filter(keys, func(key rds.Reference) bool { return key.Cascades })
}

// unguardedCascades names the keys by which a delete would change rows that no file has.
func unguardedCascades(keys, guards []rds.Reference) []string {
	name := func(r rds.Reference) string { return r.Name }
	return lists.Without(lists.Map(cascading(keys), name), lists.Map(guards, name))
}

// checkNoNewCascade follows the delete, which its error undoes. MariaDB lets a new table refer to one that a transaction has locked.
func (t transaction) checkNoNewCascade(ctx context.Context, table sqlname.Relation, guards []rds.Reference) error {
	keys, err := t.foreignKeys(ctx, table)
	if err != nil || len(unguardedCascades(keys, guards)) == 0 {
		return err
	}
	return fmt.Errorf("the foreign keys to %s were changed meanwhile; nothing is lost: run again", table)
}

// lockReferred lets no new row refer by some keys to some rows, which are given from their FROM on.
// InnoDB checks a child against the entry of an index, and a lock on a row covers only its entry in the primary key.
func (t transaction) lockReferred(ctx context.Context, table sqlname.Relation, from string, keys []rds.Reference) error {
	if len(keys) == 0 {
		return nil
	}
	all, err := t.readIndexes(ctx, table)
	if err != nil {
		return err
	}
	for _, key := range keys {
		for _, x := range lists.Filter(all, func(x index) bool { return x.name != primaryIndex && x.mayServe(key) }) {
			if x.isIgnored {
				return fmt.Errorf("foreign key %s may refer to index %s, whose entries cannot be locked while it is invisible or ignored: make it visible, or drop it", key.Name, x.name)
			}
			if _, err := t.conn.exec(ctx, lockEntries(key, x.name, from)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayServe reports whether a key can refer to the index. That may be shorter than the key, as each entry ends with the primary key.
func (x index) mayServe(key rds.Reference) bool {
	for i := range min(len(x.columns), len(key.Columns)) {
		if !strings.EqualFold(x.columns[i], string(key.Columns[i].To)) {
			return false
		}
	}
	return x.isUsable || x.isIgnored
}

func lockEntries(key rds.Reference, index sqlname.Identifier, from string) string {
	columns := joined(key.Columns, func(pair rds.ColumnPair) string { return pair.To.SQL() })
	equal := lists.Map(key.Columns, func(pair rds.ColumnPair) string {
		return fmt.Sprintf("%s.%s = chosen.%[2]s", key.To.SQL(), pair.To.SQL())
	})
	return fmt.Sprintf("SELECT COUNT(*) FROM (SELECT %s %s) AS chosen STRAIGHT_JOIN %s ON %s FOR UPDATE", columns, from, withIndex(key.To, index), strings.Join(equal, " AND "))
}
