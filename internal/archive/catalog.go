package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// Publish puts slices in the catalog.
func (a Archive) Publish(ctx context.Context, readable []ledger.Slice) error {
	if len(readable) == 0 {
		return nil
	}
	return a.Catalog.Publish(ctx, readable)
}

// publishMissing is Publish for slices that the catalog may lack only because another apply has just replaced them.
func (a Archive) publishMissing(ctx context.Context, missing []ledger.Slice) error {
	if len(missing) == 0 {
		return nil
	}
	if err := a.Catalog.Publish(ctx, missing); err != nil {
		return err
	}
	latest, err := a.Ledger.Latest(ctx)
	if err != nil {
		return err
	}
	now := lists.Map(missing, func(s ledger.Slice) ledger.Slice {
		current, _ := latest.Slice(s.SliceID)
		return current
	})
	return a.withdraw(ctx, lists.Filter(now, isOutOfUse))
}

// isOutOfUse is true of a slice that will never be in the catalog again.
func isOutOfUse(s ledger.Slice) bool {
	return s.State.IsTerminal() || s.State == ledger.Stranded
}

// PublishInstead publishes slices after it has withdrawn those of their periods that are out of use,
// so that a reader of the catalog never sees both a slice and its replacement.
func (a Archive) PublishInstead(ctx context.Context, arrived []ledger.Slice) error {
	periods := ledger.PeriodsOf(arrived)
	replaced := lists.Filter(a.Ledger.Current().Slices(), func(s ledger.Slice) bool {
		return isOutOfUse(s) && slices.Contains(periods, s.Period)
	})
	if err := a.withdraw(ctx, replaced); err != nil {
		return err
	}
	return a.Publish(ctx, arrived)
}

func (a Archive) withdraw(ctx context.Context, unused []ledger.Slice) error {
	if len(unused) == 0 {
		return nil
	}
	// A query that began while a slice was served would silently miss its rows.
	if slices.ContainsFunc(unused, func(s ledger.Slice) bool { return s.State != ledger.Discarded }) {
		if err := a.Ledger.AwaitReaders(ctx); err != nil {
			return err
		}
	}
	if err := a.Catalog.Withdraw(ctx, unused); err != nil {
		return err
	}
	return a.publishReturned(ctx, lists.Reject(unused, func(s ledger.Slice) bool { return s.State.IsTerminal() }))
}

// publishReturned undoes the withdrawal of slices that another apply has meanwhile begun to serve again.
func (a Archive) publishReturned(ctx context.Context, withdrawn []ledger.Slice) error {
	if len(withdrawn) == 0 {
		return nil
	}
	latest, err := a.Ledger.Latest(ctx)
	if err != nil {
		return err
	}
	returned := lists.Filter(withdrawn, func(s ledger.Slice) bool {
		now, _ := latest.Slice(s.SliceID)
		return now.State.IsRegistered()
	})
	if len(returned) == 0 {
		return nil
	}
	if err := a.Catalog.Publish(ctx, returned); err != nil {
		return err
	}
	return ledger.ErrOvertaken
}

// NoCatalog is the Catalog of an archive that no query engine reads.
type NoCatalog struct{}

func (NoCatalog) Compare(context.Context, ledger.Ledger) (missing, unused []ledger.Slice, err error) {
	return nil, nil, nil
}
func (NoCatalog) Publish(context.Context, []ledger.Slice) error  { return nil }
func (NoCatalog) Withdraw(context.Context, []ledger.Slice) error { return nil }
