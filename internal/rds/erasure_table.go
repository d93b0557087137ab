package rds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// eraser is the erasure.Table of a table in a database.
type eraser struct {
	session *session
	erasure Erasure
	// archive is nil for a table that has none.
	archive *tableArchive
	// live has no columns if the table is gone.
	live Description
	// values are those of the erasure, cleaned, by the name of their column.
	values     map[string][]string
	conditions []erasure.Condition
	// hot is nil if the table is gone, or lacks a column of the match.
	hot *ValueMatch
	// deleter is set only for the table that is erased from, and not for its children.
	deleter matchDeleter
	// renamed has, for the slices that lack a column of the match, a column that may be its predecessor and has one of its values.
	renamed map[ledger.SliceID]string
}

func (s *session) openEraser(ctx context.Context, a *tableArchive, x Erasure) (*eraser, error) {
	if x.Table.Schema == "retention" {
		return nil, report.InputErrorf("table", "schema retention holds the ledger: choose a table outside it")
	}
	live, err := s.source.Describe(ctx, x.Table)
	if err != nil {
		return nil, err
	}
	if !live.exists() && a == nil {
		return nil, report.InputErrorf("table", "%s", s.source.ExplainMissing(ctx, x.Table))
	}
	r := &eraser{session: s, erasure: x, archive: a, live: live, values: map[string][]string{}, renamed: map[ledger.SliceID]string{}}
	for _, name := range r.request().Columns() {
		if err := r.addCondition(name); err != nil {
			return nil, &report.InputError{Argument: erasure.ArgMatch, Err: err}
		}
	}
	if !rowfile.HasAll(live.Columns, r.columns()) {
		return r, nil
	}
	r.hot = &ValueMatch{Selection: Selection{Description: live}}
	r.hot.Values, err = r.valuesFor(live.Columns)
	if err != nil || a == nil {
		return r, err
	}
	dated, err := a.readAllDated(ctx, x.Table, a.ledger.TimeFrom)
	if dated != nil {
		r.hot.Selection = *dated
	}
	return r, err
}

func (r *eraser) request() erasure.Request { return r.erasure.request(r.session.client.Folder()) }

func (r *eraser) columns() []string { return slices.Sorted(maps.Keys(r.values)) }

func (r *eraser) pass() *erasure.Pass {
	pass := &erasure.Pass{Request: r.request(), Conditions: r.conditions, Table: r, Now: r.session.Now}
	if r.archive != nil {
		pass.Archive = fileEraser{r}
	}
	return pass
}

// addCondition takes a column of the table or, failing that, one that only the files still have.
func (r *eraser) addCondition(name sqlname.Identifier) error {
	known := r.live.Columns
	if r.archive != nil {
		if r.archive.table.Excluded.Has(name) {
			return fmt.Errorf("column %s is in exclude_columns, so archived rows cannot be found by it: match by a column that is archived", name)
		}
		known = rowfile.Union(r.archive.ledger.Columns, known)
	}
	i := rowfile.Index(known, string(name))
	if i < 0 {
		return fmt.Errorf("%s has no column %s: choose from %s", r.erasure.Table, name, report.Brief(identifiersOf(known)))
	}
	column := known[i]
	if column.Equality() == rowfile.Unmatchable {
		return unmatchable(column)
	}
	values, err := r.request().Values(name, column.Equality().IsText())
	if err != nil {
		return err
	}
	different := map[string]bool{}
	for _, value := range values {
		spelt, isValue := column.Spell(value)
		if !isValue {
			return fmt.Errorf("column %s has type %s: %s", name, column.Type, misspelt[column.Equality()])
		}
		different[column.Fold(spelt)] = true
	}
	r.values[column.Name] = values
	r.conditions = append(r.conditions, erasure.Condition{Column: name, Values: len(different), HasBlanks: len(values) < len(r.erasure.Match[name])})
	return nil
}

var misspelt = map[rowfile.Equality]string{
	rowfile.AsText:         "a value holds a NUL, which no text can: if it comes from a file, save that as UTF-8",
	rowfile.AsCaselessText: "a value holds a NUL, which no text can: if it comes from a file, save that as UTF-8",
	rowfile.AsInteger:      "a value is not such a number: write each in plain digits, and leave out any heading",
	rowfile.AsDecimal:      "a value is not such a number: write each in plain digits, and leave out any heading",
	rowfile.AsBoolean:      "a value is neither true nor false",
	rowfile.AsDate:         "a value is not a date: write each as year-month-day, and leave out any heading",
	rowfile.AsUUID:         "a value is not a UUID: write each as its 32 hexadecimal digits, and leave out any heading",
	rowfile.AsNetwork:      "a value is not an IP address: write each in full, and leave out any heading",
}

func unmatchable(column rowfile.Column) error {
	return fmt.Errorf("column %s has type %s: it cannot be matched exactly: use a column of text, integers, decimals, booleans, dates, UUIDs or IP addresses",
		sqlname.Identifier(column.Name), column.Type)
}

// valuesFor gives the match in terms of some columns. It passes over those of the match that they lack.
func (r *eraser) valuesFor(columns []rowfile.Column) ([]ColumnValues, error) {
	var all []ColumnValues
	for _, column := range columns {
		values, isMatched := r.values[column.Name]
		if !isMatched {
			continue
		}
		if column.Equality() == rowfile.Unmatchable {
			return nil, &report.InputError{Argument: erasure.ArgMatch, Err: unmatchable(column)}
		}
		all = append(all, spellFor(column, values))
	}
	return all, nil
}

// spellFor leaves out the values that a column cannot hold, as when it had another type.
func spellFor(column rowfile.Column, values []string) ColumnValues {
	spelt := ColumnValues{Column: column}
	for _, value := range values {
		value, isValue := column.Spell(value)
		if !isValue {
			continue
		}
		spelt.Values = append(spelt.Values, value)
		// Terraform composes every accent with its letter, so a configuration cannot spell the other form.
		if decomposed := norm.NFD.String(value); decomposed != value {
			spelt.Values = append(spelt.Values, decomposed)
		}
	}
	return spelt
}

// sparing gives the hot match with some days set apart.
func (r *eraser) sparing(days []period.Range) (ValueMatch, error) {
	m := *r.hot
	m.Spared = days
	if len(days) == 0 {
		return m, nil
	}
	return m, m.checkDated()
}

// prepareDelete refuses an erasure that would miss archived rows, or whose delete has a hazard that is not accepted.
func (r *eraser) prepareDelete(ctx context.Context) error {
	if err := r.session.checkErasureReachesArchive(ctx, r.erasure.Table, r.live, r.archive); err != nil || r.hot == nil {
		return err
	}
	m, err := r.sparingHeld(ctx)
	if err != nil {
		return err
	}
	r.deleter, err = r.session.newMatchDeleter(ctx, r.archive, m, r.erasure.AcceptRisks)
	return err
}

func (r *eraser) sparingHeld(ctx context.Context) (ValueMatch, error) {
	if r.archive == nil {
		return *r.hot, nil
	}
	m, err := r.sparing(r.archive.archive().LegalHolds)
	if err != nil {
		return m, err
	}
	m.Selection, err = r.archive.sparingHeld(ctx, m.Selection)
	return m, err
}

func (r *eraser) Count(ctx context.Context) (erasure.Hot, error) {
	if r.hot == nil {
		return erasure.Hot{}, nil
	}
	count, err := r.deleter.count(ctx)
	return erasure.Hot{Erased: count.Free, Left: count.All() - count.Free, Similar: count.Similar, Blocked: r.explainLeft(count)}, err
}

func (r *eraser) explainLeft(left MatchCount) []report.Notice {
	notices := erasure.HeldPeriods(left.Spared, r.hot.Parent != nil)
	if left.Referred == 0 {
		return notices
	}
	tables := lists.Map(r.deleter.match.Obstacles, func(o Obstacle) string { return o.last().From.String() })
	return append(notices, report.Notice{
		Summary: fmt.Sprintf("leaves %s, which others refer to", report.Count(left.Referred, "hot row")),
		Detail: fmt.Sprintf("The rows that refer to them are among those of %s, and an erasure deletes only what it has counted. Erase or delete those first, and the next apply or run does the rest.",
			report.Brief(slices.Compact(slices.Sorted(slices.Values(tables))))),
	})
}

func (r *eraser) CountIn(ctx context.Context, periods []period.Range) (int64, error) {
	if r.hot == nil {
		return 0, nil
	}
	m, err := r.sparing(periods)
	if err != nil {
		return 0, err
	}
	count, err := r.session.source.CountMatches(ctx, m)
	if err != nil {
		return 0, fmt.Errorf("counting the matching rows of %s: %w", m.Name, err)
	}
	return count.Spared, nil
}

func (r *eraser) Commit(ctx context.Context, record erasure.Record) error {
	return r.session.transactOn(ctx, r.erasure.Table, r.archive, r.session.savingErasure(ctx, r.erasure.Table, record))
}

func (r *eraser) Erase(ctx context.Context, record *erasure.Record) (erasure.Hot, error) {
	if r.hot == nil {
		return erasure.Hot{}, r.Commit(ctx, *record)
	}
	r.session.log.InfoContext(ctx, "erasing", "client", r.session.client.Client, "table", r.erasure.Table.String())
	var hot erasure.Hot
	left, err := r.deleter.deleteAll(ctx, func(tx Tx, rows int64) error {
		hot.Erased += rows
		record.HotRows += rows
		return saveErasure(ctx, tx, *record)
	})
	hot.Left = left.All()
	hot.Similar = left.Similar
	hot.Blocked = r.explainLeft(left)
	if left.Free > 0 {
		hot.Blocked = append(hot.Blocked, report.Notice{
			Summary: "leaves " + report.Count(left.Free, "hot row"),
			Detail:  "Matching rows were written meanwhile, or a trigger keeps them. Stop what does that, and apply again.",
		})
	}
	return hot, err
}

func (r *eraser) Matched(ctx context.Context, columns []sqlname.Identifier, hot bool, in []ledger.Slice) ([][]string, error) {
	names := lists.Map(columns, func(name sqlname.Identifier) string { return string(name) })
	found := distinctValues{names: names, rows: map[string][]string{}}
	if hot && r.hot != nil && rowfile.HasAll(r.live.Columns, names) {
		m := *r.hot
		m.Columns = columnsNamed(m.Columns, names)
		if err := r.session.source.ReadMatches(ctx, m, found.from(m.Columns)); err != nil {
			return nil, err
		}
	}
	for _, slice := range in {
		file, err := fileEraser{r}.fetch(ctx, slice)
		if err != nil {
			return nil, err
		}
		if !rowfile.HasAll(file.Columns, slices.Concat(names, r.columns())) {
			continue
		}
		if err := (fileEraser{r}).each(ctx, slice, file, found.from(file.Columns)); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(found.rows)), nil
}

func columnsNamed(columns []rowfile.Column, names []string) []rowfile.Column {
	return lists.Map(names, func(name string) rowfile.Column { return columns[rowfile.Index(columns, name)] })
}

// distinctValues gathers the values of some columns, each combination once. It passes over one that has a null.
type distinctValues struct {
	names []string
	rows  map[string][]string
}

func (d distinctValues) from(columns []rowfile.Column) rowfile.Receiver {
	named := columnsNamed(columns, d.names)
	return func(row rowfile.Row) error {
		texts, isWhole := rowfile.Texts(columns, row, d.names)
		if !isWhole {
			return nil
		}
		for i, column := range named {
			texts[i] = column.Fold(texts[i])
		}
		d.rows[strings.Join(texts, "\x00")] = texts
		return nil
	}
}
