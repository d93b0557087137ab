package status

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

func TestThePageShowsTheNewestEntriesAndKeepsThemAsText(t *testing.T) {
	const markup = `<img src=x>|*`
	for _, tables := range []int{1, 40} {
		var subjects []Subject
		var events []trail.Event
		for i := range tables {
			name := fmt.Sprintf("analytics.fact_events_%d", i)
			subjects = append(subjects, Subject{Rules: Rules{Table: name}})
			for day := range 30 {
				at := asOf.AddDate(0, 0, -day)
				events = append(events, trail.Event{
					At: at, Table: name, Action: []trail.Action{trail.Purge, trail.Erasure, trail.TTL}[(i+day)%3], Place: trail.Hot, Rows: 1_234_567, Bytes: 1 << 26,
					Periods: trail.PeriodsOf([]period.Period{period.Of(period.Day, at.AddDate(-1, 0, 0))}), Reference: markup + "\n",
					Actor: trail.Actor{Via: trail.Run, DatabaseUser: "archiver", AWSIdentity: "arn:aws:iam::111111111111:role/Retention"},
				})
			}
		}
		read := func(_ context.Context, _ trail.Query, receive func(trail.Event)) error {
			for _, event := range events {
				receive(event)
			}
			return nil
		}
		r := Gather(t.Context(), Redshift, asOf, subjects, nil)
		r.Trail = ReadTrail(t.Context(), read, trail.Query{Since: asOf.AddDate(0, -1, 0)}, nil)

		var page, markdown strings.Builder
		check.NoError(t, errors.Join(r.WriteHTML(&page), r.WriteMarkdown(&markdown)))
		check.Contains(t, page.String(), "Audit trail since 2025-05-15", "&lt;img src=x&gt;", fmt.Sprintf("Earlier entries (%d)", 30*tables-entriesInView))
		check.Equal(t, nil, regexp.MustCompile(`<img|ZgotmplZ`).FindAllString(page.String(), -1))
		check.Contains(t, markdown.String(), `| \<img src=x>\|\*  |`)
	}
}

func TestATrailThatFailsHalfwayShowsNoFigures(t *testing.T) {
	read := func(_ context.Context, _ trail.Query, receive func(trail.Event)) error {
		receive(trail.Event{At: asOf, Action: trail.Purge, Rows: 1})
		return errors.New("permission denied")
	}
	told := ReadTrail(t.Context(), read, trail.Query{}, nil)
	check.Equal(t, 0, len(told.Entries)+len(told.Totals))
	check.Equal(t, []string{"The audit trail could not be read: permission denied"}, told.notes())
}
