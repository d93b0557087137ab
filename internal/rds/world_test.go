package rds_test

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

func TestMain(m *testing.M) {
	faulttest.SeedProperties(6)
	sandboxtest.Main(m)
}

// On this day 14 days keeps 1 June, so rows 1 to 4 are due.
var today = time.Date(2025, time.June, 15, 12, 0, 0, 0, time.UTC)

var issuance = sqlname.Relation{Schema: "public", Name: "issuance"}

const (
	createIssuance = "CREATE TABLE issuance (id int, created_at timestamptz, note text); CREATE INDEX ON issuance (created_at)"
	fillIssuance   = `INSERT INTO issuance VALUES (1, '2025-05-01 00:00Z', 'a'), (2, '2025-05-01 12:00Z', NULL), (3, '2025-05-01 23:59:59.999999Z', ''),
		(4, '2025-05-31 23:59:59.999999Z', 'd'), (5, '2025-06-01 00:00Z', 'e')`
	issuanceFolder = "acme/public.issuance/"
)

// world is a client whose table public.issuance is archived two rows to a file.
type world struct {
	*sandboxtest.World
	t      testing.TB
	db     *sandboxtest.Database
	client rds.Archive
	// elapsed is how far the clock has moved on.
	elapsed time.Duration
}

func newWorld(t testing.TB, setUp ...string) *world {
	t.Helper()
	return worldOn(t, sandboxtest.NewClientDatabase(t, "db_"+strings.ToLower(rand.Text())), setUp...)
}

func worldOn(t testing.TB, db *sandboxtest.Database, setUp ...string) *world {
	t.Helper()
	w := &world{World: sandboxtest.New(t), t: t}
	w.Sandbox()
	w.client = rds.Archive{
		Client: "acme", Location: bucket.Location{Bucket: w.Bucket}, GlueDatabase: w.GlueDatabase, ChunkRows: 2, LockTimeout: rds.DefaultLockTimeout,
		Tables: []rds.Table{{Name: issuance, TimeColumn: "created_at", HotFor: period.Age{Days: 14}, Purge: rds.PurgeDelete}},
	}
	w.use(db)
	if len(setUp) == 0 {
		setUp = []string{createIssuance, fillIssuance}
	}
	w.db.Exec(setUp...)
	return w
}

func parallelWorld(t *testing.T, setUp ...string) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, setUp...)
}

func (w *world) use(db *sandboxtest.Database) {
	w.db = db
	w.client.Database = rds.Database{Engine: rds.DatabaseEngine(db.Either("", "mysql")), Host: db.Host, Port: db.Port, Name: db.Name, User: db.User, SSLMode: rds.SSLDisable}
}

func (w *world) table() *rds.Table { return &w.client.Tables[0] }

// process is an engine that remembers nothing.
func (w *world) process(options ...faulttest.Option) *rds.Engine {
	config := w.AWS.Copy()
	config.APIOptions = options
	e := rds.New(config, bucket.New(config), sources.All, slog.New(slog.DiscardHandler))
	e.Now = func() time.Time { return today.Add(w.elapsed) }
	return e
}

// before runs something once, just before the first call whose name has a prefix.
func before(call string, do func()) faulttest.Option {
	var once sync.Once
	return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.HasPrefix(c.Name, call) {
			once.Do(do)
		}
		return send()
	})
}

func (w *world) apply(options ...faulttest.Option) error {
	return w.process(options...).ApplyArchive(w.t.Context(), w.client, w.client.CutoffsAt(today))
}

// copy does the first half of the job, as a scheduler would.
func (w *world) copy() {
	w.t.Helper()
	check.NoError(w.t, w.process().CopyOnly(w.t.Context(), w.client))
}

// purge does the second half.
func (w *world) purge() error { return w.process().PurgeOnly(w.t.Context(), w.client) }

func (w *world) inspect() (report.Report, error) {
	return w.process().InspectArchive(w.t.Context(), w.client, w.client.CutoffsAt(today))
}

func (w *world) report() report.Report {
	w.t.Helper()
	f, err := w.inspect()
	check.NoError(w.t, err)
	return f
}

func (w *world) converge() {
	w.t.Helper()
	check.NoError(w.t, w.apply())
	w.wantSettled()
}

func (w *world) ledger() rds.StoredLedger {
	w.t.Helper()
	stored, err := w.process().LoadLedger(w.t.Context(), w.client)
	check.NoError(w.t, err)
	return stored
}

func (w *world) files() []string {
	return slices.DeleteFunc(w.Objects("acme/"), func(path string) bool { return !strings.HasSuffix(path, rds.RowsName) })
}

// wantSettled wants an empty plan, and exactly the ledger's slices in S3 and in Glue.
func (w *world) wantSettled() {
	w.t.Helper()
	f := w.report()
	check.SameItems(w.t, nil, append(f.Pending, f.Problems...), "what is pending")
	kept := w.ledger().Slices(ledger.Kept...)
	check.SameItems(w.t, lists.Map(kept, func(s ledger.Slice) string { return issuanceFolder + rds.RowsPath(s.SliceID) }), w.files(), "the files")
	partitions, err := catalog.New(w.AWS).Partitions(w.t.Context(), w.client.GlueName(issuance))
	if !errors.Is(err, catalog.ErrNotFound) {
		check.NoError(w.t, err)
	}
	check.SameItems(w.t, lists.Map(w.ledger().Slices(ledger.Verified, ledger.Purged), func(s ledger.Slice) string { return w.Location(issuanceFolder + s.String() + "/") }),
		lists.Map(partitions, func(p catalog.Partition) string { return p.Location }), "the partitions")
}

// hot gives the rows of a table as id:note.
func (w *world) hot(table string) []string {
	w.t.Helper()
	return lists.Map(w.db.Query("SELECT id || ':' || coalesce(note, 'null') FROM "+table), func(row []string) string { return row[0] })
}

// archived gives, as id:note, the rows in the files of the slices that are in any of the states.
func (w *world) archived(states ...ledger.State) (rows []string) {
	w.t.Helper()
	for _, slice := range w.ledger().Slices(states...) {
		body := w.ReadObject(issuanceFolder + rds.RowsPath(slice.SliceID))
		file, err := rowfile.Open(strings.NewReader(string(body)), int64(len(body)))
		check.NoError(w.t, err)
		check.NoError(w.t, file.Each(func(row rowfile.Row) error {
			id, rest := row.Cut()
			_, rest = rest.Cut()
			note, _ := rest.Cut()
			if note == nil {
				note = []byte("null")
			}
			rows = append(rows, strconv.Itoa(int(binary.BigEndian.Uint32(id)))+":"+string(note))
			return nil
		}))
	}
	return rows
}

var (
	dueRows = []string{"1:a", "2:null", "3:", "4:d"}
	allRows = []string{"1:a", "2:null", "3:", "4:d", "5:e"}
)

// wantEachRowOnce looks in the table and in the files of what has left it.
func (w *world) wantEachRowOnce(want ...string) {
	w.t.Helper()
	check.SameItems(w.t, want, append(w.hot("issuance"), w.archived(ledger.Purged, ledger.Cold)...), "the rows in the table and the archive")
}

func (w *world) wantHot(want ...string) {
	w.t.Helper()
	check.SameItems(w.t, want, w.hot("issuance"), "the table's rows")
}

func day(text string) period.Period {
	p, err := period.Parse(text)
	if err != nil {
		panic(err)
	}
	return p
}

func restoreOfMay(into sqlname.Identifier) rds.Restore {
	r := rds.Restore{Table: issuance, Days: period.Range{From: day("2025-05-01"), Through: day("2025-05-31")}, Retrieval: archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7}}
	if into != "" {
		r.Into = sqlname.Relation{Schema: "public", Name: into}
	}
	return r
}

func (w *world) restore(r rds.Restore, options ...faulttest.Option) error {
	return w.process(options...).ApplyRestore(context.Background(), w.client, r)
}

func (w *world) applyTiers(ladder archive.Schedule, options ...faulttest.Option) error {
	return w.process(options...).ApplyTiers(w.t.Context(), w.client, ladder, rds.TierCutoffs(ladder, today))
}
