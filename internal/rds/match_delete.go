package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// matchDeleter deletes the matches of a hot table, with no copy.
type matchDeleter struct {
	session *session
	// archive is nil for a table that has none.
	archive     *tableArchive
	match       ValueMatch
	acceptRisks []Risk
	// keys are the foreign keys to the table.
	keys []Reference
}

// newMatchDeleter refuses a delete with a hazard that is not accepted. A row that another refers to stays, so no cascade takes a row.
func (s *session) newMatchDeleter(ctx context.Context, a *tableArchive, m ValueMatch, acceptRisks []Risk) (matchDeleter, error) {
	if err := s.checkNoHoldSelectsFrom(ctx, m.Name); err != nil {
		return matchDeleter{}, err
	}
	keys, err := s.source.References(ctx, m.Name)
	if err != nil {
		return matchDeleter{}, err
	}
	d := matchDeleter{session: s, archive: a, match: m, acceptRisks: acceptRisks, keys: keys}
	d.match.Obstacles = lists.Map(s.client.referencesTo(m.Name, keys), func(r Reference) Obstacle { return Obstacle{Path: Path{r}} })
	return d, d.checkHazards(ctx, s.source)
}

// referencesTo gives the keys whose rows the user can read, and each time_from that no key enforces.
func (c Archive) referencesTo(table sqlname.Relation, keys []Reference) []Reference {
	references := lists.Reject(keys, func(key Reference) bool { return key.Hidden })
	links := c.links()
	for _, child := range links.Children(table) {
		if link := linkOf(child, links[child], keys); !link.IsEnforced() {
			references = append(references, link)
		}
	}
	return references
}

func (d matchDeleter) checkHazards(ctx context.Context, db Inspector) error {
	guards := lists.Map(d.match.Obstacles, Obstacle.last)
	hazards, err := db.ArchiveHazards(ctx, Table{Name: d.match.Name, Purge: PurgeDelete, AcceptRisks: d.acceptRisks}, guards)
	if err != nil || len(hazards) == 0 {
		return err
	}
	return report.InputErrorf("table", "refusing to delete from %s: %s", d.match.Name, withoutPurgeAdvice.ReplaceAllString(joinHazards(hazards), ""))
}

func (d matchDeleter) count(ctx context.Context) (MatchCount, error) {
	count, err := d.session.source.CountMatches(ctx, d.match)
	if err != nil {
		return count, fmt.Errorf("counting the matching rows of %s: %w", d.match.Name, err)
	}
	return count, nil
}

// deleteAll deletes a chunk at a time until none is free, and counts what is then left. It calls record in each transaction,
// also in the last, which takes nothing. After an error, the last call may have been rolled back.
func (d matchDeleter) deleteAll(ctx context.Context, record func(tx Tx, rows int64) error) (left MatchCount, err error) {
	if d.archive == nil || len(d.archive.ledger.Totals) == 0 {
		return d.deleteChunks(ctx, record)
	}
	going, err := d.countByDay(ctx)
	if err != nil {
		return left, err
	}
	err = d.archive.withLoweredTotals(ctx, going, func() (stayed map[period.Period]int64, err error) {
		left, err = d.deleteChunks(ctx, record)
		if err != nil || left.Referred == 0 {
			return nil, err
		}
		return d.countByDay(ctx)
	})
	return left, err
}

// countByDay counts the matches that are not spared.
func (d matchDeleter) countByDay(ctx context.Context) (map[period.Period]int64, error) {
	if err := d.match.checkDated(); err != nil {
		return nil, err
	}
	return d.session.source.CountMatchesByDay(ctx, d.match)
}

func (d matchDeleter) deleteChunks(ctx context.Context, record func(tx Tx, rows int64) error) (left MatchCount, err error) {
	client := d.session.client
	for {
		rows, err := d.deleteChunk(ctx, record)
		if errors.Is(err, ErrLocked) {
			return left, report.Incomplete(fmt.Sprintf("Some matching rows of %s were locked, and are still in the database. The next apply or run tries again.", d.match.Name))
		}
		if errors.Is(err, ErrReferenced) {
			return left, report.Incomplete(fmt.Sprintf("A foreign key keeps matching rows in %s: %s. Erase the rows that refer to them first.", d.match.Name, err))
		}
		if err != nil {
			return left, fmt.Errorf("deleting the matching rows of %s: %w", d.match.Name, err)
		}
		if rows == 0 {
			return d.count(ctx)
		}
		if err := smithytime.SleepWithContext(ctx, client.Pause); err != nil {
			return left, err
		}
	}
}

func (d matchDeleter) deleteChunk(ctx context.Context, record func(tx Tx, rows int64) error) (deleted int64, err error) {
	if err := d.session.awaitReplicas(ctx); err != nil {
		return 0, err
	}
	client := d.session.client
	err = d.session.transactOn(ctx, d.match.Name, d.archive, func(tx Tx) ([]trail.Event, error) {
		if err := d.lockTable(ctx, tx); err != nil {
			return nil, err
		}
		deleted, err = tx.DeleteMatches(ctx, d.match, client.ChunkRows)
		if err != nil {
			return nil, err
		}
		if err := record(tx, deleted); err != nil {
			return nil, err
		}
		// The delete may have waited for a lock, and an apply may have changed the settings meanwhile.
		return []trail.Event{trail.Deleted(trail.Erasure, d.match.Name, nil, deleted)}, client.checkUnchanged(ctx)
	})
	return deleted, err
}

// lockTable checks again, under a lock that keeps it so, all that the match was built from.
func (d matchDeleter) lockTable(ctx context.Context, tx Tx) error {
	name := d.match.Name
	if err := tx.LockTable(ctx, name, d.session.client.LockTimeout); err != nil {
		return err
	}
	if err := d.match.CheckUnchanged(ctx, tx); err != nil {
		return err
	}
	keys, err := tx.References(ctx, name)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(keys, d.keys, Reference.equal) {
		return fmt.Errorf("the foreign keys to %s were changed meanwhile; nothing is lost: run again", name)
	}
	return d.checkHazards(ctx, tx)
}

// transactOn moves the table's ledger on if it has one, so that no copy that was made before a deletion can be committed.
// It gives way to a hold that is declared while the deletion runs.
func (s *session) transactOn(ctx context.Context, table sqlname.Relation, a *tableArchive, deletion effect) error {
	var known archive.HoldSet
	if a != nil {
		known = a.holds()
	}
	do := func(tx Tx) ([]trail.Event, error) {
		events, err := deletion(tx)
		if err != nil {
			return nil, err
		}
		return events, s.checkNoNewHold(ctx, table, known)
	}
	if a != nil {
		return a.transact(ctx, nil, nil, do)
	}
	return s.commitRecorded(ctx, func() (Tx, error) { return s.source.BeginUnrecorded(ctx) }, nil, do)
}
