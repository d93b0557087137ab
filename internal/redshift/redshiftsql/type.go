package redshiftsql

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// BaseType is a type without its length, precision or scale.
type BaseType string

// The types that can be archived exactly.
const (
	SmallInt    BaseType = "smallint"
	Integer     BaseType = "integer"
	BigInt      BaseType = "bigint"
	Decimal     BaseType = "decimal"
	Real        BaseType = "real"
	Double      BaseType = "double precision"
	Boolean     BaseType = "boolean"
	Char        BaseType = "char"
	Varchar     BaseType = "varchar"
	Date        BaseType = "date"
	Timestamp   BaseType = "timestamp"
	TimestampTZ BaseType = "timestamptz"
	Time        BaseType = "time"
	TimeTZ      BaseType = "timetz"
	Varbyte     BaseType = "varbyte"
	Super       BaseType = "super"
)

const (
	maxVarcharBytes = 65535
	maxPrecision    = 38
)

var baseTypes = map[string]BaseType{
	"smallint": SmallInt, "int2": SmallInt,
	"integer": Integer, "int": Integer, "int4": Integer,
	"bigint": BigInt, "int8": BigInt,
	"decimal": Decimal, "numeric": Decimal, "dec": Decimal,
	"real": Real, "float4": Real,
	"double precision": Double, "double": Double, "float8": Double,
	"boolean": Boolean, "bool": Boolean,
	"char": Char, "character": Char, "nchar": Char,
	"varchar": Varchar, "character varying": Varchar, "nvarchar": Varchar,
	"date":      Date,
	"timestamp": Timestamp, "timestamp without time zone": Timestamp,
	"timestamptz": TimestampTZ, "timestamp with time zone": TimestampTZ,
	"time": Time, "time without time zone": Time,
	"timetz": TimeTZ, "time with time zone": TimeTZ,
	"varbyte": Varbyte, "varbinary": Varbyte, "binary varying": Varbyte,
	"super": Super,
}

var defaultSizes = map[BaseType]int{Decimal: 18, Char: 1, Varchar: 256, Varbyte: 64000}

var integerDigits = map[BaseType]int{SmallInt: 5, Integer: 10, BigInt: 19}

// Type is a column type. Size is a length in bytes, or a decimal's precision.
type Type struct {
	Base        BaseType
	Size, Scale int
}

var typeSpelling = regexp.MustCompile(`^([a-z0-9 ]+?) ?(?:\( ?(\d{1,8}) ?(?:, ?(\d{1,2}) ?)?\))?$`)

// ParseType reads a type as the catalog or a person spells it. It refuses those with no exact form in Parquet.
func ParseType(text string) (Type, error) {
	clean := strings.ToLower(strings.Join(strings.Fields(text), " "))
	match := typeSpelling.FindStringSubmatch(strings.Replace(clean, "(max)", "(65535)", 1))
	if match == nil || baseTypes[match[1]] == "" {
		return Type{}, fmt.Errorf("type %s has no exact form in Parquet", text)
	}
	t := Type{Base: baseTypes[match[1]]}
	if fallback, sized := defaultSizes[t.Base]; sized {
		size, _ := strconv.Atoi(match[2])
		t.Size = cmp.Or(size, fallback)
	}
	if t.Base == Decimal {
		t.Scale, _ = strconv.Atoi(match[3])
	}
	tooPrecise := t.Base == Decimal && (t.Size > maxPrecision || t.Scale > t.Size)
	tooLong := t.IsText() && t.Size > maxVarcharBytes
	if tooPrecise || tooLong {
		return Type{}, fmt.Errorf("type %s is larger than an external table allows", text)
	}
	return t, nil
}

func (t Type) String() string {
	switch {
	case t.Base == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Size, t.Scale)
	case t.Size > 0:
		return fmt.Sprintf("%s(%d)", t.Base, t.Size)
	}
	return string(t.Base)
}

// MarshalText implements encoding.TextMarshaler.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// CanStore reports whether every value of other is a value of t, with the same form in Parquet.
func (t Type) CanStore(other Type) bool {
	if t == other {
		return true
	}
	return t.Base == other.Base && (t.Base == Varchar || t.Base == Varbyte) && t.Size > other.Size
}

// Widens reports whether t is a wider type than other, to which each of its values can be cast exactly.
func (t Type) Widens(other Type) bool {
	switch {
	case t == other:
		return false
	case t.IsText():
		return other.IsText() && t.Size >= other.Size && (t.Base == Varchar || other.Base == Char)
	case t.Base == Decimal && other.Base == Decimal:
		return t.Scale >= other.Scale && t.Size-t.Scale >= other.Size-other.Scale
	case t.Base == Decimal && integerDigits[other.Base] > 0:
		return t.Size-t.Scale >= integerDigits[other.Base]
	case integerDigits[other.Base] > 0:
		return integerDigits[t.Base] > integerDigits[other.Base]
	}
	return (t.Base == Double && other.Base == Real) || (t.Base == Timestamp && other.Base == Date)
}

// Glue spells the type that the values have in the files, as the Glue catalog does.
func (t Type) Glue() string {
	switch stored := t.stored(); stored.Base {
	case Integer:
		return "int"
	case Real:
		return "float"
	case Double:
		return "double"
	default:
		return stored.String()
	}
}

// ParseGlueType reads the type of a column in files that already exist, in Redshift's spelling or Glue's,
// and gives Glue's.
func ParseGlueType(text string) (string, error) {
	switch clean := strings.ToLower(strings.TrimSpace(text)); clean {
	case "string", "float":
		return clean, nil
	case "text":
		return "string", nil
	}
	t, err := ParseType(text)
	switch {
	case err == nil && t.Base == Char:
		return t.String(), nil
	case err != nil || t.stored() != t:
		return "", fmt.Errorf("an external table cannot have type %q: use smallint, int, bigint, decimal(p,s), real, double, boolean, char(n), varchar(n), date or timestamp", text)
	}
	return t.Glue(), nil
}

// IsText reports whether the type is char or varchar.
func (t Type) IsText() bool { return t.Base == Char || t.Base == Varchar }

func (t Type) cast(value string) string {
	return "CAST(" + value + " AS " + strings.ToUpper(t.String()) + ")"
}
