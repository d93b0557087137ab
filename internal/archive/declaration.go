package archive

import "terraform-provider-retention/internal/ledger"

const (
	schemaKind  ledger.Kind = "archive_schema"
	tableKind   ledger.Kind = "external_table"
	viewKind    ledger.Kind = "union_view"
	policyKind  ledger.Kind = "policy"
	tiersKind   ledger.Kind = "lifecycle_tiers"
	restoreKind ledger.Kind = "restore"
	loadedKind  ledger.Kind = "restored_table"
	erasureKind ledger.Kind = "erasure"

	awaitedErasureKind ledger.Kind = "awaited_erasure"
)
