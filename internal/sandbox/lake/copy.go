package lake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// CopyOptions are the clauses of a COPY … FORMAT PARQUET that bear on reading a file.
type CopyOptions struct{ FillRecord, SerializeToJSON bool }

// Copy decodes the files of a key prefix or a manifest as COPY does: columns match by position alone,
// a string that is too long fails the load, and a prefix that matches nothing loads nothing.
func (l *Lake) Copy(ctx context.Context, from string, manifest bool, columns []Column, o CopyOptions, emit func(Row) error) error {
	if !o.SerializeToJSON && slices.ContainsFunc(columns, func(c Column) bool { return c.Type.Kind == Super }) {
		return errors.New("SUPER column in COPY query requires SERIALIZETOJSON option")
	}
	files, err := l.copyFiles(ctx, from, manifest, true)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := l.copyFile(ctx, f, columns, o, emit); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lake) copyFile(ctx context.Context, f File, columns []Column, o CopyOptions, emit func(Row) error) error {
	file, err := l.open(ctx, f)
	if err != nil {
		return err
	}
	stored := file.Root().Columns()
	if len(stored) > len(columns) || len(stored) < len(columns) && !o.FillRecord {
		return scanError("code 15007: Unmatched number of columns between table and file. Table columns: %d, Data columns: %d, File name: %s",
			len(columns), len(stored), f.URL)
	}
	sources := make([]source, len(columns))
	for i := range stored {
		if sources[i], err = file.source(stored[i], columns[i]); err != nil {
			return err
		}
	}
	return file.read(ctx, sources, func(row Row) error {
		for i := range stored {
			if row[i], err = fit(row[i], stored[i], columns[i]); err != nil {
				return err
			}
		}
		return emit(row)
	})
}

// fit checks a string against its column. In a SUPER column, text that the file does not mark as JSON is one JSON string.
func fit(value []byte, stored *parquet.Column, target Column) ([]byte, error) {
	if value == nil || !target.Type.isText() {
		return value, nil
	}
	width := target.Type.Length
	if target.Type.Kind == Super {
		width = maxStringBytes
	}
	if length := len(bytes.TrimRight(value, " ")); length > width {
		return nil, scanError("code 15007: The length of the data column %s is longer than the length defined in the table. Table: %d, Data: %d",
			target.Name, width, length)
	}
	if _, isJSON := logicalType(stored).(*format.JsonType); target.Type.Kind == Super && !isJSON {
		return json.Marshal(string(value))
	}
	return value, nil
}
