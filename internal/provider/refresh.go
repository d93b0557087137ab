package provider

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// pendingPrefix words an entry of pending as a state that the apply ends. An apply leaves the list empty, so Terraform prints each entry with a minus.
const pendingPrefix = "not done yet: "

// Read never removes a resource from state: what is missing is pending, and what cannot be seen is an error.
func (r *managed[M, S, T, P]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	setIdentity(ctx, req.State, resp.Identity, &resp.Diagnostics)
	b := r.bind(ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() || !b.isOnline() {
		return
	}
	ctx, cancel := P(&b.model).base().withTimeout(ctx, readTimeout)
	defer cancel()

	was := b.model
	stored := storedClock(ctx, req.Private)
	due, findings, err := r.refresh(ctx, &b, stored, resp)
	switch {
	case errors.Is(err, errUnknown):
		return
	case isInputError(err) || errors.As(err, new(report.Problem)):
		findings.Problems = append(findings.Problems, sentence(err.Error()))
	case err != nil:
		addError(&resp.Diagnostics, "Cannot Read "+b.id.String(), err)
		return
	}
	r.provider.tracker.setRefreshed(r.key(b), findings)

	// Only an apply moves the cutoffs in state, or an output of them would change after each run. An import has none yet.
	if stored.IsZero() && findings.IsIdle() {
		b.model = due
	}
	if kind, isMoved := r.kind.(movedByRuns[M]); isMoved {
		kind.HidePin(ctx, &b.model, &was, findings.IsIdle(), resp.Private, &resp.Diagnostics)
	}
	r.forgetOrdering(&b.model)
	state := P(&b.model).base()
	state.Pending = listOf(lists.Map(findings.Pending, func(work string) string { return pendingPrefix + work }))
	state.Problems = listOf(findings.Problems)
	resp.Diagnostics.Append(resp.State.Set(ctx, &b.model)...)
}

// forgetOrdering clears the attributes that only put the resources of the last apply in order, so that no later plan shows their removal.
func (r *managed[M, S, T, P]) forgetOrdering(m *M) {
	if kind, isDestructive := r.kind.(destructive[M]); isDestructive {
		*kind.HoldChanges(m) = types.ListNull(types.StringType)
	}
	if policy, isArchiving := any(m).(interface{ forgetJoining() }); isArchiving {
		policy.forgetJoining()
	}
}

// refresh reads the observed and pinned attributes into b. It returns the model with the cutoffs that are due now,
// and the work that they call for.
func (r *managed[M, S, T, P]) refresh(ctx context.Context, b *bound[M, S, T], stored time.Time, resp *resource.ReadResponse) (due M, findings report.Report, err error) {
	now := r.provider.now()
	if err := r.observe(ctx, b); err != nil {
		return due, findings, err
	}
	if kind, isPinned := r.kind.(pinned[M, S, T]); isPinned {
		if err := kind.Pin(ctx, b.site, b.spec, &b.model); err != nil {
			return due, findings, err
		}
	}
	due, err = r.scheduledAt(ctx, *b, now)
	if err != nil {
		return due, findings, err
	}
	// The stored clock moves only when a cutoff does, so that state is not volatile.
	if r.isScheduled() && !r.sameSchedule(ctx, *b, stored, due) {
		storeClock(ctx, resp.Private, now, &resp.Diagnostics)
	}
	findings, err = r.inspectAndSeeHolds(ctx, *b, &due, resp.Private, &resp.Diagnostics)
	return due, findings, err
}

// sharing gives, of a warehouse, a form that shares its reads with the other resources of this plan. A database shares none.
func sharing[T site](s T, form func(*warehouseSite) *warehouseSite) T {
	if warehouse, isWarehouse := site(s).(*warehouseSite); isWarehouse {
		return site(form(warehouse)).(T)
	}
	return s
}

// scheduledAt returns the model with its cutoffs as they stand at an instant.
func (r *managed[M, S, T, P]) scheduledAt(ctx context.Context, b bound[M, S, T], now time.Time) (M, error) {
	kind, isScheduled := r.kind.(scheduled[M, S, T])
	if !isScheduled {
		return b.model, nil
	}
	err := kind.Schedule(ctx, b.site, b.spec, now, &b.model)
	return b.model, err
}

// sameSchedule reports whether b, at an instant, has the cutoffs of want. Both must have the same other attributes.
func (r *managed[M, S, T, P]) sameSchedule(ctx context.Context, b bound[M, S, T], instant time.Time, want M) bool {
	if instant.IsZero() {
		return false
	}
	got, err := r.scheduledAt(ctx, b, instant)
	return err == nil && reflect.DeepEqual(got, want)
}

// clockKey is where Read stores the clock in private state. Terraform plans again at apply, with no refresh,
// and demands the same cutoffs.
const clockKey = "clock"

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// storedClock is zero if there is none.
func storedClock(ctx context.Context, private privateState) (clock time.Time) {
	stored, _ := private.GetKey(ctx, clockKey)
	_ = json.Unmarshal(stored, &clock)
	return clock
}

func storeClock(ctx context.Context, private privateState, clock time.Time, diags *diag.Diagnostics) {
	stored, err := json.Marshal(clock.UTC())
	addError(diags, "Cannot Store the Clock", err)
	diags.Append(private.SetKey(ctx, clockKey, stored)...)
}
