package rowfile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/period"
)

const (
	secondsPerDay = 24 * 60 * 60
	notANumber    = "NaN"
)

var (
	booleans       = map[string]bool{"t": true, "true": true, "yes": true, "on": true, "1": true, "f": false, "false": false, "no": false, "off": false, "0": false}
	infiniteDays   = map[string]int32{"infinity": math.MaxInt32, "-infinity": math.MinInt32}
	infiniteMicros = map[string]int64{"infinity": math.MaxInt64, "-infinity": math.MinInt64}
	plainNumber    = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$`)
	errNoValue     = errors.New("no such value")
)

// parse reads a value as people type it, and gives it as a file holds it.
func (c Column) parse(typed string) (parquet.Value, error) {
	value, err := c.parseByForm(typed)
	if err != nil {
		return value, fmt.Errorf("%q is not a value that column %s can hold, as its type is %s: give one such value in each condition", typed, c.Name, c.Type)
	}
	return value, nil
}

func (c Column) parseByForm(typed string) (parquet.Value, error) {
	if c.Form != Text && c.Form != JSONB && c.Form != Printed {
		return c.parseFolded(strings.ToLower(strings.TrimSpace(typed)))
	}
	if canonical := c.canonicalizer(); canonical != nil {
		if _, isValue := canonical(typed); !isValue {
			return parquet.Value{}, errNoValue
		}
	}
	return parquet.ByteArrayValue([]byte(typed)), nil
}

func (c Column) parseFolded(text string) (parquet.Value, error) {
	switch c.Form {
	case Boolean:
		if truth, known := booleans[text]; known {
			return parquet.BooleanValue(truth), nil
		}
	case Smallint, Integer:
		n, err := strconv.ParseInt(text, 10, 32)
		return parquet.Int32Value(int32(n)), err
	case Bigint:
		n, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(n), err
	case Real:
		x, err := strconv.ParseFloat(text, 32)
		return parquet.FloatValue(float32(x)), err
	case Double:
		x, err := strconv.ParseFloat(text, 64)
		return parquet.DoubleValue(x), err
	case Numeric:
		return decimal{c.Precision, c.Scale}.parse(text)
	case Date:
		if days, infinite := infiniteDays[text]; infinite {
			return parquet.Int32Value(days), nil
		}
		day, err := period.ParseAs(period.Day, text)
		return parquet.Int32Value(int32(day.FirstDay().Unix() / secondsPerDay)), err
	case Timestamp, Timestamptz:
		if micros, infinite := infiniteMicros[text]; infinite {
			return parquet.Int64Value(micros), nil
		}
		instant, err := period.ParseInstant(text)
		return parquet.Int64Value(instant.UnixMicro()), err
	case UUID:
		id, err := uuid.Parse(text)
		return parquet.ByteArrayValue([]byte(id.String())), err
	case Bytea:
		raw, err := c.parseBinary(text)
		return parquet.ByteArrayValue(raw), err
	case JSONB, Text, Printed:
	}
	return parquet.Value{}, errNoValue
}

func (d decimal) parse(text string) (parquet.Value, error) {
	if strings.EqualFold(text, notANumber) {
		return parquet.Value{}, nil
	}
	if !plainNumber.MatchString(text) {
		return parquet.Value{}, errNoValue
	}
	number, _ := new(big.Rat).SetString(text)
	number.Mul(number, new(big.Rat).SetInt(tenTo(d.scale)))
	if !number.IsInt() || number.Num().CmpAbs(tenTo(d.precision)) >= 0 {
		return parquet.Value{}, errNoValue
	}
	magnitude := number.Num().FillBytes(make([]byte, wideBytes))
	units := int128{wire.Uint64(magnitude), wire.Uint64(magnitude[8:])}
	if number.Sign() < 0 {
		units = units.negated()
	}
	return d.value(units, new([]byte)), nil
}

func tenTo(power int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
}

func (d decimal) print(v parquet.Value) string {
	units, sign := d.magnitude(v)
	number := new(big.Int).SetBytes(wire.AppendUint64(wire.AppendUint64(nil, units.high), units.low))
	if sign == signNegative {
		number.Neg(number)
	}
	return new(big.Rat).SetFrac(number, tenTo(d.scale)).FloatString(d.scale)
}

// print spells a value that is not null, so that parse and PostgreSQL read it back.
func (c Column) print(v parquet.Value) string {
	switch c.Form {
	case Boolean:
		return strconv.FormatBool(v.Boolean())
	case Smallint, Integer:
		return strconv.Itoa(int(v.Int32()))
	case Bigint:
		return strconv.FormatInt(v.Int64(), 10)
	case Real:
		return strconv.FormatFloat(float64(v.Float()), 'g', -1, 32)
	case Double:
		return strconv.FormatFloat(v.Double(), 'g', -1, 64)
	case Numeric:
		return decimal{c.Precision, c.Scale}.print(v)
	case Date:
		return printTime(time.Unix(int64(v.Int32())*secondsPerDay, 0), time.DateOnly, v.Int32() == math.MinInt32, v.Int32() == math.MaxInt32)
	case Timestamp, Timestamptz:
		layout := "2006-01-02 15:04:05.999999"
		if c.Form == Timestamptz {
			layout += "-07"
		}
		micros := int64(wire.Uint64(loadTimestamp(nil, v)))
		return printTime(time.UnixMicro(micros).UTC().AddDate(0, 0, epochDays), layout, micros == math.MinInt64, micros == math.MaxInt64)
	case Bytea:
		return `\x` + hex.EncodeToString(v.ByteArray())
	case UUID, JSONB, Text, Printed:
	}
	return string(v.ByteArray())
}

func printTime(t time.Time, layout string, least, greatest bool) string {
	t = t.UTC()
	switch {
	case least:
		return "-infinity"
	case greatest:
		return "infinity"
	case t.Year() < 1:
		return fmt.Sprintf("%04d%s BC", 1-t.Year(), t.Format(strings.TrimPrefix(layout, "2006")))
	}
	return t.Format(layout)
}
