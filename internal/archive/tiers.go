package archive

import (
	"context"
	"fmt"
	"path"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/redshiftsql"
)

// classTag is the tag by which a bucket rule picks the files of a tier.
const classTag = "retention-class"

// Tiers moves files down through storage classes to expiry: an archive's by the age of their data or,
// if Table is zero, those under Location by the age of their upload.
type Tiers struct {
	Table       redshiftsql.Relation `json:"external_table,omitzero"`
	Location    bucket.Location      `json:"location,omitzero"`
	Steps       []Tier               `json:"tiers,omitempty"`
	ExpireAfter period.Age           `json:"expire_after,omitzero"`
	// ForeignRules leaves the bucket's configuration to its owner, who must add the Rules.
	ForeignRules bool `json:"foreign_rules,omitempty"`
}

// Tier is one step down. Steps are in order of age.
type Tier struct {
	After period.Age          `json:"after"`
	Class bucket.StorageClass `json:"storage_class"`
}

// ByUpload reports whether ages count from the upload of each file.
func (t Tiers) ByUpload() bool { return t.Table == redshiftsql.Relation{} }

func (t Tiers) Key() ledger.Key {
	if t.ByUpload() {
		return ledger.Key{Kind: tiersKind, Name: t.Location.String()}
	}
	return ledger.Key{Kind: tiersKind, Name: t.Table.String()}
}

// Validate refuses an order of steps that S3 cannot follow.
func (t Tiers) Validate() error {
	if err := bucket.ValidateTransitions(t.transitions(), days(t.ExpireAfter)); err != nil {
		return &finding.InputError{Argument: ArgTier, Err: err}
	}
	return nil
}

func (t Tiers) transitions() []bucket.Transition {
	return mapped(t.Steps, func(step Tier) bucket.Transition { return bucket.Transition{Days: days(step.After), Class: step.Class} })
}

func days(age period.Age) int32 { return int32(age.ApproxDays()) }

// Rules gives the bucket rules that the tiers need. The table is unused by upload age.
// By data age no rule expires anything: the engine does that, through the ledger.
func (t Tiers) Rules(table Table) []bucket.Rule {
	at := t.location(table)
	if t.ByUpload() {
		rule := bucket.Rule{ID: rulePrefix(at) + "upload", Prefix: at.Prefix, Transitions: t.transitions(), ExpireDays: days(t.ExpireAfter)}
		if rule.ExpireDays > 0 {
			rule.NoncurrentExpireDays = 1 // A versioned bucket would otherwise keep what expires.
		}
		return []bucket.Rule{rule}
	}
	return mapped(t.Steps, func(step Tier) bucket.Rule {
		return bucket.Rule{
			ID: rulePrefix(at) + string(step.Class), Prefix: at.Prefix,
			Tag: bucket.Tag{Key: classTag, Value: string(step.Class)}, Transitions: []bucket.Transition{{Class: step.Class}},
		}
	})
}

func (t Tiers) location(table Table) bucket.Location {
	if t.ByUpload() {
		return t.Location
	}
	return table.Location
}

func rulePrefix(at bucket.Location) string { return "retention-" + digest(at.Prefix)[:12] + "-" }

// Cutoffs is how far each step reaches: it takes the periods before its cutoff.
type Cutoffs struct {
	Classes map[bucket.StorageClass]period.Period
	// Expiry is zero if nothing expires.
	Expiry period.Period
	// At is the clock that they follow from.
	At time.Time
}

// Cutoffs gives them at an instant. By upload age there are none.
func (t Tiers) Cutoffs(table Table, now time.Time) (Cutoffs, error) {
	c := Cutoffs{Classes: map[bucket.StorageClass]period.Period{}, At: now}
	if t.ByUpload() {
		return c, nil
	}
	calendar, err := table.Calendar()
	if err != nil {
		return c, err
	}
	for _, step := range t.Steps {
		c.Classes[step.Class] = calendar.Cutoff(now, step.After)
	}
	if !t.ExpireAfter.IsZero() {
		c.Expiry = calendar.Cutoff(now, t.ExpireAfter)
	}
	return c, nil
}

// Reach gives the first period that the view keeps, or zero if it keeps them all.
func (c Cutoffs) Reach() period.Period {
	reach := c.Expiry
	for class, cutoff := range c.Classes {
		if !class.Readable() && (reach.IsZero() || reach.Before(cutoff)) {
			reach = cutoff
		}
	}
	return reach
}

func (c Cutoffs) checkDueBy(today Cutoffs) error {
	if !c.Expiry.IsZero() && (today.Expiry.IsZero() || today.Expiry.Before(c.Expiry)) {
		return errNotYetDue(c.Expiry, today.Expiry)
	}
	for class, cutoff := range c.Classes {
		if due, known := today.Classes[class]; !known || due.Before(cutoff) {
			return errNotYetDue(cutoff, due)
		}
	}
	return nil
}

// FindTiers reads the tiers that were declared for like's table or location.
func (e *Engine) FindTiers(ctx context.Context, like Tiers) (Tiers, error) {
	return ledger.Declared(ctx, e.store, like)
}

// InspectTiers compares tiers with the bucket's rules and, by data age, with the ledger.
func (e *Engine) InspectTiers(ctx context.Context, table Table, t Tiers, c Cutoffs) (finding.Report, error) {
	f, err := e.store.InspectDeclaration(ctx, t)
	if err != nil {
		return f, err
	}
	at := t.location(table)
	switch hold, err := e.Bucket.RulesHold(ctx, at.Bucket, rulePrefix(at), t.Rules(table), t.ForeignRules); {
	case err != nil:
		return f, err
	case !hold && t.ForeignRules:
		f.Pend("bucket %s lacks a lifecycle rule that these tiers need: add those in the rules attribute to its configuration", at.Bucket)
	case !hold:
		f.Pend("write the lifecycle rules of %s, which are missing or were edited", at)
	}
	if t.ByUpload() {
		if len(f.Pending) > 0 && !t.ExpireAfter.IsZero() {
			f.Preview = append(f.Preview, finding.Notice{
				Summary: fmt.Sprintf("will have S3 DELETE every file under %s once it is %s old", at, phrase.Count(int64(days(t.ExpireAfter)), "day")),
				Detail:  "The rule also applies to the files that are there now, and to their old versions.",
			})
		}
		return f, e.checkHoldsNoArchive(ctx, at, len(f.Pending) > 0)
	}
	a, err := e.open(ctx, table)
	if err != nil {
		return f.Noting(err)
	}
	if a.ledger, err = a.ledgerAfterPolicy(ctx, c.At); err != nil {
		return f, err
	}
	m, err := a.findMoves(ctx, c)
	m.describe(&f, c)
	return f, err
}

// checkHoldsNoArchive keeps a rule by upload age away from managed files. It looks through the files only if asked.
func (e *Engine) checkHoldsNoArchive(ctx context.Context, at bucket.Location, search bool) error {
	const remedy = "a rule by upload age would move or delete its files behind the ledger's back: set external_table instead of location"
	tables, err := ledger.AllDeclared[Table](ctx, e.store)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if table.Source != nil && table.Location.Overlaps(at) {
			return finding.Blame(ArgLocation, "%s overlaps the archive %s, and %s", at, table.Name, remedy)
		}
	}
	if !search {
		return nil
	}
	objects, err := e.Bucket.List(ctx, at)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if path.Base(object.Key) == markerName {
			return finding.Blame(ArgLocation, "%s marks an archive, and %s", at.URL(object.Key), remedy)
		}
	}
	return e.checkNotNested(ctx, at)
}

// ApplyTiers writes the bucket's rules and, by data age, moves and expires the periods before the cutoffs.
func (e *Engine) ApplyTiers(ctx context.Context, table Table, t Tiers, c Cutoffs) error {
	today, err := t.Cutoffs(table, e.Now())
	if err == nil {
		err = c.checkDueBy(today)
	}
	if err != nil {
		return err
	}
	at := t.location(table)
	if t.ByUpload() {
		err = e.checkHoldsNoArchive(ctx, at, true)
	} else {
		_, err = e.open(ctx, table) // Only the archive's owner may touch its rules.
	}
	if err == nil && !t.ForeignRules {
		err = e.Bucket.SetRules(ctx, at.Bucket, rulePrefix(at), t.Rules(table))
	}
	if err == nil {
		err = e.store.Declare(ctx, t)
	}
	if err != nil || t.ByUpload() {
		return err
	}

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

// DropTiers removes the bucket rules. Files stay in the class they have reached.
func (e *Engine) DropTiers(ctx context.Context, table Table, t Tiers) error {
	at := t.location(table)
	remove := !t.ForeignRules && at.Bucket != ""
	if remove && !t.ByUpload() {
		var err error
		if remove, err = e.mayDismantle(ctx, at); err != nil {
			return err
		}
	}
	if remove {
		if err := e.Bucket.SetRules(ctx, at.Bucket, rulePrefix(at), nil); err != nil {
			return err
		}
	}
	return e.store.Withdraw(ctx, t)
}
