package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Search asks for the archived rows of some days that meet every condition.
type Search struct {
	Table      sqlname.Relation
	Days       period.Range
	Conditions []rowfile.Condition
	Limit      int
}

// Match is a row that was found.
type Match struct {
	Day    period.Period `json:"day"`
	State  ledger.State  `json:"state"`
	File   string        `json:"file"`
	Values rowfile.Found `json:"values"`
}

// Matches is the outcome of a search, oldest day first.
type Matches struct {
	Columns []string `json:"columns"`
	Rows    []Match  `json:"rows"`
	// More is set if the limit cut the search short.
	More bool `json:"more"`
	// Frozen lists the days that have a file which may hold a match and is in Glacier.
	Frozen []period.Period `json:"frozen_days,omitempty"`
	// Doubts say why there may be more matches than were found.
	Doubts      []string `json:"doubts,omitempty"`
	Files       int64    `json:"files"`
	FilesOpened int64    `json:"files_opened"`
	BytesRead   int64    `json:"bytes_read"`
}

// addFile adds the outcome of the search of one file.
func (m *Matches) addFile(one Matches) {
	m.Rows = append(m.Rows, one.Rows...)
	m.Frozen = slices.Compact(append(m.Frozen, one.Frozen...))
	m.Files++
	m.FilesOpened += one.FilesOpened
	m.BytesRead += one.BytesRead
}

// sliceMatches is the outcome for one file.
type sliceMatches struct {
	Matches
	shape fileShape
}

const concurrentSearches = 16

var errEnough = errors.New("the limit is reached")

// Lookup searches one table's archive. It goes by the marker, and so needs no database.
func (e *Engine) Lookup(ctx context.Context, folder bucket.Location, s Search) (Matches, error) {
	at, m, err := e.findMarker(ctx, folder, s.Table)
	if err != nil {
		return Matches{}, err
	}
	if !m.exists() {
		return Matches{}, fmt.Errorf("%s holds no archive: check the location, the client and the table", at)
	}
	all := Matches{Columns: namesOf(m.Files), Rows: []Match{}}
	for _, condition := range s.Conditions {
		if !slices.Contains(all.Columns, condition.Column) {
			return all, fmt.Errorf("no file of %s has a column %s: choose among %s", s.Table, sqlname.Identifier(condition.Column), report.Brief(identifiersOf(m.Files)))
		}
	}
	kept := lists.Filter(m.ledger().Slices(ledger.Kept...), func(slice ledger.Slice) bool { return s.Days.Contains(slice.Period) })
	var shapes []fileShape
	for batch := range slices.Chunk(kept, concurrentSearches) {
		each := make([]sliceMatches, len(batch))
		group, ctx := errgroup.WithContext(ctx)
		for i, slice := range batch {
			group.Go(func() error { return e.searchSlice(ctx, at, slice, s, &each[i]) })
		}
		if err := group.Wait(); err != nil {
			return all, err
		}
		for _, one := range each {
			shapes = append(shapes, one.shape)
			all.addFile(one.Matches)
		}
		if len(all.Rows) > s.Limit {
			all.More = true
			all.Rows = all.Rows[:s.Limit]
			break
		}
	}
	all.Doubts, err = e.doubtsOf(ctx, at, m, s.Conditions, shapes)
	return all, err
}

func (e *Engine) searchSlice(ctx context.Context, at bucket.Location, slice ledger.Slice, s Search, found *sliceMatches) error {
	key := at.Key(rowsPath(slice.SliceID))
	found.shape.day = slice.Period
	size, possible, err := e.mayContain(ctx, at, slice.SliceID, s.Conditions, &found.shape)
	if err != nil || !possible {
		return err
	}
	object := &remoteFile{size: size, get: func(start, length int64) ([]byte, error) {
		body, err := e.bucket.GetRange(ctx, at.Bucket, key, start, length)
		found.BytesRead += int64(len(body))
		return body, err
	}}
	err = found.search(object, Match{Day: slice.Period, State: slice.State, File: at.URL(key)}, s)
	switch {
	case errors.Is(err, bucket.ErrFrozen):
		found.Frozen = append(found.Frozen, slice.Period)
	case errors.Is(err, bucket.ErrNotFound) && !slice.State.IsOnlyCopy():
		// A run may just have replaced this copy, which the marker does not call the only place of its rows.
	case err != nil && !errors.Is(err, errEnough):
		return fmt.Errorf("searching %s: %w", at.URL(key), err)
	}
	return nil
}

// search adds the matching rows of a file, each with the day, the state and the address of origin.
func (found *sliceMatches) search(object *remoteFile, origin Match, s Search) error {
	file, err := rowfile.Open(object, object.size)
	if err != nil {
		return err
	}
	found.FilesOpened++
	found.shape.columns = file.Columns
	return file.Find(s.Conditions, func(values rowfile.Found) error {
		origin.Values = values
		found.Rows = append(found.Rows, origin)
		if len(found.Rows) > s.Limit {
			return errEnough
		}
		return nil
	})
}

// mayContain asks a slice's receipt whether its file can have a match, and how large that file is. It gives the shape the columns that the receipt names.
func (e *Engine) mayContain(ctx context.Context, at bucket.Location, id ledger.SliceID, conditions []rowfile.Condition, shape *fileShape) (size int64, possible bool, err error) {
	r, err := e.readReceipt(ctx, at, id)
	if err == nil {
		shape.columns = r.Columns
		possible, err = r.MayHold(conditions)
		return r.File.Size, possible, err
	}
	if !archive.IsLost(err) {
		return 0, false, err
	}

	// The file describes itself. Only its size is needed.
	objects, err := e.bucket.List(ctx, at.Sub(id.String()))
	if err != nil {
		return 0, false, err
	}
	key := at.Key(rowsPath(id))
	object, found := lists.Find(objects, func(o bucket.Object) bool { return o.Key == key })
	if !found {
		return 0, false, fmt.Errorf("%s is missing: if a run has just removed it, search again", at.URL(key))
	}
	return object.Size, true, nil
}
