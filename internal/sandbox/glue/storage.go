package glue

import (
	"cmp"
	"encoding/json"
	"strings"
)

// A storageDescriptor belongs to one table or one partition; changing the first leaves the others alone.
type storageDescriptor struct {
	Columns                   []column   `json:",omitzero"`
	Location                  string     `json:",omitzero"`
	InputFormat, OutputFormat string     `json:",omitzero"`
	SerdeInfo                 *serdeInfo `json:",omitzero"`
	Parameters                parameters `json:",omitzero"`
	Compressed                bool
	NumberOfBuckets           int
	StoredAsSubDirectories    bool

	// Kept and returned, but never looked into.
	AdditionalLocations, BucketColumns, SortColumns, SkewedInfo, SchemaReference json.RawMessage `json:",omitzero"`
}

type serdeInfo struct {
	Name, SerializationLibrary string     `json:",omitzero"`
	Parameters                 parameters `json:",omitzero"`
}

type column struct {
	Name          string
	Type, Comment string     `json:",omitzero"`
	Parameters    parameters `json:",omitzero"`
}

// accept checks the descriptor's sizes and folds its column names, as Glue does before storing one.
func (d *storageDescriptor) accept() error {
	if d == nil {
		return nil
	}
	serde := cmp.Or(d.SerdeInfo, &serdeInfo{})
	return cmp.Or(
		acceptColumns(d.Columns),
		within("storageDescriptor.location", len(d.Location), 0, maxLocation),
		checkLine("storageDescriptor.inputFormat", d.InputFormat, 0, maxFormat),
		checkLine("storageDescriptor.outputFormat", d.OutputFormat, 0, maxFormat),
		checkLine("storageDescriptor.serdeInfo.serializationLibrary", serde.SerializationLibrary, 0, maxName),
		serde.Parameters.check(),
		d.Parameters.check(),
	)
}

func acceptColumns(columns []column) error {
	for i, c := range columns {
		columns[i].Name = strings.ToLower(c.Name)
		err := cmp.Or(
			checkName("columns.member.name", c.Name),
			checkLine("columns.member.type", c.Type, 0, maxType),
			checkLine("columns.member.comment", c.Comment, 0, maxComment),
			c.Parameters.check(),
		)
		if err != nil {
			return err
		}
	}
	return nil
}
