package rowfile

import (
	"slices"

	"terraform-provider-retention/internal/lists"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
)

// Condition is met by a row whose column has one of the values. The values are text, as people type them.
type Condition struct {
	Column string
	Values []string
	// Alternatives are other readings of the values. Those that the column cannot hold are ignored.
	Alternatives []string
}

// Found is a row as text, by column. A null is nil.
type Found map[string]*string

// test is a condition on the columns of one file.
type test struct {
	column int
	order  parquet.Type
	wanted []parquet.Value
	// key is set where equal values differ in their bytes. Statistics are then of no use.
	key  func(parquet.Value) string
	keys []string
}

// testsOf gives no tests at all if a column is absent, as it is from a file written before the column was added.
func testsOf(columns []Column, conditions []Condition) (tests []test, err error) {
	for _, condition := range conditions {
		i := Index(columns, condition.Column)
		if i < 0 || columns[i].codec().node == nil {
			return nil, nil
		}
		t := test{column: i, order: columns[i].codec().node.Type(), key: columns[i].key()}
		t.wanted, err = condition.parse(columns[i])
		if err != nil {
			return nil, err
		}
		if t.key != nil {
			t.keys = lists.Map(t.wanted, t.key)
		}
		tests = append(tests, t)
	}
	return tests, nil
}

func (c Condition) parse(column Column) ([]parquet.Value, error) {
	var wanted []parquet.Value
	for _, typed := range c.Values {
		value, err := column.parse(typed)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, value)
		if id, err := uuid.FromBytes(value.Bytes()); column.isBinaryUUID() && err == nil && id.Variant() == uuid.RFC4122 {
			wanted = append(wanted, parquet.ByteArrayValue(swappedUUID(id[:])))
		}
	}
	for _, typed := range c.Alternatives {
		if value, err := column.parse(typed); err == nil {
			wanted = append(wanted, value)
		}
	}
	return wanted, nil
}

func (c Column) key() func(parquet.Value) string {
	if c.Form == Real || c.Form == Double {
		return func(v parquet.Value) string {
			if text := c.print(v); text != "-0" {
				return text
			}
			return "0"
		}
	}
	if collate := c.collationKey(); collate != nil {
		return func(v parquet.Value) string { return collate(c.print(v)) }
	}
	canonical := c.canonicalizer()
	if canonical == nil || c.isBinaryUUID() {
		return nil
	}
	return func(v parquet.Value) string {
		key, _ := canonical(c.print(v))
		return key
	}
}

// wantsNaN is true of a test for a numeric NaN, which a file holds as a null.
func (t test) wantsNaN() bool { return slices.ContainsFunc(t.wanted, parquet.Value.IsNull) }

// mayLieIn reports whether a value between two bounds could pass the test.
func (t test) mayLieIn(least, greatest parquet.Value) bool {
	if t.key != nil || t.wantsNaN() {
		return true
	}
	return slices.ContainsFunc(t.wanted, func(v parquet.Value) bool {
		return t.order.Compare(least, v) <= 0 && t.order.Compare(v, greatest) <= 0
	})
}

func (t test) passes(g *group, row int64) (bool, error) {
	value, err := g.cursors[t.column].at(row)
	if err != nil {
		return false, err
	}
	if value.IsNull() {
		return t.wantsNaN() && g.isNaN(t.column, row), nil
	}
	if t.key != nil {
		return slices.Contains(t.keys, t.key(value)), nil
	}
	return slices.ContainsFunc(t.wanted, func(v parquet.Value) bool { return !v.IsNull() && t.order.Compare(v, value) == 0 }), nil
}

// withinBounds keeps the rows of those pages whose statistics allow a match.
func (t test) withinBounds(g *group, rows []int64) ([]int64, error) {
	chunk := g.ColumnChunks()[t.column]
	bounds, err := chunk.ColumnIndex()
	if err != nil {
		return nil, err
	}
	offsets, err := chunk.OffsetIndex()
	if err != nil {
		return nil, err
	}
	page := -1
	possible := false
	return slices.DeleteFunc(rows, func(row int64) bool {
		for page+1 < offsets.NumPages() && offsets.FirstRowIndex(page+1) <= row {
			page++
			possible = t.wantsNaN() || (!bounds.NullPage(page) && t.mayLieIn(bounds.MinValue(page), bounds.MaxValue(page)))
		}
		return !possible
	}), nil
}

// Find gives the rows that meet every condition. It reads only the pages that statistics allow, and of the other
// columns only those that hold a match.
func (f *File) Find(conditions []Condition, found func(Found) error) error {
	tests, err := testsOf(f.Columns, conditions)
	if err != nil {
		return err
	}
	if len(tests) == 0 {
		return nil
	}
	return f.eachGroup(func(g *group) (err error) {
		rows := make([]int64, g.NumRows())
		for i := range rows {
			rows[i] = int64(i)
		}
		for _, t := range tests {
			rows, err = t.withinBounds(g, rows)
			if err != nil {
				return err
			}
		}
		for _, row := range rows {
			if err := f.emitIfMatching(g, row, tests, found); err != nil {
				return err
			}
		}
		return nil
	})
}

// emitIfMatching calls found with a row, if the row passes every test.
func (f *File) emitIfMatching(g *group, row int64, tests []test, found func(Found) error) error {
	for _, t := range tests {
		passes, err := t.passes(g, row)
		if err != nil {
			return err
		}
		if !passes {
			return nil
		}
	}
	values := make(Found, len(f.Columns))
	for i, column := range f.Columns {
		value, err := g.cursors[i].at(row)
		if err != nil {
			return err
		}
		switch {
		case !value.IsNull():
			values[column.Name] = new(column.print(value))
		case g.isNaN(i, row):
			values[column.Name] = new(notANumber)
		case g.noteAt(i, row) != "":
			values[column.Name] = new(g.noteAt(i, row))
		default:
			values[column.Name] = nil
		}
	}
	return found(values)
}

// Summary lets a search skip a file without reading it, which works even while the file is in Glacier.
type Summary struct {
	Columns []Column `json:"columns"`
	// Bounds has the least and the greatest value of each column where those are short, in Parquet's plain encoding.
	Bounds map[string][2][]byte `json:"bounds"`
}

const maxBoundBytes = 64

// Summary gathers the statistics of the file's row groups.
func (f *File) Summary() Summary {
	s := Summary{Columns: f.Columns, Bounds: map[string][2][]byte{}}
	for i, column := range f.Columns {
		bounds := f.groupBounds(i)
		if len(bounds) == 0 {
			continue
		}
		compare := f.codecs[i].node.Type().Compare
		least := slices.MinFunc(bounds, compare).AppendBytes([]byte{})
		greatest := slices.MaxFunc(bounds, compare).AppendBytes([]byte{})
		if max(len(least), len(greatest)) <= maxBoundBytes {
			s.Bounds[column.Name] = [2][]byte{least, greatest}
		}
	}
	return s
}

// groupBounds lists a column's least and greatest value in each row group. It gives none if a group has values and no bounds.
func (f *File) groupBounds(column int) []parquet.Value {
	var bounds []parquet.Value
	for _, g := range f.parquet.RowGroups() {
		chunk := g.ColumnChunks()[column].(*parquet.FileColumnChunk)
		least, greatest, known := chunk.Bounds()
		if known {
			bounds = append(bounds, least, greatest)
			continue
		}
		if chunk.NullCount() < chunk.NumValues() {
			return nil
		}
	}
	return bounds
}

// MayHold is false only if no row of the file meets the conditions.
func (s Summary) MayHold(conditions []Condition) (bool, error) {
	tests, err := testsOf(s.Columns, conditions)
	if err != nil {
		return false, err
	}
	return len(tests) > 0 && !slices.ContainsFunc(tests, s.rulesOut), nil
}

func (s Summary) rulesOut(t test) bool {
	bounds, known := s.Bounds[s.Columns[t.column].Name]
	return known && !t.mayLieIn(t.order.Kind().Value(bounds[0]), t.order.Kind().Value(bounds[1]))
}
