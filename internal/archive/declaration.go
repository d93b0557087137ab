package archive

import (
	"context"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshiftsql"
)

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

// commitDeclaring changes slices, runs the statements and stores an object, all or nothing.
func (a *archive) commitDeclaring(ctx context.Context, object ledger.Declarable, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	store, err := ledger.DeclareStatements(object)
	if err != nil {
		return err
	}
	defer a.store.ForgetDeclarations()
	return a.commitWith(ctx, changed, append(statements, store...)...)
}
