// Package provider is the Terraform face of the archive engine: schemas, conversion and diagnostics.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// Address is the provider's source address.
const Address = "terraform.local/retention/retention"

type retentionProvider struct{ version string }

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
		MarkdownDescription: "Moves the cold rows of Amazon Redshift tables to S3, proves the copy, and keeps one view over both tiers. " +
			"Credentials come from the standard AWS chain, and `AWS_ENDPOINT_URL` and its per-service forms are honoured.",
		Attributes: map[string]schema.Attribute{
			"as_of": optional("The clock, as a date or an RFC 3339 time. Defaults to now. With `plantimestamp()`, a saved plan that creates or changes a policy " +
				"can still be applied after a period ends. A future value may be planned, never applied."),
		},
		Blocks: map[string]schema.Block{
			"warehouse": schema.ListNestedBlock{
				MarkdownDescription: "A Redshift database, reached through the Data API. Give one block for each. " +
					"With neither `db_user` nor `secret_arn`, the caller's IAM identity logs in.",
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"name":               schema.StringAttribute{Required: true, MarkdownDescription: "Your name for it: letters, digits, `-` and `_`. Every id starts with it."},
					"database":           schema.StringAttribute{Required: true, MarkdownDescription: "The database that holds the hot tables. Double quotes keep capitals, as in SQL."},
					"cluster_identifier": optional("A provisioned cluster. Set this or `workgroup_name`."),
					"workgroup_name":     optional("A Serverless workgroup, by name or ARN. Set this or `cluster_identifier`."),
					"db_user":            optional("The database user, with temporary credentials. Provisioned clusters only. Double quotes keep capitals."),
					"secret_arn":         optional("A Secrets Manager secret that holds `username` and `password`."),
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
