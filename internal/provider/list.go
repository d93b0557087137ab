package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

// listable is the list resource that every managed resource can be. Only one whose kind has declarations is offered.
type listable interface {
	list.ListResource
	hasDeclarations() bool
}

func (r *managed[M, S, T, P]) hasDeclarations() bool { return r.finders() != finders{} }

func (r *managed[M, S, T, P]) finders() (f finders) {
	f.inWarehouse, _ = r.kind.(warehouseFinder)
	f.inDatabase, _ = r.kind.(databaseFinder)
	return f
}

func (r *managed[M, S, T, P]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	f := r.finders()
	attributes := map[string]schema.Attribute{}
	var places []string
	if f.inWarehouse != nil {
		places = append(places, "in the provider's warehouses")
		attributes["warehouse"] = schema.StringAttribute{
			Optional: true, MarkdownDescription: "The name of one `warehouse` block of the provider. If unset, every warehouse is searched.",
		}
		attributes["allow_outdated"] = schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Whether to list a warehouse that cannot open one of its archives, as after a restore from a snapshot. " +
				"Its declarations may lack newer legal holds, and have policies and grants that were since removed. The default is `false`.",
		}
	}
	if f.inDatabase != nil {
		places = append(places, "for the clients in an S3 `location`")
		location := schema.StringAttribute{
			Required: true, MarkdownDescription: "The S3 folder that clients share, as the `location` of a `retention_database_archive` has it.",
		}
		if f.inWarehouse != nil {
			location.Required = false
			location.Optional = true
			location.MarkdownDescription += " If it is set, no warehouse is searched."
		}
		attributes["location"] = location
		attributes["client"] = schema.StringAttribute{Optional: true, MarkdownDescription: "One client in `location`. If unset, every client is searched."}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("Lists each `retention_%s` that is declared %s.", r.kind.TypeName(), strings.Join(places, ", or ")),
		Attributes:          attributes,
	}
}

func (r *managed[M, S, T, P]) ValidateListResourceConfig(ctx context.Context, req list.ValidateConfigRequest, resp *list.ValidateConfigResponse) {
	parseListScope(&parser{ctx: ctx, diags: &resp.Diagnostics}, req.Config)
}

// List gives every declared object or an error, and never some of them: a configuration is about to be made from the results.
func (r *managed[M, S, T, P]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout.fallback)
	defer cancel()
	var diags diag.Diagnostics
	results := r.listAll(ctx, req, &diags)
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = slices.Values(results)
}

func (r *managed[M, S, T, P]) listAll(ctx context.Context, req list.ListRequest, diags *diag.Diagnostics) []list.ListResult {
	scope := parseListScope(&parser{ctx: ctx, diags: diags}, req.Config)
	if diags.HasError() {
		return nil
	}
	summary := "Cannot List retention_" + r.kind.TypeName()
	ids, err := scope.find(ctx, r.provider, r.finders())
	if errors.Is(err, errUnknown) {
		err = errors.New("part of the provider's configuration is not known to a query: give its arguments as literals or variables")
	}
	if err != nil {
		addError(diags, summary, err)
		return nil
	}
	// Terraform would drop the rest without a word.
	if int64(len(ids)) > req.Limit {
		diags.AddError(summary, fmt.Sprintf("There are %[1]d, and Terraform takes only %[2]d. A generated configuration would lack the others. "+
			"Set limit = %[1]d or more in the list block.", len(ids), req.Limit))
		return nil
	}
	results := make([]list.ListResult, len(ids))
	for i, id := range ids {
		results[i] = r.listResult(ctx, req, id, diags)
		if diags.HasError() {
			return nil
		}
	}
	return results
}

// listResult has the arguments that an import would load.
func (r *managed[M, S, T, P]) listResult(ctx context.Context, req list.ListRequest, id resourceID, diags *diag.Diagnostics) list.ListResult {
	result := req.NewListResult(ctx)
	result.DisplayName = id.localName()
	diags.Append(result.Identity.SetAttribute(ctx, path.Root("id"), id.String())...)
	if !req.IncludeResource {
		return result
	}
	set := func(attribute string, value any) {
		diags.Append(result.Resource.SetAttribute(ctx, path.Root(attribute), value)...)
	}
	set("id", id.String())
	addError(diags, "Cannot Read "+id.String(), r.load(ctx, id.String(), set))
	return result
}
