// Package provider is the Terraform face of the archive engine: schemas, conversion and diagnostics.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// Address is the provider's source address.
const Address = "terraform.local/retention/retention"

type retentionProvider struct{ version string }

var _ provider.ProviderWithListResources = (*retentionProvider)(nil)

// New gives the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &retentionProvider{version: version} }
}

func (p *retentionProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "retention"
	resp.Version = p.version
}

func (p *retentionProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	optional := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	resp.Schema = withAWSSettings(schema.Schema{
		MarkdownDescription: "Moves the old rows of Amazon Redshift, PostgreSQL and MySQL tables to S3, and verifies each copy before it deletes a row. " +
			"Credentials come from the standard AWS chain. The provider follows `AWS_ENDPOINT_URL` and its forms for single services.",
		Attributes: map[string]schema.Attribute{
			"as_of": optional("The time from which ages are counted, as a date or an RFC 3339 time. " +
				"If you set it to `plantimestamp()`, a saved plan that creates or changes a policy can still be applied after a period ends. " +
				"You can plan with a time in the future, but not apply. Defaults to the current time."),
		},
		Blocks: map[string]schema.Block{
			"warehouse": schema.ListNestedBlock{
				MarkdownDescription: "A Redshift database, which the provider reaches through the Data API. Write one block for each. " +
					"If a block has neither `db_user` nor `secret_arn`, the provider logs in with the caller's IAM identity.",
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"name": schema.StringAttribute{
						Required:            true,
						MarkdownDescription: "Your name for the warehouse. Use letters, digits, `-` and `_`. The id of each of its resources starts with this name.",
					},
					"database": schema.StringAttribute{
						Required:            true,
						MarkdownDescription: "The name of the database that has the hot tables. Put it in double quotes to keep its capitals, as in SQL.",
					},
					"cluster_identifier": optional("The identifier of a provisioned cluster. Set this or `workgroup_name`."),
					"workgroup_name":     optional("The name or ARN of a Serverless workgroup. Set this or `cluster_identifier`."),
					"db_user": optional("The database user as whom the provider logs in, with temporary credentials. " +
						"This is only for a provisioned cluster. Put the name in double quotes to keep its capitals."),
					"secret_arn": optional("The ARN of a Secrets Manager secret that has `username` and `password`."),
					"max_concurrency": schema.Int64Attribute{
						Optional: true, MarkdownDescription: "How many statements may run at once, from 1 to 100. Defaults to 8.",
					},
				}},
			},
		},
	})
}

func (p *retentionProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var m providerModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &m)...)
	if resp.Diagnostics.HasError() {
		return
	}
	data := configure(ctx, m, p.version, &resp.Diagnostics)
	resp.ResourceData = data
	resp.DataSourceData = data
	resp.ListResourceData = data
}

func (p *retentionProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		newResource(archiveSchemaKind{}),
		newResource(externalTableKind{}),
		newResource(unionViewKind{}),
		newResource(policyKind{}),
		newResource(partitionKind{}),
		newResource(lifecycleTiersKind{}),
		newResource(restoreKind{}),
		newResource(erasureKind{}),
		newResource(queueKind{}),
		newResource(ttlKind{}),
		newResource(icebergTableKind{}),
		newResource(compactionKind{}),
		newResource(snapshotLoadKind{}),
		newResource(systemHistoryKind{}),
		newResource(databaseArchiveKind{}),
		newResource(databaseRestoreKind{}),
	}
}

func (p *retentionProvider) ListResources(ctx context.Context) []func() list.ListResource {
	var factories []func() list.ListResource
	for _, factory := range p.Resources(ctx) {
		if factory().(listable).hasDeclarations() {
			factories = append(factories, func() list.ListResource { return factory().(listable) })
		}
	}
	return factories
}

func (p *retentionProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		newDataSource(statusKind{}),
		newDataSource(tablesKind{}),
		newDataSource(largestTablesKind{}),
		newDataSource(tableScansKind{}),
		newDataSource(tablePeriodsKind{}),
		newDataSource(costEstimateKind{}),
	}
}
