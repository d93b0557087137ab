package iceberg

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
)

func decode(bound []byte) int64 {
	if len(bound) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(bound)))
	}
	return int64(binary.LittleEndian.Uint64(bound))
}

func TestBoundsAreTheLimitsOfThePeriod(t *testing.T) {
	newYork := period.Calendar{Grain: period.Month, Zone: check.Must(time.LoadLocation("America/New_York"))}
	for _, c := range []struct {
		month  string
		t      field.Type
		format period.TimeFormat
		want   []int64
	}{
		{"2024-03", field.Timestamptz, "", []int64{1709269200_000000, 1711944000_000000 - 1}},
		{"1969-12", field.Date, "", []int64{-31, -1}},
		{"2024-12", field.Int, period.YearMonthDay, []int64{20241201, 20250100}},
		{"2024-03", field.Long, period.EpochMilliseconds, []int64{1709269200_000, 1711944000_000 - 1}},
		{"2038-01", field.Int, period.EpochSeconds, []int64{2145934800, math.MaxInt32}},
		{"2024-03", field.String, period.ISO8601, nil},
		{"2024-03", field.Long, "", nil},
	} {
		bounds := BoundsOf(check.Must(period.ParseAs(period.Month, c.month)), field.Field{ID: 1, Type: c.t}, newYork, c.format)
		var got []int64
		if bounds.fieldID != 0 {
			got = []int64{decode(bounds.lower), decode(bounds.upper)}
		}
		check.Equal(t, c.want, got, c.month, string(c.t), string(c.format))
	}
}
