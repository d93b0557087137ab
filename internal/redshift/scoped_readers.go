package redshift

import (
	"context"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A scoped permission cannot be revoked from one relation, so none is made where it would gain a reader by one.

// scopedRelation is a relation that is to be made, and who would read it by a scoped permission.
type scopedRelation struct {
	kind     string
	name     sqlname.Relation
	readers  []redshiftsql.Grantee
	accepted external.AcceptedReaders
	// acceptedBy names the resource that has accept_readers.
	acceptedBy string
}

func (e *Engine) checkScope(ctx context.Context, r scopedRelation, source Source) error {
	hot, err := e.findHotTables(ctx, source)
	if err != nil {
		return err
	}
	outsiders, err := e.warehouse.FindScopedOutsiders(ctx, r.name.Schema, r.accepted.Unaccepted(source.Table, r.readers), hot)
	if err != nil || len(outsiders.Readers) == 0 {
		return err
	}
	return report.Problemf("%s A scoped permission (FOR TABLES IN) lets them read whatever is made in schema %s. Choose a schema that it does not cover or, to allow it, give the %s this line: %s",
		refuseReaders(r.kind+" "+r.name.String(), source.String(), outsiders), r.name.Schema, r.acceptedBy, r.accepted.LineWith(source.Table, outsiders.Readers))
}

func (e *Engine) checkViewScope(ctx context.Context, t Table, v View, planned []Table) error {
	readers, err := e.warehouse.ScopedReaders(ctx, v.Name.Schema)
	if err != nil || len(readers) == 0 {
		return err
	}
	sources, err := e.localSourcesOf(ctx, t, v, planned)
	if err != nil {
		return err
	}
	view := scopedRelation{kind: "view", name: v.Name, readers: readers, accepted: v.AcceptReaders, acceptedBy: "retention_union_view"}
	for _, source := range sources {
		if err := e.checkScope(ctx, view, source); err != nil {
			return err
		}
	}
	return nil
}

// checkRestoreScope allows those whom the archive's schema accepts as readers of the table.
func (e *Engine) checkRestoreScope(ctx context.Context, t Table, r Restore, planned []external.Schema) error {
	if r.InPlace() {
		return nil
	}
	readers, err := e.warehouse.ScopedReaders(ctx, r.Into.Schema)
	if err != nil || len(readers) == 0 {
		return err
	}
	audiences, err := e.External().DeclaredAudiences(ctx, t.Name.Schema, planned)
	if err != nil {
		return err
	}
	own, _ := lists.Find(audiences, func(a external.Audience) bool { return a.Schema == t.Name.Schema })
	table := scopedRelation{kind: "table", name: r.Into, readers: readers, accepted: own.Accepted, acceptedBy: "retention_archive_schema " + t.Name.Schema.String()}
	return e.checkScope(ctx, table, *t.Source)
}
