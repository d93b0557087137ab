package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"time"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/period"
)

// Bounds enclose one field's values in a file, so that a filter can skip it. The zero value says nothing.
type Bounds struct {
	fieldID int
	// lower and upper are inclusive, and in Iceberg's binary form of a single value.
	lower, upper []byte
}

// BoundsOf gives the limits of a period as values of the column that placed rows in it. A time in text has none, since its offset may put it on another day.
func BoundsOf(p period.Period, column field.Field, calendar period.Calendar, format period.TimeFormat) Bounds {
	var start, end *big.Int
	switch {
	case column.Type == field.Date:
		start, end = daysSinceEpoch(p), daysSinceEpoch(p.Next())
	case column.Type == field.Timestamp || column.Type == field.Timestamptz:
		start, end = big.NewInt(calendar.Start(p).UnixMicro()), big.NewInt(calendar.End(p).UnixMicro())
	case format.IsNumber() && (column.Type == field.Int || column.Type == field.Long):
		start, end = calendar.StartNumber(p, format), calendar.StartNumber(p.Next(), format)
	default:
		return Bounds{}
	}
	last := end.Sub(end, big.NewInt(1))
	return Bounds{fieldID: column.ID, lower: encode(start, column.Type), upper: encode(last, column.Type)}
}

func daysSinceEpoch(p period.Period) *big.Int {
	return big.NewInt(p.FirstDay().Unix() / int64(24*time.Hour/time.Second))
}

// encode gives the type's own limit for a number beyond it, as at the end of January 2038 in 32 bits of seconds.
func encode(number *big.Int, t field.Type) []byte {
	if t == field.Date || t == field.Int {
		return binary.LittleEndian.AppendUint32(nil, uint32(clamp(number, math.MinInt32, math.MaxInt32)))
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(clamp(number, math.MinInt64, math.MaxInt64)))
}

func clamp(number *big.Int, least, most int64) int64 {
	switch {
	case number.Cmp(big.NewInt(least)) < 0:
		return least
	case number.Cmp(big.NewInt(most)) > 0:
		return most
	}
	return number.Int64()
}
