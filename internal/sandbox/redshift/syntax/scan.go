// Package syntax reads Redshift SQL into tokens nested by parentheses.
package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	wordPattern      = regexp.MustCompile(`^(?i:sys:)?[A-Za-z_#\x{80}-\x{10FFFF}][\w$\x{80}-\x{10FFFF}]*`)
	numberPattern    = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)
	parameterPattern = regexp.MustCompile(`^:\w+`)
	symbolPattern    = regexp.MustCompile(`^(::|<>|!=|<=|>=|\|\||<<|>>|!~\*?|~\*|[-+*/%^<>=~&|#@.,;()\[\]])`)
	dollarPattern    = regexp.MustCompile(`^\$([A-Za-z_]\w*)?\$`)
	octalPattern     = regexp.MustCompile(`^[0-7]{1,3}`)
)

// Parse reads one statement, without its comments and closing semicolon.
func Parse(sql string) (Tokens, error) {
	if !utf8.ValidString(sql) || strings.ContainsRune(sql, 0) {
		return nil, errors.New(`invalid byte sequence for encoding "UTF8"`)
	}
	levels := []Tokens{nil}
	for rest, ended := skipBlanks(sql), false; rest != ""; rest = skipBlanks(rest) {
		token, length, err := scan(rest)
		if err != nil {
			return nil, err
		}
		rest = rest[length:]
		top := len(levels) - 1
		switch {
		case token.Is(";") && top == 0:
			ended = true
		case ended:
			return nil, errors.New("cannot insert multiple commands into a prepared statement")
		case token.Is(";"), token.Is(")") && top == 0:
			return nil, Unexpected(token)
		case token.Is("("):
			levels = append(levels, nil)
		case token.Is(")"):
			levels[top-1] = append(levels[top-1], Token{Kind: Group, Text: "(", Inner: levels[top]})
			levels = levels[:top]
		default:
			levels[top] = append(levels[top], token)
		}
	}
	if len(levels) > 1 {
		return nil, Unexpected(Token{})
	}
	return levels[0], nil
}

// Parameters returns each :name outside strings and comments, once, up to the first unreadable token.
func Parameters(sql string) []string {
	var names []string
	seen := map[string]bool{}
	for rest := skipBlanks(sql); rest != ""; rest = skipBlanks(rest) {
		token, length, err := scan(rest)
		if err != nil {
			break
		}
		if token.Kind == Parameter && !seen[token.Text] {
			names, seen[token.Text] = append(names, token.Text), true
		}
		rest = rest[length:]
	}
	return names
}

func skipBlanks(s string) string {
	for {
		s = strings.TrimLeft(s, " \t\r\n\f")
		switch {
		case strings.HasPrefix(s, "--"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*") && strings.Contains(s[2:], "*/"):
			_, s, _ = strings.Cut(s[2:], "*/")
		default:
			return s
		}
	}
}

// scan returns the token that s begins with, and its length in s.
func scan(s string) (Token, int, error) {
	switch {
	case strings.HasPrefix(s, "/*"):
		return Token{}, 0, errors.New("unterminated /* comment")
	case strings.HasPrefix(s, `'\0'`), strings.HasPrefix(s, `'\000'`): // COPY's NULL AS takes a NUL on its own.
		return Token{Kind: String, Text: "\x00"}, strings.Index(s, "0'") + 2, nil
	case s[0] == '\'':
		return scanQuoted(s, String)
	case s[0] == '"':
		return scanQuoted(s, Quoted)
	case strings.HasPrefix(s, "E'"), strings.HasPrefix(s, "e'"):
		token, length, err := scanQuoted(s[1:], String)
		return token, length + 1, err
	}
	if word := wordPattern.FindString(s); word != "" && word != "#" {
		return Token{Kind: Word, Text: Fold(word)}, len(word), nil
	}
	if number := numberPattern.FindString(s); number != "" {
		return Token{Kind: Number, Text: number}, len(number), nil
	}
	if symbol := symbolPattern.FindString(s); symbol != "" {
		return Token{Kind: Symbol, Text: symbol}, len(symbol), nil
	}
	if parameter := parameterPattern.FindString(s); parameter != "" {
		return Token{Kind: Parameter, Text: parameter[1:]}, len(parameter), nil
	}
	if tag := dollarPattern.FindString(s); tag != "" {
		text, _, closed := strings.Cut(s[len(tag):], tag)
		if !closed {
			return Token{}, 0, errors.New("unterminated dollar-quoted string")
		}
		return Token{Kind: String, Text: text}, len(text) + 2*len(tag), nil
	}
	return Token{}, 0, Unexpected(Token{Kind: Symbol, Text: s[:1]})
}

func scanQuoted(s string, kind Kind) (Token, int, error) {
	var text []byte
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && kind == String && i+1 < len(s):
			value, length := unescape(s[i+1:])
			if value == 0 {
				return Token{}, 0, errors.New(`invalid byte sequence for encoding "UTF8": 0x00`)
			}
			text = append(text, value)
			i += length
		case s[i] != s[0]:
			text = append(text, s[i])
		case i+1 < len(s) && s[i+1] == s[0]:
			text = append(text, s[i])
			i++
		default:
			return Token{Kind: kind, Text: string(text)}, i + 1, nil
		}
	}
	return Token{}, 0, fmt.Errorf("unterminated quoted string at or near %.40q", s)
}

// unescape reads what follows a backslash, which is an escape in every Redshift string.
func unescape(s string) (value byte, length int) {
	if i := strings.IndexByte("bfnrt", s[0]); i >= 0 {
		return "\b\f\n\r\t"[i], 1
	}
	digits := octalPattern.FindString(s)
	if code, err := strconv.ParseUint(digits, 8, 8); err == nil {
		return byte(code), len(digits)
	}
	return s[0], 1
}
