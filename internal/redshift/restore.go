package redshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Restore brings archived periods back, into a new table or, if Into is zero, into the hot table.
// While one into the hot table is declared, no policy archives its periods.
type Restore struct {
	Table     sqlname.Relation  `json:"external_table"`
	Periods   period.Range      `json:"periods"`
	Into      sqlname.Relation  `json:"into,omitzero"`
	Retrieval archive.Retrieval `json:"retrieval"`
	// Where chooses the rows of a new table.
	Where     condition.Condition `json:"where,omitzero"`
	Reference trail.Reference     `json:"reference,omitempty"`
}

// InPlace reports whether the rows go back into the hot table.
func (r Restore) InPlace() bool { return r.Into == sqlname.Relation{} }

// Name identifies the restore in its warehouse.
func (r Restore) Name() string {
	name := fmt.Sprintf("%s/%s..%s", r.Table, r.Periods.From, r.Periods.Through)
	if r.InPlace() {
		return name
	}
	return name + "/" + r.Into.String()
}

func (r Restore) Key() store.Key { return store.Key{Kind: store.KindRestore, Name: r.Name()} }

// loadedTable commits with the last step of a restore into a new table, and tells that table from any other of its name.
type loadedTable struct {
	Restore string `json:"restore"`
	// Where is the digest of the condition that chose its rows.
	Where string `json:"where,omitempty"`
}

func (l loadedTable) Key() store.Key {
	return store.Key{Kind: store.KindRestoredTable, Name: l.Restore}
}

func (r Restore) loadedTable() loadedTable {
	return loadedTable{Restore: r.Name(), Where: r.whereDigest()}
}

// FindRestore reads a restore as it was declared, by its Name in any letter case.
func (e *Engine) FindRestore(ctx context.Context, name string) (Restore, error) {
	all, err := store.AllDeclared[Restore](ctx, e.store)
	if err != nil {
		return Restore{}, err
	}
	if i := slices.IndexFunc(all, func(r Restore) bool { return strings.EqualFold(r.Name(), strings.TrimSpace(name)) }); i >= 0 {
		return all[i], nil
	}
	return Restore{}, fmt.Errorf("looking up %s: %w", name, store.ErrNotDeclared)
}

func (e *Engine) restoredPeriods(ctx context.Context, t Table) ([]period.Range, error) {
	all, err := store.AllDeclared[Restore](ctx, e.store)
	if err != nil {
		return nil, err
	}
	over, err := e.restoresOver(ctx, t, lists.Filter(all, Restore.InPlace))
	return lists.Map(over, func(r Restore) period.Range { return r.Periods }), err
}

// unfinishedRestores may have slices left to load. One into the hot table is always among them, and marks each slice as it loads it.
func (a *tableArchive) unfinishedRestores(ctx context.Context) ([]Restore, error) {
	all, errAll := standingRestores(ctx, a.store)
	loaded, errLoaded := store.AllDeclared[loadedTable](ctx, a.store)
	over, errOver := a.engine.restoresOver(ctx, a.table, all)
	return lists.Reject(over, func(r Restore) bool { return slices.Contains(loaded, r.loadedTable()) }), errors.Join(errAll, errLoaded, errOver)
}

// takes reports whether the restore would load a slice that is the only copy of its rows.
func (r Restore) takes(slice ledger.Slice) bool {
	return r.Periods.Contains(slice.Period) && (!r.InPlace() || slice.State != ledger.Stranded)
}

// restoration is a restore and what is left of it.
type restoration struct {
	archive *tableArchive
	restore Restore
	todo    []ledger.Slice
	done    bool
	// missing is what the hot table lacks of the rows that were restored earlier.
	missing archive.MissingRows
	// newerFrozen are read only for their keys. survey finds them.
	newerFrozen []ledger.Slice
	// choice is zero for a restore with no condition. survey finds it.
	choice choice
}

func (e *Engine) openRestoration(ctx context.Context, t Table, r Restore) (*restoration, error) {
	a, err := e.open(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(t.checkGrain(ArgFrom, r.Periods), r.checkTarget(t)); err != nil {
		return nil, err
	}
	e.store.ForgetDeclarations() // They are read after the ledger, which each load moves on.
	job := &restoration{archive: a, restore: r}
	if r.InPlace() {
		return job, job.findWorkInPlace(ctx)
	}
	return job, job.findWorkForNewTable(ctx)
}

func (r *restoration) findWorkInPlace(ctx context.Context) error {
	_, err := store.Declared(ctx, r.archive.store, r.restore)
	if err != nil && !errors.Is(err, store.ErrNotDeclared) {
		return err
	}
	hasBegun := err == nil || len(r.inRange(ledger.Restored)) > 0
	r.missing, err = r.archive.findMissingRows(ctx, r.restore)
	if err != nil {
		return err
	}
	r.todo = slices.Concat(r.inRange(ledger.Purged, ledger.Cold), r.missing.Archived())
	// The statements of a load take its periods in order.
	slices.SortStableFunc(r.todo, func(a, b ledger.Slice) int { return a.Period.Compare(b.Period) })
	r.done = hasBegun && len(r.todo) == 0
	return nil
}

func (r *restoration) findWorkForNewTable(ctx context.Context) error {
	exists, err := r.findLoadedTable(ctx)
	if err != nil {
		return err
	}
	if exists {
		r.done = true
		return nil
	}
	_, err = r.archive.warehouse.FindSchemaOwner(ctx, r.restore.Into.Schema)
	if errors.Is(err, warehouse.ErrNotFound) {
		return report.InputErrorf(ArgInto, "schema %s does not exist: create it, or choose one that does", r.restore.Into.Schema)
	}
	if err != nil {
		return err
	}

	// A stranded slice may share rows with another of its period, so it is taken only where there is none.
	kept := r.inRange(ledger.Kept...)
	slicesOf := map[period.Period]int{}
	for _, slice := range kept {
		slicesOf[slice.Period]++
	}
	r.todo = lists.Reject(kept, func(s ledger.Slice) bool { return s.State == ledger.Stranded && slicesOf[s.Period] > 1 })
	return nil
}

// findLoadedTable reports whether the new table exists. It refuses one that this restore did not make.
func (r *restoration) findLoadedTable(ctx context.Context) (exists bool, err error) {
	_, err = r.archive.warehouse.FindRelation(ctx, r.restore.Into)
	if errors.Is(err, warehouse.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	loaded, err := store.Declared(ctx, r.archive.store, r.restore.loadedTable())
	if errors.Is(err, store.ErrNotDeclared) {
		return false, report.InputErrorf(ArgInto, "%s exists, and a restore never overwrites a table: choose a new name or, to put the rows back in the hot table, remove into", r.restore.Into)
	}
	if err == nil && loaded != r.restore.loadedTable() {
		return false, r.filter().RefuseChange()
	}
	return true, err
}

func (r Restore) checkTarget(t Table) error {
	switch {
	case !t.Source.IsPattern:
	case r.InPlace():
		return report.InputErrorf(ArgInto, "%s is a set of tables, so there is no one hot table to restore into: set into to a new table", t.Source)
	case t.Source.includes(r.Into):
		return report.InputErrorf(ArgInto, "%s fits the pattern %s, so the view would show its rows twice: choose another name", r.Into, t.Source)
	}
	return nil
}

func (r *restoration) inRange(states ...ledger.State) []ledger.Slice {
	return lists.Filter(r.archive.ledger.Slices(states...), func(s ledger.Slice) bool { return r.restore.Periods.Contains(s.Period) })
}

// survey refuses a restore that could only be short, and finds which files can be read.
func (r *restoration) survey(ctx context.Context) ([]load, archive.Thaw, error) {
	files, err := r.archive.files().List(ctx, "")
	if err != nil {
		return nil, archive.Thaw{}, err
	}
	if err := r.archive.files().CheckIntact(ctx, r.todo, files); err != nil {
		return nil, archive.Thaw{}, err
	}
	loads, err := r.planLoads(ctx)
	if err != nil {
		return nil, archive.Thaw{}, err
	}
	r.choice, err = r.checkWhere(ctx, loads)
	if err != nil {
		return nil, archive.Thaw{}, err
	}
	r.newerFrozen, err = r.findNewerFrozen(ctx)
	if err != nil {
		return nil, archive.Thaw{}, err
	}
	thaw, err := r.archive.files().SurveyThaw(ctx, slices.Concat(r.todo, r.newerFrozen), files)
	return loads, thaw, err
}
