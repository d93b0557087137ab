package redshift

import (
	"context"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
)

// ttlArchive is the ttl.Archive of a table in Redshift.
type ttlArchive struct {
	sliceFilter
	rule TTL
	hot  redshiftsql.Source
}

func (t ttlArchive) Files() archive.Archive { return t.archive.files() }

func (t ttlArchive) Renames() string { return warehouseSieve{t.archive}.Renames() }

func (t ttlArchive) CountHot(ctx context.Context, p period.Period) (int64, error) {
	return t.archive.countHotIn(ctx, p)
}

// countHotIn counts all the hot rows of a period.
func (a *tableArchive) countHotIn(ctx context.Context, p period.Period) (int64, error) {
	hot := a.hotTableOf(p)
	rows, err := a.warehouse.Query(ctx, hot.Unconditional().CountHot([]period.Period{p}))
	if err != nil {
		return 0, fmt.Errorf("counting the rows of %s: %w", hot.Table, err)
	}
	return rows[0].Int(0)
}

func (t ttlArchive) CountHeld(ctx context.Context, before period.Period) (int64, error) {
	rows, err := t.archive.warehouse.Query(ctx, t.hot.CountHeld(before))
	if err != nil {
		return 0, fmt.Errorf("counting the held rows of %s: %w", t.rule.Table, err)
	}
	return rows[0].Int(0)
}

func (t ttlArchive) Searched(ctx context.Context) ([]archive.Mark, error) {
	return t.archive.engine.searched(ctx, t.rule.ID())
}

func (t ttlArchive) SetSearched(ctx context.Context, marks []archive.Mark) error {
	return t.archive.engine.setSearched(ctx, t.rule.ID(), marks)
}

// marksPerPage keeps a page inside the size of a declaration.
const marksPerPage = 3000

// searchedPage has some of the marks of a TTL, or of an expiry under row holds. Each mark holds by itself, so the pages need not change together.
type searchedPage struct {
	Owner string         `json:"ttl"`
	Page  int            `json:"page"`
	Marks []archive.Mark `json:"marks"`
}

func (p searchedPage) Key() store.Key {
	return store.Key{Kind: store.KindTTLSearch, Name: fmt.Sprintf("%s#%d", p.Owner, p.Page)}
}

func (e *Engine) searchedPages(ctx context.Context, owner string) ([]searchedPage, error) {
	all, err := store.AllDeclared[searchedPage](ctx, e.store)
	return lists.Filter(all, func(p searchedPage) bool { return p.Owner == owner }), err
}

func (e *Engine) searched(ctx context.Context, owner string) (marks []archive.Mark, err error) {
	pages, err := e.searchedPages(ctx, owner)
	for _, page := range pages {
		marks = append(marks, page.Marks...)
	}
	return marks, err
}

func (e *Engine) setSearched(ctx context.Context, owner string, marks []archive.Mark) error {
	stored, err := e.searchedPages(ctx, owner)
	if err != nil {
		return err
	}
	pages := slices.Collect(slices.Chunk(marks, marksPerPage))
	for i, page := range pages {
		if err := e.store.Declare(ctx, searchedPage{Owner: owner, Page: i, Marks: page}); err != nil {
			return err
		}
	}
	for _, spare := range lists.Filter(stored, func(p searchedPage) bool { return p.Page >= len(pages) }) {
		if err := e.store.Withdraw(ctx, spare); err != nil {
			return err
		}
	}
	return nil
}
