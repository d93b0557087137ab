package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/lists"
)

const maxExternalColumns = 1597

// CreateDatabase is CREATE EXTERNAL DATABASE IF NOT EXISTS.
func (l *Lake) CreateDatabase(ctx context.Context, name string) error {
	_, err := l.glue.CreateDatabase(ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &name}})
	return ignore(glueError(err, databaseLabel(name)), ErrExists)
}

// DropDatabase is DROP EXTERNAL DATABASE, which takes tables with it only under CASCADE.
func (l *Lake) DropDatabase(ctx context.Context, name string, cascade bool) error {
	tables, err := l.Tables(ctx, name)
	if err != nil {
		return err
	}
	if len(tables) > 0 && !cascade {
		return fmt.Errorf("cannot drop %s because it is not empty; use CASCADE to drop its tables too", databaseLabel(name))
	}
	_, err = l.glue.DeleteDatabase(ctx, &glue.DeleteDatabaseInput{Name: &name})
	return glueError(err, databaseLabel(name))
}

// CreateTable makes a Parquet table from t's Database, Name, Columns, PartitionKeys, Location and Parameters.
func (l *Lake) CreateTable(ctx context.Context, t Table) error {
	storage, err := parquetDescriptor(t.Columns, t.Location)
	if err := cmp.Or(err, t.checkColumns()); err != nil {
		return err
	}
	parameters := map[string]string{"EXTERNAL": "TRUE"}
	maps.Copy(parameters, t.Parameters)
	_, err = l.glue.CreateTable(ctx, &glue.CreateTableInput{DatabaseName: &t.Database, TableInput: &types.TableInput{
		Name: &t.Name, TableType: aws.String("EXTERNAL_TABLE"),
		StorageDescriptor: storage, PartitionKeys: glueColumns(t.PartitionKeys), Parameters: stamped(parameters),
	}})
	return glueError(err, t.label())
}

// DropTable leaves the table's files alone.
func (l *Lake) DropTable(ctx context.Context, database, name string) error {
	_, err := l.glue.DeleteTable(ctx, &glue.DeleteTableInput{DatabaseName: &database, Name: &name})
	return glueError(err, tableLabel(database, name))
}

// AddColumn appends a column.
func (l *Lake) AddColumn(ctx context.Context, t Table, c Column) error {
	t.Columns = append(slices.Clone(t.Columns), c)
	if err := t.checkColumns(); err != nil {
		return err
	}
	return l.alter(ctx, t, func(in *types.TableInput) error {
		in.StorageDescriptor.Columns = append(in.StorageDescriptor.Columns, glueColumns([]Column{c})...)
		return nil
	})
}

// DropColumn removes a column that is not a partition key.
func (l *Lake) DropColumn(ctx context.Context, t Table, name string) error {
	return l.alterColumn(ctx, t, name, func(columns []types.Column, i int) ([]types.Column, error) {
		if len(columns) == 1 {
			return nil, fmt.Errorf("cannot drop the only column of %s", t.label())
		}
		return slices.Delete(columns, i, i+1), nil
	})
}

// RenameColumn changes only the catalog, so existing files read as NULL under the new name.
func (l *Lake) RenameColumn(ctx context.Context, t Table, from, to string) error {
	if indexOf(slices.Concat(t.Columns, t.PartitionKeys), to) >= 0 {
		return fmt.Errorf("column %q of %s %w", to, t.label(), ErrExists)
	}
	return l.alterColumn(ctx, t, from, func(columns []types.Column, i int) ([]types.Column, error) {
		columns[i].Name = aws.String(strings.ToLower(to))
		return columns, nil
	})
}

// SetLocation moves the table, and none of its partitions.
func (l *Lake) SetLocation(ctx context.Context, t Table, location string) error {
	return l.alter(ctx, t, func(in *types.TableInput) (err error) {
		in.StorageDescriptor.Location, err = glueLocation(location)
		return err
	})
}

// SetProperties adds to the table's parameters.
func (l *Lake) SetProperties(ctx context.Context, t Table, properties map[string]string) error {
	return l.alter(ctx, t, func(in *types.TableInput) error {
		maps.Copy(in.Parameters, properties)
		return nil
	})
}

func (l *Lake) alterColumn(ctx context.Context, t Table, name string, change func([]types.Column, int) ([]types.Column, error)) error {
	if indexOf(t.PartitionKeys, name) >= 0 {
		return fmt.Errorf("cannot alter partition column %q of %s", name, t.label())
	}
	return l.alter(ctx, t, func(in *types.TableInput) (err error) {
		i := indexOf(columnsOf(in.StorageDescriptor.Columns), name)
		if i < 0 {
			return fmt.Errorf("column %q of %s %w", name, t.label(), ErrNotFound)
		}
		in.StorageDescriptor.Columns, err = change(in.StorageDescriptor.Columns, i)
		return err
	})
}

// alter reads, changes and writes the definition, since Glue keeps nothing that an update leaves out.
func (l *Lake) alter(ctx context.Context, t Table, change func(*types.TableInput) error) error {
	out, err := l.glue.GetTable(ctx, &glue.GetTableInput{DatabaseName: &t.Database, Name: &t.Name})
	if err != nil {
		return glueError(err, t.label())
	}
	old := out.Table
	in := &types.TableInput{
		Name: old.Name, Description: old.Description, Owner: old.Owner, Retention: old.Retention, TableType: old.TableType,
		StorageDescriptor: cmp.Or(old.StorageDescriptor, &types.StorageDescriptor{}),
		PartitionKeys:     old.PartitionKeys, Parameters: stamped(old.Parameters),
	}
	if err := change(in); err != nil {
		return err
	}
	_, err = l.glue.UpdateTable(ctx, &glue.UpdateTableInput{DatabaseName: &t.Database, TableInput: in, VersionId: old.VersionId})
	return glueError(err, t.label())
}

func (t Table) checkColumns() error {
	all := slices.Concat(t.Columns, t.PartitionKeys)
	if len(all) > maxExternalColumns {
		return fmt.Errorf("external tables can have at most %d columns", maxExternalColumns)
	}
	for _, c := range all {
		if !c.Type.Scannable() {
			return fmt.Errorf("column %q has type %s, which is not supported in external tables", c.Name, c.Type)
		}
		if c.Type.Kind == Varbyte && len(t.PartitionKeys) > 0 {
			return fmt.Errorf("column %q has type VARBYTE, which is not supported in partitioned external tables", c.Name)
		}
	}
	return checkDistinct(all)
}

func parquetDescriptor(columns []Column, location string) (*types.StorageDescriptor, error) {
	stored, err := glueLocation(location)
	return &types.StorageDescriptor{
		Columns: glueColumns(columns), Location: stored,
		InputFormat: aws.String(parquetStorage.InputFormat), OutputFormat: aws.String(parquetStorage.OutputFormat),
		SerdeInfo: &types.SerDeInfo{
			SerializationLibrary: aws.String(parquetStorage.SerDe),
			Parameters:           map[string]string{"serialization.format": "1"},
		},
	}, err
}

func glueColumns(columns []Column) []types.Column {
	return lists.Map(columns, func(c Column) types.Column {
		return types.Column{Name: aws.String(strings.ToLower(c.Name)), Type: aws.String(c.Type.Hive())}
	})
}

// glueLocation drops the last slash, as Redshift's DDL does.
func glueLocation(location string) (*string, error) {
	_, err := parseAddress(location)
	return aws.String(strings.TrimSuffix(location, "/")), err
}

func stamped(parameters map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, parameters)
	result["transient_lastDdlTime"] = strconv.FormatInt(time.Now().Unix(), 10)
	return result
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
