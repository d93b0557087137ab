package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Retrieval says how to get files back from Glacier and Deep Archive.
type Retrieval struct {
	Tier bucket.RetrievalTier `json:"tier"`
	// Days is how long the readable copies last.
	Days int32 `json:"days"`
}

// Thaw sorts slices by whether their files can be read.
type Thaw struct {
	Ready, Awaited []ledger.Slice
	bucket         string
	unrequested    []string
	// wasFrozen is set if a ready slice is so by retrieval.
	wasFrozen bool
}

// SurveyThaw asks S3 how far the frozen files of the wanted slices have come back.
func (a Archive) SurveyThaw(ctx context.Context, wanted []ledger.Slice, files Inventory) (Thaw, error) {
	t := Thaw{bucket: a.Location.Bucket}
	for _, slice := range wanted {
		frozen := Keys(a.Location, lists.Filter(files.BySlice[slice.SliceID], File.isFrozen))
		stages, err := a.Bucket.Retrievals(ctx, a.Location.Bucket, frozen)
		if err != nil {
			return t, err
		}
		for i, stage := range stages {
			if stage == bucket.NotRequested {
				t.unrequested = append(t.unrequested, frozen[i])
			}
		}
		if len(stages) > 0 && slices.Min(stages) != bucket.Retrieved {
			t.Awaited = append(t.Awaited, slice)
			continue
		}
		t.Ready = append(t.Ready, slice)
		t.wasFrozen = t.wasFrozen || len(stages) > 0
	}
	return t, nil
}

// Describe notes the next step of the retrieval as pending.
func (t Thaw) Describe(f *report.Report, how Retrieval) {
	switch {
	case len(t.unrequested) > 0:
		f.AddPending("request the %s retrieval of %s from Glacier", how.Tier, ledger.SpanOf(t.Awaited))
	case len(t.Awaited) > 0:
		f.AddPending("wait for S3, which is still retrieving %s", ledger.SpanOf(t.Awaited))
	case t.wasFrozen:
		f.AddPending("use the files that S3 has retrieved, which are ready")
	}
}

// IsRequested reports whether S3 has been asked for every file that is awaited.
func (t Thaw) IsRequested() bool { return len(t.unrequested) == 0 }

// Ask asks for what has not been asked for, and gives the thaw as it is then.
func (t Thaw) Ask(ctx context.Context, client *bucket.Client, how Retrieval) (Thaw, error) {
	if err := client.Retrieve(ctx, t.bucket, t.unrequested, how.Tier, how.Days); err != nil {
		return t, err
	}
	t.unrequested = nil
	return t, nil
}

// Request asks for what has not been asked for, and returns Incomplete if anything is awaited. It never waits.
func (t Thaw) Request(ctx context.Context, client *bucket.Client, how Retrieval) error {
	if len(t.Awaited) == 0 {
		return nil
	}
	if _, err := t.Ask(ctx, client, how); err != nil {
		return err
	}
	return report.Incomplete("S3 is retrieving " + ledger.SpanOf(t.Awaited) + ", which takes from minutes to two days. A plan says when it is ready; apply again within " +
		report.Count(how.Days, "day") + " of that.")
}
