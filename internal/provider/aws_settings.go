package provider

import (
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/awsconfig"
)

// awsModel is the provider's arguments that say how to reach AWS. They have the names of the AWS provider's.
type awsModel struct {
	Region            types.String `tfsdk:"region"`
	Profile           types.String `tfsdk:"profile"`
	ConfigFiles       types.List   `tfsdk:"shared_config_files"`
	CredentialsFiles  types.List   `tfsdk:"shared_credentials_files"`
	AllowedAccounts   types.Set    `tfsdk:"allowed_account_ids"`
	ForbiddenAccounts types.Set    `tfsdk:"forbidden_account_ids"`
	CatalogID         types.String `tfsdk:"catalog_id"`
	MaxRetries        types.Int64  `tfsdk:"max_retries"`
	UseFIPS           types.Bool   `tfsdk:"use_fips_endpoint"`
	Roles             types.List   `tfsdk:"assume_role"`
	WebIdentity       types.Object `tfsdk:"assume_role_with_web_identity"`
	Endpoints         types.Object `tfsdk:"endpoints"`
}

type sessionModel struct {
	RoleARN  types.String `tfsdk:"role_arn"`
	Name     types.String `tfsdk:"session_name"`
	Duration types.String `tfsdk:"duration"`
}

type roleModel struct {
	sessionModel
	ExternalID        types.String `tfsdk:"external_id"`
	SourceIdentity    types.String `tfsdk:"source_identity"`
	Tags              types.Map    `tfsdk:"tags"`
	TransitiveTagKeys types.Set    `tfsdk:"transitive_tag_keys"`
}

type webIdentityModel struct {
	sessionModel
	Token     types.String `tfsdk:"web_identity_token"`
	TokenFile types.String `tfsdk:"web_identity_token_file"`
}

// withAWSSettings adds the arguments of awsModel to the provider's schema.
func withAWSSettings(s schema.Schema) schema.Schema {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	list := func(description string) schema.Attribute {
		return schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	set := func(description string) schema.Attribute {
		return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	withSession := func(attributes map[string]schema.Attribute) map[string]schema.Attribute {
		attributes["role_arn"] = text("The ARN of the role. It is required in this block.")
		attributes["session_name"] = text("The name of the session, as CloudTrail shows it.")
		attributes["duration"] = text("How long a session lasts, from `15m` to `12h`. AWS allows at most `1h` for a role that another role assumes. " +
			"The provider renews the session when it ends.")
		return attributes
	}
	endpoints := map[string]schema.Attribute{}
	for _, service := range awsconfig.Services {
		endpoints[string(service)] = text("The URL of this service.")
	}

	maps.Copy(s.Attributes, map[string]schema.Attribute{
		"region":                   text("The AWS region of the warehouses, Glue and the buckets. Defaults to the region of the environment or of the profile."),
		"profile":                  text("The name of a profile in the shared AWS configuration."),
		"shared_config_files":      list("The files of the shared AWS configuration, which must exist. Defaults to `AWS_CONFIG_FILE` or `~/.aws/config`."),
		"shared_credentials_files": list("The shared credentials files, which must exist. Defaults to `AWS_SHARED_CREDENTIALS_FILE` or `~/.aws/credentials`."),
		"allowed_account_ids": set("The AWS accounts in which the provider may work. It checks the account of the last role that it assumes. " +
			"By default, or if the set is empty, any account is allowed."),
		"forbidden_account_ids": set("The AWS accounts in which the provider refuses to work."),
		"catalog_id": text("The id of the AWS account whose Glue catalog is used. Give the command-line tool the same id with `--catalog-id`. " +
			"Defaults to the caller's account."),
		"max_retries": schema.Int64Attribute{
			Optional: true,
			MarkdownDescription: "How many times a call that is throttled or fails in AWS is sent again, from 0 to 100. " +
				"Defaults to the limit of `AWS_MAX_ATTEMPTS` or of the profile, and otherwise to 25, which lasts about three minutes.",
		},
		"use_fips_endpoint": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Whether to use the FIPS endpoint of each service that has no URL in `endpoints`. " +
				"Defaults to the setting of `AWS_USE_FIPS_ENDPOINT` or of the profile.",
		},
	})
	maps.Copy(s.Blocks, map[string]schema.Block{
		"assume_role": schema.ListNestedBlock{
			MarkdownDescription: "A role to assume for every call. Several blocks make a chain, in which each role assumes the next.",
			NestedObject: schema.NestedBlockObject{Attributes: withSession(map[string]schema.Attribute{
				"external_id":         text("The external id that the role's trust policy asks for."),
				"source_identity":     text("The identity of the person or system that is acting. CloudTrail shows it through the whole chain."),
				"tags":                schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "The session's tags."},
				"transitive_tag_keys": set("The keys of the tags that pass to the later roles of the chain."),
			})},
		},
		"assume_role_with_web_identity": schema.SingleNestedBlock{
			MarkdownDescription: "A role to assume with an OpenID Connect token, before any `assume_role`.",
			Attributes: withSession(map[string]schema.Attribute{
				"web_identity_token_file": text("The path of a file with the token. The file is read again for each session. Set this or `web_identity_token`."),
				"web_identity_token": schema.StringAttribute{
					Optional: true, Sensitive: true,
					MarkdownDescription: "The OpenID Connect token. Set this or `web_identity_token_file`.",
				},
			}),
		},
		"endpoints": schema.SingleNestedBlock{
			MarkdownDescription: "URLs to use in place of the usual ones and of `AWS_ENDPOINT_URL`, such as those of VPC endpoints.",
			Attributes:          endpoints,
		},
	})
	return s
}

func (m awsModel) options(p *parser) awsconfig.Options {
	options := awsconfig.Options{
		Region:           parse(p, path.Root("region"), m.Region, awsconfig.ParseRegion),
		Profile:          p.text(m.Profile),
		ConfigFiles:      parseEach(p, path.Root("shared_config_files"), m.ConfigFiles, trimmed),
		CredentialsFiles: parseEach(p, path.Root("shared_credentials_files"), m.CredentialsFiles, trimmed),
		Accounts: awsconfig.Accounts{
			Allowed:   parseEach(p, path.Root("allowed_account_ids"), m.AllowedAccounts, awsconfig.ParseAccountID),
			Forbidden: parseEach(p, path.Root("forbidden_account_ids"), m.ForbiddenAccounts, awsconfig.ParseAccountID),
		},
		CatalogID: parse(p, path.Root("catalog_id"), m.CatalogID, awsconfig.ParseAccountID),
		Endpoints: parseEndpoints(p, m.Endpoints),
	}
	if p.has(m.MaxRetries) {
		options.MaxRetries = new(int(p.number(path.Root("max_retries"), m.MaxRetries, 0, awsconfig.MaxRetries)))
	}
	if p.has(m.UseFIPS) {
		options.UseFIPS = m.UseFIPS.ValueBoolPointer()
	}
	if web := block[webIdentityModel](p, m.WebIdentity); web != nil {
		session := web.session(p, path.Root("assume_role_with_web_identity"))
		options.WebIdentity = &awsconfig.WebIdentity{Session: session, Token: p.text(web.Token), TokenFile: p.text(web.TokenFile)}
	}
	for i, role := range blocks[roleModel](p, m.Roles) {
		options.Roles = append(options.Roles, role.role(p, path.Root("assume_role").AtListIndex(i)))
	}
	if p.unknown {
		return options
	}
	for _, mistake := range options.CheckRoles() {
		p.refuse(pathOf(mistake.Argument), "%s", mistake)
	}
	return options
}

func (m sessionModel) session(p *parser, at path.Path) awsconfig.Session {
	return awsconfig.Session{RoleARN: p.text(m.RoleARN), Name: p.text(m.Name), Duration: parse(p, at.AtName("duration"), m.Duration, awsconfig.ParseDuration)}
}

func (m roleModel) role(p *parser, at path.Path) awsconfig.Role {
	role := awsconfig.Role{
		Session:           m.session(p, at),
		ExternalID:        p.text(m.ExternalID),
		SourceIdentity:    p.text(m.SourceIdentity),
		Tags:              map[string]string{},
		TransitiveTagKeys: parseEach(p, at.AtName("transitive_tag_keys"), m.TransitiveTagKeys, trimmed),
	}
	if !p.has(m.Tags) {
		return role
	}
	for key, value := range m.Tags.Elements() {
		role.Tags[key] = p.text(value.(types.String))
	}
	return role
}

func parseEndpoints(p *parser, value types.Object) awsconfig.Endpoints {
	if !p.has(value) {
		return nil
	}
	endpoints := awsconfig.Endpoints{}
	urls := value.Attributes()
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		endpoints[awsconfig.Service(name)] = parse(p, path.Root("endpoints").AtName(name), urls[name].(types.String), awsconfig.ParseEndpoint)
	}
	return endpoints
}

func trimmed(text string) (string, error) { return strings.TrimSpace(text), nil }

// loadAWS reports whether the provider is online. It is not if a setting is unknown or anything was refused.
func loadAWS(p *parser, options awsconfig.Options, version string) (settings aws.Config, online bool) {
	if p.unknown || p.diags.HasError() {
		return aws.Config{}, false
	}
	options.Version = version
	if isLogWanted() {
		options.Log = slog.New(terraformLog{})
	}
	settings, err := awsconfig.Load(p.ctx, options, attributeName)
	if err != nil {
		addError(p.diags, "Cannot Load the AWS Configuration", err)
		return aws.Config{}, false
	}
	return settings, true
}
