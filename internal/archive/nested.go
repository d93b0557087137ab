package archive

import (
	"context"
	"fmt"
	"path"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/report"
)

// Site is a location, and what an engine has found there.
type Site struct {
	Location  bucket.Location
	HasMarker bool
	// IsCopy is set if the marker and the files were copied from another location, and have yet to be adopted.
	IsCopy bool
	// IsAbandoned picks the markers that the engine's own first apply left at a wrong location. It may be nil.
	IsAbandoned func(bucket.Location) bool
}

// CheckNotNested refuses to begin an archive, or to adopt a copy, inside another archive. One inside this location shows as foreign files.
func CheckNotNested(ctx context.Context, client *bucket.Client, site Site) error {
	if site.HasMarker && !site.IsCopy {
		return nil
	}
	for above := site.Location; above.Prefix != ""; {
		above.Prefix, _ = path.Split(strings.TrimSuffix(above.Prefix, "/"))
		// A role confined to its own folder may not look above it. The other archive then reports the intrusion.
		_, _, err := client.Get(ctx, above.Bucket, above.Key(MarkerName))
		if err == nil && (site.IsAbandoned == nil || !site.IsAbandoned(above)) {
			return report.InputErrorf("location", "this location is inside the archive at %s: choose a folder outside it", above)
		}
	}
	return nil
}

// CheckVacant refuses to begin an archive among other files, before anything is recorded that would tie it to that location.
func (a Archive) CheckVacant(ctx context.Context) error {
	files, err := a.List(ctx, "")
	if err != nil || len(files.Foreign) == 0 {
		return err
	}
	return a.UnlessOvertaken(ctx, report.Problem(a.describeForeign(files)))
}

func (a Archive) describeForeign(files Inventory) string {
	problem := fmt.Sprintf("The ledger does not know %s. Such files are never deleted: move them out of %s", report.Brief(URLs(a.Location, files.Foreign)), a.Location)
	if a.Ledger.Current().IsUnused() {
		return problem + ", or give the archive a location that is empty."
	}
	return problem + "."
}
