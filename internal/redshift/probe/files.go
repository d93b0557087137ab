package probe

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// run names the one copy that a probe makes of a table.
const run = "r"

const januaryPartition = "p_year=2024/p_month=1"

// TimeColumn is the first column of a Source.
const TimeColumn sqlname.Identifier = "ts"

// January is the period in which the rows of a Source lie.
func January() []period.Period {
	return []period.Period{period.Of(period.Month, time.Date(2024, time.January, 15, 0, 0, 0, 0, time.UTC))}
}

// Source makes a table of a time column and these. Each row is their values, and lies in January.
func (t *Trial) Source(table sqlname.Identifier, columns []redshiftsql.Column, rows ...string) redshiftsql.Source {
	timeColumn := t.Column(TimeColumn, "date")
	columns = append([]redshiftsql.Column{timeColumn}, columns...)
	definitions := lists.Map(columns, func(c redshiftsql.Column) string { return c.Name.SQL() + " " + c.Type.String() })
	dated := lists.Map(rows, func(row string) string { return "'2024-01-15', " + row })
	return redshiftsql.Source{
		Table:    t.table(table, "("+strings.Join(definitions, ", ")+")", dated...),
		External: sqlname.Relation{Schema: t.ExternalSchema, Name: t.Prefix + table},
		Columns:  columns,
		Time:     redshiftsql.TimeColumn{Column: timeColumn, Calendar: period.Calendar{Grain: period.Month}},
		Keys:     redshiftsql.PartitionKeys("p", period.Month),
	}
}

func (t *Trial) tableURL(s redshiftsql.Source) string {
	return t.Folder.Sub(string(s.Table.Name)).String()
}

func (t *Trial) runURL(s redshiftsql.Source) string {
	return t.tableURL(s) + "archive_run=" + run + "/"
}

// JanuaryURL is the folder into which Unload writes a source's rows.
func (t *Trial) JanuaryURL(s redshiftsql.Source) string {
	return t.januaryFolder(s).String()
}

func (t *Trial) januaryFolder(s redshiftsql.Source) bucket.Location {
	return t.Folder.Sub(string(s.Table.Name) + "/archive_run=" + run + "/" + januaryPartition)
}

// Unload copies a source's rows to the scratch folder.
func (t *Trial) Unload(s redshiftsql.Source) {
	t.exec(s.Unload(January(), redshiftsql.Destination{URL: t.runURL(s), Role: t.Role, KMSKey: t.KMSKey, MaxFileSizeMB: 256}))
}

// Register describes the files to Glue as having the source's columns.
func (t *Trial) Register(s redshiftsql.Source) {
	if t.stopped() {
		return
	}
	table := catalog.Table{
		Name:          catalog.TableName{Database: t.GlueDatabase, Name: string(s.External.Name)},
		Location:      t.tableURL(s),
		PartitionKeys: []catalog.Column{{Name: "archive_run", Type: "varchar(64)"}, {Name: "p_year", Type: "int"}, {Name: "p_month", Type: "int"}},
	}
	for _, c := range s.Columns {
		table.Columns = append(table.Columns, catalog.Column{Name: string(c.StoredAs), Type: c.Type.Glue()})
	}
	err := t.Glue.PutTable(t.ctx, table)
	if !IsDenied(err) {
		t.undo = append(t.undo, func(ctx context.Context) error { return t.Glue.DeleteTable(ctx, table.Name) })
	}
	if err != nil {
		t.fail(err)
		return
	}
	t.fail(t.Glue.PutPartitions(t.ctx, table, []catalog.Partition{{Values: []string{run, "2024", "1"}, Location: t.JanuaryURL(s)}}))
}

// WantArchived demands that Spectrum finds so many rows in a source's files.
func (t *Trial) WantArchived(s redshiftsql.Source, rows int) {
	t.want("the rows that Spectrum reads", sql("SELECT COUNT(%s) FROM %s", TimeColumn.SQL(), s.External.SQL()), strconv.Itoa(rows))
}

// RoundTrip archives a source, and demands that the fingerprints agree and the union view shows what the table did.
func (t *Trial) RoundTrip(s redshiftsql.Source) {
	t.Unload(s)
	t.wantReadAsHot(s)
}

// wantReadAsHot is RoundTrip for a source whose files are written.
func (t *Trial) wantReadAsHot(s redshiftsql.Source) {
	want := t.Rows(s.Table)
	t.Register(s)
	t.wantSameFingerprint(s)

	ledger := t.table(s.Table.Name+"_ledger", "(run_id VARCHAR(64), period_year INT, period_month INT, state VARCHAR(16))",
		redshiftsql.Literal(run)+", 2024, 1, 'purged'")
	view := t.relation(s.Table.Name + "_all")
	t.create(redshiftsql.UnionView{Name: view, Source: s, Ledger: ledger}.Create(), redshiftsql.DropView(view))
	t.exec(s.Delete(January()))
	t.WantRows(view, s.Columns, want)
}

func (t *Trial) wantSameFingerprint(s redshiftsql.Source) {
	if t.fingerprintsAgree(s) {
		return
	}
	for _, column := range s.Columns {
		alone := s
		alone.Columns = []redshiftsql.Column{column}
		if !t.fingerprintsAgree(alone) {
			t.failf("the %s column %s has another fingerprint through Spectrum", column.Type, column.Name)
		}
	}
	t.failf("the rows have another fingerprint through Spectrum")
}

func (t *Trial) fingerprintsAgree(s redshiftsql.Source) bool {
	hot := t.query(s.FingerprintHot(January()))
	archived := t.query(s.FingerprintArchived(run, January()))
	return len(hot) == 1 && slices.Equal(hot[0], slices.Concat(archived...))
}

func encodings(t *Trial) { t.RoundTrip(t.SampleSource("encodings")) }

func timeHash(t *Trial) {
	columns := []redshiftsql.Column{t.Column("a", "timestamp"), t.Column("b", "date")}
	s := t.Source("times", columns, "'2024-02-01 03:04:05.9', '2024-02-01'", "'2024-02-01 03:04:05.900001', '2024-02-02'")
	t.want("the text of two timestamps and of a date",
		sql("SELECT MIN(TO_CHAR(a, '%[2]s')), MAX(TO_CHAR(a, '%[2]s')), MIN(TO_CHAR(CAST(b AS TIMESTAMP), '%[3]s')) FROM %[1]s", s.Table.SQL(), redshiftsql.TimestampToken, redshiftsql.DateToken),
		"2024-02-01 03:04:05.900000 AD", "2024-02-01 03:04:05.900001 AD", "2024-02-01 AD")
	t.RoundTrip(s)
}

func floatHash(t *Trial) {
	columns := []redshiftsql.Column{t.Column("a", "real"), t.Column("b", "double precision")}
	s := t.Source("floats", columns, "'1', '1'", "'1.0000001', '1.0000000000000002'")
	t.want("the distinct hashes of two REALs and of two DOUBLEs that differ in the last bit",
		sql("SELECT COUNT(DISTINCT FNV_HASH(a)), COUNT(DISTINCT FNV_HASH(b)) FROM %s", s.Table.SQL()), "2", "2")
	t.RoundTrip(s)
}

func columnsByName(t *Trial) {
	a := t.Column("a", "integer")
	b := t.Column("b", "integer")
	s := t.Source("reordered", []redshiftsql.Column{a, b, t.Column("c", "varchar(3)")}, "1, 2, 'abc'")
	t.Unload(s)
	s.Columns = []redshiftsql.Column{t.Column("c", "varchar(9)"), t.Column("added", "integer"), b, a}
	t.Register(s)
	t.want("columns that Glue lists in another order than the file", sql("SELECT a, b, c, NVL(added, -1) FROM %s", s.External.SQL()), "1", "2", "abc", "-1")
}
