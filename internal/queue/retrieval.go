package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// retrieval is the frozen slices of all the tables. S3 charges for each retrieval, so they are asked for together, and only so often.
type retrieval struct {
	rule     Rule
	awaiting []work
	// last is when they were last asked for, and isDue is set if they may be again.
	last  time.Time
	isDue bool
}

func (p Pass) retrievalOf(all []work, stored notes) (retrieval, error) {
	last, err := readNote[event](stored, retrievalNote)
	return retrieval{
		rule:     p.Rule,
		awaiting: lists.Filter(all, func(w work) bool { return w.archived != nil && len(w.archived.thaw.Awaited) > 0 }),
		last:     last.At,
		isDue:    last.IsUnfinished || !last.At.After(p.Rule.RetrieveEvery.Before(p.Now)),
	}, err
}

// isWanted reports whether S3 has yet to be asked for some of the files.
func (r retrieval) isWanted() bool {
	return slices.ContainsFunc(r.awaiting, func(w work) bool { return !w.archived.thaw.IsRequested() })
}

// retrieve notes its start first, so that a pass which is killed halfway neither leaves the rest for a whole period nor goes uncounted.
func (p Pass) retrieve(ctx context.Context, all []work, stored notes) error {
	r, err := p.retrievalOf(all, stored)
	if err != nil {
		return err
	}
	last, err := readNote[event](stored, retrievalNote)
	if err != nil {
		return err
	}
	if r.isDue && r.isWanted() {
		last = event{At: p.Now.UTC(), IsUnfinished: true}
		if err := writeNote(ctx, stored, retrievalNote, last); err != nil {
			return err
		}
		for _, w := range r.awaiting {
			s := w.archived
			s.thaw, err = s.thaw.Ask(ctx, s.archive.Files().Bucket, p.Rule.Retrieval)
			if err != nil {
				return err
			}
		}
	}
	if !last.IsUnfinished {
		return nil
	}
	return writeNote(ctx, stored, retrievalNote, event{At: last.At})
}

func (r retrieval) names() string {
	return report.Brief(lists.Map(r.awaiting, func(w work) string { return ledger.SpanOf(w.archived.thaw.Awaited) + " of " + w.Table.String() }))
}

func (r retrieval) describe(f *report.Report) {
	if !r.isDue || !r.isWanted() {
		f.Warnings = append(f.Warnings, r.waits()...)
		return
	}
	var size int64
	for _, w := range r.awaiting {
		for _, slice := range w.archived.thaw.Awaited {
			size += slice.Bytes
		}
	}
	f.AddPending("request the %s retrieval of %s from Glacier", r.rule.Retrieval.Tier, r.names())
	f.Preview = append(f.Preview, report.Notice{
		Summary: "needs the files of " + r.names() + " back from Glacier",
		Detail:  fmt.Sprintf("They may have rows to erase, and S3 charges for the retrieval of their %s. The first apply or run after it goes on.", humanize.IBytes(uint64(size))),
	})
}

// waits says why frozen slices have not been searched.
func (r retrieval) waits() []report.Notice {
	switch {
	case len(r.awaiting) == 0:
		return nil
	case r.isWanted():
		return []report.Notice{{
			Summary: "waits for the next retrieval of " + r.names(),
			Detail:  fmt.Sprintf("Frozen files were last asked for on %s, and retrieve_every is %s.", r.last.Format(time.DateOnly), r.rule.RetrieveEvery),
		}}
	}
	return []report.Notice{{
		Summary: "waits for S3, which is retrieving " + r.names(),
		Detail:  fmt.Sprintf("That takes from minutes to two days. Apply or run again within %s of it.", report.Count(r.rule.Retrieval.Days, "day")),
	}}
}
