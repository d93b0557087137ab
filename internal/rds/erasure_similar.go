package rds

import (
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
)

// countSimilar gives the rows of a file that only a collation takes for matches. The file has every column of the match.
func (r fileEraser) countSimilar(file *rowfile.File, matches int64) (int64, error) {
	values, err := r.valuesFor(file.Columns)
	columns := lists.Map(values, func(v ColumnValues) rowfile.Column { return v.Column })
	if err != nil || !slices.ContainsFunc(columns, func(c rowfile.Column) bool { return c.Collation != "" }) {
		return 0, err
	}
	tests := lists.Map(values, func(v ColumnValues) func([]byte) bool { return v.Column.CollatesAsOneOf(v.Values) })
	var collated int64
	err = file.EachOf(columns, func(row rowfile.Row) error {
		for _, passes := range tests {
			var field []byte
			field, row = row.Cut()
			if field == nil || !passes(field) {
				return nil
			}
		}
		collated++
		return nil
	})
	return max(0, collated-matches), err
}
