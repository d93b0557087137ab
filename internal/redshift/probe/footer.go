package probe

import (
	"context"
	"path"
	"slices"
	"strconv"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

const icebergTables = "Iceberg tables"

// distantTimes lie on both sides of 1970, of the Gregorian reform and of the years that 64 bits of nanoseconds can hold.
var distantTimes = []time.Time{
	time.Date(1, time.January, 1, 0, 0, 0, 1000, time.UTC),
	time.Date(1582, time.October, 10, 0, 0, 0, 1000, time.UTC),
	time.Date(1969, time.December, 31, 23, 59, 59, 999_999_000, time.UTC),
	time.Date(2262, time.April, 12, 0, 0, 0, 1000, time.UTC),
	time.Date(9999, time.December, 31, 23, 59, 59, 999_999_000, time.UTC),
}

func microseconds(t *Trial) {
	rows := lists.Map(distantTimes, func(at time.Time) string { return redshiftsql.Literal(at.Format("2006-01-02 15:04:05.000000")) })
	table := t.table("distant", "(a TIMESTAMP)", rows...)
	want := lists.Map(distantTimes, func(at time.Time) string { return strconv.FormatInt(at.UnixMicro(), 10) })
	t.want("the microseconds from 1970 to times from the year 1 to 9999", sql("SELECT %s FROM %s ORDER BY a", redshiftsql.Microseconds("a"), table.SQL()), want...)
}

func newFooter(t *Trial) {
	s := t.SampleSource("labelled")
	for _, draft := range t.unloadDrafts(s) {
		t.finishDraft(s, draft)
	}
	t.reload(s, t.JanuaryURL(s))
	t.wantReadAsHot(s)
}

func footerInParts(t *Trial) {
	s := t.Source("spliced", []redshiftsql.Column{t.Column("a", "timestamp")}, "'9999-12-31 23:59:59.999999'")
	drafts := t.unloadDrafts(s)
	if t.stopped() {
		return
	}
	t.undo = append(t.undo, func(ctx context.Context) error {
		if t.Err() == nil || IsDenied(t.Err()) {
			return nil
		}
		return t.Bucket.AbortUploads(ctx, t.januaryFolder(s))
	})
	for _, draft := range drafts {
		t.finishDraft(s, t.pad(draft))
	}
	t.Register(s)
	t.WantArchived(s, 1)
	t.wantSameFingerprint(s)
	t.reload(s, t.JanuaryURL(s))
}

// unloadDrafts gives the files that it wrote, in a folder of their own.
func (t *Trial) unloadDrafts(s redshiftsql.Source) []bucket.Object {
	folder := t.Folder.Sub(string(s.Table.Name) + "_drafts")
	t.exec(s.Unload(January(), redshiftsql.Destination{URL: folder.String(), Role: t.Role, KMSKey: t.KMSKey, MaxFileSizeMB: 256, IsDraft: true}))
	if t.stopped() {
		return nil
	}
	drafts, err := t.Bucket.List(t.ctx, folder.Sub(januaryPartition))
	t.fail(err)
	return drafts
}

// finishDraft makes one of the files that Register describes.
func (t *Trial) finishDraft(s redshiftsql.Source, draft bucket.Object) {
	labels, err := field.List{}.With(s.Fields()).Labels(s.Fields(), "")
	t.fail(err)
	if t.stopped() {
		return
	}
	to := bucket.Splice{Bucket: t.Folder.Bucket, From: draft.Key, To: t.januaryFolder(s).Key(path.Base(draft.Key)), KMSKey: t.KMSKey}
	t.fail(archive.CopyWithLabels(t.ctx, t.Bucket, to, draft.Size, labels))
}

// pad stands in for a large table. It puts unused bytes before a file's footer, so that S3 must copy it in parts.
func (t *Trial) pad(draft bucket.Object) bucket.Object {
	file, _, err := t.Bucket.Get(t.ctx, t.Folder.Bucket, draft.Key)
	if err != nil {
		t.fail(err)
		return draft
	}
	footer, err := field.FooterBytes(file)
	if err != nil {
		t.fail(err)
		return draft
	}
	file = slices.Insert(file, max(0, len(file)-int(footer)), make([]byte, bucket.MinSpliceBytes)...)
	_, err = t.Bucket.Put(t.ctx, t.Folder.Bucket, draft.Key, file, bucket.PutOptions{KMSKey: t.KMSKey})
	t.fail(err)
	draft.Size = int64(len(file))
	return draft
}
