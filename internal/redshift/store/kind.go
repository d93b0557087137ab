package store

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/strictjson"
)

// Kind is a kind of declared object.
type Kind string

// The kinds.
const (
	KindSchema           Kind = "archive_schema"
	KindTable            Kind = "external_table"
	KindView             Kind = "union_view"
	KindPolicy           Kind = "policy"
	KindTiers            Kind = "lifecycle_tiers"
	KindRestore          Kind = "restore"
	KindRestoredTable    Kind = "restored_table"
	KindErasure          Kind = "erasure"
	KindAwaitedErasure   Kind = "awaited_erasure"
	KindHandover         Kind = "handover"
	KindHistory          Kind = "system_history"
	KindLoad             Kind = "snapshot_load"
	KindLoadedSnapshot   Kind = "loaded_snapshot"
	KindCompaction       Kind = "compaction"
	KindFutileRepair     Kind = "futile_repair"
	KindKeyCheck         Kind = "key_check"
	KindWithheldRun      Kind = "withheld_run"
	KindTotals           Kind = "period_totals"
	KindVacancy          Kind = "vacancy"
	KindTentativeRestore Kind = "tentative_restore"
	KindTTL              Kind = "ttl"
	KindTTLSearch        Kind = "ttl_search"
	KindRetainedHolds    Kind = "retained_holds"
	KindQueue            Kind = "erasure_queue"
	KindIcebergDatabase  Kind = "iceberg_database"
)

var kinds = []Kind{
	KindSchema, KindTable, KindView, KindPolicy, KindTiers, KindRestore, KindRestoredTable, KindErasure, KindAwaitedErasure,
	KindHandover, KindHistory, KindLoad, KindLoadedSnapshot, KindCompaction, KindFutileRepair, KindKeyCheck, KindTotals, KindWithheldRun, KindVacancy,
	KindTentativeRestore, KindTTL, KindTTLSearch, KindRetainedHolds, KindQueue, KindIcebergDatabase,
}

// check refuses a kind from a newer release, which may be one that keeps data from being deleted.
func (k Kind) check() error {
	if !slices.Contains(kinds, k) {
		return fmt.Errorf("it is a %s, which this release does not know: %w", k, strictjson.ErrNewer)
	}
	return nil
}

// label marks a statement about a declaration as private, if the kind can have an erasure's values or a digest of them.
func (k Kind) label(statement redshiftsql.Statement) redshiftsql.Statement {
	if k == KindErasure || k == KindAwaitedErasure {
		return statement.Private()
	}
	return statement
}
