package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kind says how a token was written.
type Kind int

// The kinds of token. End is what a Cursor yields after the last one.
const (
	End Kind = iota
	Word
	Quoted
	String
	Number
	Symbol
	Parameter
	Group
)

// Token is a lexical unit, or a pair of parentheses with its content.
type Token struct {
	Kind  Kind
	Text  string // without quotes or escapes; a Word is in lower case
	Inner Tokens // of a Group
}

// Is reports whether the token is one of the given keywords or symbols.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && slices.Contains(texts, t.Text)
}

// IsName reports whether the token could be an identifier.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Quoted }

// Tokens is a run of tokens at one depth of parentheses.
type Tokens []Token

// At returns the token at an index, or End outside the run.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Index returns the position of the first of the given keywords, or the length of the run.
func (ts Tokens) Index(texts ...string) int {
	if i := slices.IndexFunc(ts, func(t Token) bool { return t.Is(texts...) }); i >= 0 {
		return i
	}
	return len(ts)
}

// Split cuts the run at a keyword or symbol, except inside CASE and at the AND of a BETWEEN.
func (ts Tokens) Split(separator string) []Tokens {
	var parts []Tokens
	start, cases, between := 0, 0, false
	for i, t := range ts {
		switch {
		case t.Is("case"):
			cases++
		case t.Is("end") && cases > 0:
			cases--
		case cases > 0:
		case t.Is("between"):
			between = true
		case t.Is("and") && between:
			between = false
		case t.Is(separator):
			parts, start = append(parts, ts[start:i]), i+1
		}
	}
	return append(parts, ts[start:])
}

// Any reports whether a token at any depth passes the test.
func (ts Tokens) Any(test func(Token) bool) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return test(t) || t.Inner.Any(test) })
}

// Fold lowers ASCII letters, the only ones that Redshift folds in an identifier.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// Unexpected returns the syntax error for a token.
func Unexpected(t Token) error {
	if t.Kind == End {
		return errors.New("syntax error at end of input")
	}
	return fmt.Errorf("syntax error at or near %q", t.Text)
}
