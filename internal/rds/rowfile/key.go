package rowfile

import (
	"crypto/sha256"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/lists"
)

// Hash stands for the values of some columns of a row. It is long enough for a row to be removed on its word.
type Hash [16]byte

// Hasher hashes some columns of rows. A value keeps its hash when its column is widened, as when a table is rebuilt.
type Hasher struct {
	columns []Column
	codecs  []codec
	chosen  []int

	fields [][]byte
	text   []byte
	arena  []byte
}

// NewHasher is for rows with these columns, which must have all the names.
func NewHasher(columns []Column, names []string) *Hasher {
	return &Hasher{
		columns: columns,
		codecs:  lists.Map(columns, Column.codec),
		chosen:  lists.Map(names, func(name string) int { return Index(columns, name) }),
		fields:  make([][]byte, len(columns)),
	}
}

// HasAll reports whether each name is that of a column.
func HasAll(columns []Column, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return Index(columns, name) < 0 })
}

// Hash also reports whether any of the values is null.
func (h *Hasher) Hash(row Row) (hash Hash, hasNull bool) {
	for i := range h.fields {
		h.fields[i], row = row.Cut()
	}
	h.text = h.text[:0]
	for _, i := range h.chosen {
		h.text = wire.AppendUint32(h.text, nullLength)
		if h.fields[i] == nil {
			hasNull = true
			continue
		}
		start := len(h.text)
		h.text = h.appendWidest(h.text, i)
		wire.PutUint32(h.text[start-lengthBytes:], uint32(len(h.text)-start))
	}
	sum := sha256.Sum256(h.text)
	return Hash(sum[:len(hash)]), hasNull
}

// value gives a field of the last row, valid until the next call. The field must be neither null nor a numeric NaN, and have no note.
func (h *Hasher) value(column int) parquet.Value {
	var v parquet.Value
	h.arena = h.arena[:0]
	h.codecs[column].store(&v, h.fields[column], &h.arena)
	return v
}

// appendWidest writes a field of the last row as the widest type of its kind has it.
func (h *Hasher) appendWidest(to []byte, column int) []byte {
	c := h.columns[column]
	field := h.fields[column]
	if _, note := c.CutNote(field); note != nil {
		return append(to, field...)
	}
	switch c.Form {
	case Smallint, Integer, Bigint, UUID, JSONB:
		return append(to, c.print(h.value(column))...)
	case Numeric:
		if isNaN(field) {
			return append(to, notANumber...)
		}
		return append(to, withoutTrailingZeros(c.print(h.value(column)))...)
	case Real:
		return wire.AppendUint64(to, math.Float64bits(float64(h.value(column).Float())))
	case Date:
		if days := int64(int32(wire.Uint32(field))); max(days, -days) <= math.MaxInt64/microsPerDay {
			return wire.AppendUint64(to, uint64(days*microsPerDay))
		}
	case Printed:
		if c.Type == "numeric" {
			return append(to, withoutTrailingZeros(string(field))...)
		}
	case Boolean, Double, Timestamp, Timestamptz, Bytea, Text:
	}
	return append(to, field...)
}

const microsPerDay = secondsPerDay * 1_000_000

func withoutTrailingZeros(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// Keys is the keys of some rows. It leaves out a key with a null, which equals no other.
type Keys struct {
	// HasRepeats is set once two rows have had the same key.
	HasRepeats bool

	hasher *Hasher
	hashes map[Hash]struct{}
	// values has the values of each key column that statistics can speak of, by the column's index.
	values   map[int][]parquet.Value
	isSorted bool
}

// NewKeys gives an empty set for rows with these columns, which must have those of the key.
func NewKeys(columns []Column, key []string) *Keys {
	k := &Keys{hasher: NewHasher(columns, key), hashes: map[Hash]struct{}{}, values: map[int][]parquet.Value{}}
	for _, i := range k.hasher.chosen {
		if columns[i].key() == nil {
			k.values[i] = nil
		}
	}
	return k
}

// Add takes in one more row. It never fails, and has this shape to serve as a Receiver.
func (k *Keys) Add(row Row) error {
	hash, hasNull := k.hasher.Hash(row)
	if hasNull {
		return nil
	}
	k.HasRepeats = k.HasRepeats || k.Has(hash)
	k.hashes[hash] = struct{}{}
	k.isSorted = false
	for i, values := range k.values {
		field := k.hasher.fields[i]
		_, note := k.hasher.columns[i].CutNote(field)
		if len(field) > maxBoundBytes || note != nil || k.hasher.columns[i].Form == Numeric && isNaN(field) {
			delete(k.values, i)
			continue
		}
		k.values[i] = append(values, k.hasher.value(i).Clone())
	}
	return nil
}

// Len counts the different keys.
func (k *Keys) Len() int { return len(k.hashes) }

// Has reports whether a row had the key with this hash.
func (k *Keys) Has(hash Hash) bool {
	_, has := k.hashes[hash]
	return has
}

// MayBeIn is false only if no row of a file has any of the keys.
func (k *Keys) MayBeIn(file Summary) bool {
	k.sort()
	for _, i := range k.hasher.chosen {
		ours := k.hasher.columns[i]
		at := Index(file.Columns, ours.Name)
		if at < 0 {
			return false
		}
		values, comparable := k.values[i]
		bounds, known := file.Bounds[ours.Name]
		if !comparable || !known || file.Columns[at] != ours {
			continue
		}
		order := k.hasher.codecs[i].node.Type()
		first, _ := slices.BinarySearchFunc(values, order.Kind().Value(bounds[0]), order.Compare)
		if first == len(values) || order.Compare(values[first], order.Kind().Value(bounds[1])) > 0 {
			return false
		}
	}
	return true
}

func (k *Keys) sort() {
	if k.isSorted {
		return
	}
	for i, values := range k.values {
		slices.SortFunc(values, k.hasher.codecs[i].node.Type().Compare)
	}
	k.isSorted = true
}
