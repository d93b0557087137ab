package rowfile

import "slices"

// Values prints, once each, the values that a file has in one of its columns. It leaves out nulls.
func (f *File) Values(name string) ([]string, error) {
	i := Index(f.Columns, name)
	column := f.Columns[i]
	hasher := NewHasher(f.Columns, []string{name})
	var values []string
	err := f.Each(func(row Row) error {
		_, isNull := hasher.Hash(row)
		switch {
		case isNull:
		case column.Form == Numeric && isNaN(hasher.fields[i]):
			values = append(values, notANumber)
		default:
			values = append(values, column.print(hasher.value(i)))
		}
		return nil
	})
	slices.Sort(values)
	return slices.Compact(values), err
}
