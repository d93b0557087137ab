package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/receipt"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

// View is a union view over an external table and its source.
type View struct {
	Name  redshiftsql.Relation `json:"name"`
	Table redshiftsql.Relation `json:"external_table"`
	// ExtraTables are hot or external tables that the view reads whole.
	ExtraTables      []redshiftsql.Relation `json:"extra_tables,omitempty"`
	PartitionColumns bool                   `json:"partition_columns,omitempty"`
	Reach            period.Age             `json:"reach,omitzero"`
	Grants           []redshiftsql.Grantee  `json:"grants,omitempty"`
}

// createdView is a view's declaration. Redshift may respell a view's text, so drift is judged by two digests:
// of what was sent, and of what the catalog then showed.
type createdView struct {
	View
	Sent  string `json:"sent_digest,omitempty"`
	Shown string `json:"shown_digest,omitempty"`
}

func (v View) Key() ledger.Key { return ledger.Key{Kind: viewKind, Name: v.Name.String()} }

// FindView reads a view as it was declared.
func (e *Engine) FindView(ctx context.Context, name redshiftsql.Relation) (View, error) {
	stored, err := ledger.Declared(ctx, e.store, createdView{View: View{Name: name}})
	return stored.View, err
}

// viewState is a view's wanted text beside what the warehouse has.
type viewState struct {
	create redshiftsql.Statement
	had    createdView
	live   warehouse.Relation
	exists bool
}

func (s viewState) isCurrent() bool {
	return s.exists && s.had.Shown == s.live.TextDigest && s.had.Sent == receipt.Digest(string(s.create))
}

func (e *Engine) findViewState(ctx context.Context, t Table, v View, planned []Table) (s viewState, err error) {
	if s.had, err = ledger.DeclaredOrZero(ctx, e.store, createdView{View: v}); err != nil {
		return s, err
	}
	s.live, err = e.warehouse.FindRelation(ctx, v.Name)
	switch s.exists = err == nil; {
	case err != nil && !errors.Is(err, warehouse.ErrNotFound):
		return s, err
	case s.exists && !s.live.IsView:
		return s, finding.Blame(ArgName, "%s is a table: give the view another name, such as %s_all", v.Name, v.Name)
	case s.exists && s.had.Name != v.Name:
		return s, finding.Blame(ArgName, "view %s exists and was made by something else: drop it, or choose another name", v.Name)
	}
	if !s.exists {
		if _, err := e.warehouse.FindSchemaOwner(ctx, v.Name.Schema); errors.Is(err, warehouse.ErrNotFound) {
			return s, finding.Blame(ArgName, "schema %s does not exist: put the view in a local schema that does", v.Name.Schema)
		} else if err != nil {
			return s, err
		}
	}
	s.create, err = e.viewStatement(ctx, t, v, planned)
	return s, err
}

func (e *Engine) viewStatement(ctx context.Context, t Table, v View, planned []Table) (redshiftsql.Statement, error) {
	var extras []redshiftsql.ViewTable
	for i, name := range v.ExtraTables {
		if name == t.Name || name == v.Name || t.Source != nil && name == t.Source.Table || slices.Contains(v.ExtraTables[:i], name) {
			return "", finding.Blame(ArgExtraTables, "the view already reads %s, and would show its rows twice: take it off the list", name)
		}
		extra, err := e.findExtraTable(ctx, name, planned)
		if err != nil {
			return "", err
		}
		extras = append(extras, extra)
	}
	if t.Source == nil {
		if !v.Reach.IsZero() {
			return "", finding.Blame(ArgReach, "external table %s has no source block, so it has no periods to limit: remove reach", t.Name)
		}
		if !v.PartitionColumns {
			t.PartitionKeys = nil
		}
		return redshiftsql.CreatePlainView(v.Name, append([]redshiftsql.ViewTable{viewTableOf(t)}, extras...)), nil
	}
	a, err := e.openWithSource(ctx, t)
	if err != nil {
		return "", err
	}
	for _, extra := range extras {
		if !extra.Has(a.source.Time.Name) {
			return "", finding.Blame(ArgExtraTables, "%s has no column %s: extra tables are matched to %s by column name", extra.Name, a.source.Time.Name, a.source.Table)
		}
	}
	return redshiftsql.UnionView{
		Name: v.Name, Source: a.source, Ledger: ledger.Table(t.Source.Table), Extras: extras, PartitionColumns: v.PartitionColumns, Reach: v.Reach,
		Former: t.Source.formerColumns(a.columns, a.source.Columns),
	}.Create(), nil
}

func (e *Engine) findExtraTable(ctx context.Context, name redshiftsql.Relation, planned []Table) (redshiftsql.ViewTable, error) {
	var external Table
	var err error
	if i := slices.IndexFunc(planned, func(t Table) bool { return t.Name == name }); i >= 0 {
		external = planned[i]
	} else {
		external, err = e.FindTable(ctx, name)
	}
	switch {
	case external.Source != nil:
		return redshiftsql.ViewTable{}, finding.Blame(ArgExtraTables, "%s is the archive of %s, and only its own union view shows each of its rows once", name, external.Source.Table)
	case !errors.Is(err, ledger.ErrNotDeclared):
		return viewTableOf(external), err
	}
	local, err := e.warehouse.FindTable(ctx, name)
	if errors.Is(err, warehouse.ErrNotFound) {
		err = finding.Blame(ArgExtraTables, "table %s does not exist: check its name or, if this configuration creates it, refer to its resource", name)
	}
	return redshiftsql.ViewTable{Name: local.Name, Columns: mapped(local.Columns, func(c warehouse.Column) redshiftsql.Identifier { return c.Name })}, err
}

func viewTableOf(t Table) redshiftsql.ViewTable {
	columns := slices.Concat(t.Columns, t.PartitionKeys)
	return redshiftsql.ViewTable{Name: t.Name, Columns: mapped(columns, func(c catalog.Column) redshiftsql.Identifier { return redshiftsql.Identifier(c.Name) })}
}

// InspectView compares a view with the tables it reads. The planned ones stand in for what the warehouse has.
func (e *Engine) InspectView(ctx context.Context, t Table, v View, planned ...Table) (finding.Report, error) {
	s, err := e.findViewState(ctx, t, v, planned)
	if err != nil {
		return finding.Report{}.Noting(err)
	}
	f, err := e.store.InspectDeclaration(ctx, createdView{View: v, Sent: s.had.Sent, Shown: s.had.Shown})
	switch {
	case err != nil:
		return f, err
	case !s.exists:
		f.Pend("create view %s", v.Name)
		return f, nil
	case s.had.Shown != s.live.TextDigest:
		f.Pend("replace view %s, whose definition was changed", v.Name)
	case !s.isCurrent():
		f.Pend("replace view %s, to follow the columns of its tables", v.Name)
	}
	return f, e.inspectGrants(ctx, &f, redshiftsql.Select(v.Name), v.Grants)
}

// ApplyView makes the warehouse match a view. Replacing one keeps its owner and its grants.
func (e *Engine) ApplyView(ctx context.Context, t Table, v View) error {
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	return e.applyView(ctx, t, v)
}

func (e *Engine) applyView(ctx context.Context, t Table, v View) error {
	s, err := e.findViewState(ctx, t, v, nil)
	if err != nil {
		return err
	}
	if !s.isCurrent() {
		// The name is claimed first, so that the view is known as ours after a crash.
		if s.had.Name != v.Name {
			if err := e.store.Declare(ctx, createdView{View: v}); err != nil {
				return err
			}
		}
		statements := []redshiftsql.Statement{s.create, redshiftsql.CheckView(v.Name)}
		if s.exists && !s.live.LateBinding { // Redshift does not replace one kind of view with the other.
			statements = slices.Insert(statements, 0, redshiftsql.DropView(v.Name))
		}
		if err := warehouse.RetryConflicts(ctx, func() error { return e.warehouse.Transact(ctx, statements...) }); err != nil {
			return fmt.Errorf("creating view %s: %w", v.Name, err)
		}
		if s.live, err = e.warehouse.FindRelation(ctx, v.Name); err != nil {
			return err
		}
	}
	if err := e.applyGrants(ctx, redshiftsql.Select(v.Name), s.had.Grants, v.Grants); err != nil {
		return err
	}
	return e.store.Declare(ctx, createdView{View: v, Sent: receipt.Digest(string(s.create)), Shown: s.live.TextDigest})
}

func (e *Engine) refreshViews(ctx context.Context, t Table) error {
	views, err := ledger.AllDeclared[createdView](ctx, e.store)
	if err != nil {
		return err
	}
	for _, view := range slices.DeleteFunc(views, func(v createdView) bool { return v.Table != t.Name }) {
		if err := e.applyView(ctx, t, view.View); err != nil {
			return err
		}
	}
	return nil
}

// DropView removes a view that this provider made. It fails, and never cascades, if another view is bound to it.
func (e *Engine) DropView(ctx context.Context, name redshiftsql.Relation) error {
	_, err := e.FindView(ctx, name)
	if errors.Is(err, ledger.ErrNotDeclared) {
		return nil
	}
	var live warehouse.Relation
	if err == nil {
		live, err = e.warehouse.FindRelation(ctx, name)
	}
	if live.IsView {
		err = e.warehouse.Exec(ctx, redshiftsql.DropView(name))
	}
	if err != nil && !errors.Is(err, warehouse.ErrNotFound) {
		return fmt.Errorf("dropping view %s: %w", name, err)
	}
	return e.store.Withdraw(ctx, View{Name: name})
}
