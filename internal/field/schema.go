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
	// Displaced are the fields that have given up their name to another.
	Displaced []Displaced

	isDigest map[string]bool
}

// Displaced is the older values of a name, which the column of that name does not show.
type Displaced struct{ Name, ShownAs string }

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
		id := ids.of(c.Name, c.Type)
		isCurrent[id] = true
		// A column may have gone back to an earlier type, whose entry is then not the latest.
		l = append(l, Field{ID: id, Name: c.Name, Type: c.Type})
		if c.Name == naming.Time {
			s.TimeID = id
		}
	}
	s.Fields = l.shown(naming)
	s.Displaced = nameApart(s.Fields, isCurrent)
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

// nameApart ignores letter case, as most query engines do. Of two current columns that differ only in that, the later keeps its name.
func nameApart(fields []Field, isCurrent map[int]bool) (displaced []Displaced) {
	owner := map[string]int{}
	for _, f := range fields {
		if isCurrent[f.ID] {
			owner[strings.ToLower(f.Name)] = f.ID
		}
	}
	for i, f := range fields {
		name := f.Name
		for cmp.Or(owner[strings.ToLower(name)], f.ID) != f.ID {
			name = fmt.Sprintf("%s_%d", name, f.ID)
		}
		owner[strings.ToLower(name)] = f.ID
		if name != f.Name {
			fields[i].Name = name
			displaced = append(displaced, Displaced{Name: f.Name, ShownAs: name})
		}
	}
	return displaced
}

// Reads reports whether a run's files carry the schema's ids. It also gives the field that placed their rows in periods, or zero.
func (s Schema) Reads(run ledger.RunID) (timeID int, ok bool) {
	digest, timeID := parseMark(run)
	if !s.isDigest[digest] {
		return 0, false
	}
	return timeID, true
}
