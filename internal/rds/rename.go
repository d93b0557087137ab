package rds

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// findMarker gives the folder of a table's archive, and its marker. Files never move, so a renamed table's own folder only points there.
func (e *Engine) findMarker(ctx context.Context, client bucket.Location, table sqlname.Relation) (bucket.Location, marker, error) {
	at := tableFolder(client, table)
	m, err := e.readMarker(ctx, at)
	if err != nil || m.Folder == "" {
		return at, m, err
	}
	at = client.Sub(m.Folder)
	m, err = e.readMarker(ctx, at)
	return at, m, err
}

// findArchive is findMarker for a table that may have been renamed since its marker was written.
func (s *session) findArchive(ctx context.Context, table Table) (bucket.Location, marker, error) {
	at, m, err := s.findMarker(ctx, s.client.Folder(), table.Name)
	if err != nil {
		return at, m, err
	}
	if m.exists() && m.Source != table.Name && m.Source != table.Previous {
		return at, m, report.Problemf(`%[1]s holds the archive of %[2]s. If %[3]s is that table, add previous_table = %[4]q to its table block. `+
			"If it is another, archive it under another client.", at, m.Source, table.Name, m.Source.String())
	}
	if table.Previous == (sqlname.Relation{}) || at != tableFolder(s.client.Folder(), table.Name) {
		return at, m, nil
	}
	previousAt, previous, err := s.findMarker(ctx, s.client.Folder(), table.Previous)
	if err != nil || previous.Source != table.Previous || previousAt == at {
		return at, m, err
	}
	if !m.isUnused() {
		return at, m, s.client.inputErrorsOf(table.Name)("previous_table", "%s and %s each have an archive, and two cannot be joined: remove previous_table", table.Previous, table.Name)
	}
	return previousAt, previous, nil
}

// isRenaming is true until the marker has the table's new name.
func (a *tableArchive) isRenaming() bool { return a.marker.exists() && a.marker.Source != a.table.Name }

// findLedger also looks under the name that the marker has.
func (a *tableArchive) findLedger(ctx context.Context) (storedLedger, error) {
	own, err := loadLedger(ctx, a.source, a.table.Name)
	if err != nil || !a.isRenaming() || !own.IsUnused() {
		return own, err
	}
	previous, err := loadLedger(ctx, a.source, a.marker.Source)
	if err != nil || previous.Token == "" && previous.IsUnused() {
		return own, err
	}
	previous.renamedFrom = a.marker.Source
	for i := range previous.Restores {
		previous.Restores[i].Table = a.table.Name
	}
	return previous, nil
}

// beginRename does all that must come before the ledger and the marker take the new name, which the next mark gives them.
func (a *tableArchive) beginRename(ctx context.Context) error {
	if err := a.dropGlueTable(ctx, a.client.glueName(a.marker.Source), a.at); err != nil {
		return err
	}
	own := tableFolder(a.client.Folder(), a.table.Name)
	if own == a.at {
		return nil
	}
	there, err := a.readMarker(ctx, own)
	if err != nil {
		return err
	}
	if !there.isUnused() {
		return ledger.ErrOvertaken
	}
	pointer := marker{Version: firstMarkerVersion, Engine: a.client.Database.Engine.inMarker(), Source: a.table.Name, Folder: path.Base(a.at.Prefix)}
	if there.Folder == pointer.Folder {
		return nil
	}
	condition := bucket.PutOptions{KMSKey: a.client.KMSKey, IfMatch: there.etag, IfAbsent: !there.exists()}
	_, err = archive.WriteDocument(ctx, a.bucket, own, archive.MarkerName, pointer, condition)
	if !errors.Is(err, bucket.ErrPrecondition) {
		return err
	}
	// The other writer may have been this one, whose reply was lost.
	there, err = a.readMarker(ctx, own)
	if err != nil || there.Folder == pointer.Folder {
		return err
	}
	return ledger.ErrOvertaken
}

// warnOfNoPrevious catches a misspelt name. It is no error, since one configuration may serve old clients and new.
func (a *tableArchive) warnOfNoPrevious(f *report.Report) {
	if a.table.Previous == (sqlname.Relation{}) || a.marker.exists() {
		return
	}
	f.Warnings = append(f.Warnings, report.Notice{
		Summary: "finds no archive of " + a.table.Previous.String() + " to carry over",
		Detail:  "A new archive of " + a.table.Name.String() + " will begin. If it should not, correct previous_table.",
	})
}

// checkNotRenamed refuses to begin an archive of a table that has one under a former name, since the two could never be joined.
// A rebuild changes a table's ID, so one that resembles a table that is gone is refused too, until adopt says that it is another.
func (a *tableArchive) checkNotRenamed(ctx context.Context) error {
	if _, isDeclared := a.client.table(a.table.Name); !isDeclared || a.marker.exists() {
		return nil
	}
	archived, err := a.archivedTables(ctx)
	if err != nil {
		return err
	}
	for _, former := range archived {
		if _, isDeclared := a.client.table(former.Name); isDeclared {
			continue
		}
		if err := a.checkWasNot(ctx, former.Name); err != nil {
			return err
		}
	}
	return nil
}

func (a *tableArchive) checkWasNot(ctx context.Context, former sqlname.Relation) error {
	live, err := a.source.Describe(ctx, a.table.Name)
	if err != nil || !live.exists() {
		return err
	}
	at, theirs, err := a.findMarker(ctx, a.client.Folder(), former)
	if err != nil || theirs.isUnused() {
		return err
	}
	remedy := fmt.Sprintf("add previous_table = %q to its table block", former.String())
	if live.hasID(theirs.TableID) && theirs.Database == a.client.Database.Identity() {
		return report.Problemf("Nothing is archived: %s was called %s, and has an archive at %s. To go on with it, %s.", a.table.Name, former, at, remedy)
	}
	underFormerName, err := a.source.Describe(ctx, former)
	// An archive that has only a hold has no columns to go by.
	mayBeSame := theirs.ledger().IsUnused() || areAlike(theirs.Files, live.Columns)
	if err != nil || underFormerName.exists() || !mayBeSame {
		return err
	}
	code := archive.Digest(a.at.String())[:adoptionCodeLength]
	if a.table.Adopt == code {
		return nil
	}
	return report.Problemf("Nothing is archived: %[1]s resembles %[2]s, which is gone and has an archive at %[3]s, and two archives cannot be joined. "+
		"If %[1]s is that table, %[4]s. If it is another, set adopt = %[5]q there, and it gets an archive of its own.", a.table.Name, former, at, remedy, code)
}

// areAlike reports whether one table could be the other with some columns added or dropped.
func areAlike(x, y []rowfile.Column) bool {
	return len(x) > 0 && (rowfile.HasAll(x, namesOf(y)) || rowfile.HasAll(y, namesOf(x)))
}

// hasFolder reports whether a URL is that of a folder directly in the client's.
func (c Archive) hasFolder(url string) bool {
	name, isInside := strings.CutPrefix(url, c.Folder().String())
	return isInside && strings.Count(name, "/") == 1
}

func (c Archive) isPreviousName(name sqlname.Relation) bool {
	return slices.ContainsFunc(c.Tables, func(t Table) bool { return t.Previous == name })
}
