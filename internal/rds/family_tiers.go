package rds

import (
	"context"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
)

// childrenOf gives the tables that take their time from one that is declared.
func (c Archive) childrenOf(parent sqlname.Relation) ([]Table, error) {
	if _, isDeclared := c.table(parent); !isDeclared {
		return nil, nil
	}
	links := c.links()
	if _, err := links.Chain(parent); err != nil {
		return nil, err
	}
	return lists.Map(links.Children(parent), func(name sqlname.Relation) Table {
		child, _ := c.table(name)
		return child
	}), nil
}

// tierChildren goes before a parent's own tiers. It gives the slices that the children have left.
func (s *session) tierChildren(ctx context.Context, parent Table, c archive.Cutoffs) (kept []ledger.Slice, err error) {
	children, err := s.client.childrenOf(parent.Name)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if err := s.tier(ctx, child, c); err != nil {
			return nil, err
		}
		left, err := loadLedger(ctx, s.source, child.Name)
		if err != nil {
			return nil, err
		}
		kept = append(kept, left.Slices(ledger.Purged, ledger.Cold)...)
	}
	return kept, nil
}

// forecastChildren gives what tierChildren would.
func (s *session) forecastChildren(ctx context.Context, parent Table, c archive.Cutoffs) (kept []ledger.Slice, err error) {
	children, err := s.client.childrenOf(parent.Name)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		theirs, err := s.forecastChildren(ctx, child, c)
		if err != nil {
			return nil, err
		}
		a, err := s.open(ctx, child)
		if err != nil {
			return nil, err
		}
		moves, err := a.archive().PlanMoves(ctx, a.ledger.tierCutoffs(c).Behind(theirs))
		if err != nil {
			return nil, err
		}
		kept = append(kept, a.ledger.With(moves.Leaving()...).Slices(ledger.Purged, ledger.Cold)...)
	}
	return kept, nil
}

// previewBehindChildren plans a table's moves again if a child keeps some of its days, as under a hold.
func (a *tableArchive) previewBehindChildren(ctx context.Context, alone archive.TierPlan, c archive.Cutoffs, ahead archive.Outlook) (archive.TierPlan, error) {
	kept, err := a.forecastChildren(ctx, a.table, c)
	if err != nil || len(kept) == 0 {
		return alone, err
	}
	return a.archive().PreviewMoves(ctx, a.ledger.tierCutoffs(c).Behind(kept), ahead)
}
