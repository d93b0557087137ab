package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
)

// Census is how many rows a table has in each period.
type Census struct {
	Rows map[period.Period]int64
	// Unplaced counts the rows that belong to no period, by the reason.
	Unplaced map[redshiftsql.Placement]int64
	// LikelyFormat is a format in which some of those would have a plausible time, if there is one.
	LikelyFormat period.TimeFormat
}

// Survey runs one of a source's surveys.
func (c *Client) Survey(ctx context.Context, source redshiftsql.Source, survey redshiftsql.Statement) (Census, error) {
	groups, err := c.groupsOf(ctx, survey)
	if err != nil {
		return Census{}, fmt.Errorf("counting the rows of %s: %w", source.Table, err)
	}
	census := Census{Rows: map[period.Period]int64{}, Unplaced: map[redshiftsql.Placement]int64{}}
	for _, group := range groups {
		rows, err := group.Int(2)
		if err != nil {
			return Census{}, fmt.Errorf("counting the rows of %s: %w", source.Table, err)
		}
		if placement := redshiftsql.Placement(group[3]); placement != redshiftsql.Placed {
			census.Unplaced[placement] = rows
			census.LikelyFormat = cmp.Or(census.LikelyFormat, period.LikelyFormat(group[0]), period.LikelyFormat(group[1]))
			continue
		}
		first, firstErr := source.Time.PeriodOf(group[0])
		last, lastErr := source.Time.PeriodOf(group[1])
		if err := errors.Join(firstErr, lastErr); err != nil {
			return Census{}, fmt.Errorf("reading the times of %s: %w", source.Table, err)
		}
		// Where Redshift's zone rules differ from the provider's, a group reaches into a second period.
		census.Rows[first] += rows - 1
		census.Rows[last]++
	}
	return census, nil
}

const groupValues = 4

// groupsOf runs a survey in its packed form, and gives the rows that it has unpacked.
func (c *Client) groupsOf(ctx context.Context, survey redshiftsql.Statement) ([]Row, error) {
	rows, err := c.queryCount(ctx, redshiftsql.PackSurvey(survey))
	if err != nil {
		return nil, err
	}
	var groups []Row
	for _, row := range rows {
		for text := range strings.SplitSeq(row[0], ";") {
			group := Row(strings.Split(text, ","))
			if len(group) != groupValues {
				return nil, fmt.Errorf("%q is not the count of a period", text)
			}
			groups = append(groups, group)
		}
	}
	return groups, nil
}
