package archive

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/report"
)

// ViewsNotice names the ordinary views from which a purge of a table takes rows.
func ViewsNotice(table string, views []string) []report.Notice {
	if len(views) == 0 {
		return nil
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("%s will lose the purged rows of %s", report.Count(len(views), "view"), table),
		Detail:  fmt.Sprintf("These read the table and not its archive: %s.", strings.Join(views, ", ")),
		Impact:  report.SideEffect,
	}}
}
