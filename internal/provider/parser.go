package provider

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// parser turns Terraform values into the engine's. A null, unknown or refused value gives the zero value.
type parser struct {
	ctx   context.Context
	diags *diag.Diagnostics
	// unknown is set once any value is not known until apply.
	unknown bool
	// reference is the argument that refers to another resource, if there is one. An error about the warehouse is shown on it.
	reference string
	// ambiguities are for the caller to refuse.
	ambiguities []ambiguity
}

// has reports whether a value is neither null nor unknown. It also notes an unknown value in p.unknown.
func (p *parser) has(value attr.Value) bool {
	p.unknown = p.unknown || value.IsUnknown()
	return !value.IsNull() && !value.IsUnknown()
}

func (p *parser) refuse(at path.Path, format string, args ...any) {
	p.diags.AddAttributeError(at, "Invalid "+at.String(), sentence(fmt.Sprintf(format, args...)))
}

func (p *parser) text(value types.String) string {
	if !p.has(value) {
		return ""
	}
	return strings.TrimSpace(value.ValueString())
}

func (p *parser) flag(value types.Bool) bool { return p.has(value) && value.ValueBool() }

func (p *parser) number(at path.Path, value types.Int64, minimum, maximum int64) int64 {
	if !p.has(value) {
		return 0
	}
	n := value.ValueInt64()
	if n < minimum && maximum >= math.MaxInt32 {
		p.refuse(at, "%d is out of range: choose %d or more", n, minimum)
		return 0
	}
	if n < minimum || n > maximum {
		p.refuse(at, "%d is out of range: choose a number from %d to %d", n, minimum, maximum)
		return 0
	}
	return n
}

func parse[T any](p *parser, at path.Path, value types.String, read func(string) (T, error)) (parsed T) {
	if !p.has(value) {
		return parsed
	}
	valid, err := read(value.ValueString())
	if err != nil {
		p.refuse(at, "%s", err)
		return parsed
	}
	return valid
}

// collection is a list or a set.
type collection interface {
	attr.Value
	Elements() []attr.Value
}

func parseEach[T any](p *parser, at path.Path, values collection, read func(string) (T, error)) (parsed []T) {
	if !p.has(values) {
		return nil
	}
	for _, element := range values.Elements() {
		if element.IsNull() {
			p.refuse(at, "an element is null: remove it")
		}
		parsed = append(parsed, parse(p, at, element.(types.String), read))
	}
	return parsed
}

// parseSet sorts the elements and drops repeats, so that neither is a change to the spec.
func parseSet[T ~string](p *parser, at path.Path, values collection, read func(string) (T, error)) []T {
	parsed := parseEach(p, at, values, read)
	slices.Sort(parsed)
	return slices.Compact(parsed)
}

// block reads a nested block. It returns nil if the block is absent or unknown.
func block[M any](p *parser, value types.Object) *M {
	if !p.has(value) {
		return nil
	}
	var m M
	p.diags.Append(value.As(p.ctx, &m, basetypes.ObjectAsOptions{})...)
	return &m
}

func blocks[M any](p *parser, values types.List) (all []M) {
	if !p.has(values) {
		return nil
	}
	for _, element := range values.Elements() {
		if m := block[M](p, element.(types.Object)); m != nil {
			all = append(all, *m)
		}
	}
	return all
}

// oneOf reads a keyword in any letter case, with spaces or dashes for underscores.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		words := strings.Fields(strings.ReplaceAll(text, "-", " "))
		keyword := T(strings.ToLower(strings.Join(words, "_")))
		if slices.Contains(choices, keyword) {
			return keyword, nil
		}
		quoted := lists.Map(choices, func(choice T) string { return fmt.Sprintf("%q", choice) })
		return "", fmt.Errorf("%q is not a choice: write %s", text, english.WordSeries(quoted, "or"))
	}
}

// amount reads a number that cannot be negative.
func (p *parser) amount(at path.Path, value types.Float64, fallback float64) float64 {
	if !p.has(value) {
		return fallback
	}
	if value.ValueFloat64() < 0 {
		p.refuse(at, "%v is negative: give 0 or more", value.ValueFloat64())
	}
	return value.ValueFloat64()
}

// parseLimit reads an age, for an argument that sets no limit when it is left out.
func parseLimit(text string) (period.Age, error) {
	if _, err := oneOf("never", "forever", "none", "all", "unlimited")(text); err == nil {
		return period.Age{}, fmt.Errorf("%q is not an age: for no limit, remove the argument", text)
	}
	return parsePositiveAge(text)
}

func parsePositiveAge(text string) (period.Age, error) {
	age, err := period.ParseAge(text)
	if err != nil {
		return period.Age{}, err
	}
	if age.IsZero() {
		return period.Age{}, fmt.Errorf("%q is no time at all: give at least 1 day, or remove the argument", text)
	}
	return age, nil
}
