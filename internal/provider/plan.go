package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// ModifyPlan makes the id and the cutoffs known, plans an update if Read found work, and previews that work.
func (r *managed[M, S, T, P]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		r.checkTransfer(ctx, req.State, destroyed, &resp.Diagnostics)
		r.planDestroy(ctx, req, &resp.Diagnostics)
		return
	}
	diags := &resp.Diagnostics

	// The warehouse attribute is computed, so only the configuration tells whether the user left it out.
	var warehouse types.String
	diags.Append(req.Config.GetAttribute(ctx, path.Root("warehouse"), &warehouse)...)
	diags.Append(resp.Plan.SetAttribute(ctx, path.Root("warehouse"), warehouse)...)
	b := r.bind(ctx, resp.Plan, diags)
	if diags.HasError() {
		return
	}
	exists := !req.State.Raw.IsNull()
	var prior bound[M, S, T]
	if exists {
		prior = r.bind(ctx, req.State, &diag.Diagnostics{})
	}
	refuseAmbiguities(diags, b.ambiguities, prior.ambiguities)
	unchanged := b.meansTheSameAs(prior)
	r.checkOnlyResource(ctx, b, diags)
	r.checkExpiryFollowsPurge(b, diags)
	var seen tableHolds
	if exists {
		seen = seenHolds(ctx, req.Private)
	}
	r.share(b, seen, diags)

	planned := P(&b.model).base()
	was := P(&prior.model).base()
	planned.setPlannedID(b.id)
	r.planRandomID(&b, prior)
	if exists && !planned.ID.Equal(was.ID) {
		resp.RequiresReplace.Append(path.Root("id"))
		r.checkReplace(ctx, req.State, req.Private, diags)
	}
	// The apply leaves both lists empty. So if Read has filled one, Terraform plans an update.
	planned.Pending = listOf([]string{})
	planned.Problems = listOf([]string{})
	settled := unchanged && len(was.Pending.Elements()) == 0 && len(was.Problems.Elements()) == 0

	r.shareHolds(b, seen, settled, diags)
	r.planHoldChanges(ctx, &b, &prior.model, settled, diags)

	ctx, cancel := planned.withTimeout(ctx, readTimeout)
	defer cancel()
	isFamilyChanged := r.planFamily(ctx, &b, prior, settled, diags)
	scheduleErr := r.planSchedule(ctx, &b, prior, storedClock(ctx, req.Private))
	r.planObserved(&b.model, &prior.model, settled)
	addError(diags, "Cannot Plan "+b.id.String(), r.planPinned(ctx, &b, prior, req.Private))
	if kind, isAbridged := r.kind.(abridged[M]); isAbridged && !exists {
		kind.Abridge(&b.model)
	}
	if settled && (req.Plan.Raw.Equal(req.State.Raw) || r.isOnlyRespelt(ctx, b, req)) {
		b.model = prior.model
		scheduleErr = nil
	}
	diags.Append(resp.Plan.Set(ctx, &b.model)...)
	if diags.HasError() {
		return
	}
	if scheduleErr != nil {
		r.addPreview(ctx, diags, b, prior, report.Report{}, scheduleErr)
		return
	}
	seeing := b
	seeing.spec = r.seeing(b.spec, seen)
	findings, err := r.preview(ctx, seeing, unchanged && !isFamilyChanged)
	r.addPreview(ctx, diags, b, prior, findings, err)
}

// meansTheSameAs reports whether two models have the same id and spec, however their arguments are spelt.
func (b bound[M, S, T]) meansTheSameAs(other bound[M, S, T]) bool {
	return b.known && other.known && b.id == other.id && sameSpec(b.spec, other.spec)
}

// checkOnlyResource refuses a second resource for one object, since each would overwrite the other's settings.
func (r *managed[M, S, T, P]) checkOnlyResource(ctx context.Context, b bound[M, S, T], diags *diag.Diagnostics) {
	if !b.known || !b.located {
		return
	}
	if kind, isAliased := r.kind.(aliased[S, T]); isAliased {
		b.id = kind.CanonicalID(ctx, b.site, b.id, b.spec)
	}
	if claim(&r.provider.tracker, r.key(b), b.spec) {
		return
	}
	remedy := "Keep only one of them."
	if kind, isNameable := r.kind.(nameable); isNameable {
		remedy = "Give each its own " + kind.NameArgument() + "."
	}
	diags.AddError("Conflicting Resources for "+b.id.String(), fmt.Sprintf(
		"Another retention_%s in this configuration is also for %s, with other settings. Both would act, and each would overwrite the other. %s",
		r.kind.TypeName(), b.id, remedy))
}

// share lets the resources that refer to this one see its planned form.
func (r *managed[M, S, T, P]) share(b bound[M, S, T], seen tableHolds, diags *diag.Diagnostics) {
	kind, isParent := r.kind.(parent[S, T])
	if !isParent || !b.located {
		return
	}
	var spec *S
	if b.known {
		spec = new(r.seeing(b.spec, seen))
	}
	err := kind.Share(b.site, b.id.localName(), spec)
	addError(diags, "Cannot Plan "+b.id.String(), err)
}

// setPlannedID sets the id, and the warehouse unless the configuration names one.
func (c *common) setPlannedID(id resourceID) {
	c.ID = types.StringUnknown()
	warehouse := types.StringUnknown()
	if id.isKnown() {
		c.ID = types.StringValue(id.String())
		warehouse = id.warehouseName()
	}
	if c.Warehouse.IsNull() {
		c.Warehouse = warehouse
	}
}

// planRandomID keeps a random id for as long as the arguments name the same object, and otherwise leaves it to the apply.
func (r *managed[M, S, T, P]) planRandomID(b *bound[M, S, T], prior bound[M, S, T]) {
	if _, isRandom := r.kind.(randomlyNamed[S]); !isRandom {
		return
	}
	planned := P(&b.model).base()
	planned.ID = types.StringUnknown()
	if b.id == prior.id {
		planned.ID = P(&prior.model).base().ID
	}
}

// planSchedule sets the cutoffs by the clock that Read stored. If the new configuration moves them, it uses the provider's clock.
func (r *managed[M, S, T, P]) planSchedule(ctx context.Context, b *bound[M, S, T], prior bound[M, S, T], stored time.Time) error {
	kind, isScheduled := r.kind.(scheduled[M, S, T])
	if !isScheduled {
		return nil
	}
	kind.Unschedule(&b.model)
	if !b.known || !b.located {
		return errUnknown
	}
	if !stored.IsZero() && prior.known && prior.id == b.id {
		prior.model = b.model // Only the cutoffs are to be compared.
		due, err := r.scheduledAt(ctx, *b, stored)
		if err == nil && r.sameSchedule(ctx, prior, stored, due) {
			b.model = due
			return nil
		}
	}
	if r.provider.asOfUnknown {
		return errUnknown
	}
	due, err := r.scheduledAt(ctx, *b, r.provider.now())
	if err != nil {
		return err
	}
	b.model = due
	return nil
}

// planObserved keeps the observed attributes of a resource that has nothing to do, and makes them unknown otherwise.
func (r *managed[M, S, T, P]) planObserved(m, prior *M, settled bool) {
	kind, isObserved := r.kind.(observed[M, S, T])
	if !isObserved {
		return
	}
	if !settled {
		kind.Expect(m, nil)
		return
	}
	kind.Expect(m, prior)
}

func (r *managed[M, S, T, P]) planPinned(ctx context.Context, b *bound[M, S, T], prior bound[M, S, T], private privateState) error {
	kind, isPinned := r.kind.(pinned[M, S, T])
	if !isPinned {
		return nil
	}
	if !prior.known {
		return kind.PlanPin(ctx, b, nil)
	}
	if moved, isMoved := r.kind.(movedByRuns[M]); isMoved {
		moved.RevealPin(ctx, &prior.model, private)
	}
	return kind.PlanPin(ctx, b, &prior.model)
}

// preview finds the work that the apply will do. For an unchanged configuration it reuses what Read found.
func (r *managed[M, S, T, P]) preview(ctx context.Context, b bound[M, S, T], unchanged bool) (report.Report, error) {
	if !b.isOnline() {
		return report.Report{}, errUnknown
	}
	if r.provider.applying.Load() {
		return report.Report{}, nil
	}
	findings, refreshed := r.provider.tracker.lastRefreshed(r.key(b))
	// A problem that Read found is checked again, because the parent's new configuration may clear it.
	hadProblems := refreshed && len(findings.Problems) > 0
	if unchanged && !hadProblems {
		return findings, nil
	}
	return r.kind.Inspect(ctx, sharing(b.site, (*warehouseSite).planning), b.spec, &b.model)
}

// addPreview shows the findings of a plan, or why there are none.
//
// An argument that does not fit the live system is an error if the configuration has changed. If only the live system
// has changed it is a problem, so that a drift check exits with 2 and a destroy can go on.
func (r *managed[M, S, T, P]) addPreview(ctx context.Context, diags *diag.Diagnostics, b, prior bound[M, S, T], findings report.Report, err error) {
	unchanged := b.meansTheSameAs(prior)
	switch {
	case errors.Is(err, errUnknown):
		if r.isScheduled() || r.isObserved() {
			diags.AddWarning("Cannot preview a retention_"+r.kind.TypeName(),
				"Part of its configuration is not known until apply, so this plan cannot count the rows that the apply will move or delete.")
		}
	case isInputError(err) && unchanged:
		findings.Problems = append(findings.Problems, sentence(err.Error()))
	case err != nil:
		addError(diags, "Cannot Plan "+b.id.String(), err)
	}
	if !b.isOnline() {
		return
	}
	findings.Warnings = slices.Concat(findings.Warnings, r.consequences(prior, &b.spec))
	notices := planNotices(r.withoutToldProblems(ctx, b, findings), unchanged)
	if prior.known && prior.id == b.id && r.seemsPlannedAgain(b) {
		notices = lists.Filter(notices, report.Notice.IsHeadline)
	}
	if len(notices) > 0 {
		r.provider.tracker.setPreviewed(r.key(b))
	}
	r.addNotices(ctx, diags, b, notices)
}

// seemsPlannedAgain recognises the second plan of an update, which Terraform makes just before it applies it and does not mark as such.
// That plan has no refresh, and leaves out an external table that does not change. A first plan looks the same only with
// -refresh=false and a literal id, so the answer must never hide a loss.
func (r *managed[M, S, T, P]) seemsPlannedAgain(b bound[M, S, T]) bool {
	_, isRefreshed := r.provider.tracker.lastRefreshed(r.key(b))
	warehouse, isWarehouse := site(b.site).(*warehouseSite)
	external := r.subjectOf(b).external
	return !isRefreshed && isWarehouse && external.Name != "" && !warehouse.isPlanned(external)
}
