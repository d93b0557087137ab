package period

import (
	"fmt"
	"strings"
	"time"
)

// ParseSince reads where a look into the past begins: at a time, at the start of a day, month, quarter or year in UTC, or an age before now.
func ParseSince(s string, now time.Time) (time.Time, error) {
	if p, err := Parse(s); err == nil {
		return p.FirstDay(), nil
	}
	if instant, err := ParseInstant(s); err == nil {
		return instant, nil
	}
	if age, err := ParseAge(strings.TrimSuffix(clean(s), " ago")); err == nil {
		return age.Before(now.UTC()), nil
	}
	return time.Time{}, fmt.Errorf(`%q is no date and no age: write "2025-01-31", "2025-Q1", "2025-01-31T09:30:00Z" or "90 days"`, s)
}
