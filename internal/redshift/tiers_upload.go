package redshift

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

const useDataAge = "a rule by upload age would move or delete its files behind the ledger's back: set external_table instead of location"

// inspectByUpload looks through the files only if the findings have work.
func (e *Engine) inspectByUpload(ctx context.Context, findings *report.Report, t Tiers, now time.Time) error {
	if err := e.checkOverlapsNoArchive(ctx, t.Location); err != nil {
		return err
	}
	if len(findings.Pending) == 0 {
		return nil
	}
	files, err := e.listUnmanaged(ctx, t.Location)
	if err != nil {
		return err
	}
	if !t.ExpireAfter.IsZero() {
		findings.Preview = append(findings.Preview, t.expiryNotice(files, now))
	}
	return nil
}

func (t Tiers) expiryNotice(files []bucket.Object, now time.Time) report.Notice {
	days := t.ExpireAfter.ApproxDays()
	due := lists.Filter(files, func(f bucket.Object) bool { return f.Modified.Before(now.AddDate(0, 0, -days)) })
	return report.Notice{
		Summary: fmt.Sprintf("will have S3 DELETE every file under %s once it is %s old", t.Location, report.Count(days, "day")),
		Detail: fmt.Sprintf("It holds %s now, of which S3 will delete %s at once. In a versioned bucket, an old version goes %s after it was overwritten, deleted or expired.",
			report.Count(len(files), "file"), report.Count(len(due), "file"), report.Count(days, "day")),
		Impact: report.Loss,
	}
}

// applyByUpload writes the rule last, because S3 acts on it with no run.
func (e *Engine) applyByUpload(ctx context.Context, t Tiers) error {
	if err := e.checkOverlapsNoArchive(ctx, t.Location); err != nil {
		return err
	}
	if _, err := e.listUnmanaged(ctx, t.Location); err != nil {
		return err
	}
	if err := e.store.Declare(ctx, t); err != nil {
		return err
	}
	if err := e.setRules(ctx, Table{}, t, t.Rules(Table{})); err != nil {
		return &report.LeftoverError{Err: err}
	}
	return nil
}

func (e *Engine) checkOverlapsNoArchive(ctx context.Context, at bucket.Location) error {
	tables, err := store.AllDeclared[Table](ctx, e.store)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if table.Source != nil && table.Location.Overlaps(at) {
			return report.InputErrorf(ArgLocation, "%s overlaps the archive %s, and %s", at, table.Name, useDataAge)
		}
	}
	return nil
}

// listUnmanaged lists a location's files, and refuses one that holds an archive or lies inside one.
func (e *Engine) listUnmanaged(ctx context.Context, at bucket.Location) ([]bucket.Object, error) {
	objects, err := e.Bucket.List(ctx, at)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(o bucket.Object) bool { return o.Key == bucket.LeaseKey })
	for _, object := range objects {
		if path.Base(object.Key) == archive.MarkerName {
			return nil, report.InputErrorf(ArgLocation, "%s marks an archive, and %s", at.URL(object.Key), useDataAge)
		}
	}
	return objects, archive.CheckNotNested(ctx, e.Bucket, archive.Site{Location: at})
}
