package report

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable escapes what could steer a terminal, since whoever may create a table or a file chooses its name.
// It keeps line breaks and tabs. The escapes are those of JSON, which therefore keeps its meaning.
func Printable(text string) string { return escapeControls(text, "\n\t") }

func printableLine(text string) string { return escapeControls(text, "") }

func escapeControls(text, kept string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && !strings.ContainsRune(kept, r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
			continue
		}
		safe.WriteRune(r) // A byte that is not UTF-8 becomes U+FFFD.
	}
	return safe.String()
}
