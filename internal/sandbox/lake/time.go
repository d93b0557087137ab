package lake

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

const (
	secondsPerDay  = 24 * 60 * 60
	julianDayEpoch = 2440588 // 1970-01-01

	// Years are handled apart, since they run from 4713 BC to well past 9999.
	dateLayout      = "01-02"
	timestampLayout = "01-02 15:04:05.999999"
)

// parseTime reads the wall clock. A zone is dropped, not applied, which is what UNLOAD does to TIMESTAMPTZ.
func parseTime(text []byte, layout string) (time.Time, error) {
	value, beforeChrist := strings.CutSuffix(string(text), " BC")
	digits, rest, _ := strings.Cut(value, "-")
	if zone := strings.LastIndexAny(rest, "+-"); zone > len(dateLayout) {
		rest = rest[:zone]
	}
	year, yearErr := strconv.Atoi(digits)
	t, err := time.Parse(layout, rest)
	if cmp.Or(yearErr, err) != nil {
		return time.Time{}, fmt.Errorf("%q cannot be stored as a date or timestamp", text)
	}
	if beforeChrist {
		year = 1 - year
	}
	return t.AddDate(year, 0, 0), nil
}

func appendTime(text []byte, t time.Time, layout string) []byte {
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	for width := 1000; width > year; width /= 10 {
		text = append(text, '0')
	}
	text = append(strconv.AppendInt(text, int64(year), 10), '-')
	return append(t.AppendFormat(text, layout), era...)
}

func parseDate(text []byte) (parquet.Value, error) {
	t, err := parseTime(text, dateLayout)
	return parquet.Int32Value(int32(t.Unix() / secondsPerDay)), err
}

func appendDate(text []byte, v parquet.Value) []byte {
	return appendTime(text, time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC(), dateLayout)
}

// parseTimestamp gives an INT96: nanoseconds since midnight, then the Julian day.
func parseTimestamp(text []byte) (parquet.Value, error) {
	t, err := parseTime(text, timestampLayout)
	seconds := t.Unix() + julianDayEpoch*secondsPerDay
	nanos := seconds%secondsPerDay*int64(time.Second) + int64(t.Nanosecond())
	return parquet.Int96Value(deprecated.Int96{uint32(nanos), uint32(nanos >> 32), uint32(seconds / secondsPerDay)}), err
}

func fromInt96(v parquet.Value) time.Time {
	stored := v.Int96()
	return time.Unix((int64(stored[2])-julianDayEpoch)*secondsPerDay, int64(stored[1])<<32|int64(stored[0]))
}
