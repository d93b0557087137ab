package condition

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
)

// fault is a mistake at a byte of the written text.
type fault struct {
	offset  int
	message string
}

// faults keeps the first fault, since the later ones tend to follow from it.
type faults struct{ fault *fault }

func (f *faults) refuse(offset int, format string, args ...any) {
	if f.fault == nil {
		f.fault = &fault{offset: offset, message: fmt.Sprintf(format, args...)}
	}
}

const excerptRunes = 30

// in points at the place by its number and by the text that begins there.
func (f fault) in(text string) error {
	before := text[:f.offset]
	place := fmt.Sprintf("character %d", 1+utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]))
	if strings.Contains(strings.TrimSpace(text), "\n") {
		place = fmt.Sprintf("line %d, %s", 1+strings.Count(before, "\n"), place)
	}
	line, _, _ := strings.Cut(text[f.offset:], "\n")
	excerpt := []rune(strings.TrimSpace(line))
	if len(excerpt) > excerptRunes {
		excerpt = append(excerpt[:excerptRunes], '…')
	}
	return fmt.Errorf("at %s (%s), %s", place, string(excerpt), f.message)
}

const language = "a condition has columns, literals, comparisons, IN, BETWEEN, LIKE, IS NULL, AND, OR, NOT and brackets"

var lastWord = regexp.MustCompile(`([\pL_][\pL\pN_]*)\s*$`)

func explainSyntax(text string, err error) error {
	syntaxErr, isPlaced := errors.AsType[participle.Error](err)
	if !isPlaced {
		return err
	}
	offset := syntaxErr.Position().Offset
	next, _ := utf8.DecodeRuneInString(text[offset:])
	word := lastWord.FindStringSubmatchIndex(text[:offset])
	switch {
	case offset == len(text):
		return errors.New("the condition ends too early: finish its last test, and close each bracket")
	case next == '(' && word != nil && !isKeyword(text[word[2]:word[3]]):
		return fault{word[2], "a condition cannot call a function: compare the column itself, or add a column that holds the result"}.in(text)
	case next == '.' && word != nil:
		return fault{word[2], "write the column's name alone, without its table's"}.in(text)
	case strings.ContainsRune("‘’“”", next):
		return fault{offset, "this is not a quote that SQL knows: put text in 'single quotes', and a name in \"double quotes\""}.in(text)
	case strings.ContainsRune("'\"`", next) && strings.Count(text[offset:], string(next))%2 == 1:
		return fault{offset, "a quote is not closed: close it, and write a quote inside a text as two"}.in(text)
	}
	return fault{offset, "this cannot come here: " + language}.in(text)
}
