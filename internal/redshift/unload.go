package redshift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/report"
)

// unloaded is a run whose files agree with its manifest and are registered. Nothing is proved of them yet.
type unloaded struct {
	run     ledger.RunID
	claimed []ledger.Slice
	// labels are zero unless the archive has an Iceberg table. UNLOAD then writes drafts.
	labels field.Labels
	files  archive.Inventory
	// rows is what the manifest says of each slice.
	rows map[ledger.SliceID]int64
	// isStaged is set if it is registered in a staging table, because it is to replace other slices.
	isStaged bool
	// isWithheld is set if it may have newer versions of purged rows. It is then staged too.
	isWithheld bool
}

// manifest is the part of a verbose manifest that every UNLOAD writes. A partitioned one has no totals.
type manifest struct {
	Entries []struct {
		URL  string `json:"url"`
		Meta struct {
			Bytes int64 `json:"content_length"`
			Rows  int64 `json:"record_count"`
		} `json:"meta"`
	} `json:"entries"`
}

func statementName(run ledger.RunID) string { return "retention/unload/" + string(run) }

// withoutUnfit sets aside the periods with a value that its encoding would alter.
func (a *attempt) withoutUnfit(ctx context.Context, source redshiftsql.Source, periods []period.Period, unfit map[period.Period]string) ([]period.Period, error) {
	limited := source.SizeLimited()
	if len(limited) == 0 {
		return periods, nil
	}
	counts, err := a.archive.queryByPeriod(ctx, source.CountUnfit(periods), periods)
	if err != nil {
		return nil, fmt.Errorf("measuring the values of %s: %w", source.Table, err)
	}
	for p, row := range counts {
		if i := slices.IndexFunc(row, func(n string) bool { return n != "0" }); i >= 0 {
			unfit[p] = fmt.Sprintf("column %s has %s value(s) that 65,535 bytes of text cannot hold exactly; shorten them, or move those rows to another table", limited[i].Name, row[i])
		}
	}
	return lists.Filter(periods, func(p period.Period) bool { return unfit[p] == "" }), nil
}

func (a *attempt) unload(ctx context.Context, source redshiftsql.Source, periods []period.Period) (unloaded, error) {
	fresh, to, err := a.archive.claim(ctx, source, periods)
	if err != nil {
		return fresh, err
	}
	report.Begin(ctx, report.Copying)
	a.archive.logStep(ctx, "unloading", source.Table, periods)
	if err := a.archive.warehouse.ExecNamed(ctx, statementName(fresh.run), source.Unload(periods, to)); err != nil {
		return fresh, fmt.Errorf("unloading %s of %s: %w", report.Span(periods), source.Table, err)
	}
	report.Complete(ctx, report.Copying, periods...)
	fresh.isWithheld = a.archive.hasKey() && len(a.archive.replaceable(periods)) > 0
	if fresh.isWithheld {
		if err := a.archive.withhold(ctx, fresh.run, periods); err != nil {
			return fresh, err
		}
	}
	fresh.isStaged = fresh.isWithheld || sharesPeriod(a.archive.ledger.Ledger, fresh.claimed, ledger.Verified, ledger.Restored)
	return a.archive.collect(ctx, fresh)
}

// claim comes before any UNLOAD, so that the ledger knows every file that can ever exist.
func (a *tableArchive) claim(ctx context.Context, source redshiftsql.Source, periods []period.Period) (unloaded, redshiftsql.Destination, error) {
	schema, err := a.external.FindSchema(ctx, a.table.Name.Schema)
	if err != nil {
		return unloaded{}, redshiftsql.Destination{}, err
	}
	labels, err := a.labelsOf(ctx, source)
	if err != nil {
		return unloaded{}, redshiftsql.Destination{}, err
	}
	run := labels.Mark(ledger.NewRunID(a.Now()))
	claimed := lists.Map(periods, func(p period.Period) ledger.Slice {
		return ledger.Slice{SliceID: ledger.SliceID{Run: run, Period: p}, State: ledger.Unloading}
	})
	a.claimed = append(a.claimed, run)
	if err := a.commitWith(ctx, claimed); err != nil {
		return unloaded{}, redshiftsql.Destination{}, err
	}
	kmsKey, err := a.unloadKey(ctx)
	if err != nil {
		return unloaded{}, redshiftsql.Destination{}, err
	}
	fresh := unloaded{run: run, claimed: claimed, labels: labels}
	to := redshiftsql.Destination{
		URL: a.unloadTarget(fresh).Location.String() + runFolder(run), Role: schema.Role, KMSKey: kmsKey, MaxFileSizeMB: a.table.MaxFileSizeMB, IsDraft: !labels.IsZero(),
	}
	return fresh, to, nil
}

// unloadTarget is the archive or its drafts.
func (a *tableArchive) unloadTarget(fresh unloaded) archive.Archive {
	if fresh.labels.IsZero() {
		return a.files()
	}
	return a.files().Drafts()
}

// unloadKey names the bucket's default key too, since UNLOAD would otherwise use S3-managed keys in its place.
// It follows a commit, whose write of the marker has shown that key.
func (a *tableArchive) unloadKey(ctx context.Context) (string, error) {
	if a.table.KMSKey != "" {
		return a.table.KMSKey, nil
	}
	return a.Bucket.DefaultKMSKey(ctx, a.table.Location.Bucket)
}

// collect finds what an UNLOAD wrote, and registers it.
func (a *tableArchive) collect(ctx context.Context, fresh unloaded) (_ unloaded, err error) {
	fresh.files, err = a.unloadTarget(fresh).List(ctx, runFolder(fresh.run))
	if err != nil {
		return fresh, err
	}
	rowsByPath, err := a.checkManifest(ctx, fresh)
	if err != nil {
		return fresh, a.files().UnlessOvertaken(ctx, fmt.Errorf("refusing the copy of %s: %w", ledger.SpanOf(fresh.claimed), err))
	}
	fresh.rows = map[ledger.SliceID]int64{}
	for id, files := range fresh.files.BySlice {
		for _, f := range files {
			fresh.rows[id] += rowsByPath[f.Path]
		}
	}
	if !fresh.labels.IsZero() {
		fresh.files, err = a.finishDrafts(ctx, fresh, rowsByPath)
		if err != nil {
			return fresh, err
		}
	}
	written := lists.Reject(fresh.claimed, func(s ledger.Slice) bool { return fresh.rows[s.SliceID] == 0 })
	if fresh.isStaged {
		return fresh, a.createStaging(ctx, fresh.run, written)
	}
	return fresh, a.files().PublishInstead(ctx, written)
}

// finishDrafts gives the files that the run's drafts have become. The verification that follows reads those.
func (a *tableArchive) finishDrafts(ctx context.Context, fresh unloaded, rowsByPath map[string]int64) (archive.Inventory, error) {
	if err := a.files().FinishDrafts(ctx, fresh.claimed[0].SliceID, fresh.files, fresh.labels, a.table.KMSKey); err != nil {
		return archive.Inventory{}, err
	}
	finished, err := a.files().List(ctx, runFolder(fresh.run))
	for _, files := range finished.BySlice {
		for i, f := range files {
			files[i].Rows = rowsByPath[f.Path]
		}
	}
	return finished, err
}

// checkManifest demands that the manifest and the listing name the same files, and gives each file's rows by its path.
func (a *tableArchive) checkManifest(ctx context.Context, fresh unloaded) (map[string]int64, error) {
	root := a.unloadTarget(fresh).Location
	listed := map[string]archive.File{}
	isInSlice := map[string]bool{}
	for _, f := range fresh.files.ByRun[fresh.run] {
		if path.Base(f.Path) != manifestName {
			listed[root.String()+f.Path] = f
		}
	}
	for _, files := range fresh.files.BySlice {
		for _, f := range files {
			listed[root.String()+f.Path] = f
			isInSlice[root.String()+f.Path] = true
		}
	}
	if len(fresh.files.Foreign) > 0 {
		return nil, fmt.Errorf("its folder holds %s, which UNLOAD was not expected to write", report.Brief(archive.URLs(root, fresh.files.Foreign)))
	}
	body, _, err := a.Bucket.Get(ctx, root.Bucket, root.Prefix+runFolder(fresh.run)+manifestName)
	if errors.Is(err, bucket.ErrNotFound) && len(listed) == 0 {
		return nil, nil // An UNLOAD of no rows writes nothing. The hot fingerprint tells whether there were none.
	}
	if err != nil {
		return nil, fmt.Errorf("reading its manifest: %w", err)
	}
	var m manifest
	if err := json.Unmarshal(body, &m); err != nil {
		return nil, fmt.Errorf("reading its manifest: %w", err)
	}
	rows := map[string]int64{}
	for _, entry := range m.Entries {
		f, found := listed[entry.URL]
		switch {
		case entry.Meta.Rows == 0 && !found: // Nothing rests on a file of no rows.
		case !found:
			return nil, fmt.Errorf("the manifest lists %s, which S3 does not have", entry.URL)
		case f.Size != entry.Meta.Bytes:
			return nil, fmt.Errorf("%s has %d bytes, and the manifest says %d", entry.URL, f.Size, entry.Meta.Bytes)
		case entry.Meta.Rows > 0 && !isInSlice[entry.URL]:
			return nil, fmt.Errorf("%s has rows and lies in no period's folder", entry.URL)
		default:
			rows[f.Path] = entry.Meta.Rows
		}
		delete(listed, entry.URL)
	}
	if len(listed) > 0 {
		return nil, fmt.Errorf("the manifest does not list %s", report.Brief(slices.Sorted(maps.Keys(listed))))
	}
	return rows, nil
}
