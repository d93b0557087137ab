package rds

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Erasure removes the rows in which every column of Match has one of its values, from a table and from its archive if it has one.
type Erasure struct {
	Table       sqlname.Relation                `json:"table"`
	ID          string                          `json:"id"`
	Match       map[sqlname.Identifier][]string `json:"-"`
	ExactValues bool                            `json:"exact_values,omitempty"`
	Retrieval   archive.Retrieval               `json:"retrieval"`
	AcceptRisks []Risk                          `json:"accept_risks,omitempty"`
	Reference   trail.Reference                 `json:"reference,omitempty"`
}

func (x Erasure) request(folder bucket.Location) erasure.Request {
	return erasure.Request{
		Table:          folder.String() + x.Table.String(),
		ID:             x.ID,
		Match:          x.Match,
		ExactValues:    x.ExactValues,
		AcceptsSimilar: slices.Contains(x.AcceptRisks, SimilarRows),
		Retrieval:      x.Retrieval,
		Reference:      x.Reference,
	}
}

// Name identifies the erasure among those of every client.
func (x Erasure) Name(folder bucket.Location) string { return x.request(folder).Name() }

// InspectErasure counts the matches of an erasure that is not complete. A complete one reads only its record.
func (e *Engine) InspectErasure(ctx context.Context, client Archive, x Erasure) (f report.Report, err error) {
	err = e.inSession(ctx, client, func(s *session) error { return s.inspectErasure(ctx, &f, x) })
	return f.WithProblem(err)
}

func (s *session) inspectErasure(ctx context.Context, f *report.Report, x Erasure) error {
	record, err := s.erasureRecord(ctx, x)
	if err != nil || record.IsComplete() {
		return err
	}
	f.AddPending(erasure.Pending)
	a, err := s.openIfArchived(ctx, x.Table)
	if err != nil {
		return err
	}
	if a != nil && a.adopting {
		f.Preview = append(f.Preview, report.Notice{
			Summary: "also erases from the files that are adopted",
			Detail:  "The archive of " + x.Table.String() + " is adopted first, and this plan counts only the files that the ledger knows now.",
		})
	}
	pass, err := s.erasurePass(ctx, a, x, record)
	if err != nil {
		return err
	}
	return pass.Inspect(ctx, f)
}

// ApplyErasure erases what it can reach, and returns Incomplete while any match may be left.
func (e *Engine) ApplyErasure(ctx context.Context, client Archive, x Erasure) error {
	client.CatalogID = e.catalogOf(client)
	return e.inSession(ctx, client, func(s *session) error {
		return s.underLock(ctx, x.Table, func() error { return s.erase(ctx, x) })
	})
}

func (s *session) erase(ctx context.Context, x Erasure) error {
	record, err := s.erasureRecord(ctx, x)
	if err != nil || record.IsComplete() {
		return err
	}
	outcome := s.eraseMatches(ctx, x, record)
	if _, isWaiting := errors.AsType[report.Incomplete](outcome); !isWaiting {
		return outcome
	}
	if err := s.await(ctx, x); err != nil {
		return err
	}
	return outcome
}

func (s *session) eraseMatches(ctx context.Context, x Erasure, record erasure.Record) error {
	return s.changeIfArchived(ctx, x.Table, func(a *tableArchive) error {
		pass, err := s.erasurePass(ctx, a, x, record)
		if err != nil {
			return err
		}
		return pass.Apply(ctx)
	})
}

func (s *session) erasurePass(ctx context.Context, a *tableArchive, x Erasure, record erasure.Record) (*erasure.Pass, error) {
	r, err := s.openEraser(ctx, a, x)
	if err != nil {
		return nil, err
	}
	if err := r.prepareDelete(ctx); err != nil {
		return nil, err
	}
	pass := r.pass()
	pass.Record = record
	return pass, nil
}

// erasureTasks lets a run finish the erasures that are waiting.
func (e *Engine) erasureTasks(client Archive, awaited []Erasure) []runner.Task {
	return lists.Map(awaited, func(x Erasure) runner.Task {
		return e.task(client, Table{Name: x.Table}, runner.Erase,
			func(ctx context.Context, s *session, f *report.Report) error {
				whole, err := s.withStoredMatch(ctx, x)
				if err != nil {
					return err
				}
				return s.inspectErasure(ctx, f, whole)
			},
			func(ctx context.Context, s *session) error {
				return s.underLock(ctx, x.Table, func() error { return s.resumeErasure(ctx, x) })
			})
	})
}

func (s *session) resumeErasure(ctx context.Context, awaited Erasure) error {
	x, err := s.withStoredMatch(ctx, awaited)
	if err != nil {
		return err
	}
	return s.erase(ctx, x)
}
