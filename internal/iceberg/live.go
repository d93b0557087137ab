package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// The parameters of the Glue entry. The first three are Iceberg's own.
const (
	typeParameter     = "table_type"
	metadataParameter = "metadata_location"
	previousParameter = "previous_metadata_location"

	archiveParameter = "retention.archive"
	// publishedParameter is the last metadata_location that the provider set. The next three describe that one.
	publishedParameter = "retention.metadata_location"
	digestParameter    = "retention.contents"
	filesParameter     = "retention.files"
	tokenParameter     = "retention.ledger_token"

	icebergType = "ICEBERG"
)

// Publisher keeps the Iceberg table of one archive.
type Publisher struct {
	Declaration
	KMSKey string

	Bucket  *bucket.Client
	Catalog *catalog.Client
}

// Live is a table as it was at one instant.
type Live struct {
	Publisher
	entry catalog.Entry
	// urls are all that its location holds.
	urls []string
	// published is the provider's last generation, even if another engine has since moved the pointer.
	published generation
	// Conflict says why the entry must be left as it is. It is empty if it may be replaced.
	Conflict report.Problem
	isOwn    bool
}

// Open reads the table. The ledger that is to be published must be read after it.
func (p Publisher) Open(ctx context.Context) (Live, error) {
	l, err := p.find(ctx)
	if err != nil {
		return l, err
	}
	objects, err := p.Bucket.List(ctx, p.Location)
	l.urls = lists.Map(objects, func(object bucket.Object) string { return p.Location.URL(object.Key) })
	return l, err
}

// find reads the entry, and learns whose it is.
func (p Publisher) find(ctx context.Context) (Live, error) {
	entry, err := p.Catalog.FindEntry(ctx, p.GlueName())
	l := Live{Publisher: p, entry: entry, published: p.generationOf(entry.Parameters[publishedParameter])}
	if err != nil || !entry.Exists() {
		return l, err
	}
	l.isOwn = entry.Parameters[archiveParameter] == p.Archive.String()
	pointer := entry.Parameters[metadataParameter]
	if l.isOwn && (pointer == "" || pointer == entry.Parameters[publishedParameter]) {
		return l, nil
	}
	err = l.judge(ctx)
	return l, err
}

// Exists reports whether Glue has a table of this name.
func (l Live) Exists() bool { return l.entry.Exists() }

// IsNameTaken reports whether that table is not this archive's, and so lists none of its files.
func (l Live) IsNameTaken() bool { return l.Exists() && !l.isOwn }

func (l Live) pointsAtPublished() bool {
	return !l.published.isZero() && l.entry.Parameters[metadataParameter] == l.urlOf(l.published, metadataEnding)
}

// judge reads metadata that another engine may have written. An engine may also have dropped the entry's other parameters.
func (l *Live) judge(ctx context.Context) error {
	url := l.entry.Parameters[metadataParameter]
	found, isRead, err := l.readMetadata(ctx, url)
	if err != nil {
		return err
	}
	l.isOwn = l.isOwn || isRead && found.uuid == l.UUID
	remedy := fmt.Sprintf("aws glue delete-table --database-name %s --name %s", l.Database, l.Name)
	switch {
	case !l.isOwn:
		l.Conflict = report.Problemf("Glue table %s exists, and is not the Iceberg table of the archive at %s. Choose another name or, if nothing uses that table, run: %s",
			l.Table, l.Archive, remedy)
	case isRead && found.hasForeignSnapshot || !isRead && l.generationOf(url).isZero():
		l.Conflict = report.Problemf("Another engine has written to Iceberg table %s, whose metadata is now %s. It is not overwritten, and no file of the archive is deleted or frozen meanwhile. "+
			"Rows that were deleted there are still in the archive: remove them with a retention_erasure. Take away that engine's right to write, turn off any Glue optimizer, "+
			"and discard its snapshot with this command, never with DROP TABLE: %s", l.Table, url, remedy)
	}
	return nil
}

// readMetadata does not follow a pointer out of the table's location.
func (l Live) readMetadata(ctx context.Context, url string) (found origin, isRead bool, err error) {
	path, isInside := strings.CutPrefix(url, l.Location.String())
	if !isInside {
		return origin{}, false, nil
	}
	body, _, err := l.Bucket.Get(ctx, l.Location.Bucket, l.Location.Key(path))
	if errors.Is(err, bucket.ErrNotFound) {
		return origin{}, false, nil
	}
	if err != nil {
		return origin{}, false, err
	}
	found, err = originOf(body)
	return found, err == nil, nil
}

// Lag says, as pending work, how the table differs from the contents. It is empty if it does not.
func (l Live) Lag(c Contents) string {
	switch {
	case len(c.Fields) == 0 && (!l.entry.Exists() || l.isEmpty()):
		return "" // An archive has no columns before its first file.
	case !l.entry.Exists():
		return "create Iceberg table " + l.String()
	case !l.isWhole():
		return "publish Iceberg table " + l.String() + " again, as its metadata or its Glue entry was changed"
	case l.entry.Parameters[digestParameter] != c.digest():
		return "bring Iceberg table " + l.String() + " up to date with the archive"
	case !slices.Equal(l.entry.Columns, glueColumns(c.Fields)):
		return "reset the columns of Iceberg table " + l.String() + " in Glue"
	}
	return ""
}

func (l Live) isEmpty() bool { return l.entry.Parameters[filesParameter] == "0" }

// isWhole reports whether the entry and the files are as the provider left them.
func (l Live) isWhole() bool {
	endings := []string{metadataEnding, listEnding}
	if !l.isEmpty() {
		endings = append(endings, manifestEnding)
	}
	for _, ending := range endings {
		if !slices.Contains(l.urls, l.urlOf(l.published, ending)) {
			return false
		}
	}
	// A DROP TABLE deletes what is under the entry's location.
	return l.pointsAtPublished() && l.entry.Location == l.root() && l.entry.Parameters[typeParameter] == icebergType
}

// root is the location as Iceberg spells it.
func (t Table) root() string { return strings.TrimSuffix(t.Location.String(), "/") }

// IsUsed reports whether the location has any file that the provider wrote for this table.
func (l Live) IsUsed() bool {
	return slices.ContainsFunc(l.urls, func(url string) bool { return !l.generationOf(url).isZero() })
}

// ForeignFiles lists the files of the location that a DROP TABLE would delete, and that the provider did not write, for this table or under another name.
func (l Live) ForeignFiles() []string {
	return slices.DeleteFunc(l.files(), func(url string) bool { return generationName.MatchString(strings.TrimPrefix(url, l.Location.String())) })
}

// ForeignData lists those that may have values of rows, as another engine's manifests, statistics and compacted files do.
func (l Live) ForeignData() []string {
	return slices.DeleteFunc(l.ForeignFiles(), func(url string) bool { return strings.HasSuffix(url, metadataEnding) })
}

// ForeignVersions is ForeignData with the files that a delete marker hides. It calls nothing if no table is declared.
func (p Publisher) ForeignVersions(ctx context.Context) ([]string, error) {
	if p.IsZero() {
		return nil, nil
	}
	keys, err := p.Bucket.VersionsIn(p.Location).Keys(ctx)
	return Live{Publisher: p, urls: lists.Map(keys, p.Location.URL)}.ForeignData(), err
}

// files leaves out the empty objects as which the console makes folders.
func (l Live) files() []string {
	return slices.DeleteFunc(slices.Clone(l.urls), func(url string) bool { return strings.HasSuffix(url, "/") })
}

// Drop removes the Glue entry if it is this archive's, and no file.
func (p Publisher) Drop(ctx context.Context) error {
	l, err := p.find(ctx)
	if err != nil || !l.isOwn {
		return err
	}
	return p.Catalog.DeleteTable(ctx, p.GlueName())
}
