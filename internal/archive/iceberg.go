package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/retry"
)

// IcebergCatalog is an archive's second catalog. Unlike a Catalog it is replaced whole, and has only the purged slices.
type IcebergCatalog interface {
	// Publisher has the declaration as the marker was last read. That is zero if the archive has no Iceberg table.
	Publisher() iceberg.Publisher
	// Declare records the table in the marker. The zero value withdraws it.
	Declare(ctx context.Context, declared iceberg.Declaration) error
	// Outdated lists the purged slices that may have an older version of a row that another has. The table leaves them out.
	Outdated(ctx context.Context) ([]ledger.Slice, error)
}

const (
	maxPublishAttempts = 10
	publishPause       = 50 * time.Millisecond
)

// readBackAndPublish reads the ledger back, finds the drift, and makes any Iceberg table follow both.
// A failure of the last is left in the drift, since it must stop only what would take a file from under that table.
func (a Archive) readBackAndPublish(ctx context.Context) (d Drift, err error) {
	var created iceberg.Publisher
	err = retry.Do(ctx, maxPublishAttempts, backoff.NewConstantBackOff(publishPause), func() (again bool, err error) {
		publisher := a.Iceberg.Publisher()
		var live iceberg.Live
		var errOpen error
		if !publisher.IsZero() {
			live, errOpen = publisher.Open(ctx)
		}
		if err := a.Ledger.ReadBack(ctx); err != nil {
			return false, err
		}
		if declared := a.Iceberg.Publisher(); declared.Declaration != publisher.Declaration {
			if !created.IsZero() && created.Table != declared.Table {
				err = created.Drop(ctx)
			}
			return err == nil, cmp.Or(err, ledger.ErrOvertaken)
		}
		d, err = a.findDrift(ctx)
		d.unpublished = errOpen
		if err != nil || errOpen != nil || publisher.IsZero() || live.IsNameTaken() {
			return false, err
		}
		outdated, err := a.Iceberg.Outdated(ctx)
		if err != nil {
			return false, err
		}
		contents := a.icebergContents(d.Inventory, outdated)
		d.unpublished = live.Publish(ctx, contents)
		// No version guards the creation of an entry, so a further round finds out whether a destroy came first.
		if d.unpublished == nil && !live.Exists() && len(contents.Fields) > 0 {
			created = publisher
			return true, nil
		}
		return errors.Is(d.unpublished, catalog.ErrConflict), nil
	})
	return d, err
}

// RepublishSince follows work that may have made slices readable since the ledger had a token. It calls nothing for an archive with no Iceberg table.
func (a Archive) RepublishSince(ctx context.Context, token string) error {
	if a.Iceberg.Publisher().IsZero() || a.Ledger.Current().Token == token {
		return nil
	}
	_, err := a.reconcileCatalog(ctx)
	return err
}

// icebergContents lists the purged slices whose files have field ids, are as they were verified, can be read, and have no outdated row.
func (a Archive) icebergContents(files Inventory, outdated []ledger.Slice) iceberg.Contents {
	schema := a.Converter.Schema()
	c := iceberg.Contents{Token: a.Ledger.Current().Token, Fields: schema.Fields}
	sliceOf := map[string]ledger.Slice{}
	for _, slice := range lists.Filter(ledger.Without(a.Ledger.Current().Slices(ledger.Purged), outdated), files.IsUsable) {
		timeID, isRead := schema.Reads(slice.Run)
		if !isRead {
			continue
		}
		column, _ := lists.Find(schema.Fields, func(f field.Field) bool { return f.ID == timeID })
		bounds := iceberg.BoundsOf(slice.Period, column, a.Calendar, a.TimeFormat)
		rows := slice.Fingerprint.Rows
		if len(files.BySlice[slice.SliceID]) > 1 {
			rows = iceberg.Uncounted
		}
		for _, f := range files.BySlice[slice.SliceID] {
			c.Files = append(c.Files, iceberg.File{URL: f.url(a.Location), Size: f.Size, Rows: rows, Bounds: bounds})
			sliceOf[f.url(a.Location)] = slice
		}
	}
	c.CountRows = func(ctx context.Context, uncounted []iceberg.File) (map[string]int64, error) {
		distinct := ledger.Ledger{}.With(lists.Map(uncounted, func(f iceberg.File) ledger.Slice { return sliceOf[f.URL] })...)
		return a.countRows(ctx, distinct.Slices(), files)
	}
	return c
}

// describeIceberg reports how a table lags the ledger, and what keeps it from following. It reads no archived row.
func (a Archive) describeIceberg(ctx context.Context, f *report.Report, live iceberg.Live, files Inventory) error {
	if live.Conflict != "" {
		f.Problems = append(f.Problems, string(live.Conflict))
		return nil
	}
	outdated, err := a.Iceberg.Outdated(ctx)
	if err != nil {
		return err
	}
	if lag := live.Lag(a.icebergContents(files, outdated)); lag != "" {
		f.AddPending("%s", lag)
	}
	if len(outdated) > 0 {
		f.Warnings = append(f.Warnings, a.leftOutOfIceberg(outdated,
			"Their files may have older versions of rows that were archived again, which it would show twice. They return once those are removed, which a hold can delay."))
	}
	for _, old := range a.Converter.Schema().Displaced {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("the Iceberg table shows the older values of %s as %s", old.Name, old.ShownAs),
			Detail:  fmt.Sprintf("The column was retyped or replaced, so %s is NULL in those rows. A query of all periods must read both columns.", old.Name),
			Impact:  report.Aside,
		})
	}
	if foreign := live.ForeignData(); len(foreign) > 0 && live.IsUsed() {
		f.Warnings = append(f.Warnings, report.Notice{Summary: "another engine has left files in " + live.Location.String(), Detail: describeForeignIcebergData(foreign)})
	}
	return a.InspectConversion(ctx, f)
}

func (a Archive) leftOutOfIceberg(of []ledger.Slice, why string) report.Notice {
	return report.Notice{Summary: fmt.Sprintf("the Iceberg table lacks %s of %s", report.Count(ledger.RowsOf(of), "row"), a.spanOf(of)), Detail: why}
}

func describeForeignIcebergData(urls []string) string {
	return "No erasure is complete until you delete " + report.Brief(urls) + ", with all versions. The provider did not write that into the Iceberg table's location, and it may have values of archived rows."
}

// inspectDeclaredIceberg is for the archive's own plan. It leaves the figures, the warnings and a name that is taken to that of the Iceberg table.
func (a Archive) inspectDeclaredIceberg(ctx context.Context, f *report.Report, files Inventory) error {
	s, err := a.icebergStatus(ctx, files)
	if !s.isNameTaken {
		f.Pending = append(f.Pending, s.Report.Pending...)
		f.Problems = append(f.Problems, s.Report.Problems...)
	}
	return err
}

// IcebergStatus is how an archive's Iceberg table stands. It is zero if there is none.
type IcebergStatus struct {
	iceberg.Table
	Report      report.Report
	isNameTaken bool
}

func (a Archive) icebergStatus(ctx context.Context, files Inventory) (IcebergStatus, error) {
	publisher := a.Iceberg.Publisher()
	if publisher.IsZero() {
		return IcebergStatus{}, nil
	}
	live, err := publisher.Open(ctx)
	if err != nil {
		return IcebergStatus{}, err
	}
	s := IcebergStatus{Table: publisher.Table, isNameTaken: live.IsNameTaken()}
	err = a.describeIceberg(ctx, &s.Report, live, files)
	return s, err
}
