package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
)

// ErrConflict means that a table was created, changed or deleted since it was read. It may also be the answer to the SDK's retry of a write that succeeded.
var ErrConflict = errors.New("the Glue table was changed by another writer")

// Entry is one version of a table that says where an Iceberg table's metadata is.
type Entry struct {
	Name       TableName
	Location   string
	Columns    []Column
	Parameters map[string]string

	// stored is nil if the catalog has no table of this name.
	stored *types.Table
}

// Exists reports whether the catalog had a table of this name.
func (e Entry) Exists() bool { return e.stored != nil }

// FindEntry gives an Entry also for a table that does not exist.
func (c *Client) FindEntry(ctx context.Context, name TableName) (Entry, error) {
	stored, err := c.getTable(ctx, name)
	if hasCode(err, codeNotFound) {
		return Entry{Name: name}, nil
	}
	if err != nil {
		return Entry{}, fmt.Errorf("reading Glue table %s: %w", name, err)
	}
	entry := Entry{Name: name, Parameters: stored.Parameters, stored: stored}
	if storage := stored.StorageDescriptor; storage != nil {
		entry.Location = aws.ToString(storage.Location)
		entry.Columns = columnsOf(storage.Columns)
	}
	return entry, nil
}

// SwapEntry replaces the version that FindEntry read, or returns ErrConflict.
// As with PutTable, what others have added stays, and an empty value removes a parameter.
func (c *Client) SwapEntry(ctx context.Context, entry Entry) error {
	err := c.swapEntry(ctx, entry)
	if hasCode(err, codeConflict) || hasCode(err, codeAlreadyExists) || entry.Exists() && hasCode(err, codeNotFound) {
		err = ErrConflict
	}
	if err != nil {
		return fmt.Errorf("writing Glue table %s: %w", entry.Name, err)
	}
	return nil
}

func (c *Client) swapEntry(ctx context.Context, entry Entry) error {
	database := folded(entry.Name.Database)
	if !entry.Exists() {
		_, err := c.api.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: database, TableInput: entry.definition()})
		return err
	}
	_, err := c.api.UpdateTable(ctx, &glue.UpdateTableInput{
		DatabaseName: database,
		TableInput:   entry.definition(),
		VersionId:    entry.stored.VersionId,
		SkipArchive:  new(true), // An archived version would go on naming metadata that is deleted.
	})
	return err
}

// definition names no file format, so that an engine which does not know Iceberg fails, and does not read the folder as rows.
func (e Entry) definition() *types.TableInput {
	definition := types.TableInput{Name: folded(e.Name.Name), Parameters: map[string]string{}}
	if e.Exists() {
		definition = definitionOf(e.stored)
	}
	var existing []types.Column
	if definition.StorageDescriptor != nil {
		existing = definition.StorageDescriptor.Columns
	}
	definition.TableType = new(externalTable)
	definition.StorageDescriptor = &types.StorageDescriptor{Location: &e.Location, Columns: mergeColumns(existing, e.Columns)}
	maps.Copy(definition.Parameters, e.Parameters)
	maps.DeleteFunc(definition.Parameters, func(key, value string) bool {
		_, isNamed := e.Parameters[key]
		return isNamed && value == ""
	})
	return &definition
}
