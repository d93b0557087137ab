package mysql

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// The server compares archived values in temporary tables. MySQL lets a statement name such a table only once.
const (
	stagedTable sqlname.Identifier = "retention_staged"
	probeTable  sqlname.Identifier = "retention_probe"
)

// rowNumber is the key of every temporary table, since a server may demand one.
const rowNumber = "retention_row"

// temporary names a table of this session.
func (c *conn) temporary(name sqlname.Identifier) string {
	return sqlname.Relation{Schema: c.database, Name: name}.SQL()
}

// createTemporary makes an empty table, which is dropped when the transaction ends.
func (c *conn) createTemporary(ctx context.Context, name sqlname.Identifier, definitions ...string) error {
	if _, err := c.exec(ctx, "DROP TEMPORARY TABLE IF EXISTS "+c.temporary(name)); err != nil {
		return err
	}
	definitions = append([]string{rowNumber + " bigint AUTO_INCREMENT PRIMARY KEY"}, definitions...)
	_, err := c.exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s) ENGINE = InnoDB", c.temporary(name), strings.Join(definitions, ", ")))
	if isDenied(err) {
		return fmt.Errorf("%w: grant this user CREATE TEMPORARY TABLES ON %s.*", err, backticked(c.database))
	}
	c.work.temporary = append(lists.Without(c.work.temporary, []sqlname.Identifier{name}), name)
	return err
}

// work is what a transaction keeps between its calls.
type work struct {
	temporary []sqlname.Identifier
	// staged are the files that wait for Insert.
	staged []*rowfile.File
	// loaded is the last Insert.
	loaded load
}

// endWork follows the end of a transaction.
func (c *conn) endWork(ctx context.Context) {
	tables := lists.Map(c.work.temporary, c.temporary)
	c.work = work{}
	if len(tables) == 0 {
		return
	}
	if _, err := c.exec(ctx, "DROP TEMPORARY TABLE IF EXISTS "+strings.Join(tables, ", ")); err != nil {
		c.close()
	}
}

// longestKey is the most characters of a text that the server still hashes when it joins.
const longestKey = 512

// comparedAs gives an archived column a type in which its values compare as the table's do. A column that the table lacks keeps its collation.
func comparedAs(archived rowfile.Column, table []rowfile.Column) rowfile.Column {
	collation := archived.Collation
	if i := rowfile.Index(table, archived.Name); i >= 0 && table[i].Collation != "" {
		collation = table[i].Collation
	}
	switch length := lengthOf(archived); {
	case archived.Form != rowfile.Text || collation == "":
		return archived
	case archived.BaseType() == "enum":
		return asText(archived, "varchar(255)", collation)
	case length > 0 && length <= longestKey:
		return asText(archived, fmt.Sprintf("%s(%d)", archived.BaseType(), length), collation)
	}
	return asText(archived, "longtext", collation)
}

// stage loads some columns of files, which have the same columns, and numbers the rows from 1. A column that they lack is null.
func (c *conn) stage(ctx context.Context, table sqlname.Identifier, columns []rowfile.Column, files ...*rowfile.File) error {
	definitions, err := definitionsOf(columns)
	if err != nil {
		return err
	}
	if err := c.createTemporary(ctx, table, definitions...); err != nil || len(files) == 0 {
		return err
	}
	given := lists.Filter(files[0].Columns, func(archived rowfile.Column) bool { return rowfile.Index(columns, archived.Name) >= 0 })
	names := append([]string{rowNumber}, lists.Map(given, nameOf)...)
	rows := inserter{conn: c, statement: fmt.Sprintf("INSERT INTO %s (%s)", c.temporary(table), strings.Join(names, ", "))}
	var number int64
	for _, file := range files {
		err := file.EachOf(given, func(row rowfile.Row) error {
			values, err := parametersOf(given, fitted(row, given, columns))
			if err != nil {
				return err
			}
			number++
			return rows.add(ctx, append([]parameter{bound(number)}, values...))
		})
		if err != nil {
			return err
		}
	}
	return rows.flush(ctx)
}

// fitted takes the note off each text whose column in a table is of a kind in which the note would mean something else.
func fitted(row rowfile.Row, archived, table []rowfile.Column) rowfile.Row {
	var fit rowfile.Row
	for _, c := range archived {
		var field []byte
		field, row = row.Cut()
		if text, note := c.CutNote(field); note != nil && c.Form == rowfile.Text && !keepsNotes(c, table[rowfile.Index(table, c.Name)]) {
			field = text
		}
		fit = fit.Append(field)
	}
	return fit
}

func keepsNotes(archived, now rowfile.Column) bool {
	return charsetOf(archived) == charsetOf(now) && hasMembers(archived) == hasMembers(now)
}

// sendStaged sends the rows of a staged file that meet a condition.
func (c *conn) sendStaged(ctx context.Context, file *rowfile.File, condition string, receive rowfile.Receiver) error {
	numbers, err := collect[int64](ctx, c, fmt.Sprintf("SELECT %[1]s.%[2]s FROM %[1]s WHERE %[3]s ORDER BY 1", c.temporary(stagedTable), rowNumber, condition))
	if err != nil || len(numbers) == 0 {
		return err
	}
	var number int64
	return file.Each(func(row rowfile.Row) error {
		number++
		if len(numbers) == 0 || numbers[0] != number {
			return nil
		}
		numbers = numbers[1:]
		return receive(row)
	})
}

// inRollback works in a transaction that is rolled back.
func (c *conn) inRollback(ctx context.Context, work func() error) error {
	if err := c.begin(ctx); err != nil {
		return err
	}
	defer c.rollback(ctx)
	return work()
}
