package redshift

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/sqlname"
)

const (
	ledgersPerRead = 25
	// peersReadTime keeps a ledger that is locked from holding up the plans of other tables, and their ledgers with them.
	peersReadTime = 10 * time.Second
)

// Planning gives an engine whose inspections share what they read, with each other and with those of every other
// engine that it gives. Its reads are never refreshed, so call no Apply or Drop on it.
func (e *Engine) Planning() *Engine {
	planning := e.withStore(e.store)
	planning.cache = e.planCache
	planning.warehouse = e.warehouse.WithCache(e.planCache, planning.declaredRelations)
	planning.Bucket = e.Bucket.WithCache(e.planCache)
	return planning
}

// ListingGlueTables gives, from an engine that Planning gave, one that reads the Glue tables of many archives in one call.
func (e *Engine) ListingGlueTables() *Engine {
	listing := e.withStore(e.store)
	listing.Catalog = e.Catalog.WithCache(e.cache, e.archivesInGlue)
	return listing
}

// archivesInGlue names the Glue tables of the declared archives. It leaves errors to the code that reads each.
func (e *Engine) archivesInGlue(ctx context.Context) []catalog.TableName {
	archives, _ := e.Archives(ctx)
	var names []catalog.TableName
	for _, t := range archives {
		if name, err := e.External().GlueName(ctx, t.Name); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// declaredRelations lists the source tables and the views.
func (e *Engine) declaredRelations(ctx context.Context) ([]sqlname.Relation, error) {
	sources, err := e.declaredSources(ctx)
	if err != nil {
		return nil, err
	}
	views, err := store.AllDeclared[createdView](ctx, e.store)
	return append(lists.Map(views, func(v createdView) sqlname.Relation { return v.Name }), sources...), err
}

func (e *Engine) declaredSources(ctx context.Context) ([]sqlname.Relation, error) {
	type key struct{}
	return memo.Share(ctx, e.cache, key{}, func(ctx context.Context) ([]sqlname.Relation, error) {
		archives, err := e.Archives(ctx)
		return lists.Map(archives, func(t Table) sqlname.Relation { return t.Source.Table }), err
	})
}

// records are the two accounts of an archive.
type records struct {
	marker marker
	ledger store.Ledger
}

// readRecords reads the marker first. It is written after the ledger, so it can be ahead only if the ledger went back.
func (e *Engine) readRecords(ctx context.Context, at bucket.Location, source sqlname.Relation) (records, error) {
	type key struct {
		at     bucket.Location
		source sqlname.Relation
	}
	return memo.Share(ctx, e.cache, key{at, source}, func(ctx context.Context) (r records, err error) {
		r.marker, err = e.readMarker(ctx, at)
		if err != nil {
			return r, err
		}
		if !r.marker.exists() {
			r.ledger, err = e.store.LoadIfAny(ctx, source)
			return r, err
		}
		// A ledger that was read earlier will do only if the marker shows no change since.
		r.ledger = e.ledgerAmongPeers(ctx, source)
		if !r.ledger.Exists() || r.ledger.Token != r.marker.Token {
			r.ledger, err = e.store.Load(ctx, source)
		}
		return r, err
	})
}

// ledgerAmongPeers reads a plan's ledgers many to a statement, since an account may fetch only 20 results a second.
// It gives the zero value if anything is in the way: the table's own read then reports its own error, and no other's.
func (e *Engine) ledgerAmongPeers(ctx context.Context, source sqlname.Relation) store.Ledger {
	if e.cache == nil {
		return store.Ledger{}
	}
	sources, _ := e.declaredSources(ctx)
	for peers := range slices.Chunk(sources, ledgersPerRead) {
		if slices.Contains(peers, source) {
			type key struct{ first sqlname.Relation }
			ledgers, _ := memo.Share(ctx, e.cache, key{peers[0]}, func(ctx context.Context) (map[sqlname.Relation]store.Ledger, error) {
				ctx, cancel := context.WithTimeout(ctx, peersReadTime)
				defer cancel()
				// A failure is shared too, so that it is not tried for each table.
				rows, _ := e.warehouse.QueryShared(ctx, e.store.SelectEach(peers))
				ledgers, _ := store.ParseEach(peers, rows)
				return ledgers, nil
			})
			return ledgers[source]
		}
	}
	return store.Ledger{}
}
