package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
)

// consequential is a kind with changes that move no row, and whose effect the diff does not show.
type consequential[S any] interface {
	// Consequences says what follows from a change. The new spec is nil for a destroy.
	Consequences(old S, next *S) []report.Notice
}

var (
	_ consequential[redshift.Policy] = policyKind{}
	_ consequential[rds.Archive]     = databaseArchiveKind{}
	_ consequential[redshift.View]   = unionViewKind{}
	_ consequential[tiersSpec]       = lifecycleTiersKind{}
	_ consequential[ttlSpec]         = ttlKind{}
	_ consequential[queueSpec]       = queueKind{}
)

func (r *managed[M, S, T, P]) consequences(prior bound[M, S, T], next *S) []report.Notice {
	kind, isConsequential := r.kind.(consequential[S])
	if !isConsequential || !prior.isOnline() || r.provider.applying.Load() {
		return nil
	}
	return kind.Consequences(prior.spec, next)
}

// planDestroy never fails, so that a destroy works whatever has become of the live system.
func (r *managed[M, S, T, P]) planDestroy(ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) {
	prior := r.bind(ctx, req.State, &diag.Diagnostics{})
	r.addNotices(ctx, diags, prior, r.consequences(prior, nil))
}

func (policyKind) Consequences(old redshift.Policy, next *redshift.Policy) []report.Notice {
	if next == nil || old.Purge == redshift.PurgeNone {
		return nil
	}
	return longerHotFor("", old.HotFor, next.HotFor, "retention_restore")
}

func (databaseArchiveKind) Consequences(old rds.Archive, next *rds.Archive) (notices []report.Notice) {
	if next == nil {
		return nil
	}
	for _, table := range next.Tables {
		was, found := lists.Find(old.Tables, func(t rds.Table) bool { return t.Name == table.Name })
		if found && was.Purge.RemovesRows() {
			notices = append(notices, longerHotFor(table.Name.String(), was.HotFor, table.HotFor, "retention_database_restore")...)
		}
	}
	return notices
}

func longerHotFor(table string, old, next period.Age, restore string) []report.Notice {
	if next.ApproxDays() <= old.ApproxDays() {
		return nil
	}
	return []report.Notice{{
		Summary: "a longer hot_for brings no archived row back",
		Detail:  fmt.Sprintf("Rows that are in the table now stay until they are %s old. Those that were archived after %s stay in S3. To load them again, add a %s.", next, old, restore),
		Table:   table,
	}}
}

func (unionViewKind) Consequences(old redshift.View, next *redshift.View) []report.Notice {
	if next != nil && next.Name == old.Name {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("will drop view %s, so queries of it will fail", old.Name),
		Detail: fmt.Sprintf("No row is deleted, but the view's grants go with it. The table shows only its hot rows, and any policy goes on moving them to S3. "+
			"The archived rows stay in external table %s.", old.Table),
	}}
}

func (lifecycleTiersKind) Consequences(old tiersSpec, next *tiersSpec) []report.Notice {
	if old.schedule.ExpireAfter.IsZero() || next != nil && !next.schedule.ExpireAfter.IsZero() {
		return nil
	}
	if old.schedule.ForeignRules && old.location.Bucket != "" {
		return []report.Notice{{
			Summary: "its files go on expiring until you change the bucket's rules",
			Detail:  "S3 deletes them by a rule, and manage_bucket_rules was false.",
		}}
	}
	return []report.Notice{{
		Summary: "its files in S3 will no longer expire",
		Detail:  fmt.Sprintf("They were deleted once they were %s old, and will now be kept with no limit. What has already expired does not come back.", old.schedule.ExpireAfter),
	}}
}

func (ttlKind) Consequences(old ttlSpec, next *ttlSpec) []report.Notice {
	if next != nil {
		return nil
	}
	return []report.Notice{{
		Summary: "this TTL will no longer delete its old rows",
		Detail:  fmt.Sprintf("They were deleted once they were %s old. What has already been deleted does not come back.", old.KeepFor),
	}}
}

func (queueKind) Consequences(_ queueSpec, next *queueSpec) []report.Notice {
	if next != nil {
		return nil
	}
	return []report.Notice{{
		Summary: "this queue will no longer carry out its requests",
		Detail:  "Requests that are open stay so, and their rows are kept.",
	}}
}
