package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// ownKey numbers the rows of a table that a restore has made, so that each load reads back only its own. SELECT * does not show it.
const ownKey = "retention_row_id"

// CreateTable uses another session, as DDL would commit this one's transaction. The table therefore stays, empty, after a rollback.
func (t transaction) CreateTable(ctx context.Context, table sqlname.Relation, versions []rowfile.Column) error {
	columns := covering(versions)
	definitions, err := definitionsOf(columns)
	if err != nil {
		return err
	}
	if rowfile.Index(columns, ownKey) < 0 {
		definitions = append(definitions, ownKey+" bigint NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */ /*M! INVISIBLE */ PRIMARY KEY")
	}
	other, err := connect(ctx, t.conn.login)
	if err != nil {
		return err
	}
	defer other.close()
	_, err = other.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = InnoDB", table.SQL(), strings.Join(definitions, ", ")))
	return err
}

func (t transaction) Stage(_ context.Context, file *rowfile.File) error {
	t.conn.work.staged = append(t.conn.work.staged, file)
	return nil
}

// load is the rows of some files on their way into a table.
type load struct {
	conn   *conn
	target rds.Description
	// files all have the columns.
	files   []*rowfile.File
	columns []rowfile.Column
	// isPresent picks the rows whose key the table has.
	isPresent func(rowfile.Row) bool
	// isOwn is set if a restore made the table, and may have given a column a plain type of text.
	isOwn bool
}

// Insert counts the files' rows in the table before and after, since an INSERT cannot return what it stored.
func (t transaction) Insert(ctx context.Context, target rds.Description, file *rowfile.File, key []string, mayRetype bool) (stored rowfile.Fingerprint, inserted int64, err error) {
	l := load{conn: t.conn, target: target, files: append(t.conn.work.staged, file), columns: file.Columns, isOwn: mayRetype}
	t.conn.work.staged = nil
	l.isPresent, err = l.findPresent(ctx, key)
	if err != nil {
		return stored, 0, err
	}
	gained := map[uint64]int64{}
	err = l.eachAbsent(func(row rowfile.Row) error {
		gained[xxhash.Sum64(row)] = 0
		return nil
	})
	if err != nil {
		return stored, 0, err
	}
	probe, err := l.probe(ctx)
	if err != nil {
		return stored, 0, err
	}
	t.conn.work.loaded = l
	if err := l.count(ctx, probe, gained, -1); err != nil {
		return stored, 0, err
	}
	inserted, err = l.insert(ctx, probe)
	if err != nil {
		return stored, 0, explainDuplicate(err)
	}
	if err := l.count(ctx, probe, gained, 1); err != nil {
		return stored, 0, err
	}
	stored, err = l.fingerprint(gained)
	return stored, inserted, err
}

// explainDuplicate leaves out the value that the server quotes, which may be someone's address.
func explainDuplicate(err error) error {
	const beforeKey = " for key "
	at := strings.LastIndex(err.Error(), beforeKey)
	if !isCode(err, duplicateEntry) || at < 0 {
		return err
	}
	return fmt.Errorf("an archived row has the same value as another row in the unique key %s: remove that row, or restore into a new table", err.Error()[at+len(beforeKey):])
}

func (l load) each(receive rowfile.Receiver) error {
	for _, file := range l.files {
		if err := file.Each(receive); err != nil {
			return err
		}
	}
	return nil
}

// asStored gives a row as the table must have it.
func (l load) asStored(row rowfile.Row) rowfile.Row {
	if !l.isOwn {
		return row
	}
	return fitted(row, l.columns, l.target.Columns)
}

// eachAbsent sends the rows that are to be inserted.
func (l load) eachAbsent(receive rowfile.Receiver) error {
	return l.each(func(row rowfile.Row) error {
		if l.isPresent(row) {
			return nil
		}
		return receive(l.asStored(row))
	})
}

// count adds a step for each row of the table that meets the probe and is among the counted ones.
func (l load) count(ctx context.Context, probe string, counts map[uint64]int64, step int64) error {
	return l.readAsArchived(ctx, l.columns, probe, func(row rowfile.Row) error {
		hash := xxhash.Sum64(row)
		if _, isCounted := counts[hash]; isCounted {
			counts[hash] += step
		}
		return nil
	})
}

// fingerprint takes in the rows that the table had or has gained.
func (l load) fingerprint(gained map[uint64]int64) (stored rowfile.Fingerprint, err error) {
	err = l.each(func(row rowfile.Row) error {
		if l.isPresent(row) {
			return stored.Add(row)
		}
		hash := xxhash.Sum64(l.asStored(row))
		if gained[hash] <= 0 {
			return nil
		}
		gained[hash]--
		return stored.Add(row)
	})
	return stored, err
}

// insert lets the rows of a table that refers to itself come in any order. InnoDB checks a key at each row, so they are checked afterwards.
func (l load) insert(ctx context.Context, probe string) (int64, error) {
	keys, err := l.conn.foreignKeysOf(ctx, l.target.Name)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(keys, rds.Reference.IsToItself) {
		return l.send(ctx, "INSERT")
	}
	unchecked := "INSERT /*+ SET_VAR(foreign_key_checks = OFF) */"
	if l.conn.isMariaDB {
		unchecked = "SET STATEMENT foreign_key_checks = OFF FOR INSERT"
	}
	inserted, err := l.send(ctx, unchecked)
	if err != nil {
		return 0, err
	}
	return inserted, l.checkKeys(ctx, keys, probe)
}

// send ignores errors only for the rows that have an ENUM's index 0, which is stored in no other way. The count afterwards shows any other loss.
func (l load) send(ctx context.Context, verb string) (int64, error) {
	isGiven := func(c rowfile.Column) bool { return !slices.Contains(l.target.Generated, c.Name) }
	into := fmt.Sprintf("INTO %s (%s)", l.target.Name.SQL(), listed(lists.Filter(l.columns, isGiven), nameOf))
	strict := &inserter{conn: l.conn, statement: verb + " " + into}
	lenient := &inserter{conn: l.conn, statement: verb + " IGNORE " + into}
	err := l.eachAbsent(func(row rowfile.Row) error {
		all, err := parametersOf(l.columns, row)
		if err != nil {
			return err
		}
		var given []parameter
		for i, c := range l.columns {
			if isGiven(c) {
				given = append(given, all[i])
			}
		}
		if hasInvalidEnum(l.columns, row) {
			return lenient.add(ctx, given)
		}
		return strict.add(ctx, given)
	})
	if err != nil {
		return 0, err
	}
	if err := strict.flush(ctx); err != nil {
		return 0, err
	}
	err = lenient.flush(ctx)
	return strict.inserted + lenient.inserted, err
}

func hasInvalidEnum(columns []rowfile.Column, row rowfile.Row) bool {
	for _, c := range columns {
		var field []byte
		field, row = row.Cut()
		if _, note := c.CutNote(field); bytes.Equal(note, []byte(numberNote+"0")) {
			return true
		}
	}
	return false
}

const foreignKeysQuery = `SELECT CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME
FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION`

// foreignKeysOf lists the keys by which a table refers.
func (c *conn) foreignKeysOf(ctx context.Context, table sqlname.Relation) (keys []rds.Reference, err error) {
	key := rds.Reference{From: table}
	var pair rds.ColumnPair
	err = c.each(ctx, foreignKeysQuery, []any{string(table.Schema), string(table.Name)}, []any{&key.Name, &key.To.Schema, &key.To.Name, &pair.From, &pair.To}, func() error {
		if len(keys) == 0 || keys[len(keys)-1].Name != key.Name {
			keys = append(keys, key)
		}
		last := &keys[len(keys)-1]
		last.Columns = append(last.Columns, pair)
		return nil
	})
	return keys, err
}

// checkKeys locks the rows that are referred to, as InnoDB would.
func (l load) checkKeys(ctx context.Context, keys []rds.Reference, probe string) error {
	for _, key := range keys {
		refers := lists.Map(key.Columns, func(pair rds.ColumnPair) string { return "loaded." + pair.From.SQL() + " IS NOT NULL" })
		equal := lists.Map(key.Columns, func(pair rds.ColumnPair) string { return "referred." + pair.To.SQL() + " = loaded." + pair.From.SQL() })
		query := fmt.Sprintf("SELECT 1 FROM %s AS loaded WHERE %s AND %s AND NOT EXISTS (SELECT 1 FROM %s AS referred WHERE %s LOCK IN SHARE MODE) LIMIT 1",
			key.From.SQL(), probe, strings.Join(refers, " AND "), key.To.SQL(), strings.Join(equal, " AND "))
		orphans, err := collect[int](ctx, l.conn, query)
		if err != nil {
			return err
		}
		if len(orphans) > 0 {
			return rds.Classified(fmt.Errorf("a row refers by foreign key %s to one that %s does not have", sqlname.Identifier(key.Name), key.To), rds.ErrReferenced)
		}
	}
	return nil
}

// InsertedOrphans goes by the files, as the table may have had orphans before.
func (t transaction) InsertedOrphans(ctx context.Context, rows rds.Selection) (hasOrphans bool, err error) {
	l, link := t.conn.work.loaded, rows.Parent.Link
	names := lists.Map(link.Columns, func(pair rds.ColumnPair) string { return string(pair.From) })
	isOrphan := fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS parent WHERE %s)", link.To.SQL(), joinSQL(link, t.conn.temporary(stagedTable), "parent"))
	for _, file := range l.files {
		if err := t.conn.stage(ctx, stagedTable, l.forStaging(names), file); err != nil {
			return false, err
		}
		err := t.conn.sendStaged(ctx, file, isOrphan, func(row rowfile.Row) error {
			hasOrphans = hasOrphans || !l.isPresent(row)
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return hasOrphans, nil
}
