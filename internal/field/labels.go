package field

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/ledger"
)

// Labels are the ids that the files of one run carry. The zero value is for files that have none.
//
// The run's id ends in the digest of the list and the id of the time column. So a ledger alone tells which slices Iceberg can read,
// and a list that was lost or has gone back in time can never give a file's ids another meaning.
type Labels struct {
	fields []Field
	digest string
	timeID int
}

// Labels gives those of files that have these columns, in order. The time column is empty if the files have none.
func (l List) Labels(columns []Column, timeColumn string) (Labels, error) {
	ids := l.ids()
	nameOf := map[int]string{}
	var labels Labels
	for _, c := range columns {
		f := Field{ID: ids.of(c.Name, c.Type), Name: c.Name, Type: c.Type}
		if !slices.Contains(l, f) {
			return Labels{}, fmt.Errorf("column %s has no field id as a %s", c.Name, c.Type)
		}
		if other := nameOf[f.ID]; other != "" {
			return Labels{}, fmt.Errorf("columns %s and %s are recorded as one widened column, and one file has both", other, c.Name)
		}
		nameOf[f.ID] = c.Name
		labels.fields = append(labels.fields, f)
		if c.Name == timeColumn {
			labels.timeID = f.ID
		}
	}
	if len(columns) > 0 {
		labels.digest = l.digests()[len(l)-1]
	}
	return labels, nil
}

// IsZero reports whether the files are to have no ids.
func (l Labels) IsZero() bool { return l.digest == "" }

// Mark gives a new run's id the ending that says what its files carry.
func (l Labels) Mark(run ledger.RunID) ledger.RunID {
	if l.IsZero() {
		return run
	}
	return ledger.RunID(fmt.Sprintf("%s-%s-%d", run, l.digest, l.timeID))
}

// parseMark undoes Mark. The digest is empty for any other run.
func parseMark(run ledger.RunID) (digest string, timeID int) {
	parts := strings.Split(string(run), "-")
	if len(parts) != 4 {
		return "", 0
	}
	timeID, err := strconv.Atoi(parts[3])
	if err != nil {
		return "", 0
	}
	return parts[2], timeID
}
