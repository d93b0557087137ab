package archive_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/sources"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/ttl"
)

// ttlEngine is an engine's TTLs. Each call is a new process.
type ttlEngine interface {
	planTTL(c config, rule ttl.Rule) (report.Report, error)
	applyTTL(c config, rule ttl.Rule, log *slog.Logger, options ...faulttest.Option) error
	destroyTTL(c config, rule ttl.Rule) error
	// prepareTTL declares what a TTL needs beside its table.
	prepareTTL(c config) error
	idsIn(table string) []string
}

func (e inWarehouse) planTTL(c config, rule ttl.Rule) (report.Report, error) {
	x := redshift.TTL{Rule: rule, AcceptRisks: risksOf[redshiftsql.Risk](c)}
	return e.job(c).InspectTTL(e.t.Context(), x, check.Must(rule.Cutoff(c.now)))
}

func (e inWarehouse) applyTTL(c config, rule ttl.Rule, log *slog.Logger, options ...faulttest.Option) error {
	x := redshift.TTL{Rule: rule, AcceptRisks: risksOf[redshiftsql.Risk](c)}
	j := e.job(c, options...)
	j.Log = log
	return j.ApplyTTL(e.t.Context(), x, check.Must(rule.Cutoff(c.now)))
}

func (e inWarehouse) destroyTTL(c config, rule ttl.Rule) error {
	return e.job(c).DropTTL(e.t.Context(), redshift.TTL{Rule: rule})
}

func (inWarehouse) prepareTTL(config) error { return nil }

func (e inWarehouse) idsIn(table string) []string {
	return slices.Concat(e.box.On(e.cluster).Query("SELECT id FROM " + table)...)
}

func (e inDatabase) planTTL(c config, rule ttl.Rule) (report.Report, error) {
	process, client := e.job(c)
	return process.InspectTTL(e.t.Context(), client, rds.TTL{Rule: rule, AcceptRisks: risksOf[rds.Risk](c)}, check.Must(rule.Cutoff(c.now)))
}

func (e inDatabase) applyTTL(c config, rule ttl.Rule, log *slog.Logger, options ...faulttest.Option) error {
	_, client := e.job(c)
	aws := withOptions(e.box, options)
	process := rds.New(aws, bucket.New(aws), sources.All, log)
	process.Now = func() time.Time { return c.now }
	return process.ApplyTTL(e.t.Context(), client, rds.TTL{Rule: rule, AcceptRisks: risksOf[rds.Risk](c)}, check.Must(rule.Cutoff(c.now)))
}

func (e inDatabase) destroyTTL(c config, rule ttl.Rule) error {
	process, client := e.job(c)
	return process.DropTTL(e.t.Context(), client.Folder(), rule)
}

func (e inDatabase) prepareTTL(c config) error {
	process, client := e.job(c)
	client.Tables = nil
	return process.ApplyArchive(e.t.Context(), client, nil)
}

func (e inDatabase) idsIn(table string) []string {
	return slices.Concat(e.db.Query("SELECT id FROM " + table)...)
}

func keepFor(table string, days int, where string) ttl.Rule {
	rule := ttl.Rule{
		Table: sqlname.Relation{Schema: "public", Name: sqlname.Identifier(table)}, TimeColumn: "happened_at", Zone: "UTC", KeepFor: period.Age{Days: days},
		Retrieval: archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7},
	}
	if where != "" {
		rule.Where = check.Must(condition.Parse(where))
	}
	return rule
}

func (w *world) ttls() ttlEngine { return w.engine.(ttlEngine) }

func (w *world) planTTL(rule ttl.Rule) report.Report {
	w.t.Helper()
	f, err := w.ttls().planTTL(w.config, rule)
	check.NoError(w.t, err)
	return f
}

func (w *world) applyTTL(rule ttl.Rule, options ...faulttest.Option) error {
	return w.ttls().applyTTL(w.config, rule, quiet, options...)
}

// convergeTTL wants one apply to leave an empty plan.
func (w *world) convergeTTL(rule ttl.Rule) {
	w.t.Helper()
	check.NoError(w.t, w.applyTTL(rule))
	f := w.planTTL(rule)
	check.Equal(w.t, nil, slices.Concat(f.Pending, f.Problems), "the plan")
}

func (w *world) wantIDs(table string, ids ...string) {
	w.t.Helper()
	check.SameItems(w.t, ids, w.ttls().idsIn(table), "the rows of", table)
}

// archiveReads counts the reads of data files that some work makes, itself or through the warehouse.
func (w *world) archiveReads(work func()) int {
	w.ResetHistory()
	work()
	return len(lists.Filter(w.Calls(), func(c sandbox.Call) bool {
		return c.Operation == "GetObject" && strings.HasSuffix(c.Key, ".parquet")
	}))
}

// onMessage is a log that runs something at a message.
type onMessage struct {
	slog.Handler
	message string
	do      func()
}

func (onMessage) Enabled(context.Context, slog.Level) bool { return true }

func (h onMessage) Handle(_ context.Context, r slog.Record) error {
	if r.Message == h.message {
		h.do()
	}
	return nil
}

func (h onMessage) WithAttrs([]slog.Attr) slog.Handler { return h }

// applyTTLStalled holds an apply up once it has counted its rows and is about to delete them, while something else happens.
func (w *world) applyTTLStalled(rule ttl.Rule, meanwhile func()) error {
	log := slog.New(onMessage{Handler: slog.DiscardHandler, message: "deleting", do: sync.OnceFunc(meanwhile)})
	return w.ttls().applyTTL(w.config, rule, log)
}
