package rds

import (
	"context"
	"strings"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/strictjson"
)

// Risk is something about a table that the user may vouch for.
type Risk string

// The risks that can be accepted.
const (
	DeleteTriggers    Risk = "delete_triggers"
	RowLevelSecurity  Risk = "row_level_security"
	InsertTriggers    Risk = "insert_triggers"
	Masking           Risk = "masking"
	Publications      Risk = "publications"
	MaterializedViews Risk = "materialized_views"
	LargeObjects      Risk = "large_objects"
	EventTriggers     Risk = "event_triggers"
	SimilarRows       Risk = "similar_rows"
)

// ArchiveRisks are those that any copy or delete can accept.
var ArchiveRisks = []Risk{DeleteTriggers, RowLevelSecurity, Masking, Publications, MaterializedViews, LargeObjects}

// TableRisks are those that a table block can accept.
var TableRisks = append([]Risk{EventTriggers}, ArchiveRisks...)

// ErasureRisks are those that a one-off erasure can accept.
var ErasureRisks = append([]Risk{SimilarRows}, ArchiveRisks...)

// UnmarshalText refuses a value from a newer release.
func (r *Risk) UnmarshalText(text []byte) error {
	return strictjson.Enum(r, text, append([]Risk{InsertTriggers, SimilarRows}, TableRisks...)...)
}

func checkHazards(ctx context.Context, db Inspector, t Table, guards []Reference, inputErrorf inputErrorFunc) error {
	hazards, err := db.ArchiveHazards(ctx, t, guards)
	if err != nil || len(hazards) == 0 {
		return err
	}
	return inputErrorf("name", "refusing to archive %s: %s", t.Name, joinHazards(hazards))
}

func checkRestoreHazards(ctx context.Context, db Inspector, r Restore) error {
	hazards, err := db.RestoreHazards(ctx, r)
	if err != nil || len(hazards) == 0 {
		return err
	}
	argument := report.Argument("into")
	if r.GoesBack() {
		argument = "table"
	}
	return report.InputErrorf(argument, "refusing to restore into %s: %s", r.Target(), joinHazards(hazards))
}

func joinHazards(hazards []string) string { return strings.Join(hazards, ". Also, ") }
