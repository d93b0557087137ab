package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
)

// Schema holds every ledger and the declarations.
const Schema = warehouse.LedgerSchema

// tables are one source's ledger. Redshift locks whole tables, so sources do not share them.
type tables struct {
	// head has one row, which every change updates first.
	head   sqlname.Relation
	slices sqlname.Relation
	trail  trailTable
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)

// Table names the table that lists a source's slices: readable, and unique by a digest of the full name.
func Table(source sqlname.Relation) sqlname.Relation {
	readable := unsafeInName.ReplaceAllString(string(source.Schema+"_"+source.Name), "_")
	digest := sha256.Sum256([]byte(source.SQL()))
	return sqlname.Relation{Schema: Schema, Name: sqlname.Identifier(fmt.Sprintf("%.44s_%x", readable, digest[:6]))}
}

// LedgerTable is Table in the store's own schema.
func (s *Store) LedgerTable(source sqlname.Relation) sqlname.Relation {
	return s.Relation(Table(source).Name)
}

func (s *Store) tablesOf(source sqlname.Relation) tables {
	t := tables{head: s.LedgerTable(source), slices: s.LedgerTable(source), trail: trailBeside(s.LedgerTable(source))}
	t.head.Name += "_head"
	return t
}

// create fails if the tables exist, so two creators cannot both insert a head.
func (t tables) create() []redshiftsql.Statement {
	return []redshiftsql.Statement{
		t.createHead(),
		t.createSlices(),
		t.trail.create(),
		redshiftsql.Statement(fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, '', '{}')", t.head.SQL(), FormatVersion)),
	}
}

func (t tables) createHead() redshiftsql.Statement {
	return redshiftsql.Statement("CREATE TABLE " + t.head.SQL() + ` (format_version INTEGER NOT NULL, sequence_number BIGINT NOT NULL, ` +
		`token VARCHAR(64) NOT NULL, layout VARCHAR(8192) NOT NULL) DISTSTYLE ALL`)
}

func (t tables) createSlices() redshiftsql.Statement {
	return redshiftsql.Statement("CREATE TABLE " + t.slices.SQL() + ` (run_id VARCHAR(64) NOT NULL, period VARCHAR(10) NOT NULL, ` +
		`state VARCHAR(16) NOT NULL, row_count BIGINT NOT NULL, hash_sum VARCHAR(40) NOT NULL, file_count BIGINT NOT NULL, ` +
		`byte_count BIGINT NOT NULL, files_digest VARCHAR(32) NOT NULL, columns_digest VARCHAR(32) NOT NULL, ` +
		`storage_class VARCHAR(32) NOT NULL, verified_at TIMESTAMP, fingerprint_version INTEGER NOT NULL, ` +
		`period_year INTEGER NOT NULL, period_quarter INTEGER NOT NULL, period_month INTEGER NOT NULL, period_day INTEGER NOT NULL, ` +
		`period_end DATE NOT NULL) DISTSTYLE ALL`)
}

// advance is the compare-and-set that opens every change. The UPDATE waits for any other change, and then
// matches no row; the guard, which is always the second statement, then ends the transaction.
func (t tables) advance(from int64, to Ledger) ([]redshiftsql.Statement, error) {
	layout, err := json.Marshal(to.Layout)
	if err != nil {
		return nil, err
	}
	token := redshiftsql.Literal(to.Token)
	return []redshiftsql.Statement{
		redshiftsql.Statement(fmt.Sprintf("UPDATE %s SET sequence_number = %d, token = %s, layout = %s, format_version = %d WHERE sequence_number = %d",
			t.head.SQL(), to.Sequence, token, redshiftsql.Literal(string(layout)), to.formatVersion(), from)),
		redshiftsql.Guard("COUNT(*) = 1", t.head.SQL()+" WHERE token = "+token),
	}, nil
}

func (t tables) clear() redshiftsql.Statement {
	return redshiftsql.Statement("DELETE FROM " + t.slices.SQL())
}

func (t tables) put(changed []ledger.Slice) []redshiftsql.Statement {
	if len(changed) == 0 {
		return nil
	}
	ids := make([]string, len(changed))
	rows := make([]string, len(changed))
	for i, slice := range changed {
		ids[i] = redshiftsql.Literal(slice.String())
		rows[i] = valuesOf(slice)
	}
	among := "period || '/' || run_id IN (" + strings.Join(ids, ", ") + ")"
	if len(ledger.ByRun(changed)) == 1 { // This spares the rows of all other runs that comparison.
		among = "run_id = " + redshiftsql.Literal(string(changed[0].Run)) + " AND " + among
	}
	return []redshiftsql.Statement{
		redshiftsql.Statement(fmt.Sprintf("DELETE FROM %s WHERE %s", t.slices.SQL(), among)),
		redshiftsql.Statement(fmt.Sprintf("INSERT INTO %s VALUES %s", t.slices.SQL(), strings.Join(rows, ", "))),
	}
}

func valuesOf(s ledger.Slice) string {
	text := redshiftsql.Literal
	verifiedAt := "NULL"
	if !s.VerifiedAt.IsZero() {
		verifiedAt = text(s.VerifiedAt.UTC().Format(time.DateTime))
	}
	var parts []string
	for _, part := range []period.Grain{period.Year, period.Quarter, period.Month, period.Day} {
		parts = append(parts, redshiftsql.PartitionKey{Part: part}.Value(s.Period))
	}
	return fmt.Sprintf("(%s, %s, %s, %d, %s, %d, %d, %s, %s, %s, %s, %d, %s, %s)",
		text(string(s.Run)), text(s.Period.String()), text(string(s.State)), s.Fingerprint.Rows, text(s.Fingerprint.Sum), s.Files, s.Bytes,
		text(s.FilesDigest), text(s.ColumnsDigest), text(string(s.Class)), verifiedAt, cmp.Or(s.Fingerprint.Version, redshiftsql.FirstFingerprint),
		strings.Join(parts, ", "), text(s.Period.Next().FirstDay().Format(time.DateOnly)))
}

// slicesPerRow keeps a row of selectAll, at the columns' full widths, under the 64 KB of LISTAGG and of the Data API.
const slicesPerRow = 128

// selectAll reads both tables in one statement, and so in one snapshot. Each result row has the head and many
// slices, since the Data API is slow to page and lets an account fetch only 20 pages a second. It ends in a
// position, which tells the ledgers of one statement apart.
func (t tables) selectAll(position int) redshiftsql.Statement {
	return t.selectUnder(t.head.SQL(), position)
}

// selectUnder is selectAll with another table, or a subquery, as the head.
func (t tables) selectUnder(headTable string, position int) redshiftsql.Statement {
	const head = "h.format_version, h.sequence_number, h.token, h.layout"
	fields := strings.Join([]string{
		"run_id", "period", "state", "CAST(row_count AS VARCHAR)", "hash_sum", "CAST(file_count AS VARCHAR)", "CAST(byte_count AS VARCHAR)",
		"files_digest", "columns_digest", "storage_class", "NVL(TO_CHAR(verified_at, 'YYYY-MM-DD HH24:MI:SS'), '')", "CAST(fingerprint_version AS VARCHAR)",
	}, " || ',' || ")
	return redshiftsql.Statement(fmt.Sprintf("SELECT %[1]s, LISTAGG(s.slice_text, ';'), %[6]d FROM %[2]s h LEFT JOIN "+
		"(SELECT %[4]s AS slice_text, ROW_NUMBER() OVER (ORDER BY period, run_id) / %[5]d AS page_number FROM %[3]s) s ON h.format_version > 0 "+
		"GROUP BY %[1]s, s.page_number", head, headTable, t.slices.SQL(), fields, slicesPerRow, position))
}

// The shape of selectAll's result.
const (
	headColumns = 4
	sliceFields = 12
)

func parseLedger(rows []warehouse.Row) (Ledger, error) {
	if len(rows) == 0 {
		return Ledger{}, errors.New("its head row is missing")
	}
	head := rows[0]
	if err := checkVersion(head[0], FormatVersion); err != nil {
		return Ledger{}, err
	}
	sequence, sequenceErr := head.Int(1)
	l := Ledger{Sequence: sequence}
	l.Token = head[2]
	layoutErr := strictjson.Unmarshal([]byte(head[3]), &l.Layout)
	if err := errors.Join(sequenceErr, layoutErr); err != nil {
		return Ledger{}, err
	}
	var listed []string
	for _, row := range rows {
		listed = append(listed, strings.FieldsFunc(row[headColumns], func(r rune) bool { return r == ';' })...)
	}
	byID := make(map[ledger.SliceID]ledger.Slice, len(listed))
	for _, fields := range listed {
		slice, err := parseSlice(strings.Split(fields, ","))
		if err != nil {
			return Ledger{}, err
		}
		if _, twice := byID[slice.SliceID]; twice {
			return Ledger{}, fmt.Errorf("it lists slice %s twice", slice.SliceID)
		}
		byID[slice.SliceID] = slice
	}
	return l.With(slices.Collect(maps.Values(byID))...), nil
}

func parseSlice(row warehouse.Row) (ledger.Slice, error) {
	if len(row) != sliceFields {
		return ledger.Slice{}, fmt.Errorf("it has a slice that this release did not write: %q", row)
	}
	s := ledger.Slice{FilesDigest: row[7], ColumnsDigest: row[8], Class: bucket.StorageClass(row[9])}
	s.Run = ledger.RunID(row[0])
	s.Fingerprint.Sum = row[4]
	if err := s.State.UnmarshalText([]byte(row[2])); err != nil {
		return ledger.Slice{}, err
	}
	var errs [6]error
	s.Period, errs[0] = period.Parse(row[1])
	s.Fingerprint.Rows, errs[1] = row.Int(3)
	s.Files, errs[2] = row.Int(5)
	s.Bytes, errs[3] = row.Int(6)
	s.VerifiedAt, errs[4] = row.Time(10)
	if s.Fingerprint.Sum != "" { // A slice that was never verified has no fingerprint.
		s.Fingerprint.Version, errs[5] = parseFingerprintVersion(row[11])
	}
	return s, errors.Join(errs[:]...)
}

func parseFingerprintVersion(stored string) (ledger.FingerprintVersion, error) {
	number, err := strconv.Atoi(stored)
	if err != nil {
		return 0, fmt.Errorf("reading the version of a fingerprint: %w", err)
	}
	version := ledger.FingerprintVersion(number)
	return version, redshiftsql.CheckFingerprintVersion(version)
}

func checkVersion(stored string, newest int) error {
	version, err := strconv.Atoi(stored)
	if err != nil {
		return fmt.Errorf("reading its format version: %w", err)
	}
	return strictjson.CheckVersion(version, newest)
}
