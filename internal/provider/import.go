package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func (r *managed[M, S, T, P]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "The resource's id."},
	}
}

func (r *managed[M, S, T, P]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	text := req.ID
	if text == "" {
		diags.Append(req.Identity.GetAttribute(ctx, path.Root("id"), &text)...)
	}
	set := func(attribute string, value any) {
		diags.Append(resp.State.SetAttribute(ctx, path.Root(attribute), value)...)
	}
	err := r.load(ctx, text, set)
	addError(diags, "Cannot Import "+text, err)
	if diags.HasError() {
		return
	}
	// The stored id comes from the loaded arguments, because the user may have spelt it in another way.
	b := r.bind(ctx, resp.State, diags)
	if diags.HasError() {
		return
	}
	set("id", b.id.String())
	r.checkImport(ctx, resp.State, resp.Private, diags)
	setIdentity(ctx, resp.State, resp.Identity, diags)
}

// load sets the arguments of the object that an import id names.
func (r *managed[M, S, T, P]) load(ctx context.Context, text string, set setter) error {
	id, err := parseID(text)
	if err != nil {
		return err
	}
	s, id, err := r.locate(id)
	if err != nil {
		return err
	}
	if !s.isOnline() {
		return errUnknown
	}
	set("warehouse", id.warehouseName())
	return r.kind.Load(ctx, s, id.localName(), set)
}

func setIdentity(ctx context.Context, state tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	var id types.String
	diags.Append(state.GetAttribute(ctx, path.Root("id"), &id)...)
	diags.Append(identity.SetAttribute(ctx, path.Root("id"), id)...)
}
