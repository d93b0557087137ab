package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// View is a union view over an external table and its source.
type View struct {
	Name  sqlname.Relation `json:"name"`
	Table sqlname.Relation `json:"external_table"`
	// ExtraTables are hot or external tables that the view reads whole.
	ExtraTables      []sqlname.Relation       `json:"extra_tables,omitempty"`
	PartitionColumns bool                     `json:"partition_columns,omitempty"`
	Reach            period.Age               `json:"reach,omitzero"`
	Grants           []redshiftsql.Grantee    `json:"grants,omitempty"`
	AcceptReaders    external.AcceptedReaders `json:"accept_readers,omitempty"`
}

// createdView is a view's declaration. Redshift may respell a view's text, so drift is judged by two digests:
// of what was sent, and of what the catalog then showed.
type createdView struct {
	View
	Sent  string `json:"sent_digest,omitempty"`
	Shown string `json:"shown_digest,omitempty"`
}

func (v View) Key() store.Key { return store.Key{Kind: store.KindView, Name: v.Name.String()} }

// FindView reads a view as it was declared.
func (e *Engine) FindView(ctx context.Context, name sqlname.Relation) (View, error) {
	stored, err := store.Declared(ctx, e.store, createdView{View: View{Name: name}})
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
	return s.exists && s.had.Shown == s.live.TextDigest && s.had.Sent == archive.Digest(string(s.create))
}

func (s viewState) declaration(v View) createdView {
	return createdView{View: v, Sent: archive.Digest(string(s.create)), Shown: s.live.TextDigest}
}

func (e *Engine) findViewState(ctx context.Context, t Table, v View, planned []Table) (viewState, error) {
	s, err := e.findLiveView(ctx, v)
	if err != nil {
		return viewState{}, err
	}
	s.create, err = e.viewStatement(ctx, t, v, planned)
	return s, err
}

// findLiveView refuses a name that is not the view's to take. It leaves the wanted text empty.
func (e *Engine) findLiveView(ctx context.Context, v View) (viewState, error) {
	had, err := store.DeclaredOrZero(ctx, e.store, createdView{View: v})
	if err != nil {
		return viewState{}, err
	}
	live, err := e.warehouse.FindRelation(ctx, v.Name)
	switch {
	case errors.Is(err, warehouse.ErrNotFound):
		return viewState{had: had}, e.checkViewSchema(ctx, v.Name.Schema)
	case err != nil:
		return viewState{}, err
	case !live.IsView:
		return viewState{}, report.InputErrorf(ArgName, "%s is a table: give the view another name, such as %s_all", v.Name, v.Name)
	case had.Name != v.Name:
		return viewState{}, report.InputErrorf(ArgName, "view %s exists and was made by something else: drop it, or choose another name", v.Name)
	}
	return viewState{had: had, live: live, exists: true}, nil
}

func (e *Engine) checkViewSchema(ctx context.Context, schema sqlname.Identifier) error {
	_, err := e.warehouse.FindSchemaOwner(ctx, schema)
	if errors.Is(err, warehouse.ErrNotFound) {
		return report.InputErrorf(ArgName, "schema %s does not exist: put the view in a local schema that does", schema)
	}
	return err
}

// InspectView compares a view with the tables it reads. The planned ones stand in for what the warehouse has.
func (e *Engine) InspectView(ctx context.Context, t Table, v View, planned ...Table) (report.Report, error) {
	e.prefetchNewView(ctx, v)
	s, err := e.findViewState(ctx, t, v, planned)
	if err != nil {
		return report.Report{}.WithProblem(err)
	}
	findings, err := e.store.InspectDeclaration(ctx, createdView{View: v, Sent: s.had.Sent, Shown: s.had.Shown})
	if err != nil {
		return findings, err
	}
	findings, err = findings.WithProblem(e.checkViewReaders(ctx, t, v, s, planned))
	switch {
	case err != nil:
		return findings, err
	case !s.exists:
		findings.AddPending("create view %s", v.Name)
		return findings, nil
	case s.had.Shown != s.live.TextDigest:
		findings.AddPending("replace view %s, whose definition was changed", v.Name)
	case !s.isCurrent():
		findings.AddPending("replace view %s, to follow its tables and their columns", v.Name)
	}
	err = e.External().InspectGrants(ctx, &findings, redshiftsql.Select(v.Name), v.Grants)
	return findings, err
}

// ApplyView makes the warehouse match a view. Replacing one keeps its owner and its grants.
func (e *Engine) ApplyView(ctx context.Context, t Table, v View) error {
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	s, err := e.forCheck().admitView(ctx, t, v)
	if err != nil {
		return err
	}
	// Those who lose the view do so before it can gain a table.
	if leaving := redshiftsql.Without(s.had.Grants, v.Grants); s.exists && !s.isCurrent() {
		if err := e.External().ApplyGrants(ctx, redshiftsql.Select(v.Name), leaving, nil); err != nil {
			return err
		}
	}
	if !s.isCurrent() {
		if err := e.finishHandoversOf(ctx, t); err != nil {
			return err
		}
		// The name is claimed first, so that the view is known as ours after a crash.
		if s.had.Name != v.Name {
			if err := e.store.Declare(ctx, createdView{View: v}); err != nil {
				return err
			}
		}
		if err := e.replaceView(ctx, t, v.Name, &s); err != nil {
			return err
		}
	}
	if err := e.External().ApplyGrants(ctx, redshiftsql.Select(v.Name), s.had.Grants, v.Grants); err != nil {
		return err
	}
	return e.store.Declare(ctx, s.declaration(v))
}

// admitView refuses a view that would take another's name, or have a reader too many.
func (e *Engine) admitView(ctx context.Context, t Table, v View) (viewState, error) {
	e.prefetchNewView(ctx, v)
	s, err := e.findViewState(ctx, t, v, nil)
	if err != nil {
		return viewState{}, err
	}
	return s, e.checkViewReaders(ctx, t, v, s, nil)
}

func (e *Engine) replaceView(ctx context.Context, t Table, name sqlname.Relation, s *viewState) error {
	replace := []redshiftsql.Statement{s.create}
	if s.exists && !s.live.LateBinding { // Redshift does not replace one kind of view with the other.
		replace = slices.Insert(replace, 0, redshiftsql.DropView(name))
	}
	statements := append(redshiftsql.Yielding(replace...), redshiftsql.CheckView(name))
	if !s.exists || !s.live.LateBinding {
		closing, err := e.warehouse.Closing(ctx, t.sourceTable(), name)
		if err != nil {
			return err
		}
		statements = append(statements, closing...)
	}
	if t.Source != nil {
		statements = slices.Insert(statements, 0, e.store.LockChanges(t.Source.Table), guardNoHandover(e.store, t.Name))
	}
	err := warehouse.RetryConflicts(ctx, func() error { return e.warehouse.Transact(ctx, statements...) })
	if i, refused := warehouse.FailedGuard(err); refused && statements[i] == guardNoHandover(e.store, t.Name) {
		return ledger.ErrOvertaken
	}
	if err != nil {
		return fmt.Errorf("creating view %s: %w", name, err)
	}
	s.live, err = e.warehouse.FindRelation(ctx, name)
	return err
}

// viewsOf reads afresh, since an apply may have changed or destroyed a view during a long run.
func (e *Engine) viewsOf(ctx context.Context, t Table) ([]createdView, error) {
	if err := e.store.Reread(ctx, store.Key{Kind: store.KindView}); err != nil {
		return nil, err
	}
	views, err := store.AllDeclared[createdView](ctx, e.store)
	return lists.Filter(views, func(v createdView) bool { return v.Table == t.Name }), err
}

// refreshViews makes the views that exist follow the source, which must have just been read. It creates none, and grants nothing.
func (a *tableArchive) refreshViews(ctx context.Context) error {
	views, err := a.engine.viewsOf(ctx, a.table)
	if err != nil {
		return err
	}
	for _, view := range views {
		if err := a.refreshView(ctx, view.View); err != nil {
			return err
		}
	}
	return nil
}

func (a *tableArchive) refreshView(ctx context.Context, v View) error {
	s, err := a.engine.findLiveView(ctx, v)
	if err != nil {
		return err
	}
	s.create, err = a.unionView(ctx, v, a.hotTables(), nil)
	if err != nil {
		return err
	}
	if !s.exists || s.isCurrent() {
		return nil
	}
	if err := a.engine.replaceView(ctx, a.table, v.Name, &s); err != nil {
		return err
	}
	return a.store.Declare(ctx, s.declaration(v))
}

// DropView removes a view that this provider made. It fails, and never cascades, if another view is bound to it.
func (e *Engine) DropView(ctx context.Context, name sqlname.Relation) error {
	_, err := e.FindView(ctx, name)
	if errors.Is(err, store.ErrNotDeclared) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("dropping view %s: %w", name, err)
	}
	if err := e.dropIfView(ctx, name); err != nil {
		return fmt.Errorf("dropping view %s: %w", name, err)
	}
	return e.store.Withdraw(ctx, View{Name: name})
}

// dropIfView leaves alone a table that has taken the view's name.
func (e *Engine) dropIfView(ctx context.Context, name sqlname.Relation) error {
	live, err := e.warehouse.FindRelation(ctx, name)
	if err != nil && !errors.Is(err, warehouse.ErrNotFound) {
		return err
	}
	if !live.IsView {
		return nil
	}
	return e.warehouse.Transact(ctx, redshiftsql.Yielding(redshiftsql.DropView(name))...)
}
