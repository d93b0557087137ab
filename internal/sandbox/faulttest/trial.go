package faulttest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/smithy-go"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// A Trial is one run of an operation, with a fault in the call of one name. With no name it only lists the calls.
type Trial struct {
	At    string
	Fault Fault
	// rehearsed is the audit trail of the run with no fault, which all the trials of a sweep share.
	rehearsed map[string]int64

	mu    sync.Mutex
	calls []Call
	seen  map[string]int

	struck, dead atomic.Bool
}

// strikes numbers a call among those of its name, since calls of different names may overtake each other.
func (r *Trial) strikes(c Call) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[c.Name]++
	c.Name = fmt.Sprint(c.Name, " ", r.seen[c.Name])
	r.calls = append(r.calls, c)
	return c.Name == r.At && !r.struck.Swap(true)
}

func (r *Trial) handle(c *Call, send func() error, otherApply func()) error {
	if r.dead.Load() {
		return ErrInjected
	}
	if !r.strikes(*c) {
		return send()
	}
	switch r.Fault {
	case Fail:
		return ErrInjected
	case LoseReply, Kill:
		_ = send() // The caller never learns the outcome.
		r.dead.Store(r.Fault == Kill)
		return ErrInjected
	case Repeat:
		c.firstTry = func(try func() error) error {
			_ = try()
			return &smithy.GenericAPIError{Code: "RequestTimeout"}
		}
	case Throttle:
		c.firstTry = func(func() error) error { return &smithy.GenericAPIError{Code: "ThrottlingException"} }
	case Stall:
		otherApply()
	}
	return send()
}

// handleWarehouse spoils the writes of UNLOAD and the reads of Spectrum.
func (r *Trial) handleWarehouse(_ context.Context, c sandbox.Call) sandbox.Fault {
	if !c.FromWarehouse || !r.strikes(Call{Name: "Redshift " + c.Operation, fromWarehouse: true, Writes: isWrite(c.Operation)}) {
		return sandbox.Proceed
	}
	r.dead.Store(r.Fault == Kill)
	return map[Fault]sandbox.Fault{Fail: sandbox.Fail, LoseReply: sandbox.DropReply}[r.Fault]
}

// Strike calls run, which must give the option to its AWS clients, and returns its error.
// While a call stalls, overtake does the same work as another process would.
func (r *Trial) Strike(t testing.TB, w *sandboxtest.World, run func(Option) error, overtake func() error) error {
	r.seen = map[string]int{}
	var otherErr error
	defer w.Intercept(r.handleWarehouse)()
	err := run(AroundCalls(true, func(c *Call, send func() error) error {
		return r.handle(c, send, func() { otherErr = overtakeAt(*c, overtake) })
	}))
	if r.At != "" && !r.struck.Load() {
		t.Fatalf("call %s was never made", r.At)
	}
	if otherErr != nil {
		t.Fatalf("the apply that overtook: %v", otherErr)
	}
	return err
}

// overtakeAt lets the other apply give way once if the stalled call is a poll, since the polled statement may commit under it.
func overtakeAt(stalled Call, overtake func() error) error {
	err := overtake()
	if stalled.Name == "DescribeStatement" && errors.Is(err, ledger.ErrOvertaken) {
		return overtake()
	}
	return err
}

// IsHarmless reports whether the operation must succeed in spite of the fault.
func (r *Trial) IsHarmless() bool { return r.At == "" || r.Fault == Throttle || r.Fault == Repeat }
