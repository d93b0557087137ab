package archive

import (
	"context"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// Schedule leads files down through storage classes to expiry.
type Schedule struct {
	Steps       []Step     `json:"tiers,omitempty"`
	ExpireAfter period.Age `json:"expire_after,omitzero"`
	// ForeignRules leaves the bucket's configuration to its owner, who must add the rules.
	ForeignRules bool            `json:"foreign_rules,omitempty"`
	Reference    trail.Reference `json:"reference,omitempty"`
}

// Step is one step down. Steps are in order of age.
type Step struct {
	After period.Age          `json:"after"`
	Class bucket.StorageClass `json:"storage_class"`
}

// Validate refuses an order of steps that S3 cannot follow.
func (s Schedule) Validate() error {
	if err := bucket.ValidateTransitions(s.transitions(), days(s.ExpireAfter)); err != nil {
		return &report.InputError{Argument: "tier", Err: err}
	}
	return nil
}

// Freezes reports whether a step takes files where Spectrum cannot read.
func (s Schedule) Freezes() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return !step.Class.Readable() })
}

func (s Schedule) transitions() []bucket.Transition {
	return lists.Map(s.Steps, func(step Step) bucket.Transition { return bucket.Transition{Days: days(step.After), Class: step.Class} })
}

func days(age period.Age) int32 { return int32(age.ApproxDays()) }

const classTagKey = "retention-class"

// ClassTag is the tag by which a bucket rule picks the files that are bound for a class.
func ClassTag(class bucket.StorageClass) bucket.Tag {
	return bucket.Tag{Key: classTagKey, Value: string(class)}
}

// RulePrefix starts the id of every rule of a location.
func RulePrefix(at bucket.Location) string {
	return "retention-" + Digest(at.Prefix)[:12] + "-"
}

// RulesByTag move only tagged files, and expire nothing: an engine does that, through its ledger.
func (s Schedule) RulesByTag(at bucket.Location) []bucket.Rule {
	return lists.Map(s.Steps, func(step Step) bucket.Rule {
		return bucket.Rule{ID: RulePrefix(at) + string(step.Class), Prefix: at.Prefix, Tag: ClassTag(step.Class), Transitions: []bucket.Transition{{Class: step.Class}}}
	})
}

// RulesByUpload move and expire every file of a location.
func (s Schedule) RulesByUpload(at bucket.Location) []bucket.Rule {
	rule := bucket.Rule{ID: RulePrefix(at) + "upload", Prefix: at.Prefix, Transitions: s.transitions(), ExpireDays: days(s.ExpireAfter)}
	// S3 counts these days from the overwrite or the delete, so only the full age keeps a version from going early.
	rule.NoncurrentExpireDays = rule.ExpireDays
	return []bucket.Rule{rule}
}

// InspectRules notes as pending that the bucket lacks the rules.
func (s Schedule) InspectRules(ctx context.Context, f *report.Report, client *bucket.Client, at bucket.Location, rules []bucket.Rule) error {
	has, err := client.HasRules(ctx, at.Bucket, RulePrefix(at), rules, s.ForeignRules)
	if err != nil || has {
		return err
	}
	if s.ForeignRules {
		f.AddPending("bucket %s lacks a lifecycle rule that these tiers need: add those in the rules attribute to its configuration", at.Bucket)
		return nil
	}
	f.AddPending("write the lifecycle rules of %s, which are missing or were edited", at)
	return nil
}

// Cutoffs is how far each step reaches: it takes the periods before its cutoff.
type Cutoffs struct {
	Classes map[bucket.StorageClass]period.Period
	// Expiry is zero if nothing expires.
	Expiry period.Period
	// At is the clock that they follow from.
	At time.Time
	// served and kept are the periods that must not freeze and must not expire. See Behind.
	served, kept map[period.Period]bool
	isOutlined   bool
	// Reference is that of the tiers, which another resource may carry out.
	Reference trail.Reference
}

// CutoffsAt gives the cutoffs at an instant.
func (s Schedule) CutoffsAt(calendar period.Calendar, now time.Time) Cutoffs {
	c := Cutoffs{Classes: map[bucket.StorageClass]period.Period{}, At: now, Reference: s.Reference}
	for _, step := range s.Steps {
		c.Classes[step.Class] = calendar.Cutoff(now, step.After)
	}
	if !s.ExpireAfter.IsZero() {
		c.Expiry = calendar.Cutoff(now, s.ExpireAfter)
	}
	return c
}

// Reach gives the first period that stays readable, or zero if they all do.
func (c Cutoffs) Reach() period.Period {
	reach := c.Expiry
	for class, cutoff := range c.Classes {
		if !class.Readable() && (reach.IsZero() || reach.Before(cutoff)) {
			reach = cutoff
		}
	}
	return reach
}

// CheckDueBy refuses cutoffs that are ahead of the real clock's.
func (c Cutoffs) CheckDueBy(today Cutoffs) error {
	if !c.Expiry.IsZero() && (today.Expiry.IsZero() || today.Expiry.Before(c.Expiry)) {
		return report.NotYetDue(c.Expiry, today.Expiry)
	}
	for class, cutoff := range c.Classes {
		if due, known := today.Classes[class]; !known || due.Before(cutoff) {
			return report.NotYetDue(cutoff, due)
		}
	}
	return nil
}

// freezes reports whether a period is due for a class that queries cannot read.
func (c Cutoffs) freezes(p period.Period) bool {
	for class, cutoff := range c.Classes {
		if !class.Readable() && p.Before(cutoff) {
			return true
		}
	}
	return false
}
