package rds

import (
	"cmp"
	"context"
	"crypto/rand"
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
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

const (
	// An archive with a time format, a zone, an excluded column, a legal hold, a restore by condition or an Iceberg table
	// has a marker of the second version, which stops the first release.
	firstMarkerVersion = 1
	markerVersion      = 2
	// marksKept lets a plan, which takes no lock, recognise a marker that a run has since replaced.
	marksKept = 16

	adoptionCodeLength = 12
)

// marker lies at the top of a table's archive. Its token says which ledger may change the archive: a snapshot of a database
// has every other identity of the original. It also mirrors the ledger, for readers that have no database.
type marker struct {
	Version int            `json:"format_version"`
	Engine  archive.Engine `json:"engine"`
	Token   string         `json:"token"`
	// Database is the owner as its settings name it, so that a clone cannot become the owner by running first.
	Database string                                          `json:"database,omitempty"`
	Source   sqlname.Relation                                `json:"source"`
	Files    []rowfile.Column                                `json:"file_columns"`
	Days     map[period.Period]map[ledger.RunID]ledger.State `json:"days"`
	Receipts archive.ReceiptETags                            `json:"receipt_etags,omitempty"`
	// Folder is set in place of all the rest for a renamed table. It names the folder, beside this one, that has the archive.
	Folder string `json:"archive_folder,omitempty"`
	// TableID is the table's ID when it was last archived, by which it is recognised under another name.
	TableID string `json:"table_id,omitempty"`
	Dating
	Excluded   archive.Exclusion   `json:"excluded_columns,omitempty"`
	LegalHolds []period.Range      `json:"legal_holds,omitempty"`
	RowHolds   archive.RowHolds    `json:"row_holds,omitempty"`
	Iceberg    iceberg.Declaration `json:"iceberg_table,omitzero"`
	Fields     field.List          `json:"field_ids,omitempty"`

	etag string
}

func (e *Engine) readMarker(ctx context.Context, at bucket.Location) (marker, error) {
	m, etag, err := archive.ReadMarker[marker](ctx, e.bucket, at, markerVersion, archive.PostgreSQL, archive.MySQL)
	m.etag = etag
	return m, err
}

func (h head) markerVersion() int {
	if slices.ContainsFunc(h.Restores, func(l restoreRecord) bool { return !l.Where.IsZero() }) {
		return markerVersion
	}
	if h.Dating != (Dating{}) || len(h.Excluded) > 0 || len(h.Fields) > 0 || !h.holds().IsZero() {
		return markerVersion
	}
	return firstMarkerVersion
}

func (m marker) exists() bool { return m.etag != "" }

// isUnused reports whether the archive has nothing to lose: no slice, and no legal hold.
func (m marker) isUnused() bool { return m.ledger().IsUnused() && m.holds().IsZero() }

// ledger gives the marker's slices, which have only their ids and states.
func (m marker) ledger() ledger.Ledger {
	var all []ledger.Slice
	for day, runs := range m.Days {
		for run, state := range runs {
			all = append(all, ledger.Slice{SliceID: ledger.SliceID{Run: run, Period: day}, State: state})
		}
	}
	return ledger.Ledger{}.With(all...)
}

// isAnothers reports whether the marker names another database as the owner.
func (a *tableArchive) isAnothers() bool {
	return a.marker.Database != "" && a.marker.Database != a.client.Database.Identity()
}

// conflict says why this database may not change the archive as things stand. It is empty if it may.
func (a *tableArchive) conflict() string {
	lost := a.ledger.Lacks(a.marker.ledger())
	switch {
	case a.isAnothers():
		return fmt.Sprintf("was last changed from another database, %s. If this is a clone or another client's database, correct the configuration. "+
			"If it is the same under a new name, or has replaced it for good", a.marker.Database)
	case !a.marker.exists() && a.ledger.IsUnused():
		return ""
	case !a.marker.exists():
		return "has lost its marker, " + archive.MarkerName + ", which says whose it is. Bring it back from the bucket's versions or, if this database is the live one and no clone"
	case a.isCopy():
		return archive.CopyConflict(a.copiedFrom)
	case a.lineage() != archive.Same:
		return "is ahead of this database's ledger, as after a restore from a snapshot or when the ledger is emptied or dropped. " +
			"If this is a clone, correct the configuration. If it is the live database"
	case len(lost) > 0:
		return archive.LostSlicesConflict(lost)
	}
	return ""
}

func (a *tableArchive) lineage() archive.Lineage {
	switch {
	case len(a.ledger.Marks) == 0:
		return archive.Unrelated
	case slices.Contains(a.ledger.Marks, a.marker.Token):
		return archive.Same
	}
	return archive.Earlier
}

func (a *tableArchive) checkOwner() error {
	if a.marker.exists() && a.marker.Engine != a.client.Database.Engine.inMarker() {
		return a.marker.Engine.Occupies(a.at)
	}
	conflict := a.conflict()
	if conflict == "" {
		return nil
	}
	code := archive.Digest(a.at.String(), a.marker.Token)[:adoptionCodeLength]
	a.adopting = a.table.Adopt == code
	if a.adopting {
		return nil
	}
	return report.Problemf("Nothing is changed: the archive at %s %s, set adopt = %q in the table block of %s.", a.at, conflict, code, a.table.Name)
}

func (a *tableArchive) mirror() map[period.Period]map[ledger.RunID]ledger.State {
	days := map[period.Period]map[ledger.RunID]ledger.State{}
	for _, slice := range a.ledger.Slices() {
		if days[slice.Period] == nil {
			days[slice.Period] = map[ledger.RunID]ledger.State{}
		}
		days[slice.Period][slice.Run] = slice.State
	}
	return days
}

func (a *tableArchive) markerIsCurrent() bool {
	return maps.EqualFunc(a.marker.Days, a.mirror(), maps.Equal) && a.marker.holds().IsSame(a.ledger.holds()) && slices.Equal(a.marker.Fields, a.ledger.Fields)
}

// saveMarker comes before rows or files are deleted, and at the end of all work.
func (a *tableArchive) saveMarker(ctx context.Context) error {
	if a.markerIsCurrent() {
		return nil
	}
	return a.mark(ctx, nil)
}

// mark gives the marker a new token, which the ledger learns first: a crash in between leaves both tokens good.
func (a *tableArchive) mark(ctx context.Context, adopted []ledger.Slice, events ...trail.Event) error {
	token, next := rand.Text(), a.ledger.head
	next.Marks = slices.Clone(next.Marks[max(0, len(next.Marks)-marksKept):])
	if a.marker.exists() && !slices.Contains(next.Marks, a.marker.Token) {
		next.Marks = append(next.Marks, a.marker.Token)
	}
	next.Marks = append(next.Marks, token)
	next.markUncompared(adopted)
	if err := writeAll(ctx, []change{{of: a, head: next, slices: adopted, events: events}}, nil); err != nil {
		return err
	}
	return a.writeMarker(ctx, a.newMarker(token))
}

// newMarker mirrors the ledger as it was last written.
func (a *tableArchive) newMarker(token string) marker {
	h := a.ledger.head
	m := marker{
		Version:    max(h.markerVersion(), a.leastMarkerVersion),
		Engine:     a.client.Database.Engine.inMarker(),
		Token:      token,
		Database:   a.client.Database.Identity(),
		Source:     a.table.Name,
		Files:      h.Columns,
		Days:       a.mirror(),
		Receipts:   a.receipts.KeptIn(a.ledger.Ledger),
		TableID:    cmp.Or(a.selection.ID, a.marker.TableID),
		Dating:     h.Dating,
		Excluded:   h.Excluded,
		LegalHolds: h.LegalHolds,
		RowHolds:   h.RowHolds,
		Iceberg:    a.iceberg,
		Fields:     h.Fields,
	}
	if a.hasIceberg() {
		m.Version = markerVersion
	}
	return m
}

// writeMarker replaces only a marker whose token the ledger knows.
func (a *tableArchive) writeMarker(ctx context.Context, m marker) error {
	for {
		var err error
		condition := bucket.PutOptions{KMSKey: a.client.KMSKey, IfMatch: a.marker.etag, IfAbsent: !a.marker.exists()}
		m.etag, err = archive.WriteDocument(ctx, a.bucket, a.at, archive.MarkerName, m, condition)
		if err == nil {
			a.marker = m
			a.marked = true
			return nil
		}
		if !errors.Is(err, bucket.ErrPrecondition) {
			return err
		}
		// The other writer may have been this one, whose reply was lost, or an earlier one whose call arrived late.
		seen := a.marker.etag
		a.marker, err = a.readMarker(ctx, a.at)
		if err != nil {
			return err
		}
		if a.marker.etag == seen || !slices.Contains(a.ledger.Marks, a.marker.Token) {
			return ledger.ErrOvertaken
		}
	}
}
