package archive_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
)

// extreme is a value in SQL, and as testdata/read_iceberg.py should print it.
type extreme struct{ literal, read string }

// extremesOf is a type and the values that are hardest to keep.
type extremesOf struct {
	columnType string
	values     []extreme
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// verbatim is for values that read as they are written.
func verbatim(texts ...string) (values []extreme) {
	for _, text := range texts {
		values = append(values, extreme{quoted(text), text})
	}
	return values
}

func floatBits(value float64) string {
	if math.IsNaN(value) {
		return "NaN"
	}
	return fmt.Sprintf("%016x", math.Float64bits(value))
}

func floats(size int, texts ...string) (values []extreme) {
	for _, text := range texts {
		values = append(values, extreme{quoted(text), floatBits(check.Must(strconv.ParseFloat(text, size)))})
	}
	return values
}

func daysOf(date time.Time) string { return fmt.Sprint(date.Unix() / (24 * 60 * 60)) }

func dates(texts ...string) (values []extreme) {
	for _, text := range texts {
		values = append(values, extreme{quoted(text), daysOf(check.Must(time.Parse(time.DateOnly, text)))})
	}
	return values
}

func instants(layout string, texts ...string) (values []extreme) {
	for _, text := range texts {
		values = append(values, extreme{quoted(text), fmt.Sprint(check.Must(time.Parse(layout, text)).UnixMicro())})
	}
	return values
}

var nines = strings.Repeat("9", 38)

var commonExtremes = []extremesOf{
	{"SMALLINT", verbatim("-32768", "32767")},
	{"INTEGER", verbatim("-2147483648", "2147483647")},
	{"BIGINT", verbatim("-9223372036854775808", "9223372036854775807", "9007199254740993")},
	{"DECIMAL(4,2)", verbatim("-99.99", "0.10")},
	{"DECIMAL(18,9)", verbatim("123456789.000000001", "-0.000000001", "0.000000000")},
	{"DECIMAL(38,0)", verbatim(nines, "-"+nines)},
	{"DECIMAL(38,37)", verbatim("1." + strings.Repeat("0", 36) + "1")},
	{"REAL", floats(32, "3.4028235e38", "1.1754944e-38", "0.1", "NaN")},
	{"DOUBLE PRECISION", floats(64, "1.7976931348623157e308", "0.30000000000000004", "-0", "NaN", "-Infinity")},
	{"BOOLEAN", verbatim("true", "false")},
	{"VARCHAR(65535)", append(verbatim("", " padded  ", "🙂 O'Hara", "NULL "), extreme{"REPEAT('x', 60000)", strings.Repeat("x", 60000)})},
	{"DATE", dates("0001-01-01", "1582-10-10", "1969-12-31", "9999-12-31")},
	{"TIMESTAMP", instants(time.DateTime, "0001-01-01 00:00:00", "1000-01-01 00:00:00", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999")},
	{"TIMESTAMPTZ", instants(time.DateTime+"-07:00", "2024-11-03 01:30:00.000001-04:00", "1900-01-01 00:00:00+05:45", "9999-12-31 23:59:59.999999+00:00")},
	{"TIME", verbatim("00:00:00", "23:59:59.999999")},
}

var warehouseExtremes = []extremesOf{
	{"CHAR(5)", verbatim("", "  b", "abcde")},
	{"TIMETZ", verbatim("23:59:59.999999+00")},
	{"VARBYTE(8)", []extreme{{"FROM_HEX('00ff')", "00ff"}, {"FROM_HEX('')", ""}}},
	{"SUPER", []extreme{{`JSON_PARSE('{"a":[1,null,"é"]}')`, `{"a":[1,null,"é"]}`}, {"JSON_PARSE('false')", "false"}}},
}

var postgresExtremes = []extremesOf{
	{"char(4)", verbatim("ab  ")},
	{"numeric", verbatim("NaN", "-Infinity", "1.500")},
	{"numeric(60,30)", verbatim("0." + strings.Repeat("0", 29) + "1")},
	{"numeric(38,38)", append(verbatim("0."+nines), extreme{"'NaN'", "NULL"})},
	{"date", []extreme{
		{"'infinity'", fmt.Sprint(math.MaxInt32)}, {"'-infinity'", fmt.Sprint(math.MinInt32)},
		{"'4713-01-01 BC'", daysOf(time.Date(-4712, 1, 1, 0, 0, 0, 0, time.UTC))}, {"'5874897-12-31'", daysOf(time.Date(5874897, 12, 31, 0, 0, 0, 0, time.UTC))},
	}},
	{"timestamp", []extreme{
		{"'infinity'", fmt.Sprint(math.MaxInt64)}, {"'-infinity'", fmt.Sprint(math.MinInt64)},
		{"'4713-01-01 BC'", fmt.Sprint(time.Date(-4712, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())},
	}},
	{"bytea", []extreme{{`'\x00ff'`, "00ff"}, {`'\x'`, ""}}},
	{"uuid", verbatim("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")},
	{"json", verbatim(`{"b": 1,  "b": 2.50}`)},
	{"jsonb", verbatim(`{"n": 1.50}`, "null")},
	{"interval", verbatim("36:00:00")},
	{"integer[]", verbatim("{}", "{1,NULL}")},
	{"inet", verbatim("10.0.0.1/8")},
}

var mysqlExtremes = []extremesOf{
	{"TINYINT", verbatim("-128", "127")},
	{"SMALLINT UNSIGNED", verbatim("0", "65535")},
	{"INT UNSIGNED", verbatim("4294967295")},
	{"BIGINT", verbatim("-9223372036854775808", "9223372036854775807")},
	{"BIGINT UNSIGNED", verbatim("0", "18446744073709551615")},
	{"YEAR", verbatim("1901", "2155")},
	{"BIT(1)", []extreme{{"1", "true"}, {"0", "false"}}},
	{"BIT(63)", []extreme{{"9223372036854775807", "9223372036854775807"}}},
	{"BIT(64)", []extreme{{"18446744073709551615", "18446744073709551615"}}},
	{"FLOAT", floats(32, "3.4028234e38", "1.1754944e-38", "0.1")},
	{"DOUBLE", floats(64, "1.7976931348623157e308", "0.30000000000000004")},
	{"DECIMAL(4,2)", verbatim("-99.99", "0.10")},
	{"DECIMAL(38,0)", verbatim(nines, "-"+nines)},
	{"DECIMAL(65,30)", verbatim("0." + strings.Repeat("0", 29) + "1")},
	{"DATE", append(dates("0001-01-01", "1582-10-10", "9999-12-31"), extreme{"'0000-00-00'", "NULL"}, extreme{"'2020-02-31'", "NULL"})},
	{"DATETIME(6)", append(instants(time.DateTime, "1000-01-01 00:00:00", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"), extreme{"'0000-00-00'", "NULL"})},
	{"TIMESTAMPTZ", []extreme{{"FROM_UNIXTIME(1)", "1000000"}, {"FROM_UNIXTIME(2147483647.999999)", "2147483647999999"}, {"'0000-00-00'", "NULL"}}},
	{"TIME(6)", verbatim("-838:59:59", "09:30:00.25")},
	{"TEXT", append(verbatim("", " padded  ", "🙂 O'Hara"), extreme{"REPEAT('x', 60000)", strings.Repeat("x", 60000)})},
	{"VARCHAR(4) CHARACTER SET latin1", verbatim("é")},
	{"ENUM('a', 'b')", verbatim("b")},
	{"SET('a', 'b')", verbatim("", "a,b")},
	{"JSON", verbatim(`{"n": 1.5}`, "null")},
	{"VARBINARY(8)", []extreme{{"x'00ff'", "00ff"}, {"''", ""}}},
	{"POINT", []extreme{{"POINT(0, 0)", "00000000" + "0101000000" + strings.Repeat("0", 32)}}},
}
