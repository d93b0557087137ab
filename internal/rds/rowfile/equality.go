package rowfile

import (
	"encoding/json"
	"math/big"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A canonicalizer spells alike all the texts that PostgreSQL's = takes for one value of a type. It reports false for a text that is no such value.
type canonicalizer func(text string) (string, bool)

var typeModifier = regexp.MustCompile(`\(.*\)`)

// canonicalizer is nil for a column whose values are equal only if their bytes are, and for one whose = is not known.
func (c Column) canonicalizer() canonicalizer {
	name := typeModifier.ReplaceAllString(c.Type, "")
	switch {
	case c.Dialect == MySQL:
		return c.mysqlCanonicalizer()
	case c.Form == JSONB, c.Form == Text && name == "json":
		return canonicalJSON
	case c.Form == Text && (name == "bpchar" || name == "character"):
		return withoutPadding
	case c.Form != Printed:
		return nil
	case name == "citext", strings.HasSuffix(name, ".citext"):
		return func(text string) (string, bool) { return strings.ToLower(text), true }
	}
	return printedTypes[name]
}

var printedTypes = map[string]canonicalizer{
	"numeric":                canonicalNumber,
	"time without time zone": canonicalTime,
	"inet":                   canonicalNetwork,
	"cidr":                   canonicalNetwork,
	"macaddr":                canonicalMAC,
}

// HasKnownEquality reports whether a search finds all that PostgreSQL's = would. Other columns match only as PostgreSQL prints them.
func (c Column) HasKnownEquality() bool { return c.Form != Printed || c.canonicalizer() != nil }

func canonicalNumber(text string) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !plainNumber.MatchString(text) {
		return text, slices.Contains([]string{"nan", "infinity", "-infinity"}, text)
	}
	number, _ := new(big.Rat).SetString(text)
	return number.RatString(), true
}

func canonicalJSON(text string) (string, bool) {
	if !json.Valid([]byte(text)) {
		return text, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return text, false
	}
	sorted, err := json.Marshal(withPlainNumbers(document))
	return string(sorted), err == nil
}

// withPlainNumbers spells 1, 1.0 and 1e0 alike, and loses no digit.
func withPlainNumbers(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			node[key] = withPlainNumbers(value)
		}
	case []any:
		for i, value := range node {
			node[i] = withPlainNumbers(value)
		}
	case json.Number:
		if number, ok := new(big.Rat).SetString(string(node)); ok {
			digits, _ := number.FloatPrec()
			return json.Number(number.FloatString(digits))
		}
	}
	return node
}

var (
	timeLayouts = []string{"15:4:5", "15:4", "150405", "1504", "3:4:5PM", "3:4PM", "3PM"}
	endOfDay    = regexp.MustCompile(`^24:00(:00(\.0*)?)?$`)
)

func canonicalTime(text string) (string, bool) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), ""))
	if endOfDay.MatchString(text) {
		return "24:00:00", true
	}
	for _, layout := range timeLayouts {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock.Round(time.Microsecond).Format("15:04:05.999999"), true
		}
	}
	return text, false
}

// canonicalNetwork keeps the host's bits and the length of the mask, as both count.
func canonicalNetwork(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if host, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(host, host.BitLen()).String(), true
	}
	network, err := netip.ParsePrefix(text)
	return network.String(), err == nil
}

func canonicalMAC(text string) (string, bool) {
	address, err := net.ParseMAC(strings.TrimSpace(text))
	return address.String(), err == nil
}
