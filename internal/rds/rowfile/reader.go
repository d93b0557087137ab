package rowfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"terraform-provider-retention/internal/lists"

	"github.com/parquet-go/parquet-go"
)

// ErrNewerFormat means that a file is not damaged, but was written by a later release.
var ErrNewerFormat = errors.New("it has a newer format than this release reads: upgrade the provider")

var errBadMetadata = errors.New("its metadata does not describe its columns")

// File is an open file.
type File struct {
	metadata
	codecs  []codec
	parquet *parquet.File
}

// Open reads a file's footer.
func Open(from io.ReaderAt, size int64) (*File, error) {
	opened, err := parquet.OpenFile(from, size, parquet.SkipMagicBytes(true))
	if err != nil {
		return nil, err
	}
	f := &File{parquet: opened}
	described, _ := opened.Lookup(metadataKey)
	err = json.Unmarshal([]byte(described), &f.metadata)
	if f.Version > FormatVersion {
		return nil, ErrNewerFormat
	}
	if err != nil {
		return nil, errBadMetadata
	}
	f.codecs, err = codecsOf(f.Columns)
	if err != nil || !parquet.SameNodes(opened.Schema(), schemaOf(f.Columns, f.codecs)) {
		return nil, errBadMetadata
	}
	return f, nil
}

// Each gives every row as the server sent it. The row is valid only during the call.
func (f *File) Each(receive Receiver) error { return f.EachOf(f.Columns, receive) }

// EachOf gives the rows with only some of the file's columns, and decodes no others.
func (f *File) EachOf(columns []Column, receive Receiver) error {
	chosen := lists.Map(columns, func(c Column) int { return Index(f.Columns, c.Name) })
	var row Row
	return f.eachGroup(func(g *group) error {
		for n := range g.NumRows() {
			row = row[:0]
			for _, i := range chosen {
				value, err := g.cursors[i].at(n)
				if err != nil {
					return err
				}
				start := len(row) + lengthBytes
				row = wire.AppendUint32(row, nullLength)
				note := g.noteAt(i, n)
				switch {
				case !value.IsNull():
					row = f.codecs[i].load(row, value)
				case g.isNaN(i, n):
					row = append(row, numericNaN...)
				case note == "":
					continue
				}
				if note != "" {
					row = f.Columns[i].appendNote(row, note)
				}
				wire.PutUint32(row[start-lengthBytes:], uint32(len(row)-start))
			}
			if err := receive(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// group is a row group that is being read.
type group struct {
	parquet.RowGroup
	firstRow int64
	cursors  []cursor
	nan      [][]int64
	notes    [][]notedRun
}

func (g *group) isNaN(column int, row int64) bool {
	_, found := slices.BinarySearch(g.nan[column], g.firstRow+row)
	return found
}

func (f *File) eachGroup(read func(*group) error) error {
	g := &group{cursors: make([]cursor, len(f.Columns))}
	for _, column := range f.Columns {
		g.nan = append(g.nan, f.NaN[column.Name])
		g.notes = append(g.notes, f.Notes.inRowOrder(column.Name))
	}
	for _, rowGroup := range f.parquet.RowGroups() {
		g.RowGroup = rowGroup
		for i, chunk := range g.ColumnChunks() {
			g.cursors[i] = cursor{pages: chunk.Pages(), values: g.cursors[i].values[:0]}
		}
		err := read(g)
		for _, c := range g.cursors {
			parquet.Release(c.page)
			err = errors.Join(err, c.pages.Close())
		}
		if err != nil {
			return err
		}
		g.firstRow += g.NumRows()
	}
	return nil
}

// cursor holds one page of a column at a time.
type cursor struct {
	pages  parquet.Pages
	page   parquet.Page
	first  int64
	values []parquet.Value
}

// at gives a value that is valid until the next call.
func (c *cursor) at(row int64) (parquet.Value, error) {
	if i := uint64(row - c.first); i < uint64(len(c.values)) {
		return c.values[i], nil
	}
	if err := c.readPageAt(row); err != nil {
		return parquet.Value{}, err
	}
	return c.values[0], nil
}

func (c *cursor) readPageAt(row int64) (err error) {
	if row != c.first+int64(len(c.values)) {
		if err := c.pages.SeekToRow(row); err != nil {
			return err
		}
	}
	parquet.Release(c.page)
	c.first = row
	c.values = c.values[:0]
	c.page, err = c.pages.ReadPage()
	if err != nil {
		return fmt.Errorf("reading a page: %w", err)
	}
	count := int(c.page.NumValues())
	c.values = slices.Grow(c.values, count)[:count]
	n, _ := c.page.Values().ReadValues(c.values) // A whole page ends with io.EOF.
	if n < count || n == 0 {
		return fmt.Errorf("reading a page: %w", io.ErrUnexpectedEOF)
	}
	return nil
}
