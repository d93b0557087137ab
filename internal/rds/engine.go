// Package rds moves the old days of database tables to Parquet files in S3, and brings them back.
// It has no SQL and no driver: it reaches a database through a Source.
//
// A slice is one file: a bounded number of rows of one day, and one row of a ledger in the same database.
// Four invariants set the order of every write:
//
//   - A DELETE commits only if the rows that it returned have the fingerprint of rows that this process has read back from S3.
//   - The ledger changes in the transaction that deletes or restores the rows, and only by compare-and-set.
//   - A slice is claimed before its file exists, and the file goes only after the ledger has called the slice discarded or expired.
//   - Nothing changes unless the marker in S3 descends from this ledger, so a clone of the database can do no harm.
package rds

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Engine works on any number of clients, for the length of one plan, apply or run.
type Engine struct {
	// Now is the real clock. Whatever was planned, nothing is applied that is not yet due by it.
	Now func() time.Time
	// CatalogID is the account to which the AWS configuration sends Glue's calls, if it names one.
	CatalogID string

	aws     aws.Config
	bucket  *bucket.Client
	catalog *catalog.Client
	log     *slog.Logger
	sources Sources
	// maxReferred bounds the rows that are skipped one by one. Each takes memory, and room in a statement.
	maxReferred int
	// readBack holds the id of each slice whose file this process has read and found right.
	readBack sync.Map
	// lagWait bounds a wait for replicas, and lagTimedOut has the folder of each client whose last wait ran out.
	lagWait     time.Duration
	lagTimedOut sync.Map
}

// New calls nothing. A process shares one bucket client.
func New(config aws.Config, client *bucket.Client, sources Sources, log *slog.Logger) *Engine {
	return &Engine{Now: time.Now, aws: config, bucket: client, catalog: catalog.New(config), log: log, sources: sources, maxReferred: 1_000_000, lagWait: longestLagWait}
}

// session is a connection to one client's database.
type session struct {
	*Engine
	client Archive
	source Source
	// purgedEarlier lists the tables from which a plan has so far found rows to delete. What they refer to may then be free to go as well.
	purgedEarlier []sqlname.Relation
	// sharedSurvey is set in the two sessions of a run's task.
	sharedSurvey *sharedSurvey
	// hasTrail is set once the audit trail is known to exist.
	hasTrail bool
	// hasObjectLock is nil until the bucket has been asked.
	hasObjectLock *bool
}

func (e *Engine) inSession(ctx context.Context, client Archive, work func(*session) error) error {
	login := func(ctx context.Context) (Login, error) { return client.Database.Login(ctx, e.aws) }
	source, err := e.sources[client.Database.Engine](ctx, login)
	if err != nil {
		return err
	}
	defer source.Close(ctx)
	return work(&session{Engine: e, client: client, source: source})
}

// change opens a table's archive once no other process is changing it. Safety does not rest on the lock.
func (s *session) change(ctx context.Context, table Table, work func(*tableArchive) error) error {
	return s.underLock(ctx, table.Name, func() error {
		a, err := s.open(ctx, table)
		if err != nil {
			return err
		}
		a.liftable = archive.HoldSet{}
		if err := a.checkNotNested(ctx); err != nil {
			return err
		}
		if err := a.checkNotRenamed(ctx); err != nil {
			return err
		}
		if err := a.takeOver(ctx); err != nil {
			return err
		}
		return work(a)
	})
}

// underLock keeps other processes from working on a table, and from giving it an archive. A session may take the same lock twice.
func (s *session) underLock(ctx context.Context, table sqlname.Relation, work func() error) error {
	if err := s.lock(ctx, table); err != nil {
		return fmt.Errorf("waiting for any other run on %s to end: %w", table, err)
	}
	defer s.source.Unlock(ctx, table)
	return work()
}

const lockPollInterval = 200 * time.Millisecond

var errLockTaken = errors.New("another run has the lock")

// lock polls for as long as it takes, since a statement that waited would hold back VACUUM.
func (s *session) lock(ctx context.Context, table sqlname.Relation) error {
	endWait := func() {}
	defer func() { endWait() }()
	logWaiting := sync.OnceFunc(func() {
		endWait = report.Busy(ctx, table.String(), report.WaitingForRun)
		s.log.InfoContext(ctx, "waiting for another run", "client", s.client.Client, "table", table.String())
	})
	try := func() (bool, error) {
		locked, err := s.source.TryLock(ctx, table)
		if err != nil {
			return false, backoff.Permanent(err)
		}
		if !locked {
			logWaiting()
			return false, errLockTaken
		}
		return true, nil
	}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(backoff.NewConstantBackOff(lockPollInterval)), backoff.WithMaxElapsedTime(0))
	return err
}
