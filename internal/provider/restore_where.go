package provider

import (
	"errors"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

var (
	_ parent[redshift.Restore, *warehouseSite] = restoreKind{}
	_ parent[databaseRestore, *databaseSite]   = databaseRestoreKind{}
)

func restoreWhereAttribute() schema.StringAttribute {
	return whereAttribute("Only the archived rows that match it are restored. It needs `into`. A column that some files lack is NULL in their rows. " +
		"To change the condition, first drop the `into` table or choose another. By default every row matches.")
}

// checkRestoreWhere takes into as it was written and as it was read.
func checkRestoreWhere(p *parser, where condition.Condition, written types.String, into sqlname.Relation) {
	other, hasSubquery := where.OtherTable()
	switch {
	case !where.IsZero() && written.IsNull():
		p.refuse(path.Root("where"), "a period goes back into the hot table whole or not at all: set into, to restore the matching rows into a new table")
	case hasSubquery && other == into:
		p.refuse(path.Root("where"), "the subquery reads %s, which this restore fills: select from another table", into)
	}
}

// restoreTargets has the tables that the restores of one plan fill. Its zero value is ready to use.
type restoreTargets struct{ tables sync.Map }

func (t *restoreTargets) add(into sqlname.Relation) { t.tables.Store(into, true) }

// excuse passes over the absence of a subquery's table if a restore that was planned earlier makes it.
func (t *restoreTargets) excuse(where condition.Condition, findings report.Report, err error) (report.Report, error) {
	other, _ := where.OtherTable()
	if _, isPlanned := t.tables.Load(other); !isPlanned || !errors.Is(err, archive.ErrNoSubqueryTable) {
		return findings, err
	}
	findings.Warnings = append(findings.Warnings, archive.RestoreFilter{Where: where}.AwaitedNotice())
	return findings, nil
}

func (restoreKind) Share(s *warehouseSite, _ string, spec *redshift.Restore) error {
	if spec != nil {
		s.restoreTargets.add(spec.Into)
	}
	return nil
}

func (databaseRestoreKind) Share(s *databaseSite, _ string, spec *databaseRestore) error {
	if spec != nil {
		s.restoreTargets.add(spec.Into)
	}
	return nil
}
