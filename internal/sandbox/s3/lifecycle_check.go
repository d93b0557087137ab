package s3

import (
	"cmp"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
)

const (
	maxRules         = 1000
	maxRuleID        = 255
	maxNewerVersions = 100
)

// check refuses the configurations that S3 refuses.
func (l *lifecycle) check() error {
	if l.minimumSize != minimumForAll && l.minimumSize != minimumByClass {
		return invalidRequest("Invalid TransitionDefaultMinimumObjectSize found: %s", l.minimumSize)
	}
	if len(l.Rules) == 0 || len(l.Rules) > maxRules {
		return errMalformedXML
	}
	for i, r := range l.Rules {
		if err := cmp.Or(r.checkShape(), r.checkScope(), r.checkSchedules(), r.checkNoncurrent()); err != nil {
			return err
		}
		if err := cmp.Or(r.checkTransitions(), r.checkExpiration()); err != nil {
			return err
		}
		for _, earlier := range l.Rules[:i] {
			if err := r.checkBeside(earlier); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r rule) checkShape() error {
	switch {
	case r.Status != enabled && r.Status != "Disabled", (r.Prefix == nil) == (r.Filter == nil):
		return errMalformedXML
	case len(r.ID) > maxRuleID:
		return invalidArgument("ID length should not exceed allowed limit of %d", maxRuleID)
	case r.actions() == 0:
		return invalidRequest("At least one action needs to be specified in a rule")
	case r.AbortIncompleteMultipartUpload != nil && r.AbortIncompleteMultipartUpload.DaysAfterInitiation < 1:
		return invalidArgument("'DaysAfterInitiation' for AbortIncompleteMultipartUpload action must be a positive integer")
	}
	return nil
}

// actions has one bit for each kind of action that the rule takes.
func (r rule) actions() (bits uint) {
	for i, present := range []bool{
		r.Expiration != nil, len(r.Transition) > 0, r.NoncurrentVersionExpiration != nil,
		len(r.NoncurrentVersionTransition) > 0, r.AbortIncompleteMultipartUpload != nil,
	} {
		if present {
			bits |= 1 << i
		}
	}
	return bits
}

func (p predicates) count() int {
	n := len(p.Tag)
	for _, present := range []bool{p.Prefix != nil, p.ObjectSizeGreaterThan != nil, p.ObjectSizeLessThan != nil} {
		if present {
			n++
		}
	}
	return n
}

func (r rule) checkScope() error {
	if f := r.Filter; f != nil && (f.count() > 1 || f.And != nil && (f.count() > 0 || f.And.count() < 2)) {
		return errMalformedXML
	}
	scope := r.scope()
	beyondPrefix := len(scope.Tag) > 0 || scope.limitsSize()
	switch above, below := scope.ObjectSizeGreaterThan, scope.ObjectSizeLessThan; {
	case repeatsKey(scope.Tag):
		return invalidRequest("Duplicate Tag Keys are not allowed.")
	case above != nil && below != nil && *above >= *below:
		return invalidRequest("'ObjectSizeLessThan' has to be a value greater than 'ObjectSizeGreaterThan'.")
	case beyondPrefix && r.AbortIncompleteMultipartUpload != nil:
		return invalidRequest("AbortIncompleteMultipartUpload cannot be specified with Tags or Object Size.")
	case beyondPrefix && r.Expiration != nil && r.Expiration.ExpiredObjectDeleteMarker != nil:
		return invalidRequest("ExpiredObjectDeleteMarker cannot be specified with Tags or Object Size.")
	}
	return nil
}

func (r rule) checkSchedules() error {
	schedules := lists.Map(r.Transition, func(t transition) schedule { return t.schedule })
	if r.Expiration != nil && r.Expiration.ExpiredObjectDeleteMarker == nil {
		schedules = append(schedules, r.Expiration.schedule)
	}
	for _, s := range schedules {
		switch {
		case (s.Days == nil) == (s.Date == nil):
			return errMalformedXML
		case (s.Days == nil) != (schedules[0].Days == nil):
			return invalidRequest("Found mixed 'Date' and 'Days' based Expiration and Transition actions in lifecycle rule")
		case s.Date != nil && !s.Date.Equal(s.Date.Truncate(day)):
			return invalidArgument("'Date' must be at midnight GMT")
		case s.Days != nil && *s.Days < 0:
			return invalidArgument("'Days' must be a nonnegative integer")
		}
	}
	return nil
}

// daysBetween compares two schedules of the same form.
func daysBetween(first, second schedule) int {
	var origin time.Time
	return int((second.due(origin).Unix() - first.due(origin).Unix()) / int64(day/time.Second))
}

func (r rule) checkTransitions() error {
	var noncurrent []transition
	for _, t := range r.NoncurrentVersionTransition {
		noncurrent = append(noncurrent, transition{schedule{Days: &t.NoncurrentDays}, t.StorageClass})
	}
	return cmp.Or(checkWaterfall(r.Transition), checkWaterfall(noncurrent))
}

func checkWaterfall(transitions []transition) error {
	for i, warm := range transitions {
		if !standard.canBecome(warm.StorageClass) {
			return errMalformedXML
		}
		for j, cold := range transitions {
			gap := max(minimumDays[warm.StorageClass], 1)
			switch {
			case i == j || cold.StorageClass.depth() < warm.StorageClass.depth():
			case cold.StorageClass == warm.StorageClass:
				return invalidRequest("'StorageClass' must be different for 'Transition' actions in same 'Rule'")
			case !warm.StorageClass.canBecome(cold.StorageClass):
				return invalidRequest("Objects cannot transition from '%s' to '%s'", warm.StorageClass, cold.StorageClass)
			case daysBetween(warm.schedule, cold.schedule) < gap:
				return invalidArgument("The 'Transition' action for StorageClass '%s' must be %d days more than the 'Transition' action for StorageClass '%s'",
					cold.StorageClass, gap, warm.StorageClass)
			}
		}
	}
	return nil
}

func (r rule) checkExpiration() error {
	e := r.Expiration
	switch {
	case e == nil || !e.isSet():
		return nil
	case e.ExpiredObjectDeleteMarker != nil:
		return errMalformedXML
	case e.Days != nil && *e.Days < 1:
		return invalidArgument("'Days' for Expiration action must be a positive integer")
	}
	for _, t := range r.Transition {
		if daysBetween(t.schedule, e.schedule) < 1 {
			return invalidArgument("The Expiration action must be later than the Transition action")
		}
	}
	return nil
}

func (r rule) checkNoncurrent() error {
	ages := lists.Map(r.NoncurrentVersionTransition, func(t noncurrentTransition) noncurrentAge { return t.noncurrentAge })
	if e := r.NoncurrentVersionExpiration; e != nil {
		if e.NoncurrentDays < 1 {
			return invalidArgument("'NoncurrentDays' for NoncurrentVersionExpiration action must be a positive integer")
		}
		ages = append(ages, *e)
	}
	for _, age := range ages {
		switch kept := age.NewerNoncurrentVersions; {
		case kept != nil && r.Filter == nil:
			return invalidRequest("NewerNoncurrentVersions element can only be used in Lifecycle V2.")
		case kept != nil && (*kept < 1 || *kept > maxNewerVersions):
			return invalidArgument("'NewerNoncurrentVersions' must be between 1 and %d", maxNewerVersions)
		}
	}
	return nil
}

func (r rule) checkBeside(other rule) error {
	switch {
	case r.ID == other.ID:
		return invalidArgument("Rule ID must be unique. Found same ID for more than one rule")
	case (r.Filter == nil) != (other.Filter == nil):
		return invalidRequest("Base level prefix cannot be used in Lifecycle V2, prefixes are only supported in the Filter.")
	case r.Filter != nil || r.actions()&other.actions() == 0:
		return nil
	case strings.HasPrefix(*r.Prefix, *other.Prefix) || strings.HasPrefix(*other.Prefix, *r.Prefix):
		return invalidRequest("Found overlapping prefixes '%s' and '%s' for same action type", *other.Prefix, *r.Prefix)
	}
	return nil
}
