package lifetest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// A process is an apply or a run.
type process func(ctx context.Context, c config, options ...faulttest.Option) error

func isIncomplete(err error) bool {
	_, waits := errors.AsType[report.Incomplete](err)
	return waits
}

// leavesRowsHot knows the problem of late rows whose day is frozen.
func leavesRowsHot(problem string) bool {
	return strings.Contains(problem, "stay hot") && strings.Contains(problem, "Glacier")
}

// applyEach goes on after a resource that has only left work for later.
func (h *history) applyEach(ctx context.Context, c config, options ...faulttest.Option) error {
	var left error
	for _, r := range h.engine.resources(c, options...) {
		err := r.apply(ctx)
		if err != nil && !isIncomplete(err) && !leavesRowsHot(err.Error()) {
			return fmt.Errorf("%s: %w", r.kind, err)
		}
		left = errors.Join(left, err)
	}
	return left
}

func (h *history) runAll(ctx context.Context, c config, options ...faulttest.Option) error {
	tasks, err := h.engine.tasks(ctx, c, options...)
	if err != nil {
		return err
	}
	var left error
	for _, result := range (runner.Runner{Parallelism: 1, Log: quiet}).Run(ctx, tasks) {
		switch {
		case result.Outcome == runner.Idle || result.Outcome == runner.Done:
		case result.Outcome == runner.Waiting:
			left = errors.Join(left, report.Incomplete(result.Reason))
		case leavesRowsHot(result.Reason):
			left = errors.Join(left, report.Problem(result.Reason))
		default:
			return fmt.Errorf("the run's %s is %s: %s", result.Step, result.Outcome, result.Reason)
		}
	}
	return left
}

func (h *history) plan() report.Report {
	var all report.Report
	for _, r := range h.engine.resources(h.config) {
		f, err := r.inspect(h.Context())
		if err != nil {
			h.Fatalf("planning the %s: %v", r.kind, err)
		}
		all.Pending = append(all.Pending, f.Pending...)
		all.Problems = append(all.Problems, f.Problems...)
		all.Preview = append(all.Preview, f.Preview...)
		all.Warnings = append(all.Warnings, f.Warnings...)
	}
	return all
}

func (h *history) apply() { h.conclude(h.applyAll, h.applyAll(h.Context(), h.config)) }
func (h *history) run()   { h.conclude(h.runAll, h.runAll(h.Context(), h.config)) }

// conclude follows a process that ran to its end. If that left work for later, S3 retrieves what it was asked for and it runs again.
func (h *history) conclude(p process, err error) {
	if h.isLeftForLater(err) {
		h.Logf("left for later: %v", err)
		h.interrupt(h.config)
		h.box.S3Server().FinishRestores(h.box.Bucket)
		err = p(h.Context(), h.config)
	}
	isErasureHeld := h.erased != 0 && h.hasHolds()
	if !h.isLeftForLater(err) || isIncomplete(err) && !isErasureHeld {
		check.NoError(h, err)
	}
	wasRefused := err != nil && leavesRowsHot(err.Error())

	h.lastPlan = h.plan()
	left := lists.Reject(slices.Concat(h.lastPlan.Pending, h.lastPlan.Problems), func(work string) bool {
		return isErasureHeld && strings.Contains(work, "the erasure is not complete") ||
			wasRefused && (leavesRowsHot(work) || !h.policyStands) || h.followsFromTiers(work) || h.isLeftToTheQueue(work) || h.isFreedFromAHold(work)
	})
	check.Equal(h, nil, left, "the next plan")

	h.finish(h.config)
	h.applied = h.config
	h.policyStands = h.policy != noPolicy && (h.policyStands || !wasRefused)
	h.declared = h.policyStands || !wasRefused
	h.defined = true
	h.finished = true
	h.check()
	h.settle(h.config)
}

var copiesLateRows = regexp.MustCompile(`^copy |loaded into the hot table again$`)

// followsFromTiers knows what the tiers, which come last, can leave to the policy: rows that stayed hot beside a slice that has now frozen, expired or been warmed.
func (h *history) followsFromTiers(work string) bool {
	return slices.ContainsFunc(h.all(), func(r *record) bool {
		isWarmed := h.coldDays[r.day()] && !h.freezes(r.day())
		if r.places.has(hot) && isWarmed && h.policy == copying && copiesLateRows.MatchString(work) {
			return true
		}
		if !r.places.has(hot) || !r.cameBack {
			return false
		}
		hasExpired := h.policy == copying && h.isOlder(r.day(), h.tiers.expireAfter)
		return h.freezes(r.day()) && leavesRowsHot(work) || hasExpired && strings.Contains(work, "copy the late rows")
	})
}

// isFreedFromAHold knows that a row stays hot if it would replace a held one, until a later resource freezes or restores that.
func (h *history) isFreedFromAHold(work string) bool {
	return slices.ContainsFunc(h.all(), func(r *record) bool {
		wouldReplaceHeld := h.keyed && r.places.has(hot) && r.archived != row{} && h.holds(r.archived)
		isOutOfTheWay := h.freezes(r.archived.day()) || r.archived.day().Equal(h.restored)
		day := r.day().Format(time.DateOnly)
		isItsPurge := strings.HasPrefix(work, "archive and delete "+day) || strings.HasPrefix(work, "move "+day)
		return wouldReplaceHeld && isOutOfTheWay && isItsPurge
	})
}

// isLeftForLater accepts a refusal of late rows only where the model has some that cannot be compared.
func (h *history) isLeftForLater(err error) bool {
	if err == nil || !leavesRowsHot(err.Error()) {
		return isIncomplete(err)
	}
	return slices.ContainsFunc(h.all(), func(r *record) bool { return r.places.has(hot) && (h.coldDays[r.day()] || h.freezes(r.day())) })
}

// someWrite draws one of a process's first writes to AWS, and gives the test for it.
func (h *history) someWrite() func(*faulttest.Call) bool {
	var left atomic.Int32
	left.Store(rapid.Int32Range(1, 12).Draw(h.draw, "at write"))
	return func(c *faulttest.Call) bool {
		isTheOne := c.Writes && left.Add(-1) == 0
		if isTheOne {
			h.Logf("that is %s %.60s", c.Name, c.SQL)
		}
		return isTheOne
	}
}

// kill ends a process just before or after one of its writes. If it makes too few, kill gives its outcome.
func (h *history) kill(p process) (killed bool, err error) {
	ctx, die := context.WithCancel(h.Context())
	defer die()
	isLast := h.someWrite()
	takesEffect := h.flip("the last write takes effect")
	err = p(ctx, h.config, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if ctx.Err() != nil {
			return faulttest.ErrInjected
		}
		if !isLast(c) {
			return send()
		}
		if takesEffect {
			_ = send() // The process never learns the outcome.
		}
		die()
		return faulttest.ErrInjected
	}))
	return ctx.Err() != nil, err
}

// tryToKill concludes a process that ended before it could be killed.
func (h *history) tryToKill(p process) {
	killed, err := h.kill(p)
	if !killed {
		h.conclude(p, err)
		return
	}
	h.interrupt(h.config)
	h.finished = false
}

var gaveWay = regexp.MustCompile(regexp.QuoteMeta(ledger.ErrOvertaken.Error()) + "|" + regexp.QuoteMeta(ledger.ErrRedeclared.Error()))

// race starts an apply in the middle of a run, or a run in the middle of an apply. Either may give way.
func (h *history) race() {
	first, second := h.applyEach, h.runAll
	if h.flip("the run is first") {
		first, second = second, first
	}
	var errSecond error
	var ended sync.WaitGroup
	startSecond := sync.OnceFunc(func() {
		ended.Go(func() { errSecond = second(h.Context(), h.config) })
	})
	isOvertaken := h.someWrite()
	errFirst := first(h.Context(), h.config, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if !isOvertaken(c) {
			return send()
		}
		startSecond()
		if !h.engine.has(sessionLock) {
			ended.Wait()
		}
		return send()
	}))
	startSecond()
	ended.Wait()
	h.Logf("the first ended with %v, and the second with %v", errFirst, errSecond)
	for _, err := range []error{errFirst, errSecond} {
		if err != nil && !h.isLeftForLater(err) && !gaveWay.MatchString(err.Error()) && !h.sawHalfAnErasure(err) {
			h.Fatalf("a process neither finished nor gave way: %v", err)
		}
	}

	before := h.applied
	before.now = h.now
	h.interrupt(before)
	h.interrupt(h.config)
	h.finished = false
}

// sawHalfAnErasure accepts that reloaded rows stay hot while an erasure has taken some from the table, and not yet from the archive.
func (h *history) sawHalfAnErasure(err error) bool {
	isErasedReload := func(r *record) bool { return r.cameBack && h.erases(r.row) }
	return strings.Contains(err.Error(), "set key") && slices.ContainsFunc(h.all(), isErasedReload)
}

// change edits the configuration and applies it: as a rule to the end, but it may be killed or meet a run.
func (h *history) change(edit func(*config)) {
	courses := []string{"whole", "whole", "killed"}
	if h.declared {
		courses = append(courses, "beside a run")
	}
	edit(&h.config)
	h.declared = false
	switch pick(h, "the apply is", courses...) {
	case "whole":
		h.apply()
	case "killed":
		h.tryToKill(h.applyAll)
	default:
		h.race()
	}
}

// destroy removes some kinds of resource, in the reverse of the order in which they are applied.
func (h *history) destroy(kinds ...kind) {
	for _, r := range slices.Backward(h.engine.resources(h.config)) {
		if slices.Contains(kinds, r.kind) {
			check.NoError(h, r.drop(h.Context()))
		}
	}
	h.policyStands = h.policyStands && !slices.Contains(kinds, policyKind)
	h.declared = false
}
