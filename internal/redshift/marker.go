package redshift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// An archive with a setting that the first release would ignore or misread has a marker of the second version, which stops that release.
const (
	firstMarkerVersion = 1
	markerVersion      = 2
)

var firstTimeFormats = []period.TimeFormat{"", period.EpochSeconds, period.EpochMilliseconds, period.YearMonthDay}

func (a *tableArchive) wantedMarkerVersion() int {
	if a.hasKey() || a.hasIceberg() || len(a.wantedFields()) > 0 || len(a.everExcluded()) > 0 || a.layout.TimeFrom != "" || !slices.Contains(firstTimeFormats, a.layout.TimeFormat) {
		return markerVersion
	}
	return firstMarkerVersion
}

// marker lies at the top of an archive. It names the one warehouse that may change the archive, and mirrors
// the ledger, so that a clone or a ledger that went back in time is noticed and can be caught up.
type marker struct {
	Version  int                  `json:"format_version"`
	Owner    string               `json:"owner"`
	Sequence int64                `json:"sequence"`
	Token    string               `json:"token"`
	Layout   store.Layout         `json:"layout"`
	Columns  []storedColumn       `json:"columns"`
	Slices   markedStates         `json:"slices"`
	Receipts archive.ReceiptETags `json:"receipt_etags,omitempty"`
	// Excluded has every column that was ever kept out.
	Excluded archive.Exclusion   `json:"excluded_columns,omitempty"`
	Iceberg  iceberg.Declaration `json:"iceberg_table,omitzero"`
	// Fields has the ids that files carry for an Iceberg table.
	Fields field.List `json:"field_ids,omitempty"`

	etag string
}

func (m marker) exists() bool { return m.etag != "" }

func (m marker) isUsed() bool {
	for _, run := range m.Slices {
		for _, state := range run.states {
			if state != ledger.Discarded {
				return true
			}
		}
	}
	return false
}

func (e *Engine) readMarker(ctx context.Context, at bucket.Location) (marker, error) {
	m, etag, err := archive.ReadMarker[marker](ctx, e.Bucket, at, markerVersion, archive.Redshift)
	m.etag = etag
	return m, err
}

// ledger gives the marker's slices, which have only their ids and states.
func (m marker) ledger() ledger.Ledger {
	var all []ledger.Slice
	for run, marked := range m.Slices {
		for p, state := range marked.states {
			all = append(all, ledger.Slice{SliceID: ledger.SliceID{Run: run, Period: p}, State: state})
		}
	}
	return ledger.Ledger{}.With(all...)
}

// conflict says why this warehouse may not change the archive as things stand. It is empty if it may.
func (a *tableArchive) conflict() string {
	m := a.marker
	l := a.ledger
	lost := l.Lacks(m.ledger())
	isAhead := a.isOfThisTable(m.Layout) && (m.Sequence > l.Sequence || m.Sequence == l.Sequence && m.Token != l.Token)
	switch {
	case !m.exists() && l.IsUnused():
		return ""
	case !m.exists():
		return "has lost its marker, " + archive.MarkerName + ", which says whose it is. Bring it back from the bucket's versions or, if this warehouse is the live one and no clone"
	case m.Owner != a.owner:
		return fmt.Sprintf("belongs to another warehouse (namespace and database %s; this is %s). If this is a clone, leave it out of the configuration. "+
			"If it has replaced the other for good", m.Owner, a.owner)
	case a.isCopy():
		return archive.CopyConflict(a.copiedFrom())
	case isAhead && !l.Exists():
		return "has lost its ledger, as after a restore from a snapshot or when a table in schema retention is emptied or dropped. The files are untouched. To rebuild the ledger from them"
	case isAhead:
		return fmt.Sprintf("is at change %d and its ledger at change %d, as after a restore from a snapshot. If that restore is here to stay", m.Sequence, l.Sequence)
	case m.isUsed() && len(lost) > 0:
		return archive.LostSlicesConflict(lost)
	}
	return ""
}

// checkOwner refuses an archive that another warehouse, or a later state of this one, has written.
func (a *tableArchive) checkOwner() error {
	conflict := a.conflict()
	code := archive.Digest(a.owner, a.marker.Token)[:12]
	a.adopting = conflict != "" && a.table.Adopt == code
	if conflict == "" || a.adopting {
		return nil
	}
	return report.Problemf("Nothing is changed: the archive at %s %s, set adopt = %q on its retention_external_table.", a.table.Location, conflict, code)
}

// CheckOwnsArchives fails for the first declared archive that this warehouse may not change, as in a clone or after a restore from a snapshot.
func (e *Engine) CheckOwnsArchives(ctx context.Context) error {
	archives, err := e.Archives(ctx)
	if err != nil {
		return err
	}
	for _, t := range archives {
		if _, err := e.open(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return nil
}

func (a *tableArchive) markerIsCurrent() bool {
	return a.marker.Owner == a.owner && a.marker.Token == a.ledger.Token && slices.Equal(a.marker.Columns, a.columns) && slices.Equal(a.marker.Excluded, a.everExcluded()) &&
		maps.Equal(a.marker.Receipts, a.receipts.KeptIn(a.ledger.Ledger)) && a.marker.Version == a.wantedMarkerVersion() &&
		slices.Equal(a.marker.Fields, a.wantedFields())
}

// saveMarker follows every change of the ledger. It fails if the archive has changed hands meanwhile.
func (a *tableArchive) saveMarker(ctx context.Context) error {
	for !a.markerIsCurrent() {
		states, err := a.marker.Slices.following(a.ledger.Ledger)
		if err != nil {
			return err
		}
		err = a.replaceMarker(ctx, marker{
			Owner: a.owner, Sequence: a.ledger.Sequence, Token: a.ledger.Token, Layout: a.layout, Columns: a.columns, Slices: states,
			Receipts: a.receipts.KeptIn(a.ledger.Ledger),
		})
		if !errors.Is(err, bucket.ErrPrecondition) {
			return err
		}
		// The other writer may have been this one, whose reply was lost.
		seen := a.marker.etag
		a.marker, err = a.engine.readMarker(ctx, a.table.Location)
		if err != nil {
			return err
		}
		if a.marker.etag == seen || a.marker.exists() && (a.marker.Owner != a.owner || a.marker.Sequence > a.ledger.Sequence) {
			return ledger.ErrOvertaken
		}
		a.columns = mergeColumns(a.marker.Columns, a.columns)
		a.receipts = a.marker.Receipts.With(a.receipts)
	}
	return nil
}

func (a *tableArchive) replaceMarker(ctx context.Context, next marker) error {
	next.Version = a.wantedMarkerVersion()
	next.Excluded = a.everExcluded()
	next.Iceberg = a.marker.Iceberg
	next.Fields = a.wantedFields()
	condition := bucket.PutOptions{KMSKey: a.table.KMSKey, IfMatch: a.marker.etag, IfAbsent: !a.marker.exists()}
	etag, err := archive.WriteDocument(ctx, a.Bucket, a.table.Location, archive.MarkerName, next, condition)
	if err != nil {
		return err
	}
	next.etag = etag
	a.marker = next
	return nil
}

// mayDismantle is false for a clone or a former owner, whose destroy must leave the owner's Glue table and rules alone.
func (e *Engine) mayDismantle(ctx context.Context, at bucket.Location) (bool, error) {
	m, err := e.readMarker(ctx, at)
	if _, damaged := errors.AsType[report.Problem](err); damaged {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if !m.exists() {
		return true, nil
	}
	owner, err := e.identity.Get(ctx, e.warehouse.Identity)
	if err != nil {
		return false, err
	}
	return m.Owner == owner, nil
}
