package provider

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/report"
)

// seenHoldsKey is where Read stores the declared holds. A saved plan carries the refreshed state, so its apply knows what the plan saw.
const seenHoldsKey = "legal_holds"

// tableHolds has a resource's legal holds, by the name of their table.
type tableHolds map[string]archive.HoldSet

// onlyTable is the name in the holds of a resource that has one table.
const onlyTable = ""

// inspectAndSeeHolds is the inspection of a Read. It records the holds that are declared now.
func (r *managed[M, S, T, P]) inspectAndSeeHolds(ctx context.Context, b bound[M, S, T], m *M, private privateState, diags *diag.Diagnostics) (report.Report, error) {
	refreshing := sharing(b.site, (*warehouseSite).refreshing)
	kind, isHolder := r.kind.(holder[M, S, T])
	if !isHolder {
		return r.kind.Inspect(ctx, refreshing, b.spec, m)
	}
	findings, seen, err := kind.Refresh(ctx, refreshing, b.spec, m)
	storeSeenHolds(ctx, private, seen, diags)
	return findings, err
}

// storeAppliedHolds lets a plan with no refresh lift the holds of the last apply.
func (r *managed[M, S, T, P]) storeAppliedHolds(ctx context.Context, b bound[M, S, T], private privateState, diags *diag.Diagnostics) {
	if kind, isHolder := r.kind.(holder[M, S, T]); isHolder {
		holds, _ := kind.Holds(b.spec, &b.model)
		storeSeenHolds(ctx, private, holds, diags)
	}
}

func (r *managed[M, S, T, P]) seeing(spec S, seen tableHolds) S {
	if kind, isHolder := r.kind.(holder[M, S, T]); isHolder {
		return kind.Seeing(spec, seen)
	}
	return spec
}

func storeSeenHolds(ctx context.Context, private privateState, holds tableHolds, diags *diag.Diagnostics) {
	holds = maps.Clone(holds)
	maps.DeleteFunc(holds, func(_ string, set archive.HoldSet) bool { return set.IsZero() })
	var stored []byte // Empty removes the key.
	if len(holds) > 0 {
		stored, _ = json.Marshal(holds) // Any hold can be encoded.
	}
	diags.Append(private.SetKey(ctx, seenHoldsKey, stored)...)
}

// seenHolds gives none if the record cannot be read, and then none is lifted.
func seenHolds(ctx context.Context, private privateState) tableHolds {
	var holds tableHolds
	stored, _ := private.GetKey(ctx, seenHoldsKey)
	if err := json.Unmarshal(stored, &holds); err != nil {
		return nil
	}
	return holds
}
