package syntax

import (
	"strconv"
	"strings"
)

// Cursor reads tokens from left to right. After its first error it yields only End, so a parser can
// read a whole statement and check once. The cursors of nested groups share that error.
type Cursor struct {
	rest Tokens
	err  *error
}

// NewCursor returns a cursor before the first token.
func NewCursor(tokens Tokens) *Cursor { return &Cursor{rest: tokens, err: new(error)} }

// Over returns a cursor on other tokens that shares this one's error.
func (c *Cursor) Over(tokens Tokens) *Cursor { return &Cursor{rest: tokens, err: c.err} }

// Fail records an error, unless there is one already. It ignores nil.
func (c *Cursor) Fail(err error) {
	if *c.err == nil {
		*c.err = err
	}
}

// Reject records a syntax error at the next token.
func (c *Cursor) Reject() { c.Fail(Unexpected(c.Peek())) }

// Err returns the first error.
func (c *Cursor) Err() error { return *c.err }

// Finish returns the first error, counting unread tokens as one.
func (c *Cursor) Finish() error {
	if c.More() {
		c.Reject()
	}
	return c.Err()
}

// Ahead returns the unread tokens without consuming them.
func (c *Cursor) Ahead() Tokens {
	if *c.err != nil {
		return nil
	}
	return c.rest
}

// More reports whether tokens remain.
func (c *Cursor) More() bool { return len(c.Ahead()) > 0 }

// Peek returns the next token without consuming it.
func (c *Cursor) Peek() Token { return c.Ahead().At(0) }

// Take consumes up to n tokens.
func (c *Cursor) Take(n int) Tokens {
	taken := c.Ahead()[:min(n, len(c.Ahead()))]
	c.rest = c.rest[len(taken):]
	return taken
}

// Next consumes one token.
func (c *Cursor) Next() Token { return c.Take(1).At(0) }

// Until consumes the tokens before the first of the given keywords, or all of them.
func (c *Cursor) Until(keywords ...string) Tokens { return c.Take(c.Ahead().Index(keywords...)) }

// Accept consumes a phrase of space-separated keywords if it comes next.
func (c *Cursor) Accept(phrase string) bool {
	n := 0
	for keyword := range strings.SplitSeq(phrase, " ") {
		if !c.Ahead().At(n).Is(keyword) {
			return false
		}
		n++
	}
	c.Take(n)
	return true
}

// AcceptAny consumes and returns the first of the phrases that comes next, or returns "".
func (c *Cursor) AcceptAny(phrases ...string) string {
	for _, phrase := range phrases {
		if c.Accept(phrase) {
			return phrase
		}
	}
	return ""
}

// Expect is AcceptAny where one of the phrases must come next.
func (c *Cursor) Expect(phrases ...string) string {
	phrase := c.AcceptAny(phrases...)
	if phrase == "" {
		c.Reject()
	}
	return phrase
}

// Want consumes a token that must be of the given kind.
func (c *Cursor) Want(kind Kind) Token {
	if c.Peek().Kind != kind {
		c.Reject()
	}
	return c.Next()
}

// Text consumes a string literal.
func (c *Cursor) Text() string { return c.Want(String).Text }

// Int consumes a whole number with an optional minus sign.
func (c *Cursor) Int() int {
	sign := c.AcceptAny("-")
	token := c.Want(Number)
	n, err := strconv.Atoi(sign + token.Text)
	if err != nil {
		c.Fail(Unexpected(token))
	}
	return n
}

// Name consumes an identifier. A reserved word must be quoted.
func (c *Cursor) Name() Token {
	if next := c.Peek(); !next.IsName() || next.Reserved() {
		c.Reject()
	}
	return c.Next()
}

// Each consumes a parenthesised list, and calls read to consume each item.
func (c *Cursor) Each(read func(item *Cursor)) {
	for _, tokens := range c.Want(Group).Inner.Split(",") {
		item := c.Over(tokens)
		read(item)
		c.Fail(item.Finish())
	}
}
