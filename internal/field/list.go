package field

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Field is a column and its id.
type Field struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Column is a column as some files have it.
type Column struct {
	Name string
	Type Type
	// Continues names the column that had its values before it was widened, if the files call that otherwise.
	Continues string
}

// List has every name and type that the files of an archive may have under an id. It only grows: an entry never changes,
// and a wider type is a further entry with the same id. It must be stored before a file gets one of its ids.
type List []Field

// With adds the columns that the list lacks. One keeps the id of its name only if Iceberg can read both types as one.
func (l List) With(columns []Column) List {
	l = slices.Clip(l)
	isListed := map[Column]bool{}
	ids := l.ids()
	last := 0
	for _, f := range l {
		isListed[Column{Name: f.Name, Type: f.Type}] = true
		last = max(last, f.ID)
	}
	for _, c := range columns {
		entry := Column{Name: c.Name, Type: c.Type}
		if isListed[entry] {
			continue
		}
		id := ids.of(c.Name, c.Type)
		if id == 0 {
			id = ids.of(c.Continues, c.Type)
		}
		if id == 0 {
			last++
			id = last
		}
		l = append(l, Field{ID: id, Name: c.Name, Type: c.Type})
		isListed[entry] = true
		ids.set(l[len(l)-1])
	}
	return l
}

// Longer picks the later of two states of a list.
func Longer(a, b List) List {
	if len(b) > len(a) {
		return b
	}
	return a
}

// index finds an id by a name and any of the types that can have that id.
type index map[Column]int

func (l List) ids() index {
	ids := index{}
	for _, f := range l {
		ids.set(f)
	}
	return ids
}

func (ids index) set(f Field) { ids[Column{Name: f.Name, Type: f.Type.widest()}] = f.ID }

// of is zero for a column that has no id.
func (ids index) of(name string, t Type) int { return ids[Column{Name: name, Type: t.widest()}] }

const digestBytes = 4

// digests has one for each state that the list has been in, the present one last.
func (l List) digests() []string {
	digests := make([]string, len(l))
	sum := sha256.New()
	for i, f := range l {
		fmt.Fprintf(sum, "%d %q %s\n", f.ID, f.Name, f.Type)
		digests[i] = hex.EncodeToString(sum.Sum(nil)[:digestBytes])
	}
	return digests
}
