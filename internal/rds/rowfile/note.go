package rowfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// MySQL holds some values that Parquet's types do not, such as the date 0000-00-00 or bytes that are no character.
// The file then has the nearest value, and its metadata has a note that makes the field whole again. A note is UTF-8.

// NoteMark stands between a text and its note. UTF-8 never has this byte.
const NoteMark = 0xFF

// mayHaveNotes is true of MySQL's texts, dates and timestamps.
func (c Column) mayHaveNotes() bool {
	return c.Dialect == MySQL && (c.Form == Text || c.isTemporal())
}

func (c Column) isTemporal() bool {
	return c.Form == Date || c.Form == Timestamp || c.Form == Timestamptz
}

// CutNote parts a field into what Parquet holds, which is nil for a null, and its note, if it has one.
// The field of a date or timestamp that the calendar lacks is all note: its text, which is longer than any number.
func (c Column) CutNote(field []byte) (value, note []byte) {
	switch {
	case c.Dialect != MySQL:
	case c.Form == Text:
		value, note, _ = bytes.Cut(field, []byte{NoteMark})
		return value, note
	case c.isTemporal() && len(field) > binary.Size(int64(0)):
		return nil, field
	}
	return field, nil
}

// appendNote undoes CutNote.
func (c Column) appendNote(to []byte, note string) []byte {
	if c.Form == Text {
		to = append(to, NoteMark)
	}
	return append(to, note...)
}

// notes has, by column and then by note, the rows that have it.
type notes map[string]map[string]*runs

// runs is a rising list of rows: in turn, how many to skip and how many to take. A column of zero dates thus costs a few bytes.
type runs struct {
	Lengths []int64 `json:"runs"`
	end     int64
}

// add reports whether the note is new to the column.
func (n notes) add(column string, note []byte, row int64) (isNew bool) {
	if n[column] == nil {
		n[column] = map[string]*runs{}
	}
	r := n[column][string(note)]
	isNew = r == nil
	if isNew {
		r = &runs{}
		n[column][string(note)] = r
	}
	if len(r.Lengths) == 0 || row > r.end {
		r.Lengths = append(r.Lengths, row-r.end, 0)
	}
	r.Lengths[len(r.Lengths)-1]++
	r.end = row + 1
	return isNew
}

// notedRun is the rows from first up to end, which have one note.
type notedRun struct {
	first, end int64
	note       string
}

// inRowOrder lists the notes of a column.
func (n notes) inRowOrder(column string) []notedRun {
	var all []notedRun
	for note, r := range n[column] {
		var end int64
		for i := 0; r != nil && i+1 < len(r.Lengths); i += 2 {
			first := end + r.Lengths[i]
			end = first + r.Lengths[i+1]
			all = append(all, notedRun{first, end, note})
		}
	}
	slices.SortFunc(all, func(a, b notedRun) int { return cmp.Compare(a.first, b.first) })
	return all
}

// noteAt is empty for a row that has none.
func (g *group) noteAt(column int, row int64) string {
	all := g.notes[column]
	if len(all) == 0 {
		return ""
	}
	row += g.firstRow
	i, _ := slices.BinarySearchFunc(all, row, func(r notedRun, row int64) int { return cmp.Compare(r.end-1, row) })
	if i == len(all) || row < all[i].first {
		return ""
	}
	return all[i].note
}

// keepNote gives what is left of a field for Parquet.
func (w *Writer) keepNote(column int, row int64, field []byte) []byte {
	value, note := w.Columns[column].CutNote(field)
	if note != nil && w.Notes.add(w.Columns[column].Name, note, row) {
		w.noteBytes += len(note)
	}
	return value
}
