package condition

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

var keywords = []string{"AND", "BETWEEN", "FALSE", "FROM", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "SELECT", "TRUE", "WHERE"}

func isKeyword(word string) bool { return slices.Contains(keywords, strings.ToUpper(word)) }

// Stray takes any other character, so that it is refused in its place like a misplaced word.
var tokens = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "blank", Pattern: `[\s\p{Zs}\x{feff}]+|--[^\r\n]*`},
	{Name: "Text", Pattern: `'(?:[^']|'')*'`},
	{Name: "Quoted", Pattern: `"(?:[^"]|"")+"|\x60(?:[^\x60]|\x60\x60)+\x60`},
	{Name: "Number", Pattern: `[-+]?(?:\d+\.?\d*|\.\d+)`},
	{Name: "Word", Pattern: `[\pL_][\pL\pM\pN_$]*`},
	{Name: "Keyword", Pattern: `[a-z]+`}, // Only markKeyword makes one. A pattern's \b would also end one inside "orçamento".
	{Name: "Comparison", Pattern: `<=|>=|<>|!=|[=<>]`},
	{Name: "Stray", Pattern: `(?s:.)`},
})

var grammar = participle.MustBuild[conditionSyntax](participle.Lexer(tokens), participle.Map(markKeyword, "Word"), participle.UseLookahead(0))

func markKeyword(word lexer.Token) (lexer.Token, error) {
	if isKeyword(word.Value) {
		word.Type = tokens.Symbols()["Keyword"]
		word.Value = strings.ToUpper(word.Value)
	}
	return word, nil
}

type conditionSyntax struct {
	Root orSyntax `parser:"'WHERE'? @@"`
}

type orSyntax struct {
	Terms []andSyntax `parser:"@@ ('OR' @@)*"`
}

type andSyntax struct {
	Terms []termSyntax `parser:"@@ ('AND' @@)*"`
}

type termSyntax struct {
	Negated   *termSyntax `parser:"  'NOT' @@"`
	Bracketed *orSyntax   `parser:"| '(' @@ ')'"`
	Test      *testSyntax `parser:"| @@"`
}

// testSyntax with only Left is a boolean column by itself.
type testSyntax struct {
	Left       operandSyntax   `parser:"@@"`
	Comparison string          `parser:"( @Comparison"`
	Right      *operandSyntax  `parser:"  @@"`
	Is         bool            `parser:"| @'IS'"`
	IsNot      bool            `parser:"  @'NOT'? 'NULL'"`
	Not        bool            `parser:"| @'NOT'? ("`
	Between    []operandSyntax `parser:"    'BETWEEN' @@ 'AND' @@"`
	Like       *operandSyntax  `parser:"  | 'LIKE' @@"`
	Subquery   *subquerySyntax `parser:"  | 'IN' '(' ( @@"`
	List       []operandSyntax `parser:"    | @@ (',' @@)* ) ')' ) )?"`
}

type subquerySyntax struct {
	Column nameSyntax   `parser:"'SELECT' @@"`
	Table  []nameSyntax `parser:"'FROM' @@ ('.' @@)*"`
	Where  *orSyntax    `parser:"('WHERE' @@)?"`
}

// operandSyntax with both Name and Typed is a literal such as DATE '2024-01-31'.
type operandSyntax struct {
	Pos     lexer.Position
	Text    string      `parser:"  @Text"`
	Number  string      `parser:"| @Number"`
	Keyword string      `parser:"| @('TRUE' | 'FALSE' | 'NULL')"`
	Name    *nameSyntax `parser:"| @@"`
	Typed   string      `parser:"  @Text?"`
}

type nameSyntax struct {
	Pos    lexer.Position
	Word   string `parser:"  @Word"`
	Quoted string `parser:"| @Quoted"`
}
