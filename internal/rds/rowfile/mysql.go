package rowfile

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// How the values of MySQL's columns compare. A search follows the column's collation, as a query would.
// A match, on whose word rows are deleted, does not: most collations take a for A, and e for é.

// BaseType is the first word of the column's type, such as varchar.
func (c Column) BaseType() string {
	if end := strings.IndexAny(c.Type, "( "); end >= 0 {
		return c.Type[:end]
	}
	return c.Type
}

// isBinaryUUID is true of the type in which MySQL's users keep UUIDs.
func (c Column) isBinaryUUID() bool { return c.Dialect == MySQL && c.Type == "binary(16)" }

// IsInteger reports whether the column has one of the types of integers. An unsigned BIGINT has the form of a decimal.
func (c Column) IsInteger() bool {
	return c.Form == Smallint || c.Form == Integer || c.Form == Bigint || c.Dialect == MySQL && c.BaseType() == "bigint"
}

func (c Column) mysqlEquality() Equality {
	switch base := c.BaseType(); {
	case c.isBinaryUUID():
		return AsUUID
	case c.IsInteger():
		return AsInteger
	case base == "decimal":
		return AsDecimal
	case base == "inet4", base == "inet6":
		return AsNetwork
	case base == "json":
		return Unmatchable
	}
	return equalityOfForm[c.Form]
}

// mysqlCanonicalizer leaves a text's letters as they are.
func (c Column) mysqlCanonicalizer() canonicalizer {
	switch base := c.BaseType(); {
	case base == "json":
		return canonicalJSON
	case base == "char":
		return withoutPadding
	case base == "time":
		return canonicalDuration
	case base == "inet4", base == "inet6":
		return c.canonicalAddress
	case base == "decimal" && c.Form == Printed:
		return c.canonicalDecimal
	case c.isBinaryUUID():
		return canonicalBinaryUUID
	}
	return nil
}

func withoutPadding(text string) (string, bool) { return strings.TrimRight(text, " "), true }

// canonicalDuration spells a TIME, which may be negative or longer than a day, as a file has it.
func canonicalDuration(text string) (string, bool) {
	text, isNegative := strings.CutPrefix(strings.TrimSpace(text), "-")
	hours, rest, _ := strings.Cut(text, ":")
	clock, isClock := canonicalTime("0:" + rest)
	if !isClock || strings.Trim(hours, "0123456789") != "" {
		return text, false
	}
	text = strings.TrimLeft(hours, "0") + clock[len("00"):]
	if isNegative {
		return "-" + text, true
	}
	return text, true
}

func (c Column) canonicalAddress(text string) (string, bool) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if c.BaseType() == "inet4" {
		return address.Unmap().String(), err == nil && address.Unmap().Is4()
	}
	return netip.AddrFrom16(address.As16()).String(), err == nil
}

// canonicalDecimal refuses a number that the column would round.
func (c Column) canonicalDecimal(text string) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !plainNumber.MatchString(text) {
		return text, false
	}
	number, _ := new(big.Rat).SetString(text)
	digits, _ := number.FloatPrec()
	limit := new(big.Rat).SetInt(tenTo(c.Precision - c.Scale))
	return number.FloatString(digits), digits <= c.Scale && new(big.Rat).Abs(number).Cmp(limit) < 0
}

func canonicalBinaryUUID(text string) (string, bool) {
	id, err := uuid.Parse(withoutHexPrefix(strings.ToLower(strings.TrimSpace(text))))
	return id.String(), err == nil
}

func withoutHexPrefix(text string) string {
	return strings.TrimPrefix(strings.TrimPrefix(text, `\x`), "0x")
}

// parseBinary reads hexadecimal digits, or a UUID for a column that may hold one.
func (c Column) parseBinary(text string) ([]byte, error) {
	if id, err := uuid.Parse(text); err == nil && c.isBinaryUUID() {
		return id[:], nil
	}
	return hex.DecodeString(withoutHexPrefix(text))
}

// swappedUUID gives the order in which UUID_TO_BIN stores a UUID if it is told to swap the parts of its time.
func swappedUUID(id []byte) []byte { return slices.Concat(id[6:8], id[4:6], id[:4], id[8:]) }

// collationKey spells alike the texts that the column's collation takes for equal. It is nil if only equal bytes are.
// It knows letter case, accents and trailing spaces, and not the rules of single languages.
func (c Column) collationKey() func(string) string {
	name := c.Collation
	if name == "" {
		return nil
	}
	padsSpaces := name != "binary" && !strings.Contains(name, "_0900_") && !strings.Contains(name, "_nopad_") || c.BaseType() == "char"
	ignoresCase := strings.HasSuffix(name, "_ci")
	ignoresAccents := strings.Contains(name, "_ai_") || ignoresCase && !strings.Contains(name, "_as_")
	if !padsSpaces && !ignoresCase && !ignoresAccents {
		return nil
	}
	return func(text string) string {
		if padsSpaces {
			text = strings.TrimRight(text, " ")
		}
		if ignoresAccents {
			text = strings.Map(withoutAccent, norm.NFKD.String(text))
		}
		if ignoresCase {
			text = cases.Fold().String(text)
		}
		return text
	}
}

// strokedLetters have an accent that Unicode does not take apart.
var strokedLetters = map[rune]rune{'ø': 'o', 'Ø': 'O', 'ł': 'l', 'Ł': 'L', 'đ': 'd', 'Đ': 'D', 'ħ': 'h', 'Ħ': 'H'}

func withoutAccent(r rune) rune {
	if r <= unicode.MaxASCII {
		return r
	}
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	if plain, isStroked := strokedLetters[r]; isStroked {
		return plain
	}
	return r
}
