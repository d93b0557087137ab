package rowfile

import (
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"
)

// Equality is how the values of a column are compared with those that people type.
type Equality int

// The equalities.
const (
	// Unmatchable is that of a type whose values cannot be typed exactly, such as a float, or whose = is not known.
	Unmatchable Equality = iota
	AsText
	AsCaselessText
	AsInteger
	AsDecimal
	AsBoolean
	AsDate
	AsUUID
	AsNetwork
)

var equalityOfForm = map[Form]Equality{
	Text: AsText, Smallint: AsInteger, Integer: AsInteger, Bigint: AsInteger, Numeric: AsDecimal, Boolean: AsBoolean, Date: AsDate, UUID: AsUUID,
}

var equalityOfPrinted = map[string]Equality{"citext": AsCaselessText, "numeric": AsDecimal, "inet": AsNetwork}

// Equality gives the column's.
func (c Column) Equality() Equality {
	name := typeModifier.ReplaceAllString(c.Type, "")
	switch {
	case c.Dialect == MySQL:
		return c.mysqlEquality()
	case name == "json":
		return Unmatchable
	case c.Form != Printed:
		return equalityOfForm[c.Form]
	case strings.HasSuffix(name, ".citext"):
		return AsCaselessText
	}
	return equalityOfPrinted[name]
}

// IsText reports whether blanks and quotes can be part of a value.
func (e Equality) IsText() bool { return e == AsText || e == AsCaselessText }

// Spell gives a value as a database reads it without fail, so that no error of its own quotes one. It reports false for a text that is no value of the column.
func (c Column) Spell(typed string) (string, bool) {
	equality := c.Equality()
	bare := strings.ToLower(strings.TrimSpace(typed))
	switch {
	case equality == Unmatchable:
		return "", false
	case equality.IsText():
		return typed, utf8.ValidString(typed) && !strings.ContainsRune(typed, 0)
	case c.Dialect == MySQL && c.canonicalizer() != nil:
		return c.canonicalizer()(bare)
	case equality == AsNetwork:
		return canonicalNetwork(bare)
	case (equality == AsDecimal || c.Form == Numeric) && !plainNumber.MatchString(bare):
		return "", false
	case c.Form == Printed:
		return bare, true
	}
	value, err := c.parseFolded(bare)
	if err != nil {
		return "", false
	}
	return c.print(value), true
}

// Fold spells alike those values of the column that are equal.
func (c Column) Fold(spelt string) string {
	if c.Equality() == AsDecimal && plainNumber.MatchString(spelt) {
		number, _ := new(big.Rat).SetString(spelt)
		digits, _ := number.FloatPrec()
		return number.FloatString(digits)
	}
	canonical := c.canonicalizer()
	if canonical == nil {
		return spelt
	}
	folded, _ := canonical(spelt)
	return folded
}

// Texts spells some fields of a row that has these columns. It reports false if one of them is null.
func Texts(columns []Column, row Row, names []string) ([]string, bool) {
	texts := make([]string, len(names))
	for _, column := range columns {
		var field []byte
		field, row = row.Cut()
		i := slices.Index(names, column.Name)
		if i < 0 {
			continue
		}
		if field == nil {
			return nil, false
		}
		texts[i] = column.Print(field)
	}
	return texts, true
}
