package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/retry"
)

const (
	maxTableWrites = 10
	conflictPause  = 50 * time.Millisecond
)

// TableName names a table in the catalog.
type TableName struct{ Database, Name string }

// String gives database.name.
func (n TableName) String() string { return n.Database + "." + n.Name }

// Column is a column or a partition key, with its Hive type.
type Column struct{ Name, Type string }

// Table is the part of a Glue table that the provider manages.
type Table struct {
	Name          TableName
	Location      string
	Columns       []Column
	PartitionKeys []Column
	Parameters    map[string]string
	Parquet       bool // set by FindTable if the formats and SerDe are Parquet's; PutTable always makes them so
	// ForeignKind is set by FindTable for what is not a table of plain files, such as "an Iceberg table".
	ForeignKind string
}

// SourceParameter is the parameter that marks a table as an archive's. It names the hot table.
const SourceParameter = "retention.source"

// OtherKind says what a live table is, if writing want over it would change its kind. It is empty if not.
// A table that is known to be the provider's own may have lost its format to an edit, and gets it back.
func (t Table) OtherKind(want Table, isOwn bool) string {
	switch source := t.Parameters[SourceParameter]; {
	case t.ForeignKind != "":
		return t.ForeignKind
	case source != "" && want.Parameters[SourceParameter] == "" && !isOwn:
		return "the archive of " + source
	case source == "" && !t.Parquet && !isOwn:
		return "a table of files that are not Parquet"
	}
	return ""
}

// FindTable returns the table with all its parameters, or ErrNotFound.
func (c *Client) FindTable(ctx context.Context, name TableName) (Table, error) {
	if listed := c.amongPeers(ctx, name); listed != nil {
		return tableOf(name, listed), nil
	}
	stored, err := c.getTable(ctx, name)
	if err != nil {
		return Table{}, fmt.Errorf("reading Glue table %s: %w", name, markNotFound(err))
	}
	return tableOf(name, stored), nil
}

func tableOf(name TableName, stored *types.Table) Table {
	table := Table{
		Name:          TableName{Database: *folded(name.Database), Name: aws.ToString(stored.Name)},
		PartitionKeys: columnsOf(stored.PartitionKeys),
		Parameters:    stored.Parameters,
		ForeignKind:   foreignKind(stored),
	}
	if storage := stored.StorageDescriptor; storage != nil {
		table.Location = aws.ToString(storage.Location)
		table.Columns = columnsOf(storage.Columns)
		table.Parquet = isParquet(storage)
	}
	return table
}

// PutTable creates the table or brings it up to date, and writes nothing if it already is. What others have added
// stays: parameters that table does not name, the description and column comments. An empty value removes a parameter.
//
// An error from a check stops an update. Checks run after the read on which the update is conditional, so what they
// saw is no older than the definition that it replaces.
func (c *Client) PutTable(ctx context.Context, table Table, checks ...func(context.Context) error) error {
	return c.PutOwnTable(ctx, table, func(Table) error { return nil }, checks...)
}

// PutOwnTable is PutTable, but stops with the error of checkOwn if that refuses a table that exists.
func (c *Client) PutOwnTable(ctx context.Context, table Table, checkOwn func(live Table) error, checks ...func(context.Context) error) error {
	var refusal error
	err := retry.Do(ctx, maxTableWrites, &linearBackOff{}, func() (bool, error) {
		stored, err := c.getTable(ctx, table.Name)
		switch {
		case hasCode(err, codeNotFound):
			_, err = c.api.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: folded(table.Name.Database), TableInput: table.mergedInto(newDefinition(table.Name))})
		case err == nil:
			if refusal = checkOwn(tableOf(table.Name, stored)); refusal != nil {
				return false, nil
			}
			err = c.updateTable(ctx, table, stored, checks)
		}
		return hasCode(err, codeConflict) || hasCode(err, codeAlreadyExists), err
	})
	if err != nil {
		return fmt.Errorf("writing Glue table %s: %w", table.Name, markNotFound(err))
	}
	return refusal
}

// linearBackOff pauses for a random time, up to a limit that grows by conflictPause with each attempt.
type linearBackOff struct{ limit time.Duration }

func (b *linearBackOff) Reset() { b.limit = 0 }

func (b *linearBackOff) NextBackOff() time.Duration {
	b.limit += conflictPause
	return rand.N(b.limit)
}

// updateTable makes one attempt. UpdateTable drops whatever it is not sent, hence the merge and the version check.
func (c *Client) updateTable(ctx context.Context, table Table, stored *types.Table, checks []func(context.Context) error) error {
	if kind := foreignKind(stored); kind != "" {
		return fmt.Errorf("refusing to turn %s into a table of Parquet files: choose another name", kind)
	}
	current := definitionOf(stored)
	wanted := table.mergedInto(current)
	if reflect.DeepEqual(*wanted, current) {
		return nil
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	_, err := c.api.UpdateTable(ctx, &glue.UpdateTableInput{
		DatabaseName: folded(table.Name.Database),
		TableInput:   wanted,
		VersionId:    stored.VersionId,
		SkipArchive:  new(true), // Archived versions count against a quota.
	})
	return err
}

// DeleteTable removes the table and its partitions from the catalog, if it is there. Its files stay.
func (c *Client) DeleteTable(ctx context.Context, name TableName) error {
	_, err := c.api.DeleteTable(ctx, &glue.DeleteTableInput{DatabaseName: folded(name.Database), Name: folded(name.Name)})
	if err != nil && !hasCode(err, codeNotFound) {
		return fmt.Errorf("deleting Glue table %s: %w", name, err)
	}
	return nil
}

func (c *Client) getTable(ctx context.Context, name TableName) (*types.Table, error) {
	out, err := c.api.GetTable(ctx, &glue.GetTableInput{DatabaseName: folded(name.Database), Name: folded(name.Name)})
	if err != nil {
		return nil, err
	}
	return out.Table, nil
}
