package cli

import (
	"encoding/json"
	"io"
	"strings"

	"terraform-provider-retention/internal/report"
)

// reportVersion is the format_version of every JSON report.
const reportVersion = 1

// textReport is a report that can be printed for people, as well as encoded as JSON.
type textReport interface {
	writeText(out io.Writer) error
}

func writeReport(out io.Writer, output textReport, asJSON bool) error {
	if asJSON {
		return writePrintable(out, func(page io.Writer) error { return writeJSON(page, output) })
	}
	return writePrintable(out, output.writeText)
}

// writePrintable keeps the names and values in a page from steering the terminal.
func writePrintable(out io.Writer, write func(page io.Writer) error) error {
	var page strings.Builder
	if err := write(&page); err != nil {
		return err
	}
	_, err := io.WriteString(out, report.Printable(page.String()))
	return err
}

func writeJSON(out io.Writer, output textReport) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(output)
}

// indented puts a prefix before each line of text. A blank line between paragraphs stays blank.
func indented(text, prefix string) string {
	text = strings.TrimRight(text, "\n")
	text = prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
	return strings.ReplaceAll(text, "\n"+prefix+"\n", "\n\n")
}
