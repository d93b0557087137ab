package archive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/runner"
)

// PurgeMethod is what happens to hot rows once their copy is proved.
type PurgeMethod string

// The purge methods.
const (
	PurgeNone   PurgeMethod = "none"
	PurgeDelete PurgeMethod = "delete"
)

// Policy says which periods of a table to archive: those older than HotFor or, if Period is set, that one.
type Policy struct {
	Table  redshiftsql.Relation `json:"external_table"`
	HotFor period.Age           `json:"hot_for,omitzero"`
	Period period.Period        `json:"period,omitzero"`
	Purge  PurgeMethod          `json:"purge"`

	Suspended bool `json:"suspended,omitempty"`
	// PurgeAfter is a wait between a copy and its purge.
	PurgeAfter period.Age `json:"purge_after,omitzero"`
	// MaxPurgeRows refuses an apply that would delete more. Zero is no limit.
	MaxPurgeRows int64 `json:"max_purge_rows,omitempty"`
	// MaxPeriods leaves all but the oldest periods to later applies. Zero is no limit.
	MaxPeriods int `json:"max_periods_per_apply,omitempty"`
	// HoldLateRows leaves alone the rows that arrive in a period after its purge.
	HoldLateRows bool `json:"hold_late_rows,omitempty"`
	// DiscardVanished gives up a copy of rows that something else deleted from the hot table.
	DiscardVanished bool                     `json:"discard_vanished_rows,omitempty"`
	AcceptRisks     []redshiftsql.Protection `json:"accept_risks,omitempty"`

	// pinned periods have been restored.
	pinned []period.Range
	// only limits a run to the copy or to the purge.
	only runner.Step
}

func (p Policy) Key() ledger.Key {
	if p.Period.IsZero() {
		return ledger.Key{Kind: policyKind, Name: p.Table.String()}
	}
	return ledger.Key{Kind: policyKind, Name: p.Table.String() + "/" + p.Period.String()}
}

// Cutoff gives the first period that stays hot at an instant.
func (p Policy) Cutoff(t Table, now time.Time) (period.Period, error) {
	calendar, err := t.Calendar()
	if err != nil {
		return period.Period{}, err
	}
	cutoff := calendar.Cutoff(now, p.HotFor)
	switch {
	case p.Period.IsZero():
		return cutoff, nil
	case p.Period.Grain() != calendar.Grain:
		_, err := period.ParseAs(calendar.Grain, p.Period.String())
		return period.Period{}, &finding.InputError{Argument: ArgPeriod, Err: err}
	case !p.Period.Before(cutoff):
		return period.Period{}, finding.Blame(ArgPeriod, "%s has not ended, so it can still gain rows: archive it after %s", p.Period, calendar.End(p.Period).Format(time.RFC3339))
	}
	return p.Period.Next(), nil
}

func (p Policy) covers(q, before period.Period) bool {
	return q.Before(before) && (p.Period.IsZero() || p.Period == q) && !inAny(p.pinned, q)
}

// FindPolicy reads the policy declared for a table or, unless it is zero, for one period of it.
func (e *Engine) FindPolicy(ctx context.Context, table redshiftsql.Relation, only period.Period) (Policy, error) {
	return ledger.Declared(ctx, e.store, Policy{Table: table, Period: only})
}

// InspectPolicy finds the work that is due before a cutoff. It counts hot rows and reads no archived data.
func (e *Engine) InspectPolicy(ctx context.Context, t Table, p Policy, before period.Period) (finding.Report, error) {
	f, err := e.store.InspectDeclaration(ctx, p)
	if err != nil || p.Suspended {
		return f, err
	}
	a, err := e.openWithSource(ctx, t)
	if err != nil {
		return f.Noting(err)
	}
	w, err := a.findWork(ctx, p, before)
	if err != nil {
		return f, err
	}
	w.describe(&f)
	if t.Lock != nil && t.Lock.Mode == bucket.Compliance && len(w.toCopy) > 0 {
		f.Preview = append(f.Preview, t.Lock.notice())
	}
	if len(w.toPurge()) == 0 {
		return f, nil
	}
	consumers, err := e.warehouse.Consumers(ctx, a.source.Table)
	if len(consumers) > 0 {
		f.Preview = append(f.Preview, finding.Notice{
			Summary: "the readers of " + phrase.Brief(consumers) + " will lose history",
			Detail:  fmt.Sprintf("They read %s itself and not the union view, so purged rows leave their results.", a.source.Table),
		})
	}
	if err == nil {
		err = a.checkMayPurge(ctx, w)
	}
	return f.Noting(err)
}

// ApplyPolicy archives what is due before a cutoff, and never passes it.
func (e *Engine) ApplyPolicy(ctx context.Context, t Table, p Policy, before period.Period) error {
	if due, err := p.Cutoff(t, e.Now()); err != nil {
		return err
	} else if due.Before(before) {
		return finding.NotYetDue(before, due)
	}
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	if p.Suspended {
		return e.store.Declare(ctx, p)
	}
	return e.store.DeclareWith(ctx, p, func() error { return e.archiveDue(ctx, t, p, before) })
}

func (e *Engine) archiveDue(ctx context.Context, t Table, p Policy, before period.Period) error {
	a, err := e.openWithSource(ctx, t)
	if err != nil {
		return err
	}
	p.DiscardVanished = p.DiscardVanished && !e.adopted.Load()
	if err := (&attempt{archive: a, policy: p}).run(ctx, before); err != nil {
		return err
	}
	e.mu.Lock()
	cutoffs, approved := e.approvedTiers[t.Name]
	e.mu.Unlock()
	if approved {
		return a.tier(ctx, cutoffs)
	}
	return nil
}

// DropPolicy stops the archiving. What is archived stays so.
func (e *Engine) DropPolicy(ctx context.Context, p Policy) error { return e.store.Withdraw(ctx, p) }

// checkMayPurge refuses work that passes the policy's limit, or whose proof could not be trusted.
func (a *archive) checkMayPurge(ctx context.Context, w work) error {
	if err := w.policy.checkPurgeSize(w.rowsIn(w.toPurge())); err != nil {
		return err
	}
	return a.checkUnprotected(ctx, "purge", w.policy.AcceptRisks)
}

// checkUnprotected refuses to act on a table of which this user may see only a part.
func (a *archive) checkUnprotected(ctx context.Context, action string, accepted []redshiftsql.Protection) error {
	unaccepted := unacceptedRisks(accepted)
	if len(unaccepted) == 0 {
		return nil
	}
	if sees, err := a.warehouse.SeesAllPolicies(ctx); err != nil {
		return err
	} else if !sees {
		return finding.Problemf("Refusing to %s %s: this user cannot see whether masking or row-level security applies, and either would let a damaged copy pass every check. "+
			"Grant it the role sys:secadmin or, if you know that neither applies, set accept_risks = [%q, %q].", action, a.source.Table, redshiftsql.Masking, redshiftsql.RowLevelSecurity)
	}
	for _, protection := range unaccepted {
		if rows, err := a.warehouse.LookUp(ctx, protection.Lookup(), a.source.Table); err != nil {
			return err
		} else if len(rows) > 0 {
			return a.refuseProtected(action, protection)
		}
	}
	return nil
}

func (a *archive) refuseProtected(action string, protection redshiftsql.Protection) finding.Problem {
	return finding.Problemf("Refusing to %[3]s %[1]s: it has %[2]s, so this user may read less than the table holds, and the archive would not be protected. "+
		"Detach the policy or, if this user reads every row unmasked and the files may hold them so, add %[2]q to accept_risks.", a.source.Table, protection, action)
}

func unacceptedRisks(accepted []redshiftsql.Protection) []redshiftsql.Protection {
	return slices.DeleteFunc(slices.Clone(redshiftsql.Protections), func(risk redshiftsql.Protection) bool { return slices.Contains(accepted, risk) })
}

func (p Policy) checkPurgeSize(rows int64) error {
	if p.MaxPurgeRows > 0 && rows > p.MaxPurgeRows {
		return finding.Problemf("Refusing to purge more than max_purge_rows, which is %s. If that much is meant to go, raise it, or spread the work with max_periods_per_apply.",
			phrase.Count(p.MaxPurgeRows, "row"))
	}
	return nil
}
