package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

// A run does only what a finished apply has declared, and nobody has withdrawn.

// tentativeRestore marks a restore that no apply has finished with. Terraform keeps no state for a create that failed,
// and so could never withdraw it. It keeps a policy away from the rows that are being loaded, but no run or expiry heeds it.
type tentativeRestore struct {
	Restore string `json:"restore"`
}

func (t tentativeRestore) Key() store.Key {
	return store.Key{Kind: store.KindTentativeRestore, Name: t.Restore}
}

// StandingRestores gives the restores that an apply has confirmed, and nobody has withdrawn.
func (e *Engine) StandingRestores(ctx context.Context) ([]Restore, error) {
	return standingRestores(ctx, e.store)
}

func standingRestores(ctx context.Context, records *store.Store) ([]Restore, error) {
	all, err := store.AllDeclared[Restore](ctx, records)
	if err != nil {
		return nil, err
	}
	tentative, err := store.AllDeclared[tentativeRestore](ctx, records)
	if err != nil {
		return nil, err
	}
	return lists.Reject(all, func(r Restore) bool { return slices.Contains(tentative, tentativeRestore{r.Name()}) }), nil
}

func (e *Engine) isTentative(ctx context.Context, r Restore) (bool, error) {
	mark, err := store.DeclaredOrZero(ctx, e.store, tentativeRestore{r.Name()})
	return mark.Restore != "", err
}

// declareRestore stores a new restore as tentative.
func (e *Engine) declareRestore(ctx context.Context, r Restore) error {
	_, err := store.Declared(ctx, e.store, r)
	if errors.Is(err, store.ErrNotDeclared) {
		err = e.store.Declare(ctx, tentativeRestore{r.Name()})
	}
	if err != nil {
		return err
	}
	return e.store.Declare(ctx, r)
}

// concludeRestore confirms a tentative restore if Terraform will keep its state, and withdraws it if not.
func (e *Engine) concludeRestore(ctx context.Context, r Restore, outcome error) error {
	if _, waits := errors.AsType[report.Incomplete](outcome); outcome == nil || waits {
		return cmp.Or(e.unmarkRestore(ctx, r), outcome)
	}
	if errors.Is(outcome, ledger.ErrOvertaken) {
		return outcome // The other apply may be carrying it out.
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if err := e.abandonRestore(ctx, r); err != nil {
		e.Log.WarnContext(ctx, "could not withdraw a failed restore", "restore", r.Name(), "error", err.Error())
	}
	return outcome
}

func (e *Engine) abandonRestore(ctx context.Context, r Restore) error {
	e.store.ForgetDeclarations()
	tentative, err := e.isTentative(ctx, r)
	if err != nil || !tentative {
		return err
	}
	// They go first, since only the declaration leads an erasure to them.
	tables, err := e.findWorkTables(ctx, r)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := e.warehouse.Exec(ctx, redshiftsql.DropTable(table)); err != nil {
			return err
		}
	}
	if err := e.store.Withdraw(ctx, r); err != nil {
		return err
	}
	return e.unmarkRestore(ctx, r)
}

func (e *Engine) unmarkRestore(ctx context.Context, r Restore) error {
	tentative, err := e.isTentative(ctx, r)
	if err != nil || !tentative {
		return err
	}
	return e.store.Withdraw(ctx, tentativeRestore{r.Name()})
}

// withdrawOrders takes from a run what this warehouse had declared for the table before an adoption. It may come from
// a snapshot, and have been destroyed since. What only protects rows stays: holds, suspensions, and the periods of a restore.
func (a *tableArchive) withdrawOrders(ctx context.Context) error {
	policies, errPolicies := store.AllDeclared[Policy](ctx, a.store)
	tiers, errTiers := store.AllDeclared[Tiers](ctx, a.store)
	erasures, errErasures := store.AllDeclared[awaitedErasure](ctx, a.store)
	restores, errRestores := standingRestores(ctx, a.store)
	ttls, errTTLs := a.engine.TTLs(ctx)
	queues, errQueues := store.AllDeclared[Queue](ctx, a.store)
	if err := cmp.Or(errPolicies, errTiers, errErasures, errRestores, errTTLs, errQueues); err != nil {
		return err
	}
	table := a.table.Name
	if err := withdrawEach(ctx, a.store, policies, func(p Policy) bool { return p.Table == table && !p.Suspended }); err != nil {
		return err
	}
	if err := withdrawEach(ctx, a.store, tiers, func(t Tiers) bool { return t.Table == table }); err != nil {
		return err
	}
	if err := withdrawEach(ctx, a.store, erasures, func(x awaitedErasure) bool { return x.Table == table }); err != nil {
		return err
	}
	if err := withdrawEach(ctx, a.store, ttls, func(x TTL) bool { return x.Table == a.table.Source.Table }); err != nil {
		return err
	}
	if err := withdrawEach(ctx, a.store, queues, func(x Queue) bool { return x.Lists(a.table.Source.Table) }); err != nil {
		return err
	}
	for _, r := range lists.Filter(restores, func(r Restore) bool { return r.Table == table }) {
		if err := a.store.Declare(ctx, tentativeRestore{r.Name()}); err != nil {
			return err
		}
	}
	return nil
}

func withdrawEach[T store.Declarable](ctx context.Context, records *store.Store, objects []T, matches func(T) bool) error {
	for _, object := range lists.Filter(objects, matches) {
		if err := records.Withdraw(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// describeRedeclaring gives a resource an update in the apply that adopts its archive.
func (a *tableArchive) describeRedeclaring(findings *report.Report) {
	if a.adopting {
		findings.AddPending("record these settings again, once the archive is adopted")
	}
}
