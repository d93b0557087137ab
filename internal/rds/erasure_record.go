package rds

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
	"terraform-provider-retention/internal/trail"
)

// An erasure's record is kept in the database, and so are its values while it waits: a bucket would keep their old versions.

// RecordKind tells apart the records that a source keeps beside the ledgers.
type RecordKind string

// The kinds of record.
const (
	erasureKind        RecordKind = "erasure"
	awaitedErasureKind RecordKind = "awaited_erasure"
	erasureValuesKind  RecordKind = "erasure_values"
)

// IsPrivate is true of the records that have values of rows. A source keeps them where default privileges let no one read them.
func (k RecordKind) IsPrivate() bool { return k == erasureValuesKind }

// loadRecords reads the records of one kind whose names have a prefix, in order of name.
func loadRecords[T any](ctx context.Context, source Source, kind RecordKind, prefix string) ([]T, error) {
	bodies, err := source.LoadRecords(ctx, kind, prefix)
	if err != nil {
		return nil, fmt.Errorf("reading the records of kind %s: %w", kind, err)
	}
	records := make([]T, len(bodies))
	for i, body := range bodies {
		if err := strictjson.Unmarshal(body, &records[i]); err != nil {
			return nil, fmt.Errorf("reading a record of kind %s: %w", kind, err)
		}
	}
	return records, nil
}

func putRecord[T any](ctx context.Context, tx Tx, kind RecordKind, name string, record T) error {
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return tx.PutRecord(ctx, kind, name, body)
}

// changeRecords is for a transaction that touches no row and no ledger.
func (s *session) changeRecords(ctx context.Context, change func(Tx) error) error {
	begin := func() (Tx, error) { return s.source.BeginUnrecorded(ctx) }
	return s.commitRecorded(ctx, begin, nil, func(tx Tx) ([]trail.Event, error) { return nil, change(tx) })
}

// savingErasure also forgets the values of an erasure that is complete.
func (s *session) savingErasure(ctx context.Context, table sqlname.Relation, record erasure.Record) effect {
	return func(tx Tx) ([]trail.Event, error) {
		if err := saveErasure(ctx, tx, record); err != nil || !record.IsComplete() {
			return nil, err
		}
		return []trail.Event{record.Completion(table)}, s.stopAwaiting(ctx, tx, record.Name)
	}
}

func saveErasure(ctx context.Context, tx Tx, record erasure.Record) error {
	return putRecord(ctx, tx, erasureKind, record.Name, record)
}

// stopAwaiting touches the private records only if the erasure was waiting, since another user may own them.
func (s *session) stopAwaiting(ctx context.Context, tx Tx, name string) error {
	awaited, err := s.source.LoadRecords(ctx, awaitedErasureKind, name)
	if err != nil || len(awaited) == 0 {
		return err
	}
	if err := tx.PutRecord(ctx, erasureValuesKind, name, nil); err != nil {
		return err
	}
	return tx.PutRecord(ctx, awaitedErasureKind, name, nil)
}

// erasureRecord gives the zero record for an erasure that has not begun.
func (s *session) erasureRecord(ctx context.Context, x Erasure) (erasure.Record, error) {
	name := x.Name(s.client.Folder())
	records, err := loadRecords[erasure.Record](ctx, s.source, erasureKind, name)
	record, _ := lists.Find(records, func(r erasure.Record) bool { return r.Name == name })
	return record, err
}

// FindErasureRecord gives the zero record for an erasure that has not begun.
func (e *Engine) FindErasureRecord(ctx context.Context, client Archive, x Erasure) (record erasure.Record, err error) {
	err = e.inSession(ctx, client, func(s *session) (err error) {
		record, err = s.erasureRecord(ctx, x)
		return err
	})
	return record, err
}

// IdentifyErasure gives the ID for an erasure that has none.
func (e *Engine) IdentifyErasure(ctx context.Context, client Archive, x Erasure) (id string, err error) {
	request := x.request(client.Folder())
	err = e.inSession(ctx, client, func(s *session) error {
		records, err := loadRecords[erasure.Record](ctx, s.source, erasureKind, request.Table)
		id = request.Identify(records)
		return err
	})
	return id, err
}

// awaitedErasure is stored only while something is in its way, so that a run can finish it. Its match is a record of its own.
type awaitedErasure struct {
	Erasure
	Folder bucket.Location `json:"folder"`
	// Database is the one that it was applied for. It does not pass to a copy that adopts the archive.
	Database string `json:"database"`
}

func (s *session) await(ctx context.Context, x Erasure) error {
	folder := s.client.Folder()
	if err := s.stopFirstRelease(ctx, s.client); err != nil {
		return err
	}
	return s.changeRecords(ctx, func(tx Tx) error {
		if err := putRecord(ctx, tx, erasureValuesKind, x.Name(folder), x.Match); err != nil {
			return err
		}
		return putRecord(ctx, tx, awaitedErasureKind, x.Name(folder), awaitedErasure{Erasure: x, Folder: folder, Database: s.client.Database.Identity()})
	})
}

// withStoredMatch completes an erasure that was listed as waiting. It gives way if an apply has finished, changed or withdrawn it since.
func (s *session) withStoredMatch(ctx context.Context, x Erasure) (Erasure, error) {
	awaited, err := s.awaitedErasures(ctx)
	if err != nil {
		return x, err
	}
	matches, err := loadRecords[map[sqlname.Identifier][]string](ctx, s.source, erasureValuesKind, x.Name(s.client.Folder()))
	if err != nil {
		return x, err
	}
	if len(matches) == 0 || !slices.ContainsFunc(awaited, func(stored Erasure) bool { return reflect.DeepEqual(stored, x) }) {
		return x, ledger.ErrRedeclared
	}
	x.Match = matches[0]
	return x, nil
}

// awaitedErasures gives them without their matches.
func (s *session) awaitedErasures(ctx context.Context) ([]Erasure, error) {
	folder := s.client.Folder()
	stored, err := loadRecords[awaitedErasure](ctx, s.source, awaitedErasureKind, folder.String())
	own := lists.Filter(stored, func(x awaitedErasure) bool { return x.Folder == folder && x.Database == s.client.Database.Identity() })
	return lists.Map(own, func(x awaitedErasure) Erasure { return x.Erasure }), err
}

// withdrawAwaitedErasures keeps a run from finishing the erasures of a snapshot, which may have been destroyed since.
// Those that still stand are not complete, so the next apply stores them again.
func (s *session) withdrawAwaitedErasures(ctx context.Context) error {
	folder := s.client.Folder()
	stored, err := loadRecords[awaitedErasure](ctx, s.source, awaitedErasureKind, folder.String())
	if err != nil || len(stored) == 0 {
		return err
	}
	return s.changeRecords(ctx, func(tx Tx) error {
		for _, x := range lists.Filter(stored, func(x awaitedErasure) bool { return x.Folder == folder }) {
			if err := s.stopAwaiting(ctx, tx, x.Name(folder)); err != nil {
				return err
			}
		}
		return nil
	})
}

// DropErasure keeps the record, with nothing in it that follows from the values.
func (e *Engine) DropErasure(ctx context.Context, client Archive, x Erasure) error {
	return e.inSession(ctx, client, func(s *session) error {
		return s.underLock(ctx, x.Table, func() error { return s.forgetErasure(ctx, x) })
	})
}

func (s *session) forgetErasure(ctx context.Context, x Erasure) error {
	record, err := s.erasureRecord(ctx, x)
	if err != nil || record.IsComplete() {
		return err
	}
	return s.changeRecords(ctx, func(tx Tx) error {
		if err := s.stopAwaiting(ctx, tx, x.Name(s.client.Folder())); err != nil {
			return err
		}
		if record.Name == "" {
			return nil
		}
		record.MatchDigest = ""
		return saveErasure(ctx, tx, record)
	})
}

// unfinishedErasures counts by table those that have begun or are waiting. It leaves out those that were destroyed, whose records have lost their digest.
func (s *session) unfinishedErasures(ctx context.Context) (map[string]int, error) {
	folder := s.client.Folder()
	awaited, err := s.awaitedErasures(ctx)
	if err != nil {
		return nil, err
	}
	records, err := loadRecords[erasure.Record](ctx, s.source, erasureKind, folder.String())
	if err != nil {
		return nil, err
	}
	names := lists.Map(awaited, func(x Erasure) string { return x.Name(folder) })
	for _, record := range records {
		if record.MatchDigest != "" && !slices.Contains(names, record.Name) {
			names = append(names, record.Name)
		}
	}
	counts := map[string]int{}
	for _, name := range names {
		counts[strings.TrimPrefix(name[:strings.LastIndex(name, "/")], folder.String())]++
	}
	return counts, nil
}
