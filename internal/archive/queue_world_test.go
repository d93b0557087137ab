package archive_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/status"
)

// queueEngine is an engine's erasure queues. Each call is a new process.
type queueEngine interface {
	planQueue(c config, rule queue.Rule) (report.Report, error)
	queueBound(c config, rule queue.Rule) queue.Bound
	applyQueue(c config, rule queue.Rule, planned queue.Bound, log *slog.Logger, options ...faulttest.Option) error
	destroyQueue(c config, rule queue.Rule) error
	subjects(c config) []status.Subject
	column(query string) []string
	hideRows(table string)
}

func inWarehouseQueue(c config, rule queue.Rule) redshift.Queue {
	return redshift.Queue{Rule: rule, AcceptRisks: risksOf[redshiftsql.Risk](c)}
}

func (e inWarehouse) planQueue(c config, rule queue.Rule) (report.Report, error) {
	return e.job(c).Planning().InspectQueue(e.t.Context(), inWarehouseQueue(c, rule), c.now)
}

func (e inWarehouse) queueBound(c config, rule queue.Rule) queue.Bound {
	return check.Must(e.job(c).QueueBound(e.t.Context(), inWarehouseQueue(c, rule)))
}

func (e inWarehouse) applyQueue(c config, rule queue.Rule, planned queue.Bound, log *slog.Logger, options ...faulttest.Option) error {
	j := e.job(c, options...)
	j.Log = log
	return j.ApplyQueue(e.t.Context(), inWarehouseQueue(c, rule), planned)
}

func (e inWarehouse) destroyQueue(c config, rule queue.Rule) error {
	return e.job(c).DropQueue(e.t.Context(), redshift.Queue{Rule: rule})
}

func (e inWarehouse) subjects(c config) []status.Subject {
	return check.Must(e.job(c).Subjects(e.t.Context(), c.now))
}

func (e inWarehouse) column(query string) []string {
	return slices.Concat(e.box.On(e.cluster).Query(query)...)
}

func (e inWarehouse) hideRows(table string) {
	e.exec("ALTER TABLE " + table + " ROW LEVEL SECURITY ON")
}

func inDatabaseQueue(c config, rule queue.Rule) rds.Queue {
	return rds.Queue{Rule: rule, AcceptRisks: risksOf[rds.Risk](c)}
}

// declared gives the client as the last apply left it, which may have a family.
func (e inDatabase) declared(c config) (*rds.Engine, rds.Archive) {
	process, client := e.job(c)
	return process, check.Must(process.FindArchive(e.t.Context(), client.Folder()))
}

func (e inDatabase) planQueue(c config, rule queue.Rule) (report.Report, error) {
	process, client := e.declared(c)
	return process.InspectQueue(e.t.Context(), client, inDatabaseQueue(c, rule), c.now)
}

func (e inDatabase) queueBound(c config, rule queue.Rule) queue.Bound {
	process, client := e.declared(c)
	return check.Must(process.QueueBound(e.t.Context(), client, inDatabaseQueue(c, rule)))
}

func (e inDatabase) applyQueue(c config, rule queue.Rule, planned queue.Bound, log *slog.Logger, options ...faulttest.Option) error {
	_, client := e.declared(c)
	aws := withOptions(e.box, options)
	process := rds.New(aws, bucket.New(aws), sources.All, log)
	process.Now = func() time.Time { return c.now }
	return process.ApplyQueue(e.t.Context(), client, inDatabaseQueue(c, rule), planned)
}

func (e inDatabase) destroyQueue(c config, rule queue.Rule) error {
	process, client := e.job(c)
	return process.DropQueue(e.t.Context(), client.Folder(), rule)
}

func (e inDatabase) subjects(c config) []status.Subject {
	process, client := e.job(c)
	return check.Must(process.Subjects(e.t.Context(), client.Folder(), c.now))
}

func (e inDatabase) column(query string) []string { return slices.Concat(e.db.Query(query)...) }

func (e inDatabase) hideRows(table string) {
	e.exec("ALTER TABLE " + table + " ENABLE ROW LEVEL SECURITY")
}

// The people of the tests. Their numbers are in no other text.
const (
	ann = "7700001"
	bob = "7700002"
	cyd = "7700003"
)

// queueWorld has a request table, and a queue on events.
type queueWorld struct {
	*world
	rule   queue.Rule
	queues queueEngine
}

// forEachQueue gives each day of events a row of Ann's, 11 to 14, and January and June one of Bob's, 21 and 24. Nothing has been applied.
func forEachQueue(t *testing.T, test func(*queueWorld)) {
	forEachEngine(t, func(w *world) {
		w.exec("ALTER TABLE events ADD COLUMN person INTEGER", "INSERT INTO events SELECT id + 10, happened_at, "+ann+" FROM events",
			"INSERT INTO events SELECT id + 20, happened_at, "+bob+" FROM events WHERE id IN (1, 4)")
		test(newQueueWorld(w))
	})
}

func newQueueWorld(w *world) *queueWorld {
	w.exec("CREATE TABLE requests (who VARCHAR(2000))")
	rule := queue.Rule{
		Requests: public("requests"), SubjectColumn: "who", Tables: []queue.Listed{{Table: events, Column: "person"}}, MaxSubjects: 100,
		CompleteWithin: period.Age{Days: 30}, RetrieveEvery: period.Age{Days: 7}, Retrieval: archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7},
	}
	return &queueWorld{world: w, rule: rule, queues: w.engine.(queueEngine)}
}

func (w *queueWorld) list(table, column sqlname.Identifier) {
	w.rule.Tables = append(w.rule.Tables, queue.Listed{Table: public(table), Column: column})
}

func (w *queueWorld) request(subjects ...string) {
	w.exec("INSERT INTO requests VALUES ('" + strings.Join(subjects, "'), ('") + "')")
}

func (w *queueWorld) planQueue() report.Report {
	w.t.Helper()
	f, err := w.queues.planQueue(w.config, w.rule)
	check.NoError(w.t, err)
	return f
}

// wantRefusal wants a plan to give an error or a problem.
func (w *queueWorld) wantRefusal(fragments ...string) {
	w.t.Helper()
	f, err := w.queues.planQueue(w.config, w.rule)
	check.Contains(w.t, fmt.Sprint(f.Problems, err), fragments...)
}

func (w *queueWorld) bound() queue.Bound { return w.queues.queueBound(w.config, w.rule) }

func (w *queueWorld) erase(options ...faulttest.Option) error {
	return w.queues.applyQueue(w.config, w.rule, w.bound(), quiet, options...)
}

// eraseStalled holds an apply up when it first logs a message, while something else happens.
func (w *queueWorld) eraseStalled(message string, meanwhile func()) error {
	log := slog.New(onMessage{Handler: slog.DiscardHandler, message: message, do: sync.OnceFunc(meanwhile)})
	return w.queues.applyQueue(w.config, w.rule, w.bound(), log)
}

// wantIdle wants a plan that has nothing to do and reads no archived row, and gives its warnings.
func (w *queueWorld) wantIdle() (warnings []report.Notice) {
	w.t.Helper()
	check.Equal(w.t, 0, w.archiveReads(func() {
		f := w.planQueue()
		check.Equal(w.t, nil, slices.Concat(f.Pending, f.Problems), "the plan")
		warnings = f.Warnings
	}), "the plan's reads of the archive")
	return warnings
}

func (w *queueWorld) convergeQueue() {
	w.t.Helper()
	check.NoError(w.t, w.erase())
	w.wantIdle()
}

// wantProgress takes the complete subjects and the open ones, with spaces between them.
func (w *queueWorld) wantProgress(complete, open string) {
	w.t.Helper()
	query := "SELECT subject FROM " + w.ownTables().Progress.SQL() + " WHERE completed_at IS "
	check.SameItems(w.t, strings.Fields(complete), w.queues.column(query+"NOT NULL"), "the complete subjects")
	check.SameItems(w.t, strings.Fields(open), w.queues.column(query+"NULL"), "the open subjects")
}

func (w *queueWorld) requestTable() []status.Subject {
	return lists.Filter(w.queues.subjects(w.config), func(s status.Subject) bool { return s.Table == "public.requests" })
}

// keptAmongMoreSlices counts the subjects of the first batch that are recorded for a slice, as if so many others had matches too.
func (w *queueWorld) keptAmongMoreSlices(others int) int64 {
	c := queue.Completion{Searched: 1}
	for i := range others {
		c.Slices = append(c.Slices, queue.SliceKey(fmt.Sprintf("%016d", i)))
	}
	for _, key := range w.queues.column("SELECT slice_key FROM " + w.ownTables().Kept.SQL()) {
		c.Slices = append(c.Slices, queue.SliceKey(key))
	}
	var tally queue.Tally
	check.NoError(w.t, w.requestTable()[0].Queues[0].Open(w.t.Context(), func(p queue.Pass) (err error) {
		tally, err = p.Progress.Tally(w.t.Context(), c)
		return err
	}))
	return tally.Kept
}

func (w *queueWorld) wantStanding(want status.Standing, fragments ...string) {
	w.t.Helper()
	found := status.Gather(w.t.Context(), status.Database, w.now, w.requestTable(), nil)
	var text strings.Builder
	check.NoError(w.t, found.WriteText(&text))
	check.Equal(w.t, want, found.Tables[0].Standing, text.String())
	check.Contains(w.t, text.String(), fragments...)
}

// wantNoSubjectIn wants none of the people's numbers in some texts.
func (w *queueWorld) wantNoSubjectIn(texts ...string) {
	w.t.Helper()
	check.Equal(w.t, 0, len(lists.Filter(texts, func(text string) bool { return strings.Contains(text, "770000") })), texts...)
}

func (w *queueWorld) ownTables() queue.OwnTables {
	if e, isDatabase := w.engine.(inDatabase); isDatabase {
		_, client := e.job(w.config)
		return client.QueueTables(w.rule)
	}
	return w.rule.OwnTables()
}
