package provider

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-retention/internal/report"
)

// plainFirstWord matches text that starts with an ordinary word. A name, a URL or an argument must keep its case.
var plainFirstWord = regexp.MustCompile(`^[a-z]+ `)

// sentence gives the text of an error a capital and a full stop.
func sentence(text string) string {
	if plainFirstWord.MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func isInputError(err error) bool { return errors.As(err, new(*report.InputError)) }

// addError adds err, unless it is nil. A *report.InputError is shown on its argument, and has its own summary.
func addError(diags *diag.Diagnostics, summary string, err error) {
	if err == nil {
		return
	}
	detail := sentence(err.Error())
	if input, isInput := errors.AsType[*report.InputError](err); isInput {
		at := pathOf(input.Argument)
		diags.AddAttributeError(at, "Invalid "+at.String(), detail)
		return
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		detail += "\n\nThe time ran out. Finished work is kept: run again, or allow longer in the timeouts block."
	case errors.Is(err, context.Canceled):
		detail += "\n\nIt was interrupted. Finished work is kept, and the next apply does the rest."
	}
	diags.AddError(summary, detail)
}

// pathOf turns an argument such as "table.0.name" into the path table[0].name.
func pathOf(argument report.Argument) path.Path {
	steps := strings.Split(string(argument), ".")
	at := path.Root(steps[0])
	for _, step := range steps[1:] {
		index, err := strconv.Atoi(step)
		if err != nil {
			at = at.AtName(step)
			continue
		}
		at = at.AtListIndex(index)
	}
	return at
}
