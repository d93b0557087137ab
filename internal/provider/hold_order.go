package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sqlname"
)

// A change of holds must be applied before any erasure or expiry of the table, but a provider cannot see what depends on what.
// With a literal id, either may be planned first:
//
//   - If the erasure is, it cannot depend on the table, and the table's plan fails.
//   - If the table is, the erasure's plan lists the changes. Terraform plans it again just before it applies it, and stops unless
//     the list is the same. It is the same only once the table has had its turn.

func holdChangesAttribute() schema.ListAttribute {
	return schema.ListAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "The legal holds that the same plan adds to the archive or lifts from it, or null if there are none. " +
			"This makes Terraform refuse to apply this resource before those holds have changed.",
	}
}

// holdChanges is what one plan does to a table's holds.
type holdChanges struct {
	sentences []string
	unknown   bool
}

// changesBetween passes over a table that is no longer planned, since it keeps its holds.
func changesBetween(seen, planned tableHolds) holdChanges {
	var changes holdChanges
	for _, table := range slices.Sorted(maps.Keys(planned)) {
		add := func(verb string, holds archive.HoldSet) {
			for _, hold := range holds.Redacted() {
				changes.sentences = append(changes.sentences, strings.TrimSuffix(verb+" "+hold+" of "+table, " of "))
			}
		}
		add("hold", planned[table].Without(seen[table]))
		add("lift", seen[table].Without(planned[table]))
	}
	return changes
}

// holdOrder records, for each table, which was planned first. Its zero value is ready to use.
type holdOrder struct {
	mu      sync.Mutex
	changes map[resourceID]holdChanges
	// early has the type of a destructive resource that was planned before its table.
	early map[resourceID]string
}

// planTable takes the remedy for a destructive resource that has come first.
func (o *holdOrder) planTable(table resourceID, changes holdChanges, remedy string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.changes == nil {
		o.changes = map[resourceID]holdChanges{}
	}
	o.changes[table] = changes
	if early := o.early[table]; early != "" && (changes.unknown || len(changes.sentences) > 0) {
		return fmt.Errorf("its legal holds change, and a retention_%s of its rows does not wait for that: in that resource, %s", early, remedy)
	}
	return nil
}

func (o *holdOrder) planDestructive(table resourceID, typeName string) holdChanges {
	o.mu.Lock()
	defer o.mu.Unlock()
	changes, isPlanned := o.changes[table]
	if isPlanned {
		return changes
	}
	if o.early == nil {
		o.early = map[resourceID]string{}
	}
	o.early[table] = typeName
	return holdChanges{}
}

// shareHolds tells the destructive resources of this plan how a table's holds change.
func (r *managed[M, S, T, P]) shareHolds(b bound[M, S, T], seen tableHolds, settled bool, diags *diag.Diagnostics) {
	kind, isHolder := r.kind.(holder[M, S, T])
	if !isHolder || !b.located {
		return
	}
	var changes holdChanges
	switch holds, known := kind.Holds(b.spec, &b.model); {
	case !known:
		changes.unknown = true
	case !settled:
		changes = changesBetween(seen, holds)
	}
	order := &r.provider.holdOrder
	remedy := fmt.Sprintf("write %[1]s = retention_%[1]s.<name>.id in place of the literal id", r.kind.TypeName())
	addError(diags, "Cannot Plan "+b.id.String(), order.planTable(b.id, changes, remedy))
	if table, isTable := any(b.spec).(redshift.Table); isTable && table.Source != nil {
		hot := idOfHotTable(b.id.warehouseName().ValueString(), table.Source.Table)
		addError(diags, "Cannot Plan "+b.id.String(), order.planTable(hot, changes, "write table = retention_external_table.<name>.source.table in place of the literal name"))
	}
}

// idOfHotTable stands for a table's external table, for a resource that knows only the table itself.
func idOfHotTable(warehouse string, table sqlname.Relation) warehouseID {
	return warehouseID{warehouse: warehouse, name: table.String() + "/rows"}
}

// planHoldChanges sets the attribute of a destructive resource.
func (r *managed[M, S, T, P]) planHoldChanges(ctx context.Context, b *bound[M, S, T], prior *M, settled bool, diags *diag.Diagnostics) {
	kind, isDestructive := r.kind.(destructive[M])
	if !isDestructive {
		return
	}
	planned := kind.HoldChanges(&b.model)
	if settled {
		*planned = *kind.HoldChanges(prior)
		return
	}
	changes, err := r.holdChangesOf(kind.Targets(&parser{ctx: ctx, diags: &diag.Diagnostics{}}, &b.model))
	switch {
	case changes.unknown:
		diags.AddError("Cannot Plan a retention_"+r.kind.TypeName(),
			"The legal holds of its archive are not known until apply, so this plan cannot tell which rows they keep. Apply the resource that has them first, with -target.")
	case len(changes.sentences) > 0:
		*planned = listOf(changes.sentences)
	case err != nil || !b.known:
		*planned = types.ListUnknown(types.StringType)
	default:
		*planned = types.ListNull(types.StringType)
	}
}

// holdChangesOf fails if a table is not known yet.
func (r *managed[M, S, T, P]) holdChangesOf(tables []resourceID) (all holdChanges, err error) {
	for _, table := range tables {
		if table.localName() == "" {
			return all, errUnknown
		}
		_, id, err := table.locate(r.provider)
		if err != nil {
			return all, err
		}
		changes := r.provider.holdOrder.planDestructive(id, r.kind.TypeName())
		all.sentences = append(all.sentences, changes.sentences...)
		all.unknown = all.unknown || changes.unknown
	}
	return all, nil
}
