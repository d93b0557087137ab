package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/phrase"
)

// Retrieval says how to get files back from Glacier and Deep Archive.
type Retrieval struct {
	Tier bucket.RetrievalTier `json:"tier"`
	// Days is how long the readable copies last.
	Days int32 `json:"days"`
}

// thaw sorts slices by whether COPY can read them.
type thaw struct {
	ready, awaited []ledger.Slice
	unrequested    []file
	// wasFrozen is set if a ready slice is so by retrieval.
	wasFrozen bool
}

func (a *archive) surveyThaw(ctx context.Context, wanted []ledger.Slice, files inventory) (t thaw, err error) {
	for _, slice := range wanted {
		frozen := slices.DeleteFunc(slices.Clone(files.bySlice[slice.SliceID]), func(f file) bool { return f.class.Readable() })
		stages, err := a.Bucket.Retrievals(ctx, a.table.Location.Bucket, a.keysOf(frozen))
		if err != nil {
			return t, err
		}
		for i, stage := range stages {
			if stage == bucket.NotRequested {
				t.unrequested = append(t.unrequested, frozen[i])
			}
		}
		if len(stages) == 0 || slices.Min(stages) == bucket.Retrieved {
			t.ready, t.wasFrozen = append(t.ready, slice), t.wasFrozen || len(stages) > 0
		} else {
			t.awaited = append(t.awaited, slice)
		}
	}
	return t, nil
}

func (t thaw) describe(f *finding.Report, how Retrieval) {
	switch {
	case len(t.unrequested) > 0:
		f.Pend("request the %s retrieval of %s from Glacier", how.Tier, spanOf(t.awaited))
	case len(t.awaited) > 0:
		f.Pend("wait for S3, which is still retrieving %s", spanOf(t.awaited))
	case t.wasFrozen:
		f.Pend("use the files that S3 has retrieved, which are ready")
	}
}

// request asks for what has not been asked for, and returns Incomplete if anything is awaited. It never waits.
func (a *archive) request(ctx context.Context, t thaw, how Retrieval) error {
	if len(t.awaited) == 0 {
		return nil
	}
	if err := a.Bucket.Retrieve(ctx, a.table.Location.Bucket, a.keysOf(t.unrequested), how.Tier, how.Days); err != nil {
		return err
	}
	return finding.Incomplete("S3 is retrieving " + spanOf(t.awaited) + ", which takes from minutes to two days. A plan says when it is ready; apply again within " +
		phrase.Count(int64(how.Days), "day") + " of that.")
}
