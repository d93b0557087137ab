package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

// An import makes no call at apply. So if the same plan destroys the object under its old address, as with a generated
// configuration and the old state, the object is gone while the state says that it is there.

// transfer is what one plan does with an object's place in the state.
type transfer int

const (
	imported transfer = iota
	destroyed
)

// importedByKey is where an import stores the planID, which tells its own address from the object's old one.
const importedByKey = "imported_by"

// transfers has the first transfer of each object in this plan.
type transfers struct {
	// planID is random, and is a JSON string.
	planID string
	first  sync.Map
}

func newTransfers() *transfers { return &transfers{planID: strconv.Quote(rand.Text())} }

// add reports false if the plan has the opposite transfer already.
func (t *transfers) add(key resourceKey, planned transfer) bool {
	first, _ := t.first.LoadOrStore(key, planned)
	return first == planned
}

func (r *managed[M, S, T, P]) checkImport(ctx context.Context, state tfsdk.State, private privateState, diags *diag.Diagnostics) {
	diags.Append(private.SetKey(ctx, importedByKey, []byte(r.provider.transfers.planID))...)
	r.checkTransfer(ctx, state, imported, diags)
}

// checkReplace is for an address that will get another object, and so destroy its present one.
// That may be the one that it has just imported, which then leaves the state too.
func (r *managed[M, S, T, P]) checkReplace(ctx context.Context, state tfsdk.State, private privateState, diags *diag.Diagnostics) {
	importedBy, _ := private.GetKey(ctx, importedByKey)
	if r.provider != nil && string(importedBy) != r.provider.transfers.planID {
		r.checkTransfer(ctx, state, destroyed, diags)
	}
}

// checkTransfer fails for whichever of the import and the destroy is planned later.
func (r *managed[M, S, T, P]) checkTransfer(ctx context.Context, state tfsdk.State, planned transfer, diags *diag.Diagnostics) {
	b := r.bind(ctx, state, &diag.Diagnostics{})
	if !b.located || r.provider.transfers.add(r.key(b), planned) {
		return
	}
	diags.AddError("Cannot Import and Destroy "+b.id.String(), fmt.Sprintf(
		"This plan imports the retention_%s, and destroys it under the address that it already has in the state. The destroy would remove what was just imported.\n\n"+
			"Remove the old address with terraform state rm, or replace the import block with a moved block.", r.kind.TypeName()))
}
