package archive_test

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

// memberJobs gives one process, with each member's resources.
func (e inWarehouse) memberJobs(c familyConfig, options ...faulttest.Option) []warehouseJob {
	process := e.job(c.config, options...)
	return lists.Map(c.members, func(m member) warehouseJob {
		j := process
		source := *j.table.Source
		source.Table = public(m.name)
		source.TimeColumn = m.timeColumn
		source.TimeFrom = m.link
		source.Key = m.key
		j.table.Source = &source
		j.table.RowHolds = m.rowHolds
		j.table.Name.Name = m.name
		j.table.Location.Prefix = "acme/" + string(m.name) + "/"
		j.view = redshift.View{Name: public(m.name + "_all"), Table: j.table.Name}
		j.policy.Table = j.table.Name
		if m.tiers != nil {
			j.tiers = redshift.Tiers{Table: j.table.Name, Schedule: *m.tiers}
			j.cutoffs = check.Must(j.tiers.Cutoffs(j.table, c.now))
		}
		return j
	})
}

func (j warehouseJob) restoreOf(c familyConfig) redshift.Restore {
	return redshift.Restore{Table: j.table.Name, Periods: c.restored}
}

func (e inWarehouse) planFamily(c familyConfig) (report.Report, error) {
	ctx, jobs := e.t.Context(), e.memberJobs(c)
	planning := jobs[0].Planning().Seeing(func() []redshift.Table {
		return lists.Map(jobs, func(j warehouseJob) redshift.Table { return j.table })
	})
	var inspections []func() (report.Report, error)
	for i, j := range jobs {
		inspections = append(inspections, func() (report.Report, error) { return planning.InspectTable(ctx, j.table, j.schema) })
		if c.members[i].isRoot {
			inspections = append(inspections, func() (report.Report, error) {
				return planning.InspectPolicy(ctx, j.table, j.policy, j.before, j.schema)
			})
		}
		if c.members[i].tiers != nil {
			inspections = append(inspections, func() (report.Report, error) { return planning.InspectTiers(ctx, j.table, j.tiers, j.cutoffs) })
		}
	}
	if first := jobs[0]; !c.restored.From.IsZero() {
		inspections = append(inspections, func() (report.Report, error) { return planning.InspectRestore(ctx, first.table, first.restoreOf(c)) })
	}
	return merge(inspections...)
}

// applyFamily takes the resources in the worst order that Terraform may: tables children first, and tiers parents first.
func (e inWarehouse) applyFamily(c familyConfig) error {
	ctx, jobs := e.t.Context(), e.memberJobs(c)
	first := jobs[0]
	steps := []func() error{func() error { return first.External().ApplySchema(ctx, first.schema) }}
	for _, j := range slices.Backward(jobs) {
		steps = append(steps, func() error { return j.ApplyTable(ctx, j.table) }, func() error { return j.ApplyView(ctx, j.table, j.view) })
	}
	steps = append(steps, func() error { return first.applyRestore(ctx, c) })
	for i, j := range jobs {
		if c.members[i].isRoot {
			steps = append(steps, func() error { return j.ApplyPolicy(ctx, j.table, j.policy, j.before) })
		}
		if c.members[i].tiers != nil {
			steps = append(steps, func() error { return j.ApplyTiers(ctx, j.table, j.tiers, j.cutoffs) })
		}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// applyRestore destroys the restore of the tenth of January once the configuration has none.
func (j warehouseJob) applyRestore(ctx context.Context, c familyConfig) error {
	if !c.restored.From.IsZero() {
		return j.ApplyRestore(ctx, j.table, j.restoreOf(c))
	}
	c.restored = days("2025-01-10", "2025-01-10")
	declared, err := j.FindRestore(ctx, j.restoreOf(c).Name())
	if errors.Is(err, store.ErrNotDeclared) {
		return nil
	}
	if err != nil {
		return err
	}
	return j.DropRestore(ctx, declared)
}

func (e inWarehouse) ids(table sqlname.Identifier) []string {
	return slices.Concat(e.box.On(e.cluster).Query("SELECT id FROM " + table.SQL())...)
}

func (e inWarehouse) servedIDs(table sqlname.Identifier) []string { return e.ids(table + "_all") }
