package mysql

import (
	"encoding/json"
	"fmt"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/strictjson"
)

// extent is a stretch of a day's rows, in the order of their time and then of their key. The zero extent is the whole day.
// Rows come and go, so an extent only says where to look: their fingerprint says whether they are the same.
type extent struct {
	// Key names the columns that order the rows of one time. With none, the digest of each row does.
	Key []string `json:"key,omitempty"`
	// From is included, and Before is not. Either may be left out, or have a time alone.
	From   tuple `json:"from,omitempty"`
	Before tuple `json:"before,omitempty"`
	// Row is set in their place for one row, and has its key.
	Row tuple `json:"row,omitempty"`

	isEmpty bool
}

func (e extent) asRange() rds.Range {
	text, _ := json.Marshal(e) // It has only texts.
	return rds.Range(text)
}

func parseExtent(r rds.Range) (extent, error) {
	if r == "" || r == rds.Vacated {
		return extent{isEmpty: true}, nil
	}
	var e extent
	if err := strictjson.Unmarshal([]byte(r), &e); err != nil {
		return extent{isEmpty: true}, fmt.Errorf("%q is not a range of rows: %w", r, err)
	}
	return e, nil
}

// timeTerms is empty if the table has no time of its own, or none that sorts.
func (s selection) timeTerms() terms {
	if s.Parent != nil {
		return nil
	}
	found, _ := termsOf(s.Columns, []string{s.Time.Name})
	return found
}

// keyTerms gives none if the table no longer has those columns.
func (s selection) keyTerms(key []string) terms {
	if len(key) == 0 {
		return terms{{digested: s.Columns}}
	}
	found, _ := termsOf(s.Columns, key)
	return found
}

// usableKey gives the primary key if its columns are archived and can be terms.
func (s selection) usableKey(primary []string) []string {
	if _, isUsable := termsOf(s.Columns, primary); !isUsable {
		return nil
	}
	return primary
}

func (s selection) order(key []string) terms {
	return append(s.timeTerms(), s.keyTerms(key)...)
}

// inExtent is true of an extent's rows, whatever their day.
func (s selection) inExtent(e extent) string {
	order := s.order(e.Key)
	if e.isEmpty || len(e.Row) > 0 || max(len(e.From), len(e.Before)) > len(order) {
		return "FALSE"
	}
	condition := "TRUE"
	if len(e.From) > 0 {
		condition = order.compare(">=", e.From)
	}
	if len(e.Before) > 0 {
		condition += " AND " + order.compare("<", e.Before)
	}
	return condition
}
