package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

type grantModel struct {
	Users  types.Set  `tfsdk:"users"`
	Groups types.Set  `tfsdk:"groups"`
	Roles  types.Set  `tfsdk:"roles"`
	Public types.Bool `tfsdk:"public"`
}

func grantBlock(privilege string) schema.Block {
	names := func(description string) schema.Attribute {
		return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description}
	}
	return schema.SingleNestedBlock{
		MarkdownDescription: "Who gets " + privilege + ". Each grantee must be able to read the hot tables, or be named in `accept_readers`. " +
			"If you take a name off the list, the privilege is revoked. Grants that were made by other means are left alone.",
		Attributes: map[string]schema.Attribute{
			"users":  names("The names of database users, such as `looker` or `IAMR:Analyst`."),
			"groups": names("The names of database groups. `PUBLIC` is the same as `public = true`."),
			"roles":  names("The names of database roles."),
			"public": schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether every user gets the privilege. Defaults to `false`."},
		},
	}
}

func parseGrants(p *parser, value types.Object) (grants []redshiftsql.Grantee) {
	m := block[grantModel](p, value)
	if m == nil {
		return nil
	}
	public := p.flag(m.Public)
	add := func(kind redshiftsql.GranteeKind, names types.Set) {
		for _, name := range parseSet(p, path.Root("grant").AtName(string(kind)+"s"), names, redshiftsql.ParseIdentity) {
			if name.Folded() == "public" && kind != redshiftsql.GranteeRole { // As in SQL.
				public = true
				continue
			}
			grants = append(grants, redshiftsql.Grantee{Kind: kind, Name: name})
		}
	}
	add(redshiftsql.GranteeUser, m.Users)
	add(redshiftsql.GranteeGroup, m.Groups)
	add(redshiftsql.GranteeRole, m.Roles)
	if public {
		grants = append(grants, redshiftsql.Grantee{Kind: redshiftsql.GranteePublic})
	}
	return grants
}

func grantModelOf(grants []redshiftsql.Grantee) *grantModel {
	if len(grants) == 0 {
		return nil
	}
	names := map[redshiftsql.GranteeKind][]sqlname.Identifier{}
	for _, grantee := range grants {
		names[grantee.Kind] = append(names[grantee.Kind], grantee.Name)
	}
	m := &grantModel{
		Users:  setOrNull(names[redshiftsql.GranteeUser]),
		Groups: setOrNull(names[redshiftsql.GranteeGroup]),
		Roles:  setOrNull(names[redshiftsql.GranteeRole]),
	}
	if len(names[redshiftsql.GranteePublic]) > 0 {
		m.Public = types.BoolValue(true)
	}
	return m
}
