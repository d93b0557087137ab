// Package redshift moves a table's cold periods from Redshift to S3, and looks after them there.
//
// Each declared object has an Inspect, which only reads, an Apply, which may be killed and repeated, and a Drop,
// which removes definitions and never data. Three invariants set the order of every write:
//
//   - A row is in the hot table or in a slice that the ledger calls purged, never both and never neither.
//   - The ledger changes only by compare-and-set, so whoever acts on an old reading changes nothing.
//   - A file is deleted only after the ledger has been read back and calls its slice discarded or expired.
package redshift

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/semaphore"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

// Services are the clients that every warehouse of a provider shares.
type Services struct {
	Bucket  *bucket.Client
	Catalog *catalog.Client
	// CatalogID is the account to which the AWS configuration sends Glue's calls, if it names one.
	CatalogID string
	Log       *slog.Logger
	// Now is the real clock. Whatever was planned, nothing is applied that is not yet due by it.
	Now func() time.Time
}

// NewServices calls nothing.
func NewServices(config aws.Config, log *slog.Logger) Services {
	return Services{Bucket: bucket.New(config), Catalog: catalog.New(config), Log: log, Now: time.Now}
}

// Engine works on one warehouse, for the length of one plan or one apply.
type Engine struct {
	Services
	warehouse *warehouse.Client
	store     *store.Store
	identity  *memo.Value[string]
	// planCache is the cache of every engine that Planning gives.
	planCache *memo.Cache
	// cache is nil except in such an engine.
	cache *memo.Cache
	// plannedTables is nil except in an engine that Seeing gives.
	plannedTables func() []Table
	// plannedAt is zero except in an engine that BatchingCountsAt gives.
	plannedAt time.Time
	// adopted is set once this apply has adopted an archive, and so set slices aside that no plan has shown.
	adopted atomic.Bool

	mu    sync.Mutex
	turns map[sqlname.Relation]*semaphore.Weighted
	// approvedTiers lets a policy tier what it archives, when this apply has already run the table's tiers.
	approvedTiers map[sqlname.Relation]archive.Cutoffs
	approvedTTLs  []approvedTTL
	// postponed has the periods that the policy of each table leaves to the next apply.
	postponed map[sqlname.Relation][]period.Period
	// warmed has the periods of each table whose cold slices this apply has brought back.
	warmed map[sqlname.Relation][]period.Period
}

// New calls nothing. The engines of one warehouse share a store.
func New(services Services, client *warehouse.Client, records *store.Store) *Engine {
	return &Engine{
		Services:      services,
		warehouse:     client,
		store:         records,
		identity:      memo.NewValue[string](),
		planCache:     &memo.Cache{},
		turns:         map[sqlname.Relation]*semaphore.Weighted{},
		approvedTiers: map[sqlname.Relation]archive.Cutoffs{},
		postponed:     map[sqlname.Relation][]period.Period{},
		warmed:        map[sqlname.Relation][]period.Period{},
	}
}

// Warehouse gives the engine's client, with the engine's cache if it has one.
func (e *Engine) Warehouse() *warehouse.Client { return e.warehouse }

// withStore gives an engine that has this one's clients and caches, another store, and no record of this apply.
func (e *Engine) withStore(records *store.Store) *Engine {
	derived := New(e.Services, e.warehouse, records)
	derived.identity = e.identity
	derived.planCache = e.planCache
	derived.cache = e.cache
	derived.plannedTables = e.plannedTables
	derived.plannedAt = e.plannedAt
	return derived
}

// takeTurn keeps the resources of one apply from overtaking each other on a table. Safety does not rest on it.
func (e *Engine) takeTurn(ctx context.Context, table sqlname.Relation) (release func(), err error) {
	e.mu.Lock()
	turn, known := e.turns[table]
	if !known {
		turn = semaphore.NewWeighted(1)
		e.turns[table] = turn
	}
	e.mu.Unlock()

	if err := turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { turn.Release(1) }, nil
}
