package redshift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Erasure removes the rows in which every column of Match has one of its values.
type Erasure struct {
	Table       sqlname.Relation                `json:"external_table"`
	Match       map[sqlname.Identifier][]string `json:"match"`
	Retrieval   archive.Retrieval               `json:"retrieval"`
	AcceptRisks []redshiftsql.Risk              `json:"accept_risks,omitempty"`
	// ID tells it from other erasures of the table, also from those with the same match. IdentifyErasure gives it.
	ID string `json:"id,omitempty"`
	// ExactValues takes each value as given, even if it is blank or has quotes around it.
	ExactValues bool            `json:"exact_values,omitempty"`
	Reference   trail.Reference `json:"reference,omitempty"`
}

// Name identifies the erasure in its warehouse.
func (x Erasure) Name() string { return x.request().Name() }

func (x Erasure) request() erasure.Request {
	return erasure.Request{Table: x.Table.String(), ID: cmp.Or(x.ID, x.firstReleaseID()), Match: x.Match, ExactValues: x.ExactValues, Retrieval: x.Retrieval, Reference: x.Reference}
}

// eraser is the erasure.Table of a table in a warehouse.
type eraser struct {
	archive *tableArchive
	erasure Erasure
	// values are those of the erasure, cleaned, and match is them in terms of the source.
	values map[sqlname.Identifier][]string
	match  redshiftsql.Match
	// hot are the hot tables that have every column of the match.
	hot []hotMatch
	// written has the match for each run that was searched, and unread the slices that Spectrum left to a load.
	written map[ledger.RunID]runMatch
	unread  []ledger.Slice
}

func (e *Engine) openEraser(ctx context.Context, t Table, x Erasure) (*eraser, error) {
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return nil, err
	}
	r := &eraser{archive: a, erasure: x, values: map[sqlname.Identifier][]string{}, written: map[ledger.RunID]runMatch{}}
	var columns []redshiftsql.Column
	known := r.knownColumns()
	for _, name := range slices.Sorted(maps.Keys(x.Match)) {
		if t.Source.Excluded.Has(name) {
			return nil, report.InputErrorf(ArgMatch, "column %s is in exclude_columns, so archived rows cannot be found by it: match by a column that is archived", name)
		}
		i := slices.IndexFunc(known, func(c redshiftsql.Column) bool { return c.Name.Folded() == name })
		if i < 0 {
			return nil, report.InputErrorf(ArgMatch, "%s has no column %s: choose from %s", t.Source, name,
				report.Brief(lists.Map(a.source.Columns, func(c redshiftsql.Column) sqlname.Identifier { return c.Name })))
		}
		if _, renamed := t.Source.Renamed[name]; renamed && i >= len(a.source.Columns) {
			return nil, report.InputErrorf(ArgMatch, "column %s of %s is now %s: use that name", name, t.Source.Table, t.Source.Renamed[name])
		}
		if err := r.addCondition(name, known[i]); err != nil {
			return nil, &report.InputError{Argument: ArgMatch, Err: err}
		}
		columns = append(columns, known[i])
	}
	archives, err := e.Archives(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkNoHoldSelectsFrom(t.Source.Table, archives); err != nil {
		return nil, err
	}
	r.findHotTables(columns)
	return r, a.checkUnprotected(ctx, "erase from", x.AcceptRisks, lists.Map(r.hot, func(h hotMatch) sqlname.Relation { return h.Table }))
}

// knownColumns has those of the source, and then those that only the files still have.
func (r *eraser) knownColumns() []redshiftsql.Column {
	return slices.Concat(r.archive.source.Columns, r.archive.newTableColumns())
}

func (r *eraser) addCondition(name sqlname.Identifier, column redshiftsql.Column) error {
	values, err := r.erasure.request().Values(name, column.Type.IsText())
	if err != nil {
		return err
	}
	condition, err := redshiftsql.NewCondition(column, values)
	if err != nil {
		return err
	}
	r.values[name] = values
	r.match = append(r.match, condition)
	return nil
}

// pass reads the record after the ledger, which every change of the record moves on.
func (r *eraser) pass(ctx context.Context) (*erasure.Pass, error) {
	r.archive.store.ForgetDeclarations()
	record, err := r.archive.engine.FindErasureRecord(ctx, r.erasure)
	pass := r.newPass()
	pass.Record = record.Record
	return pass, err
}

func (r *eraser) newPass() *erasure.Pass {
	conditions := lists.Map(r.match, func(c redshiftsql.Condition) erasure.Condition {
		name := c.Column().Name
		return erasure.Condition{Column: name, Values: c.Len(), HasBlanks: len(r.values[name.Folded()]) < len(r.erasure.Match[name.Folded()])}
	})
	return &erasure.Pass{Request: r.erasure.request(), Conditions: conditions, Table: r, Archive: sliceEraser{r}, Now: r.archive.Now}
}

// InspectErasure counts the matches of an erasure that is not complete. A complete one reads nothing.
func (e *Engine) InspectErasure(ctx context.Context, t Table, x Erasure) (findings report.Report, err error) {
	record, err := e.FindErasureRecord(ctx, x)
	if err != nil {
		return findings, err
	}
	if !record.IsComplete() {
		return e.previewErasure(ctx, t, x)
	}
	stored, err := e.storesValues(ctx, x)
	if err != nil {
		return findings, err
	}
	if stored {
		findings.AddPending("remove the erasure's values from the warehouse, now that it is complete")
	}
	return findings, nil
}

func (e *Engine) previewErasure(ctx context.Context, t Table, x Erasure) (findings report.Report, err error) {
	findings.AddPending(erasure.Pending)
	r, err := e.openEraser(ctx, t, x)
	if err != nil {
		return findings.WithProblem(err)
	}
	pass, err := r.pass(ctx)
	if err != nil {
		return findings, err
	}
	err = pass.Inspect(ctx, &findings)
	return findings.WithProblem(err)
}

// ApplyErasure erases what it can reach, and returns Incomplete while any match may be left.
func (e *Engine) ApplyErasure(ctx context.Context, t Table, x Erasure) error {
	record, err := e.FindErasureRecord(ctx, x)
	if err != nil {
		return err
	}
	if record.IsComplete() {
		return e.forgetValues(ctx, x)
	}
	release, err := e.takeTurnToRemove(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	r, err := e.openEraser(ctx, t, x)
	if err != nil {
		return err
	}
	if err := e.store.Reread(ctx, t.Key()); err != nil {
		return err
	}
	if err := r.archive.heedDeclaredHolds(ctx); err != nil {
		return err
	}

	err = r.erase(ctx)
	if awaited, isWaiting := errors.AsType[report.Incomplete](err); isWaiting {
		return e.await(ctx, x, awaited)
	}
	if errors.Is(err, ledger.ErrOvertaken) {
		return errors.Join(err, r.archive.giveWay(ctx))
	}
	if err != nil {
		return errors.Join(err, r.archive.cleanUp(ctx))
	}
	return e.forgetValues(ctx, x)
}

func (r *eraser) erase(ctx context.Context) error {
	if err := r.archive.followColumns(ctx); err != nil {
		return err
	}
	if err := r.archive.takeOver(ctx); err != nil {
		return err
	}
	pass, err := r.pass(ctx)
	if err != nil {
		return err
	}
	return pass.Apply(ctx)
}
