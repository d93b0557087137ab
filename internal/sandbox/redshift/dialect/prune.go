package dialect

import (
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// strictWords can only make conditions that fail on NULL, so pruning cannot change an outer join.
var strictWords = syntax.Words("and or not in between like date timestamp true false")

// PartitionFilter returns a condition on the partition keys alone that every row wanted by a reference meets.
func (t *Translator) PartitionFilter(ref Reference, keys []string) string {
	return t.weaken(ref.Where, ref.Alias, keys)
}

// RequiredText returns the text that a reference's condition demands of a column, or nothing.
func (t *Translator) RequiredText(ref Reference, column string) string {
	if len(ref.Where.Split("or")) > 1 {
		return ""
	}
	for _, term := range ref.Where.Split("and") {
		if len(term) == 3 && term[0].IsName() && t.fold(term[0]) == column && term[1].Is("=") && term[2].Kind == syntax.String {
			return term[2].Text
		}
	}
	return ""
}

// weaken replaces each part of a condition that needs more than the keys with TRUE.
func (t *Translator) weaken(condition syntax.Tokens, alias string, keys []string) string {
	for _, operator := range []string{"or", "and"} {
		if operands := condition.Split(operator); len(operands) > 1 {
			weakened := lists.Map(operands, func(operand syntax.Tokens) string { return t.weaken(operand, alias, keys) })
			return "(" + strings.Join(weakened, " "+operator+" ") + ")"
		}
	}
	if len(condition) == 1 && condition[0].Kind == syntax.Group && !startsQuery(condition) {
		return t.weaken(condition[0].Inner, alias, keys)
	}
	if len(condition) == 0 || !t.onlyKeys(condition, alias, keys) {
		return "true"
	}
	return "(" + t.Clauses(syntax.NewCursor(condition)) + ")"
}

func (t *Translator) onlyKeys(tokens syntax.Tokens, alias string, keys []string) bool {
	for i, token := range tokens {
		switch {
		case token.Kind == syntax.Group && !t.onlyKeys(token.Inner, alias, keys):
			return false
		case !token.IsName(), strictWords.Has(token) && (!token.Is("date") || tokens.At(i+1).Kind == syntax.String), tokens.At(i - 1).Is("::"):
		case tokens.At(i + 1).Is("."):
			if t.fold(token) != alias {
				return false
			}
		case !slices.Contains(keys, t.fold(token)):
			return false
		}
	}
	return true
}
