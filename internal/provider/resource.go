package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/report"
)

// common is the attributes that every resource has.
type common struct {
	ID        types.String `tfsdk:"id"`
	Warehouse types.String `tfsdk:"warehouse"`
	Pending   types.List   `tfsdk:"pending"`
	Problems  types.List   `tfsdk:"problems"`
	Timeouts  types.Object `tfsdk:"timeouts"`
}

func (c *common) base() *common { return c }

// model is a pointer to a model that embeds common.
type model[M any] interface {
	*M
	base() *common
}

// managed is the life cycle that all resources share. It never rewrites the arguments in state from the live system.
// Drift shows as sentences in the pending attribute, and an update makes the same call as a create.
type managed[M, S any, T site, P model[M]] struct {
	kind     kind[M, S, T]
	provider *providerData
}

func newResource[M, S any, T site, P model[M]](k kind[M, S, T]) func() resource.Resource {
	return func() resource.Resource { return &managed[M, S, T, P]{kind: k} }
}

func (r *managed[M, S, T, P]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + r.kind.TypeName()
}

func (r *managed[M, S, T, P]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	own := r.kind.Schema()
	resp.Schema = own
	resp.Schema.Version = 1
	resp.Schema.Attributes = map[string]schema.Attribute{
		"id": schema.StringAttribute{
			Computed:            true,
			MarkdownDescription: "The id is made of the warehouse's name and the object's name. It is known at plan, and is also the import id.",
		},
		"warehouse": schema.StringAttribute{Computed: true, MarkdownDescription: "The name of the warehouse."},
		"pending": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The work that the next apply will do, as of the last refresh. While the list is not empty, a plan shows an update.",
		},
		"problems": schema.ListAttribute{
			Computed: true, ElementType: types.StringType,
			MarkdownDescription: "The problems that an apply cannot repair, each with its remedy. While the list is not empty, a plan shows an update and the apply fails.",
		},
	}
	resp.Schema.Blocks = map[string]schema.Block{timeoutsName: timeoutsBlock()}
	maps.Copy(resp.Schema.Attributes, own.Attributes)
	maps.Copy(resp.Schema.Blocks, own.Blocks)
}

func (r *managed[M, S, T, P]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.provider, _ = req.ProviderData.(*providerData)
}

func (r *managed[M, S, T, P]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var m M
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() {
		return
	}
	p := &parser{ctx: ctx, diags: &resp.Diagnostics}
	r.kind.Parse(p, &m)
	P(&m).base().checkTimeouts(p)
}

func (r *managed[M, S, T, P]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Plan, createTimeout, &resp.State, resp.Private, &resp.Diagnostics)
	if resp.State.Raw.IsNull() {
		// As a rule a failed create leaves no state. Terraform would destroy a tainted resource before the retry, and readers would notice.
		return
	}
	setIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *managed[M, S, T, P]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Plan, updateTimeout, &resp.State, resp.Private, &resp.Diagnostics)
	setIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *managed[M, S, T, P]) apply(ctx context.Context, plan tfsdk.Plan, limit timeout, state *tfsdk.State, private privateState, diags *diag.Diagnostics) {
	b, ok := r.beginChange(ctx, plan, diags)
	if !ok {
		return
	}
	lock := r.provider.tracker.lockOf(r.key(b))
	lock.Lock()
	defer lock.Unlock()
	lock.applied = true
	configured := b
	b.spec = r.seeing(b.spec, seenHolds(ctx, private))

	working, cancel := P(&b.model).base().withTimeout(ctx, limit)
	defer cancel()
	if err := r.applyAndObserve(working, &b, diags); err != nil {
		if !state.Raw.IsNull() && r.isolate(ctx, configured, state, err, diags) {
			diags.Append(state.Set(ctx, &b.model)...)
			return
		}
		addError(diags, "Cannot Apply "+b.id.String(), err)
		if _, hasLeftover := errors.AsType[*report.LeftoverError](err); hasLeftover && state.Raw.IsNull() {
			diags.Append(state.Set(ctx, &b.model)...) // Terraform keeps it as tainted, so a destroy reaches it.
		}
		return
	}
	if r.isScheduled() {
		storeClock(ctx, private, r.provider.now(), diags)
	}
	r.storeOwner(ctx, b, private, diags)
	r.storeAppliedHolds(ctx, b, private, diags)
	diags.Append(state.Set(ctx, &b.model)...)
}

// applyAndObserve says what the engine did, also if it then failed. Work that has to wait, as for Glacier, is no failure.
func (r *managed[M, S, T, P]) applyAndObserve(ctx context.Context, b *bound[M, S, T], diags *diag.Diagnostics) error {
	ctx, stopProgress := showProgress(ctx)
	defer stopProgress()
	working, outcome := collectOutcome(ctx)
	err := r.kind.Apply(working, b.site, b.spec, &b.model)
	notices := outcome(err)
	if awaited, isIncomplete := errors.AsType[report.Incomplete](err); isIncomplete {
		notices = append(notices, report.Notice{Summary: "is not complete", Detail: sentence(string(awaited)), Impact: report.Obstacle})
		err = nil
	}
	r.addOutcome(ctx, diags, *b, notices)
	if err != nil {
		return err
	}
	return r.observe(ctx, b)
}

func (r *managed[M, S, T, P]) observe(ctx context.Context, b *bound[M, S, T]) error {
	kind, isObserved := r.kind.(observed[M, S, T])
	if !isObserved {
		return nil
	}
	return kind.Observe(ctx, b.site, b.spec, &b.model)
}

func (r *managed[M, S, T, P]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	b, ok := r.beginChange(ctx, req.State, &resp.Diagnostics)
	if !ok {
		return
	}
	lock := r.provider.tracker.lockOf(r.key(b))
	lock.Lock()
	defer lock.Unlock()
	if lock.applied {
		return // Another resource has taken the object over.
	}

	ctx, cancel := P(&b.model).base().withTimeout(ctx, deleteTimeout)
	defer cancel()
	if kind, isRandom := r.kind.(randomlyNamed[S]); isRandom {
		b.spec = kind.WithID(b.spec, P(&b.model).base().ID)
	}
	working, outcome := collectOutcome(ctx)
	err := r.kind.Drop(working, b.site, r.withStoredOwner(ctx, b.spec, req.Private))
	r.addNotices(ctx, &resp.Diagnostics, b, outcome(err))
	addError(&resp.Diagnostics, "Cannot Destroy "+b.id.String(), err)
}

// beginChange binds the model of a create, an update or a destroy, and reports whether the change may go ahead.
func (r *managed[M, S, T, P]) beginChange(ctx context.Context, from modelSource, diags *diag.Diagnostics) (bound[M, S, T], bool) {
	b := r.bind(ctx, from, diags)
	if diags.HasError() {
		return b, false
	}
	if !b.isOnline() {
		addError(diags, "Cannot Reach the Warehouse", errUnknown)
		return b, false
	}
	if r.provider.asOf.After(time.Now().Add(clockSkew)) {
		diags.AddError("Cannot Apply a Future as_of", fmt.Sprintf("The provider's as_of is %s. A future value may be planned, never applied: remove it and plan again.",
			r.provider.asOf.Format(time.RFC3339)))
		return b, false
	}
	r.provider.applying.Store(true)
	return b, true
}

func (r *managed[M, S, T, P]) isScheduled() bool {
	_, is := r.kind.(scheduled[M, S, T])
	return is
}

func (r *managed[M, S, T, P]) isObserved() bool {
	_, is := r.kind.(observed[M, S, T])
	return is
}
