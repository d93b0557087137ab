package trail

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// MaxReference is the most bytes that a reference may have.
const MaxReference = 256

// Reference is the user's own words for why something is done, such as the number of a ticket.
type Reference string

// ParseReference takes one line of text.
func ParseReference(text string) (Reference, error) {
	text = strings.TrimSpace(text)
	switch {
	case len(text) > MaxReference:
		return "", fmt.Errorf("it has %d bytes, and the limit is %d: give the number or the address of a ticket", len(text), MaxReference)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("it has a line break or another control character: write it on one line")
	}
	return Reference(text), nil
}

func (r Reference) String() string { return string(r) }
