package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// The standard catalog leaves out a key whose table the user has no right to. InnoDB's own has them all, and needs PROCESS.
// The lowest two bits of a key's type mean ON DELETE CASCADE and ON DELETE SET NULL.
// MariaDB encodes names as it does those of files, puts @@@ after one that Windows reserves, such as aux, and cuts the whole at 193 characters.
const (
	mysqlKeys = `SELECT SUBSTRING(ID, LOCATE('/', ID) + 1), SUBSTRING_INDEX(FOR_NAME, '/', 1), SUBSTRING(FOR_NAME, LOCATE('/', FOR_NAME) + 1),
	TYPE & 3 <> 0, FOR_COL_NAME, REF_COL_NAME
FROM information_schema.INNODB_FOREIGN JOIN information_schema.INNODB_FOREIGN_COLS USING (ID)
JOIN (SELECT CONCAT(?, '/', ?) AS name) AS sought
WHERE CAST(IF(@@lower_case_table_names, LOWER(REF_NAME), REF_NAME) AS BINARY) = CAST(IF(@@lower_case_table_names, LOWER(sought.name), sought.name) AS BINARY)
ORDER BY FOR_NAME, ID, POS`

	mariaDBKeys = `SELECT SUBSTRING(ID, LOCATE('/', ID) + 1),
	CONVERT(CONVERT(CAST(SUBSTRING_INDEX(REPLACE(FOR_NAME, '@@@', ''), '/', 1) AS BINARY) USING filename) USING utf8mb4),
	CONVERT(CONVERT(CAST(SUBSTRING_INDEX(REPLACE(FOR_NAME, '@@@', ''), '/', -1) AS BINARY) USING filename) USING utf8mb4), TYPE & 3 <> 0, FOR_COL_NAME, REF_COL_NAME
FROM information_schema.INNODB_SYS_FOREIGN JOIN information_schema.INNODB_SYS_FOREIGN_COLS USING (ID)
WHERE CAST(REPLACE(REF_NAME, '@@@', '') AS BINARY) = LEFT(CONCAT(CAST(CONVERT(? USING filename) AS BINARY), '/', CAST(CONVERT(? USING filename) AS BINARY)), 193)
ORDER BY FOR_NAME, ID, POS`
)

// References gives none to a user who cannot see them. ArchiveHazards lets such a user delete nothing.
func (i inspector) References(ctx context.Context, table sqlname.Relation) ([]rds.Reference, error) {
	rights, err := i.readGrants(ctx)
	if err != nil || !rights.hasOnServer(processPrivilege) {
		return nil, err
	}
	return i.foreignKeys(ctx, table)
}

// foreignKeys fails for a user who cannot see them.
func (i inspector) foreignKeys(ctx context.Context, table sqlname.Relation) ([]rds.Reference, error) {
	query := mysqlKeys
	if i.conn.isMariaDB {
		query = mariaDBKeys
	}
	var keys []rds.Reference
	var name sqlname.Identifier
	var pair rds.ColumnPair
	key := rds.Reference{To: table}
	fields := []any{&name, &key.From.Schema, &key.From.Name, &key.Cascades, &pair.From, &pair.To}
	err := i.conn.each(ctx, query, []any{string(table.Schema), string(table.Name)}, fields, func() error {
		key.Name = fmt.Sprintf("%s on %s", name, key.From)
		if len(keys) == 0 || keys[len(keys)-1].Name != key.Name {
			keys = append(keys, key)
		}
		last := &keys[len(keys)-1]
		last.Columns = append(last.Columns, pair)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the foreign keys to %s: %w", table, err)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	rights, err := i.readGrants(ctx)
	for k := range keys {
		keys[k].Hidden = !rights.hasOn(keys[k].From, selectPrivilege)
	}
	slices.SortFunc(keys, func(a, b rds.Reference) int { return cmp.Compare(a.Name, b.Name) })
	return keys, err
}

func (s source) CheckLink(ctx context.Context, link rds.Reference) error {
	parent, err := s.readTable(ctx, link.To)
	if err != nil {
		return err
	}
	if parent.isView() {
		return report.InputErrorf("", "%s is not a table: name the table that has its rows", link.To)
	}
	if err := s.checkLinkTypes(ctx, link); err != nil {
		return err
	}
	_, err = s.conn.exec(ctx, fmt.Sprintf("SELECT 1 FROM %s AS child, %s AS parent WHERE %s LIMIT 0", link.From.SQL(), link.To.SQL(), joinSQL(link, "child", "parent")))
	switch {
	case isDenied(err):
		return report.InputErrorf("", "this user must read every row of %s and %s (%s): grant it SELECT", link.From, link.To, err)
	case isCode(err, mixedCollations):
		return report.InputErrorf("", "the columns of %s cannot be compared with those of %s (%s): give them the same collation", link.From, link.To, err)
	case err != nil || !link.IsEnforced():
		return err
	}
	return s.checkRefersToOneRow(ctx, link)
}

// checkLinkTypes refuses what MySQL would compare as floating-point numbers, and so find equal when it is not.
func (s source) checkLinkTypes(ctx context.Context, link rds.Reference) error {
	child, errChild := s.Describe(ctx, link.From)
	parent, errParent := s.Describe(ctx, link.To)
	if err := cmp.Or(errChild, errParent); err != nil {
		return err
	}
	for _, pair := range link.Columns {
		from := selection{Description: child}.named([]string{string(pair.From)})[0]
		to := selection{Description: parent}.named([]string{string(pair.To)})[0]
		if !areComparable(from, to) {
			return report.InputErrorf("", "the columns of %s cannot be compared with those of %s (%s has type %s, and %s has type %s): join on columns of the same type",
				link.From, link.To, pair.From, from.Type, pair.To, to.Type)
		}
	}
	return nil
}

func areComparable(a, b rowfile.Column) bool {
	kind := term{column: a}.kind()
	return a.BaseType() == b.BaseType() || kind != unfit && kind == term{column: b}.kind()
}

// checkRefersToOneRow is needed since InnoDB also lets a foreign key refer to columns that are not unique.
func (s source) checkRefersToOneRow(ctx context.Context, link rds.Reference) error {
	all, err := s.readIndexes(ctx, link.To)
	referred := lists.Map(link.Columns, func(pair rds.ColumnPair) string { return string(pair.To) })
	if err != nil || slices.ContainsFunc(all, func(x index) bool { return x.isUnique && len(lists.Without(x.columns, referred)) == 0 }) {
		return err
	}
	return report.InputErrorf("", "foreign key %s refers to columns that are not unique, so a row may have two parents: give %s a unique index on %s",
		link.Name, link.To, strings.Join(referred, ", "))
}

func (s source) CountUnlinked(ctx context.Context, rows rds.Selection) (rds.Unlinked, error) {
	var u rds.Unlinked
	if err := s.conn.scan(ctx, selection(rows).countUnlinked(), nil, &u.NoParent, &u.SeveralParents, &u.UndatedParent); err != nil {
		return u, fmt.Errorf("counting the rows of %s that belong to no day: %w", rows.Name, err)
	}
	return u, nil
}

func (s source) graphOf(ctx context.Context, rows selection, crossings []rds.Crossing) (g graph, key []string, err error) {
	primary, err := s.PrimaryKey(ctx, rows.Name)
	key = rows.usableKey(primary)
	keyTerms := rows.keyTerms(key)
	return graph{selection: rows, crossings: crossings, key: keyTerms}, key, err
}

func (s source) FindReferred(ctx context.Context, rows rds.Selection, crossings []rds.Crossing, before period.Period, staying []period.Range, limit int) (map[period.Period][]rds.Range, error) {
	g, key, err := s.graphOf(ctx, selection(rows), crossings)
	if err != nil {
		return nil, err
	}
	referred := map[period.Period][]rds.Range{}
	found := 0
	err = s.conn.stream(ctx, g.findReferred(before, staying, limit+1), nil, func(values []driver.Value) error {
		number, isNumber := values[0].(int64)
		if !isNumber {
			return fmt.Errorf("the server gave the day %v", values[0])
		}
		day := dayNumber(number).day()
		referred[day] = append(referred[day], extent{Key: key, Row: tupleOf(values[1:])}.asRange())
		found++
		return nil
	})
	if found > limit {
		return nil, rds.ErrTooManyReferred
	}
	return referred, err
}

func (s source) FindDependencies(ctx context.Context, rows rds.Selection, crossings []rds.Crossing, parts []rds.Part) ([]rds.Dependency, error) {
	located, err := locate(parts)
	if err != nil {
		return nil, err
	}
	g, _, err := s.graphOf(ctx, selection(rows), crossings)
	if err != nil {
		return nil, err
	}
	var all []rds.Dependency
	var d rds.Dependency
	err = s.conn.each(ctx, g.findDependencies(located), nil, []any{&d.From, &d.To}, func() error {
		all = append(all, d)
		return nil
	})
	return all, err
}

// part is an rds.Part whose range has been read.
type part struct {
	rds.Part
	extent
}

func locate(parts []rds.Part) ([]part, error) {
	return lists.TryMap(parts, func(p rds.Part) (part, error) {
		e, err := parseExtent(p.Range)
		return part{p, e}, err
	})
}
