package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
)

const defaultHotFor = "14 days"

// areLinksKnown reports whether it can yet be told which tables are a family.
func areLinksKnown(models []databaseTableModel) bool {
	return !slices.ContainsFunc(models, func(m databaseTableModel) bool {
		parent, hasParent := m.TimeFrom.Attributes()["table"]
		return m.Name.IsUnknown() || m.TimeFrom.IsUnknown() || hasParent && parent.IsUnknown()
	})
}

// familyBlocks is the table blocks of an archive, as they were read and as they were written.
type familyBlocks struct {
	tables []rds.Table
	models []databaseTableModel
}

// rootOf finds the block whose policy is that of another: the last on its chain that says what to purge. If there is none, it is the block itself.
func (b familyBlocks) rootOf(i int) (int, error) {
	if b.tables[i].TimeFrom.IsZero() {
		return i, nil
	}
	chain, err := rds.LinksOf(b.tables).Chain(b.tables[i].Name)
	root := i
	for _, parent := range chain.Parents() {
		if j := slices.IndexFunc(b.tables, func(t rds.Table) bool { return t.Name == parent }); j >= 0 && !b.models[j].Purge.IsNull() {
			root = j
		}
	}
	return root, err
}

// inheritPolicies gives each child the policy of its family's root, and refuses one that states another.
// A block with no policy, own or inherited, is a dimension if another takes its time through it.
func inheritPolicies(p *parser, b familyBlocks) (tables []rds.Table, dimensions []rds.Dimension) {
	if !areLinksKnown(b.models) {
		return b.tables, nil
	}
	for i, t := range b.tables {
		at := path.Root("table").AtListIndex(i)
		root, err := b.rootOf(i)
		switch {
		case err != nil:
			p.refuse(at.AtName("time_from"), "%s", err)
		case root != i:
			t = inherit(p, at, statedTable{t, b.models[i]}, statedTable{b.tables[root], b.models[root]})
		case !b.models[i].Purge.IsNull():
		case !t.TimeFrom.IsZero() && len(rds.LinksOf(b.tables).Children(t.Name)) > 0:
			if !t.Where.IsZero() {
				p.refuse(at.AtName("where"), "%s has no purge, so it only leads other tables to their time: add purge, or remove where", t.Name)
			}
			if t.Lock != nil || !t.Holds().IsZero() {
				p.refuse(at, "%s has no purge, so it has no archive to hold: add purge, or put object_lock and legal_hold on the tables that take their time from it", t.Name)
			}
			dimensions = append(dimensions, rds.Dimension{Name: t.Name, TimeColumn: t.TimeColumn, TimeFrom: t.TimeFrom, Block: i})
			continue
		default:
			p.refuse(at.AtName("purge"), `say what happens to rows once they are copied: add purge = "none" or purge = "delete"`)
		}
		tables = append(tables, t)
	}
	return tables, dimensions
}

// blocksOf leaves out of each child the optional settings that it has from its root.
func blocksOf(ctx context.Context, declared rds.Archive) []databaseTableModel {
	archived := rds.LinksOf(declared.Tables)
	return lists.Map(declared.Blocks(), func(t rds.Table) databaseTableModel {
		if _, isChild := archived[t.TimeFrom.Parent]; isChild {
			t.PurgeAfter = period.Age{}
			t.Dating = rds.Dating{}
		}
		m := databaseTableModelOf(ctx, t)
		if t.Purge == "" {
			m.HotFor = types.StringValue(defaultHotFor)
		}
		return m
	})
}

// statedTable is a table block, as it was read and as it was written.
type statedTable struct {
	rds.Table
	model databaseTableModel
}

func inherit(p *parser, at path.Path, child, root statedTable) rds.Table {
	agree := func(argument string, own, roots types.String, isSame bool) {
		if !isSame && !own.IsNull() && !own.IsUnknown() && !roots.IsUnknown() {
			p.refuse(at.AtName(argument), "the rows of %s leave with those of %s, under its policy: remove %s here, or make the two the same", child.Name, root.Name, argument)
		}
	}
	// The default of hot_for is filled in only at plan.
	agree("hot_for", child.model.HotFor, root.model.HotFor, child.HotFor == root.HotFor || root.model.HotFor.IsNull())
	agree("purge", child.model.Purge, root.model.Purge, child.Purge == root.Purge)
	agree("purge_after", child.model.PurgeAfter, root.model.PurgeAfter, child.PurgeAfter == root.PurgeAfter)
	agree("time_format", child.model.TimeFormat, root.model.TimeFormat, child.TimeFormat == root.TimeFormat)
	agree("time_zone", child.model.TimeZone, root.model.TimeZone, child.TimeZone == root.TimeZone)
	agree("where", child.model.Where, root.model.Where, child.Where.String() == root.Where.String())
	if other, hasSubquery := root.Where.OtherTable(); hasSubquery && other == child.Name {
		p.refuse(at.AtName("time_from"), "the where of %s reads %s, whose rows would be deleted first: write a condition that does not", root.Name, child.Name)
	}
	if child.LateRows == rds.HoldLateRows && !root.Where.IsZero() {
		p.refuse(at.AtName("late_rows"), "%s", archive.ErrHoldsLateRows)
	}
	if child.TimeColumn != root.TimeColumn && child.TimeColumn != "" && root.TimeColumn != "" {
		p.refuse(at.AtName("time_column"), "the rows of %s have the time of %s: set time_column = %q", child.Name, root.Name, root.TimeColumn.String())
	}
	child.Dating = root.Dating
	child.HotFor = root.HotFor
	child.Purge = root.Purge
	child.PurgeAfter = root.PurgeAfter
	child.Where = condition.Condition{} // The root's is about its own columns.
	return child.Table
}

// inheritedString is an argument of a table block that a child, if it leaves it out, has from its family's root.
func inheritedString(fallback types.String, description string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, PlanModifiers: []planmodifier.String{fromRoot{fallback}}, MarkdownDescription: description}
}

// fromRoot stands in for a default, which cannot see the other blocks.
type fromRoot struct{ fallback types.String }

func (fromRoot) Description(context.Context) string {
	return "Defaults to the value of the family's root."
}

func (r fromRoot) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

func (r fromRoot) PlanModifyString(ctx context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if !req.ConfigValue.IsNull() {
		return
	}
	var models []databaseTableModel
	if diags := req.Config.GetAttribute(ctx, path.Root("table"), &models); diags.HasError() {
		resp.PlanValue = types.StringUnknown() // One of the blocks is unknown as a whole.
		return
	}
	argument, _ := req.Path.Steps().LastStep()
	block, _ := req.Path.ParentPath().Steps().LastStep()
	i := int(block.(path.PathStepElementKeyInt))
	if !models[i].TimeFrom.IsNull() && !areLinksKnown(models) {
		resp.PlanValue = types.StringUnknown()
		return
	}
	root, _ := familyBlocks{lists.Map(models, namesIn), models}.rootOf(i) // Parse reports a circle.
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("table").AtListIndex(root).AtName(argument.String()), &resp.PlanValue)...)
	if resp.PlanValue.IsNull() {
		resp.PlanValue = r.fallback
	}
}

// namesIn reads the names of a block's table and of its parent. Parse reports those that are wrong.
func namesIn(m databaseTableModel) rds.Table {
	var t rds.Table
	t.Name, _ = rds.ParseRelation(m.Name.ValueString())
	if parent, hasParent := m.TimeFrom.Attributes()["table"].(types.String); hasParent {
		t.TimeFrom.Parent, _ = rds.ParseRelation(parent.ValueString())
	}
	return t
}
