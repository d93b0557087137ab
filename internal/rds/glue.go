package rds

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Each slice is a partition, so that a reader never meets a file that is unproved, outdated or frozen.
var partitionKeys = []catalog.Column{{Name: "archive_day", Type: "date"}, {Name: "archive_run", Type: "varchar(64)"}}

const (
	sourceParameter  = catalog.SourceParameter
	surplusParameter = "surplus_char_handling"
)

var unfitForAthena = regexp.MustCompile(`[^a-z0-9_]`)

func (c Archive) glueName(table sqlname.Relation) catalog.TableName {
	name := strings.ToLower(c.Client + "_" + string(table.Schema) + "_" + string(table.Name))
	return catalog.TableName{Database: c.GlueDatabase, Name: unfitForAthena.ReplaceAllString(name, "_")}
}

func (a *tableArchive) usesGlue() bool {
	return a.client.GlueDatabase != "" && len(a.ledger.Columns) > 0
}

func (a *tableArchive) glueTable() catalog.Table {
	return catalog.Table{
		Name: a.client.glueName(a.table.Name), Location: a.at.String(), PartitionKeys: partitionKeys,
		Parameters: map[string]string{
			sourceParameter: a.table.Name.String(), "retention.format_version": "1",
			// Spectrum reads a string as VARCHAR(16383), and would cut or drop a longer value without a word. A varchar(n) would make Athena cut it too.
			"data_cleansing_enabled": "true", surplusParameter: "FAIL", "surplus_bytes_handling": "FAIL", "invalid_char_handling": "FAIL",
		},
		Columns: lists.Map(a.ledger.Columns, func(c rowfile.Column) catalog.Column {
			return catalog.Column{Name: strings.ToLower(c.Name), Type: c.HiveType()}
		}),
	}
}

// checkFitsGlue refuses names that Glue cannot tell apart, and warns of a type that the older files do not have.
func (a *tableArchive) checkFitsGlue(ctx context.Context, f *report.Report) error {
	if a.client.GlueDatabase == "" {
		return nil
	}
	taken := lists.Map(partitionKeys, func(c catalog.Column) string { return c.Name })
	for _, column := range rowfile.Union(a.ledger.Columns, a.selection.Columns) {
		if slices.Contains(taken, strings.ToLower(column.Name)) {
			return report.InputErrorf("glue_database", "Glue ignores letter case and cannot tell column %s of %s from another column or a partition key: rename it, or remove glue_database",
				sqlname.Identifier(column.Name), a.table.Name)
		}
		taken = append(taken, strings.ToLower(column.Name))
		if i := rowfile.Index(a.ledger.Columns, column.Name); i >= 0 && a.ledger.Columns[i].HiveType() != column.HiveType() {
			f.Warnings = append(f.Warnings, report.Notice{
				Summary: fmt.Sprintf("column %s of %s changes from %s to %s in Glue", sqlname.Identifier(column.Name), a.table.Name, a.ledger.Columns[i].HiveType(), column.HiveType()),
				Detail:  "Older files keep the old type, and a query that reads that column from them may fail. Restore and lookup go by each file's own columns.",
			})
		}
	}
	_, err := a.findGlueTable(ctx)
	return err
}

// findGlueTable refuses to take over a table that describes other files. It gives the zero value if there is none.
func (a *tableArchive) findGlueTable(ctx context.Context) (catalog.Table, error) {
	live, err := a.catalog.FindTable(ctx, a.client.glueName(a.table.Name))
	if errors.Is(err, catalog.ErrNotFound) {
		return catalog.Table{}, nil
	}
	if err != nil {
		return catalog.Table{}, err
	}
	if !describes(live, a.at) && !describes(live, a.ownOriginal()) {
		return catalog.Table{}, report.InputErrorf("glue_database", "Glue table %s exists and describes %s: choose another Glue database, or delete that table if nothing uses it", live.Name, live.Location)
	}
	if kind := live.OtherKind(a.glueTable(), false); kind != "" {
		return catalog.Table{}, report.InputErrorf("glue_database", "Glue table %s exists and is %s: drop it, or choose another Glue database", live.Name, kind)
	}
	return live, nil
}

// ownOriginal is the location that this database is moving its archive from. It is zero for a copy of another database's archive,
// whose owner may still be using its Glue table.
func (a *tableArchive) ownOriginal() bucket.Location {
	if a.isAnothers() {
		return bucket.Location{}
	}
	return a.copiedFrom
}

// clearGlueForCopy removes the table that describes the original, once it is known to be this database's.
func (a *tableArchive) clearGlueForCopy(ctx context.Context) error {
	if a.client.GlueDatabase == "" {
		return nil
	}
	if _, err := a.findGlueTable(ctx); err != nil {
		return err
	}
	return a.dropGlueTable(ctx, a.client.glueName(a.marker.Source), a.ownOriginal())
}

func (a *tableArchive) partitionOf(s ledger.Slice) catalog.Partition {
	return catalog.Partition{Values: []string{s.Period.String(), string(s.Run)}, Location: a.at.Sub(s.String()).String()}
}

// isGlueTableCurrent is true where there is to be none.
func (a *tableArchive) isGlueTableCurrent(ctx context.Context) (bool, error) {
	if !a.usesGlue() {
		return true, nil
	}
	live, err := a.findGlueTable(ctx)
	return hasShapeOf(live, a.glueTable()), err
}

func hasShapeOf(live, want catalog.Table) bool {
	return live.Parquet && slices.Equal(live.Columns, want.Columns) && slices.Equal(live.PartitionKeys, want.PartitionKeys)
}

// syncGlueTable also sets the parameters, whose absence alone is no drift.
func (a *tableArchive) syncGlueTable(ctx context.Context) error {
	if !a.usesGlue() {
		return nil
	}
	live, err := a.findGlueTable(ctx)
	if err != nil {
		return err
	}
	table := a.glueTable()
	if hasShapeOf(live, table) && live.Parameters[surplusParameter] != "" {
		return nil
	}
	if err := a.catalog.EnsureDatabase(ctx, table.Name.Database); err != nil {
		return err
	}
	return a.catalog.PutTable(ctx, table)
}

func (a *tableArchive) glueCatalog() archive.Catalog {
	if !a.usesGlue() {
		return archive.NoCatalog{}
	}
	return glueCatalog{archive.GluePartitions{Client: a.catalog, Table: a.glueTable(), PartitionOf: a.partitionOf}, a}
}

// glueCatalog is archive.GluePartitions with a table that follows the files' columns.
type glueCatalog struct {
	archive.GluePartitions
	of *tableArchive
}

func (g glueCatalog) Publish(ctx context.Context, readable []ledger.Slice) error {
	if err := g.of.syncGlueTable(ctx); err != nil {
		return err
	}
	return g.GluePartitions.Publish(ctx, readable)
}

// Withdraw spares a table that has gone over to a copy of the archive, whose partitions have the same values.
func (g glueCatalog) Withdraw(ctx context.Context, unused []ledger.Slice) error {
	if _, err := g.of.findGlueTable(ctx); err != nil {
		return err
	}
	return g.GluePartitions.Withdraw(ctx, unused)
}

// dropGlueTables removes the tables that describe the client's files, and no others.
func (e *Engine) dropGlueTables(ctx context.Context, client Archive) error {
	if client.GlueDatabase == "" {
		return nil
	}
	for _, table := range client.Tables {
		live, err := e.catalog.FindTable(ctx, client.glueName(table.Name))
		if errors.Is(err, catalog.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if !client.hasFolder(live.Location) || live.Parameters[sourceParameter] != table.Name.String() {
			continue
		}
		if err := e.catalog.DeleteTable(ctx, live.Name); err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	return nil
}

func describes(live catalog.Table, at bucket.Location) bool {
	return strings.TrimSuffix(live.Location, "/")+"/" == at.String()
}

// dropGlueTable removes a table if it describes the files of a folder.
func (a *tableArchive) dropGlueTable(ctx context.Context, name catalog.TableName, at bucket.Location) error {
	if a.client.GlueDatabase == "" {
		return nil
	}
	live, err := a.catalog.FindTable(ctx, name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil
	}
	if err != nil || !describes(live, at) {
		return err
	}
	return a.catalog.DeleteTable(ctx, name)
}

func (e *Engine) catalogOf(client Archive) string {
	if client.GlueDatabase == "" {
		return ""
	}
	return e.CatalogID
}
