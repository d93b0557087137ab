package erasure

import (
	"fmt"
	"maps"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// A similar row differs from a value only in what its column's collation ignores, such as letter case. It is never erased, because
// it may be another person's. It may also be the same person's, so the erasure is not complete until the user says which.

// withSimilar records how many similar rows a cold slice has, since a later pass does not retrieve that slice again.
func (r Record) withSimilar(slice ledger.Slice, rows int64) Record {
	similar := map[string]int64{}
	maps.Copy(similar, r.Similar)
	similar[clearedMark(slice)] = rows
	maps.DeleteFunc(similar, func(_ string, rows int64) bool { return rows == 0 })
	r.Similar = similar
	return r
}

// recallSimilar adds to a search the similar rows that earlier passes have found in cold slices.
func (r Record) recallSimilar(among []ledger.Slice, found map[ledger.SliceID]int64) map[ledger.SliceID]int64 {
	similar := map[ledger.SliceID]int64{}
	for _, slice := range among {
		similar[slice.SliceID] = max(r.Similar[clearedMark(slice)], found[slice.SliceID])
	}
	return similar
}

// explainSimilar gives no notice if there are no similar rows.
func (p *Pass) explainSimilar(hot Hot, s search) []report.Notice {
	var archived int64
	for _, rows := range s.Similar {
		archived += rows
	}
	if hot.Similar+archived == 0 {
		return nil
	}
	remedy := "The erasure is not complete until you decide whose they are. If they are the same person's, add each of their spellings to match. " +
		`If they are not, add "similar_rows" to accept_risks.`
	if p.Request.AcceptsSimilar {
		remedy = "They stay, because accept_risks has similar_rows."
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("leaves %s and %s that nearly match", report.Count(hot.Similar, "hot row"), report.Count(archived, "archived row")),
		Detail: "They differ from a value only in letter case, accents or trailing spaces, which the column's collation ignores and an erasure does not. " +
			"A query shows the hot ones, and the lookup command the others. " + remedy,
	}}
}
