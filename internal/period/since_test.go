package period_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestSinceIsADateATimeOrAnAge(t *testing.T) {
	now := time.Date(2025, time.June, 15, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2025": "2025-01-01 00:00:00", "q2 2025": "2025-04-01 00:00:00", "Mar 2025": "2025-03-01 00:00:00", "2025/03/04": "2025-03-04 00:00:00",
		"2025-03-04T09:30+02:00": "2025-03-04 07:30:00", "30d": "2025-05-16 12:00:00", "3 Months ago": "2025-03-15 12:00:00", "24h": "2025-06-14 12:00:00",
	} {
		check.Equal(t, want, check.Must(period.ParseSince(text, now)).Format(time.DateTime), text)
	}
	for _, text := range []string{"", "30", "03/04/2025", "last week", "-5 days"} {
		_, err := period.ParseSince(text, now)
		check.Error(t, err, "is no date and no age")
	}
}
