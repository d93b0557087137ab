package redshift

import (
	"context"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Tiers moves files down through storage classes to expiry: an archive's by the age of their data or,
// if Table is zero, those under Location by the age of their upload.
type Tiers struct {
	Table    sqlname.Relation `json:"external_table,omitzero"`
	Location bucket.Location  `json:"location,omitzero"`
	archive.Schedule
}

// ByUpload reports whether ages count from the upload of each file.
func (t Tiers) ByUpload() bool { return t.Table == sqlname.Relation{} }

func (t Tiers) Key() store.Key {
	if t.ByUpload() {
		return store.Key{Kind: store.KindTiers, Name: t.Location.String()}
	}
	return store.Key{Kind: store.KindTiers, Name: t.Table.String()}
}

// Rules gives the bucket rules that the tiers need. The table is unused by upload age.
func (t Tiers) Rules(table Table) []bucket.Rule {
	if t.ByUpload() {
		return t.RulesByUpload(t.Location)
	}
	return t.RulesByTag(table.Location)
}

func (t Tiers) location(table Table) bucket.Location {
	if t.ByUpload() {
		return t.Location
	}
	return table.Location
}

// Cutoffs gives them at an instant. By upload age there are none.
func (t Tiers) Cutoffs(table Table, now time.Time) (archive.Cutoffs, error) {
	if t.ByUpload() {
		return archive.Cutoffs{At: now}, nil
	}
	calendar, err := table.Calendar()
	if err != nil {
		return archive.Cutoffs{}, err
	}
	return t.CutoffsAt(calendar, now), nil
}

// FindTiers reads the tiers that were declared for like's table or location.
func (e *Engine) FindTiers(ctx context.Context, like Tiers) (Tiers, error) {
	return store.Declared(ctx, e.store, like)
}

// InspectTiers compares tiers with the bucket's rules and, by data age, with the ledger.
func (e *Engine) InspectTiers(ctx context.Context, table Table, t Tiers, c archive.Cutoffs) (report.Report, error) {
	return e.inspectTiers(ctx, table, t, c, true)
}

// inspectTiers can look ahead, to the slices that the table's policy is about to purge.
func (e *Engine) inspectTiers(ctx context.Context, table Table, t Tiers, c archive.Cutoffs, lookAhead bool) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, t)
	if err != nil {
		return findings, err
	}
	isChanged := len(findings.Pending) > 0
	at := t.location(table)
	if err := t.InspectRules(ctx, &findings, e.Bucket, at, t.Rules(table)); err != nil {
		return findings, err
	}
	if t.ByUpload() {
		err := e.inspectByUpload(ctx, &findings, t, c.At)
		return findings, err
	}
	a, err := e.open(ctx, table)
	if err != nil {
		return findings.WithProblem(err)
	}
	a.describeRedeclaring(&findings)
	var ahead archive.Outlook
	if lookAhead {
		ahead, err = a.outlook(ctx, c, isChanged || a.adopting)
		if err != nil {
			return findings.WithProblem(err)
		}
	}
	c, err = a.behindChildren(ctx, c, true)
	if err != nil {
		return findings.WithProblem(err)
	}
	plan, err := a.files().PreviewMoves(ctx, c, ahead)
	plan.DescribeWork(&findings, c, readers)
	plan.Preview(&findings, c, readers, isChanged)
	a.previewOutdated(&findings, plan.ToWarm)
	return findings.WithProblem(err)
}

// ApplyTiers writes the bucket's rules and, by data age, moves and expires the periods before the cutoffs.
func (e *Engine) ApplyTiers(ctx context.Context, table Table, t Tiers, c archive.Cutoffs) error {
	if t.ByUpload() {
		return e.applyByUpload(ctx, t)
	}
	c.Reference = t.Reference
	today, err := t.Cutoffs(table, e.Now())
	if err != nil {
		return err
	}
	if err := c.CheckDueBy(today); err != nil {
		return err
	}
	if _, err := e.open(ctx, table); err != nil { // Only the archive's owner may touch its rules.
		return err
	}
	if err := e.setRules(ctx, table, t, t.Rules(table)); err != nil {
		return err
	}
	if err := e.store.DeclareWith(ctx, t, func() error { return e.moveDue(ctx, table, c) }); err != nil {
		return err
	}
	return e.tierAncestors(ctx, table)
}

// setRules replaces the bucket rules that the tiers own, unless someone else manages them.
func (e *Engine) setRules(ctx context.Context, table Table, t Tiers, rules []bucket.Rule) error {
	if t.ForeignRules {
		return nil
	}
	at := t.location(table)
	return e.Bucket.WithLeaseKMSKey(table.KMSKey).SetRules(ctx, at.Bucket, archive.RulePrefix(at), rules)
}

func (e *Engine) moveDue(ctx context.Context, table Table, c archive.Cutoffs) error {
	release, err := e.takeTurn(ctx, table.Name)
	if err != nil {
		return err
	}
	defer release()
	e.mu.Lock()
	e.approvedTiers[table.Name] = c
	e.mu.Unlock()
	a, err := e.open(ctx, table)
	if err != nil {
		return err
	}
	return a.tier(ctx, c)
}

// DropTiers removes the bucket rules. Files stay in the class they have reached, and those not yet frozen return to the view.
func (e *Engine) DropTiers(ctx context.Context, table Table, t Tiers) error {
	if err := e.removeRules(ctx, table, t); err != nil {
		return err
	}
	if err := e.store.Withdraw(ctx, t); err != nil {
		return err
	}
	if table.Source == nil || !t.Freezes() {
		return nil
	}
	if err := e.untier(ctx, table); err != nil {
		archive.NotifyStillTiered(ctx, err)
	}
	return nil
}

func (e *Engine) untier(ctx context.Context, table Table) error {
	release, err := e.takeTurn(ctx, table.Name)
	if err != nil {
		return err
	}
	defer release()
	a, err := e.open(ctx, table)
	if err != nil {
		return err
	}
	if err := a.files().Untier(ctx); err != nil {
		return err
	}
	return a.followKeyCheck(ctx)
}

func (e *Engine) removeRules(ctx context.Context, table Table, t Tiers) error {
	at := t.location(table)
	if t.ForeignRules || at.Bucket == "" {
		return nil
	}
	if !t.ByUpload() {
		isOwner, err := e.mayDismantle(ctx, at)
		if err != nil {
			return err
		}
		if !isOwner {
			return nil
		}
	}
	return e.setRules(ctx, table, t, nil)
}
