package syntax_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

func FuzzQuotedTextIsOneToken(f *testing.F) {
	for _, text := range []string{"", `O'Hara`, `q:\in`, `\`, `\\101`, `"; -- /* $$ :x (`, "é\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return
		}
		literal := "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
		name := `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		tokens, err := syntax.Parse(literal + " /* and */ " + name + "; -- done")
		if err != nil || len(tokens) != 2 || tokens[0].Text != text || tokens[1].Text != text {
			t.Errorf("got %v and error %v, want %q twice", tokens, err, text)
		}
	})
}

func TestParseRefusesBrokenText(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT 'a\'`:    "unterminated quoted string",
		`SELECT "a`:      "unterminated quoted string",
		`SELECT $x$ a`:   "unterminated dollar-quoted string",
		`SELECT /* a`:    "unterminated /* comment",
		`SELECT (1`:      "syntax error at end of input",
		`SELECT 1)`:      `syntax error at or near ")"`,
		`SELECT (1; 2)`:  `syntax error at or near ";"`,
		`SELECT $1`:      `syntax error at or near "$"`,
		`SELECT 'a\000'`: "invalid byte sequence",
	} {
		if _, err := syntax.Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sql, err, want)
		}
	}
}
