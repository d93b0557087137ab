package redshift_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

func TestSweepArchive(t *testing.T) {
	faulttest.Sweep(t, 8, operation{
		prepare: func(*world) {},
		run:     (*process).applyPolicy,
		done:    func(w *world) { w.wantHot("5", "6") },
	}.try)
}

func TestSweepTiering(t *testing.T) {
	sweep(t, operation{
		prepare: func(w *world) {
			check.NoError(w.t, w.applyPolicy())
			w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{Steps: []archive.Step{{After: period.Age{Months: 15}, Class: "DEEP_ARCHIVE"}}}}
			w.leaveView("2024-01")
		},
		run: (*process).applyTiers,
		always: func(w *world) {
			if len(w.taggedFiles()) > 0 { // S3 may freeze a file as soon as it is tagged.
				w.wantEachRowOnce()
				w.wantNoObsoleteFiles()
			}
		},
		done: func(w *world) {
			w.wantSlices("2024-01 cold", "2024-03 purged")
			check.Equal(w.t, w.files("event_month=1/"), w.taggedFiles(), "the tagged files")
		},
		mayBeUndone: true,
	})
}

func TestSweepExpiry(t *testing.T) {
	sweep(t, operation{
		prepare: func(w *world) {
			w.turnOnVersioning()
			check.NoError(w.t, w.applyPolicy())
			w.tiers = &redshift.Tiers{Table: w.table.Name, Schedule: archive.Schedule{ExpireAfter: period.Age{Months: 15}, ForeignRules: true}}
			w.leaveView("2024-01")
		},
		run:  (*process).applyTiers,
		done: func(w *world) { w.wantSlices("2024-01 expired", "2024-03 purged") },
	})
}

func (w *world) taggedFiles() []string {
	return slices.DeleteFunc(w.files(".parquet"), func(file string) bool {
		tags, err := w.S3.GetObjectTagging(w.t.Context(), &s3.GetObjectTaggingInput{Bucket: &w.Bucket, Key: &file})
		check.NoError(w.t, err)
		return len(tags.TagSet) == 0 || *tags.TagSet[0].Value != "DEEP_ARCHIVE"
	})
}

// An operation is work that must survive any fault of any of its calls.
type operation struct {
	// define, if set, fills an empty world in place of the usual events.
	define func(*world)
	// prepare makes the work due in a new world, and sets the rows that the view must show once it is done.
	// Until then the view may show those or the rows it had, and nothing in between.
	prepare func(*world)
	run     func(*process, context.Context) error
	// always, if set, checks what must hold even straight after a fault.
	always func(*world)
	done   func(*world)
	// mayBeUndone is set for a new object that is not declared until its work succeeds. After a fault the policy may undo that work,
	// and the audit trail rightly has it twice.
	mayBeUndone bool
}

// writeSample is how many faults of an operation's writes a quick run tries. A soak runs every fault.
const writeSample = 3

func sweep(t *testing.T, op operation) { faulttest.Sweep(t, writeSample, op.try) }

// strike runs a process into the trial's fault, and gives the process's error.
func (w *world) strike(r *faulttest.Trial, run func(*process, context.Context) error) error {
	return r.Strike(w.t, w.World, func(option faulttest.Option) error { return run(w.process(option), w.t.Context()) }, w.apply)
}

func (op operation) try(t *testing.T, r *faulttest.Trial) {
	w := emptyWorld(t)
	if op.define == nil {
		op.define = (*world).useEvents
	}
	op.define(w)
	before := w.want
	op.prepare(w)

	err := w.strike(r, op.run)

	if r.IsHarmless() {
		check.NoError(w.t, err)
	}

	if got := w.viewDespiteStragglers(); err == nil || !slices.Equal(got, before) {
		check.Equal(w.t, w.want, got, "the view's rows after the fault")
	}
	if op.always != nil {
		op.always(w)
	}
	if err == nil {
		op.done(w) // Success is reported only for work that is done.
	}
	w.convergeDespiteStragglers()
	op.done(w)
	if r.IsHarmless() || !op.mayBeUndone {
		r.WantTrail(t, w.process().ReadTrail)
	}
}

// viewDespiteStragglers reads again after a deadlock, which a dead process can cause while it drops a period table.
func (w *world) viewDespiteStragglers() []string {
	w.t.Helper()
	rows, err := w.tryRows(w.view.Name)
	if err != nil && strings.Contains(err.Error(), "deadlock detected") {
		return w.rows(w.view.Name)
	}
	check.NoError(w.t, err)
	return rows
}

// convergeDespiteStragglers lets an apply give way once, as it must if a dead process's transaction commits under it.
func (w *world) convergeDespiteStragglers() {
	w.t.Helper()
	err := w.apply()
	if errors.Is(err, ledger.ErrOvertaken) {
		err = w.apply()
	}
	check.NoError(w.t, err)
	w.wantSettled()
}
