package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/memo"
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
	groups, err := memo.Share(ctx, c.cache, survey, func(ctx context.Context) ([]Row, error) {
		groups, err := c.surveyEach(ctx, []redshiftsql.Statement{survey})
		return groups[survey], err
	})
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

// PrefetchSurveys is Prefetch for Survey. They take one statement.
func (c *Client) PrefetchSurveys(ctx context.Context, surveys []redshiftsql.Statement) {
	if c.cache == nil {
		return
	}
	memo.Fill(c.cache, surveys, func(missing []redshiftsql.Statement) map[redshiftsql.Statement][]Row {
		if len(missing) < 2 {
			return nil
		}
		groups, _ := c.surveyEach(ctx, missing)
		return groups
	})
}

const groupValues = 4

// surveyEach gives the groups of every survey, or of none.
func (c *Client) surveyEach(ctx context.Context, surveys []redshiftsql.Statement) (map[redshiftsql.Statement][]Row, error) {
	rows, err := c.Query(ctx, redshiftsql.PackSurveys(surveys))
	if err != nil {
		return nil, err
	}
	groups := make(map[redshiftsql.Statement][]Row, len(surveys))
	for _, survey := range surveys {
		groups[survey] = nil
	}
	for _, row := range rows {
		position, err := row.Int(0)
		if err != nil {
			return nil, err
		}
		for text := range strings.SplitSeq(row[1], ";") {
			group := Row(strings.Split(text, ","))
			if len(group) != groupValues {
				return nil, fmt.Errorf("%q is not the count of a period", text)
			}
			groups[surveys[position]] = append(groups[surveys[position]], group)
		}
	}
	return groups, nil
}
