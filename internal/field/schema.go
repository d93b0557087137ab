package field

import (
	"cmp"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/ledger"
)

// Schema is how a reader sees the files of every era as one table.
type Schema struct {
	// Fields has each id once, in order, with today's name and the widest of its types.
	Fields []Field
	// TimeID is today's time column. It is zero if the files have none.
	TimeID int

	isDigest map[string]bool
}

// Naming is what an engine knows of its columns today.
type Naming struct {
	// Current are the columns that new files would have.
	Current []Column
	// Time is the name of one of them, or empty.
	Time string
	// Shown gives the name by which readers know an entry of the list. It is empty for one that they must not see.
	Shown func(Field) string
}

// Schema keeps the columns that are no longer current, since older files have values in them.
// Such a column gives up its name to a current one, and is then called name_id.
func (l List) Schema(naming Naming) Schema {
	s := Schema{isDigest: map[string]bool{}}
	for _, digest := range l.digests() {
		s.isDigest[digest] = true
	}
	// A current column that has no id yet is in no file, so it does no harm if it later gets another.
	l = l.With(naming.Current)
	ids := l.ids()
	isCurrent := map[int]bool{}
	for _, c := range naming.Current {
		isCurrent[ids.of(c.Name, c.Type)] = true
		if c.Name == naming.Time {
			s.TimeID = ids.of(c.Name, c.Type)
		}
	}
	s.Fields = l.shown(naming)
	nameApart(s.Fields, isCurrent)
	return s
}

// shown merges the entries of each id. The latest gives the name.
func (l List) shown(naming Naming) []Field {
	var order []int
	byID := map[int]Field{}
	for _, entry := range l {
		earlier, isKnown := byID[entry.ID]
		if !isKnown {
			order = append(order, entry.ID)
		}
		byID[entry.ID] = Field{ID: entry.ID, Name: naming.Shown(entry), Type: wider(cmp.Or(earlier.Type, entry.Type), entry.Type)}
	}
	var fields []Field
	for _, id := range order {
		if byID[id].Name != "" {
			fields = append(fields, byID[id])
		}
	}
	return fields
}

// nameApart ignores letter case, as most query engines do.
func nameApart(fields []Field, isCurrent map[int]bool) {
	isTaken := map[string]bool{}
	for _, f := range fields {
		if isCurrent[f.ID] {
			isTaken[strings.ToLower(f.Name)] = true
		}
	}
	for i := range fields {
		f := &fields[i]
		if isCurrent[f.ID] {
			continue
		}
		for isTaken[strings.ToLower(f.Name)] {
			f.Name = fmt.Sprintf("%s_%d", f.Name, f.ID)
		}
		isTaken[strings.ToLower(f.Name)] = true
	}
}

// Reads reports whether a run's files carry the schema's ids. It also gives the field that placed their rows in periods, or zero.
func (s Schema) Reads(run ledger.RunID) (timeID int, ok bool) {
	digest, timeID := parseMark(run)
	if !s.isDigest[digest] {
		return 0, false
	}
	return timeID, true
}
