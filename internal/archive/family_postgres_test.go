package archive_test

import (
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sqlname"
)

// familyJob gives every member the root's policy, as the provider does.
func (e inDatabase) familyJob(c familyConfig, options ...faulttest.Option) (*rds.Engine, rds.Archive) {
	process, client := e.job(c.config, options...)
	policy := client.Tables[0]
	client.Tables = lists.Map(c.members, func(m member) rds.Table {
		table := policy
		table.Name = public(m.name)
		table.TimeColumn = m.timeColumn
		table.TimeFrom = m.link
		table.Key = m.key
		table.RowHolds = m.rowHolds
		if !m.isRoot {
			table.Where = condition.Condition{}
			table.MaxPurgeRows = 0
		}
		return table
	})
	return process, client
}

func (c familyConfig) databaseRestore() rds.Restore {
	return rds.Restore{Table: public(c.members[0].name), Days: c.restored, Retrieval: archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7}}
}

func (e inDatabase) planFamily(c familyConfig) (report.Report, error) {
	ctx := e.t.Context()
	process, client := e.familyJob(c)
	inspections := []func() (report.Report, error){func() (report.Report, error) { return process.InspectArchive(ctx, client, client.CutoffsAt(c.now)) }}
	if !c.restored.From.IsZero() {
		inspections = append(inspections, func() (report.Report, error) { return process.InspectRestore(ctx, client, c.databaseRestore()) })
	}
	return merge(inspections...)
}

// applyFamily destroys the restore of the tenth of January once the configuration has none.
func (e inDatabase) applyFamily(c familyConfig) error {
	ctx := e.t.Context()
	process, client := e.familyJob(c)
	if !c.restored.From.IsZero() {
		return errors.Join(process.ApplyRestore(ctx, client, c.databaseRestore()), process.ApplyArchive(ctx, client, client.CutoffsAt(c.now)))
	}
	c.restored = days("2025-01-10", "2025-01-10")
	return errors.Join(process.DropRestore(ctx, client, c.databaseRestore()), process.ApplyArchive(ctx, client, client.CutoffsAt(c.now)))
}

func (e inDatabase) ids(table sqlname.Identifier) []string {
	return slices.Concat(e.db.Query("SELECT id FROM " + table.SQL())...)
}

func (e inDatabase) servedIDs(table sqlname.Identifier) []string {
	return append(e.ids(table), e.inGlueTable(table, idOf)...)
}
