package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

type archiveSchemaKind struct{}

var _ parent[external.Schema, *warehouseSite] = archiveSchemaKind{}

type archiveSchemaModel struct {
	common
	Name          types.String `tfsdk:"name"`
	GlueDatabase  types.String `tfsdk:"glue_database"`
	IAMRole       types.String `tfsdk:"iam_role"`
	Owner         types.String `tfsdk:"owner"`
	Grant         types.Object `tfsdk:"grant"`
	AcceptReaders types.Map    `tfsdk:"accept_readers"`
}

func (archiveSchemaKind) TypeName() string { return "archive_schema" }

func (archiveSchemaKind) Schema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Creates an external schema in Redshift and the Glue database behind it. " +
			"The schema holds the external tables through which Redshift reads your archives. " +
			"Destroying the resource drops the schema, and leaves the Glue database and all data.",
		Attributes: map[string]schema.Attribute{
			"warehouse": warehouseAttribute(),
			"name":      schema.StringAttribute{Required: true, MarkdownDescription: "The name of the external schema in Redshift."},
			"glue_database": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The name of the Glue database, which is created if it does not exist. Give each warehouse a Glue database of its own.",
			},
			"iam_role": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "The IAM role with which Redshift writes and reads the archive. " +
					"Give an ARN, several ARNs joined by commas for a role chain, or `default` for the warehouse's default role.",
			},
			"owner": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The database user who owns the schema. By default the provider does not change the owner.",
			},
			"accept_readers": acceptReadersAttribute("schema"),
		},
		Blocks: map[string]schema.Block{"grant": grantBlock("`USAGE` on the schema, and with it every table in it")},
	}
}

func (archiveSchemaKind) Parse(p *parser, m *archiveSchemaModel) (resourceID, external.Schema) {
	s := external.Schema{
		Name:          parse(p, path.Root("name"), m.Name, redshiftsql.ParseIdentifier),
		GlueDatabase:  strings.ToLower(string(parse(p, path.Root("glue_database"), m.GlueDatabase, redshiftsql.ParseIdentifier))),
		Role:          parse(p, path.Root("iam_role"), m.IAMRole, redshiftsql.ParseRole),
		Owner:         parse(p, path.Root("owner"), m.Owner, redshiftsql.ParseIdentity),
		Grants:        parseGrants(p, m.Grant),
		AcceptReaders: parseAcceptReaders(p, m.AcceptReaders),
	}
	return idInWarehouse(p, m.Warehouse, stringOrNull(s.Name)), s
}

func (archiveSchemaKind) Share(s *warehouseSite, name string, spec *external.Schema) error {
	schemaName, err := redshiftsql.ParseIdentifier(name)
	if err != nil {
		return err
	}
	s.planSchema(schemaName, spec)
	return nil
}

func (archiveSchemaKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	schemaName, err := redshiftsql.ParseIdentifier(name)
	if err != nil {
		return err
	}
	found, err := s.engine.External().FindSchema(ctx, schemaName)
	if err != nil {
		return err
	}
	set("name", stringOrNull(found.Name))
	set("glue_database", found.GlueDatabase)
	set("iam_role", stringOrNull(found.Role))
	set("owner", stringOrNull(found.Owner))
	set("accept_readers", acceptReadersOf(found.AcceptReaders))
	set("grant", grantModelOf(found.Grants))
	return nil
}

func (archiveSchemaKind) Inspect(ctx context.Context, s *warehouseSite, spec external.Schema, _ *archiveSchemaModel) (report.Report, error) {
	if err := checkCatalog(s.services.CatalogID, spec.Role); err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectSchema(ctx, spec)
}

func (archiveSchemaKind) Apply(ctx context.Context, s *warehouseSite, spec external.Schema, _ *archiveSchemaModel) error {
	return s.engine.External().ApplySchema(ctx, spec)
}

func (archiveSchemaKind) Drop(ctx context.Context, s *warehouseSite, spec external.Schema) error {
	return s.engine.External().DropSchema(ctx, spec.Name)
}

// checkCatalog refuses a role that would have Redshift read another Glue catalog than the one that the provider writes.
func checkCatalog(catalogID string, role redshiftsql.Role) error {
	account := role.Account()
	if catalogID == "" || account == "" || account == catalogID {
		return nil
	}
	return report.InputErrorf("iam_role", "Redshift reads the Glue catalog of the role's account, %s, but the provider's catalog_id is %s: "+
		"chain a role of that account to it with a comma, or remove catalog_id", account, catalogID)
}
