package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A row of a table with time_from has no time without its parent: it could never be archived, held by its period or restored.
// So an erasure deletes nothing while a matching row has a child, hot or archived.

// Child is a table that takes its time from the erased one.
type Child struct {
	Table sqlname.Relation
	Link  family.Link
	// Open gives a pass over the child's rows that have some exact values. It is only searched.
	Open func(ctx context.Context, match map[sqlname.Identifier][]string) (*Pass, error)
}

// keysAtOnce keeps the values of one search within a statement of any engine.
const keysAtOnce = 250

// depth says which of the slices that a plan cannot read are looked at.
type depth bool

const (
	asPlan  depth = false
	asApply depth = true
)

// findChildren says which children are in the way. An apply also asks for those of their files that are frozen.
func (p *Pass) findChildren(ctx context.Context, s search, how depth) ([]report.Notice, error) {
	children, err := p.Table.Children(ctx)
	if err != nil {
		return nil, err
	}
	parents := lists.Reject(s.matching, s.held.Has)
	if how == asApply {
		parents = slices.Concat(parents, s.thaw.Ready)
	}
	var notices []report.Notice
	for _, child := range children {
		found, err := p.findChildrenIn(ctx, child, parents, how)
		if fault, isInput := errors.AsType[*report.InputError](err); isInput {
			return nil, report.Problemf("The erasure cannot tell whether its rows have children in %s: %s.", child.Table, fault)
		}
		if err != nil {
			return nil, err
		}
		notices = append(notices, found...)
	}
	return notices, nil
}

func (p *Pass) findChildrenIn(ctx context.Context, child Child, parents []ledger.Slice, how depth) ([]report.Notice, error) {
	own := child.Link.Columns()
	keys, err := p.Table.Matched(ctx, lists.Map(own, func(name sqlname.Identifier) sqlname.Identifier { return child.Link.On[name] }), true, parents)
	if err != nil {
		return nil, fmt.Errorf("reading the keys of the matching rows: %w", err)
	}
	slices.SortFunc(keys, slices.Compare)
	withChildren := 0
	var unsearched []ledger.Slice
	for some := range slices.Chunk(slices.CompactFunc(keys, slices.Equal), keysAtOnce) {
		match := map[sqlname.Identifier][]string{}
		for i, name := range own {
			match[name] = lists.Map(some, func(key []string) string { return key[i] })
		}
		pass, err := child.Open(ctx, match)
		if err != nil {
			return nil, err
		}
		readable, unread, err := p.sortChildSlices(ctx, pass, parents, how)
		if err != nil {
			return nil, err
		}
		unsearched = append(ledger.Without(unsearched, unread), unread...)
		found, err := pass.Table.Matched(ctx, own, true, readable)
		if err != nil {
			return nil, fmt.Errorf("searching %s: %w", child.Table, err)
		}
		// With several columns, the search also finds the values in other combinations.
		withChildren += len(lists.Filter(some, func(key []string) bool {
			return slices.ContainsFunc(found, func(other []string) bool { return slices.Equal(key, other) })
		}))
	}
	return child.explain(withChildren, unsearched), nil
}

// sortChildSlices gives the child's slices that have matches or are ready to be read, and those that may have some and cannot be read.
func (p *Pass) sortChildSlices(ctx context.Context, child *Pass, parents []ledger.Slice, how depth) (readable, unread []ledger.Slice, err error) {
	s, files, err := child.locate(ctx)
	if err != nil || len(s.Unread)+len(s.damaged) == 0 {
		return s.matching, nil, err
	}
	mayMatch, err := p.mayBeChildren(ctx, slices.Concat(s.Unread, s.damaged), parents)
	if err != nil {
		return nil, nil, err
	}
	stored := child.Archive.Files()
	thaw, err := stored.SurveyThaw(ctx, ledger.Without(mayMatch, s.damaged), files)
	if err != nil {
		return nil, nil, err
	}
	unread = ledger.Without(mayMatch, thaw.Ready)
	if how == asPlan {
		return s.matching, unread, nil
	}
	err = thaw.Request(ctx, stored.Bucket, p.Request.Retrieval)
	if _, isAwaited := errors.AsType[report.Incomplete](err); err != nil && !isAwaited {
		return nil, nil, err
	}
	return slices.Concat(s.matching, thaw.Ready), unread, nil
}

// mayBeChildren picks the slices of the periods in which a parent may match. A table with no archive has no periods of its own.
func (p *Pass) mayBeChildren(ctx context.Context, candidates, parents []ledger.Slice) ([]ledger.Slice, error) {
	if p.Archive == nil {
		return candidates, nil
	}
	hot, err := p.countHotMatchesOf(ctx, candidates)
	if err != nil || hot > 0 {
		return candidates, err
	}
	periods := ledger.PeriodsOf(parents)
	return lists.Filter(candidates, func(slice ledger.Slice) bool { return slices.Contains(periods, slice.Period) }), nil
}

func (c Child) explain(parents int, unsearched []ledger.Slice) []report.Notice {
	if parents > 0 {
		return []report.Notice{{
			Summary: fmt.Sprintf("erases nothing while %s has children of %s", c.Table, report.Count(parents, "matching row")),
			Detail: fmt.Sprintf("They take their time from those rows, and could never be archived or restored without them. Erase them first, such as by %s, "+
				"with an erasure that this one depends on. The next apply or run then does the rest.", report.Brief(c.Link.Columns())),
		}}
	}
	if len(unsearched) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("erases nothing until %s of %s can be read", ledger.SpanOf(unsearched), c.Table),
		Detail:  "Those files are frozen or damaged, and may have children of matching rows. An apply asks S3 for the frozen ones, and the next apply or run searches them.",
	}}
}
