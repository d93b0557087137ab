package archive

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/google/uuid"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// publisherOf gives the publisher of a table that may not be the declared one.
func (a Archive) publisherOf(table iceberg.Table) iceberg.Publisher {
	publisher := a.Iceberg.Publisher()
	if publisher.Table != table {
		publisher.Declaration = iceberg.Declaration{Table: table, Archive: a.Location, UUID: uuid.NewString()}
	}
	return publisher
}

// openWanted reads a table, and refuses a name or a location that it cannot have.
func (a Archive) openWanted(ctx context.Context, table iceberg.Table) (iceberg.Live, error) {
	if err := CheckIcebergApart(table, a.Location); err != nil {
		return iceberg.Live{}, err
	}
	live, err := a.publisherOf(table).Open(ctx)
	if err != nil {
		return live, err
	}
	if live.IsNameTaken() {
		return live, &report.InputError{Argument: "name", Err: errors.New(string(live.Conflict))}
	}
	foreign := live.ForeignFiles()
	isMarker := func(url string) bool { return path.Base(url) == MarkerName }
	if marker, found := lists.Find(foreign, isMarker); found {
		return live, report.InputErrorf("location", "this location has an archive in it, with the marker %s, and another engine's DROP TABLE would delete that: choose a folder of its own", marker)
	}
	if a.Iceberg.Publisher().Location == table.Location {
		return live, nil
	}
	if len(foreign) > 0 && !live.IsUsed() {
		return live, report.InputErrorf("location", "this location has other files, such as %s, and another engine's DROP TABLE would delete them: choose a folder that is empty", foreign[0])
	}
	return live, CheckNotNested(ctx, a.Bucket, Site{Location: table.Location})
}

// CheckIcebergApart refuses a location that is in an archive's folder, or above it.
func CheckIcebergApart(table iceberg.Table, folder bucket.Location) error {
	if !table.Location.Overlaps(folder) {
		return nil
	}
	return report.InputErrorf("location", "%s overlaps the archive at %s, and another engine's DROP TABLE deletes what is in a table's location: choose a folder outside the archive, and not above it",
		table.Location, folder)
}

// InspectIcebergTable reports what it takes to give the archive this table.
func (a Archive) InspectIcebergTable(ctx context.Context, f *report.Report, table iceberg.Table) error {
	live, err := a.openWanted(ctx, table)
	if err != nil {
		return err
	}
	switch declared := a.Iceberg.Publisher(); {
	case declared.IsZero():
		f.AddPending("record Iceberg table %s in the marker of %s", table, a.Table)
		f.Preview = append(f.Preview, report.Notice{
			Summary: "will publish the archive of " + a.Table + " as Iceberg table " + table.String(),
			Detail: "Any files that this apply archives first are rewritten too. Deny the table's readers s3:DeleteObject on " + a.Location.String() +
				", since a DROP TABLE in Athena deletes an Iceberg table's files.",
			Impact: report.SideEffect,
		})
	case declared.Table != table:
		f.AddPending("remove Iceberg table %s, with its metadata at %s, from Glue", declared.Table, declared.Location)
		f.Preview = append(f.Preview, report.Notice{
			Summary: fmt.Sprintf("will remove %s from Glue, and then publish %s at %s", declared.Table, table, table.Location),
			Detail:  "Queries fail in between. The metadata at " + declared.Location.String() + " stays, and is no longer kept up to date.",
			Impact:  report.SideEffect,
		})
	}
	files, err := a.List(ctx, "")
	if err != nil {
		return err
	}
	return a.describeIceberg(ctx, f, live, files)
}

// CheckIcebergTable refuses a name or a location that the archive's table cannot have.
func (a Archive) CheckIcebergTable(ctx context.Context, table iceberg.Table) error {
	_, err := a.openWanted(ctx, table)
	return err
}

// DeclareIcebergTable makes a table that has been checked the archive's, in place of any other. The next Reconcile publishes it.
func (a Archive) DeclareIcebergTable(ctx context.Context, table iceberg.Table) error {
	if declared := a.Iceberg.Publisher(); !declared.IsZero() && declared.Table != table {
		if err := a.dropReplacedIcebergTable(ctx); err != nil {
			return err
		}
	}
	return a.Iceberg.Declare(ctx, a.publisherOf(table).Declaration)
}

// dropReplacedIcebergTable refuses to discard another engine's snapshot, which only a destroy may.
func (a Archive) dropReplacedIcebergTable(ctx context.Context) error {
	old, err := a.Iceberg.Publisher().Open(ctx)
	if err != nil {
		return err
	}
	if old.Conflict != "" && !old.IsNameTaken() {
		return old.Conflict
	}
	return a.DropIcebergTable(ctx, old.Table)
}

// DropIcebergTable removes a table's Glue entry and its declaration. Every file stays.
func (a Archive) DropIcebergTable(ctx context.Context, table iceberg.Table) error {
	publisher := a.publisherOf(table)
	// The entry goes first, so that a kill never leaves one that nothing keeps up to date.
	if err := publisher.Drop(ctx); err != nil || a.Iceberg.Publisher().Table != table {
		return err
	}
	if err := a.Iceberg.Declare(ctx, iceberg.Declaration{}); err != nil {
		return err
	}
	// Another process may have created it again in between.
	return publisher.Drop(ctx)
}

// LeaveIcebergTable lets a destroy pass if the archive is gone or is another's, and says what stays. It returns any other error.
func LeaveIcebergTable(ctx context.Context, table iceberg.Table, cause error) error {
	_, isProblem := errors.AsType[report.Problem](cause)
	_, isInput := errors.AsType[*report.InputError](cause)
	if !isProblem && !isInput {
		return cause
	}
	report.Notify(ctx, report.Notice{
		Summary: "left Iceberg table " + table.String() + " in Glue",
		Detail:  "This configuration cannot change its archive. If nothing else keeps the table up to date, remove it with aws glue delete-table. The cause was: " + cause.Error(),
	})
	return nil
}
