package archive_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox"
)

func TestSweepArchive(t *testing.T) {
	sweep(t, operation{
		prepare: func(*world) {},
		run:     (*process).applyPolicy,
		done:    func(w *world) { w.wantHot("5", "6") },
	})
}

func TestSweepTiering(t *testing.T) {
	sweep(t, operation{
		prepare: func(w *world) {
			w.must(w.applyPolicy())
			w.tiers = &archive.Tiers{Table: w.table.Name, Steps: []archive.Tier{{After: period.Age{Months: 15}, Class: "DEEP_ARCHIVE"}}}
			w.leaveView("2024-01")
		},
		run: (*process).applyTiers,
		always: func(w *world) {
			if len(w.taggedFiles()) > 0 { // S3 may freeze a file as soon as it is tagged.
				w.wantEachRowOnce()
				w.wantNoDebris()
			}
		},
		done: func(w *world) {
			w.wantSlices("2024-01 cold", "2024-03 purged")
			w.wantSame("the tagged files", w.files("event_month=1/"), w.taggedFiles())
		},
	})
}

func TestSweepExpiry(t *testing.T) {
	sweep(t, operation{
		prepare: func(w *world) {
			w.turnOnVersioning()
			w.must(w.applyPolicy())
			w.tiers = &archive.Tiers{Table: w.table.Name, ExpireAfter: period.Age{Months: 15}, ForeignRules: true}
			w.leaveView("2024-01")
		},
		run:  (*process).applyTiers,
		done: func(w *world) { w.wantSlices("2024-01 expired", "2024-03 purged") },
	})
}

func (w *world) taggedFiles() []string {
	return slices.DeleteFunc(w.files(".parquet"), func(file string) bool {
		tags, err := w.S3.GetObjectTagging(w.t.Context(), &s3.GetObjectTaggingInput{Bucket: &w.Bucket, Key: &file})
		w.must(err)
		return len(tags.TagSet) == 0 || *tags.TagSet[0].Value != "DEEP_ARCHIVE"
	})
}

// An operation is work that must survive any fault of any of its calls.
type operation struct {
	// prepare makes the work due in a new world, and sets the rows that the view must show once it is done.
	// Until then the view may show those or the rows it had, and nothing in between.
	prepare func(*world)
	run     func(*process, context.Context) error
	// always, if set, checks what must hold even straight after a fault.
	always func(*world)
	done   func(*world)
	// sampleWrites makes a long operation affordable. A soak still runs every fault.
	sampleWrites bool
}

type fault string

const (
	faultFail      fault = "fails"           // before it takes effect, and past the SDK's retries
	faultLoseReply fault = "loses its reply" // it takes effect, and the caller gets an error
	faultRepeat    fault = "is sent twice"   // it takes effect, and the SDK retries it
	faultThrottle  fault = "is throttled"    // once
	faultKill      fault = "is the last"     // every later call is refused; a statement that it began goes on
	faultStall     fault = "arrives late"    // after another apply has done all the work
)

var errFault = errors.New("injected fault")

// A call is one AWS call, with all the SDK's tries of it.
type call struct {
	name string
	// sql is the first statement of a call that submits any.
	sql           string
	fromWarehouse bool
	writes        bool
	// firstTry, if set, stands in for the SDK's first try.
	firstTry func(try func() error) error
}

func (c call) faults() []fault {
	if c.fromWarehouse {
		return []fault{faultFail, faultLoseReply, faultKill}
	}
	return []fault{faultFail, faultLoseReply, faultRepeat, faultThrottle, faultKill, faultStall}
}

// aroundCalls gives a process's every call to handle, which sends it or not. Unless detach is set, a statement has
// ended when the call that submits it returns. If it is, one that writes is still running, as a long one would be.
func aroundCalls(detach bool, handle func(c *call, send func() error) error) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		c := &call{name: stack.ID(), writes: isWrite(stack.ID())}
		whole := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (out middleware.InitializeOutput, meta middleware.Metadata, err error) {
			wait := func() *int32 {
				if detach && c.writes {
					return nil
				}
				return new(int32(30))
			}
			switch input := in.Parameters.(type) {
			case *redshiftdata.ExecuteStatementInput:
				c.name, c.writes = strings.Fields(*input.Sql)[0], !strings.HasPrefix(*input.Sql, "SELECT")
				c.sql, input.WaitTimeSeconds = *input.Sql, wait()
			case *redshiftdata.BatchExecuteStatementInput:
				c.sql, input.WaitTimeSeconds = input.Sqls[0], wait()
			case *s3.PutObjectInput:
				c.name += " " + path.Base(*input.Key)
			}
			err = handle(c, func() (err error) {
				out, meta, err = next.HandleInitialize(ctx, in)
				return err
			})
			return out, meta, err
		}
		eachTry := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, meta middleware.Metadata, err error) {
			spoil := c.firstTry
			if c.firstTry = nil; spoil == nil {
				return next.HandleFinalize(ctx, in)
			}
			return out, meta, spoil(func() error {
				_, _, err := next.HandleFinalize(ctx, in)
				return err
			})
		}
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("whole call", whole), middleware.Before),
			stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("each try", eachTry), middleware.After))
	}
}

func isWrite(operation string) bool {
	return !slices.ContainsFunc([]string{"Get", "List", "Head", "Describe"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// A trial is one run of an operation, with a fault in the call of one name. With no name it only lists the calls.
type trial struct {
	at    string
	fault fault

	mu    sync.Mutex
	calls []call
	seen  map[string]int

	struck, dead atomic.Bool
}

// strikes numbers a call among those of its name, since calls of different names may overtake each other.
func (r *trial) strikes(c call) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[c.name]++
	c.name = fmt.Sprint(c.name, " ", r.seen[c.name])
	r.calls = append(r.calls, c)
	return c.name == r.at && !r.struck.Swap(true)
}

func (r *trial) handle(c *call, send func() error, otherApply func()) error {
	if r.dead.Load() {
		return errFault
	}
	if !r.strikes(*c) {
		return send()
	}
	switch r.fault {
	case faultFail:
		return errFault
	case faultLoseReply, faultKill:
		_ = send() // The caller never learns the outcome.
		r.dead.Store(r.fault == faultKill)
		return errFault
	case faultRepeat:
		c.firstTry = func(try func() error) error {
			_ = try()
			return &smithy.GenericAPIError{Code: "RequestTimeout"}
		}
	case faultThrottle:
		c.firstTry = func(func() error) error { return &smithy.GenericAPIError{Code: "ThrottlingException"} }
	case faultStall:
		otherApply()
	}
	return send()
}

// handleWarehouse spoils the writes of UNLOAD and the reads of Spectrum.
func (r *trial) handleWarehouse(_ context.Context, c sandbox.Call) sandbox.Fault {
	if !c.FromWarehouse || !r.strikes(call{name: "Redshift " + c.Operation, fromWarehouse: true, writes: isWrite(c.Operation)}) {
		return sandbox.Proceed
	}
	r.dead.Store(r.fault == faultKill)
	return map[fault]sandbox.Fault{faultFail: sandbox.Fail, faultLoseReply: sandbox.DropReply}[r.fault]
}

// strike runs a process into the fault, and gives the process's error.
func (r *trial) strike(w *world, run func(*process, context.Context) error) error {
	r.seen = map[string]int{}
	var otherErr error
	defer w.Intercept(r.handleWarehouse)()
	err := run(w.process(aroundCalls(true, func(c *call, send func() error) error {
		return r.handle(c, send, func() { otherErr = w.apply() })
	})), w.t.Context())
	if r.at != "" && !r.struck.Load() {
		w.t.Fatalf("call %s was never made", r.at)
	}
	if otherErr != nil {
		w.t.Fatalf("the apply that overtook: %v", otherErr)
	}
	return err
}

func (r *trial) run(t *testing.T, op operation) {
	w := newWorld(t)
	before := w.want
	op.prepare(w)

	err := r.strike(w, op.run)

	if mustSucceed := r.at == "" || r.fault == faultThrottle || r.fault == faultRepeat; mustSucceed {
		w.must(err)
	}

	if got := w.rows(w.view.Name); err == nil || !slices.Equal(got, before) {
		w.wantSame("the view's rows after the fault", w.want, got)
	}
	if op.always != nil {
		op.always(w)
	}
	if err == nil {
		op.done(w) // Success is reported only for work that is done.
	}
	w.convergeDespiteStragglers()
	op.done(w)
}

// convergeDespiteStragglers lets an apply give way once, as it must if a dead process's transaction commits under it.
func (w *world) convergeDespiteStragglers() {
	w.t.Helper()
	err := w.apply()
	if errors.Is(err, ledger.ErrOvertaken) {
		err = w.apply()
	}
	w.must(err)
	w.wantSettled()
}

const (
	sweepReadSample  = 6
	sweepWriteSample = 16
	// sweepWidth is more than the cores, because a retry mostly sleeps.
	sweepWidth = 4
)

// sweep runs an operation once to learn its calls, then again in a new world for each fault of each call.
// Unless soaking, the calls that only read get a fixed sample of their faults.
func sweep(t *testing.T, op operation) {
	t.Parallel()
	var rehearsal trial
	rehearsal.run(t, op)
	slices.SortFunc(rehearsal.calls, func(a, b call) int { return strings.Compare(a.name, b.name) })
	var writes, reads []*trial
	for _, c := range rehearsal.calls {
		for _, f := range c.faults() {
			// Giving up the wait for a statement that writes sends a cancel, which races with its commit.
			if c.writes || strings.HasPrefix(c.name, "DescribeStatement") && f == faultFail {
				writes = append(writes, &trial{at: c.name, fault: f})
			} else {
				reads = append(reads, &trial{at: c.name, fault: f})
			}
		}
	}
	chosen := slices.Concat(writes, sweepSample(reads, sweepReadSample))
	if op.sampleWrites {
		chosen = slices.Concat(sweepSample(writes, sweepWriteSample), sweepSample(reads, sweepReadSample))
	}
	var trials errgroup.Group
	var ran atomic.Int32
	trials.SetLimit(sweepWidth)
	for _, r := range chosen {
		trials.Go(func() error {
			t.Run(r.at+" "+string(r.fault), func(t *testing.T) {
				ran.Add(1)
				r.run(t, op)
			})
			return nil
		})
	}
	_ = trials.Wait() // Each trial reports for itself.
	t.Logf("ran %d faults; its %d calls have %d faults of writes and %d of reads", ran.Load(), len(rehearsal.calls), len(writes), len(reads))
}

func sweepSample(all []*trial, size int) []*trial {
	if soak {
		return all
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), size)]
}
