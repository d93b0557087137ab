package lake

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"
)

const maxPartitionsPerAdd = 100

// PartitionValues orders a PARTITION (key=value, …) clause by the table's keys.
func (t Table) PartitionValues(spec map[string]string) ([]string, error) {
	values, named := make([]string, len(t.PartitionKeys)), map[int]bool{}
	for key, value := range spec {
		i := indexOf(t.PartitionKeys, key)
		if i < 0 {
			return nil, fmt.Errorf("%q is not a partition column of %s", key, t.label())
		}
		values[i], named[i] = value, true
	}
	if len(named) != len(values) || len(spec) != len(values) {
		return nil, fmt.Errorf("a partition of %s must give one value for each of its %d partition columns", t.label(), len(values))
	}
	return values, nil
}

// AddPartitions registers each partition's Values and Location. Under ifNotExists, one that exists keeps its old location.
func (l *Lake) AddPartitions(ctx context.Context, t Table, partitions []Partition, ifNotExists bool) error {
	if len(partitions) > maxPartitionsPerAdd {
		return fmt.Errorf("cannot add more than %d partitions in one ALTER TABLE statement", maxPartitionsPerAdd)
	}
	input := &glue.BatchCreatePartitionInput{DatabaseName: &t.Database, TableName: &t.Name}
	for _, p := range partitions {
		storage, err := parquetDescriptor(t.Columns, p.Location)
		if err != nil {
			return err
		}
		input.PartitionInputList = append(input.PartitionInputList, types.PartitionInput{Values: p.Values, StorageDescriptor: storage})
	}
	out, err := l.glue.BatchCreatePartition(ctx, input)
	if err != nil {
		return glueError(err, t.label())
	}
	for _, failed := range out.Errors {
		refusal := &smithy.GenericAPIError{Code: aws.ToString(failed.ErrorDetail.ErrorCode), Message: aws.ToString(failed.ErrorDetail.ErrorMessage)}
		if err := glueError(refusal, t.partitionLabel(failed.PartitionValues)); !ifNotExists || ignore(err, ErrExists) != nil {
			return err
		}
	}
	return nil
}

// DropPartition leaves the partition's files alone.
func (l *Lake) DropPartition(ctx context.Context, t Table, values []string) error {
	_, err := l.glue.DeletePartition(ctx, &glue.DeletePartitionInput{DatabaseName: &t.Database, TableName: &t.Name, PartitionValues: values})
	return glueError(err, t.partitionLabel(values))
}

// SetPartitionLocation points a partition somewhere else.
func (l *Lake) SetPartitionLocation(ctx context.Context, t Table, values []string, location string) error {
	stored, err := glueLocation(location)
	if err != nil {
		return err
	}
	out, err := l.glue.GetPartition(ctx, &glue.GetPartitionInput{DatabaseName: &t.Database, TableName: &t.Name, PartitionValues: values})
	if err != nil {
		return glueError(err, t.partitionLabel(values))
	}
	var storage types.StorageDescriptor
	if out.Partition.StorageDescriptor != nil {
		storage = *out.Partition.StorageDescriptor
	}
	storage.Location = stored
	_, err = l.glue.UpdatePartition(ctx, &glue.UpdatePartitionInput{
		DatabaseName: &t.Database, TableName: &t.Name, PartitionValueList: values,
		PartitionInput: &types.PartitionInput{Values: values, StorageDescriptor: &storage, Parameters: out.Partition.Parameters},
	})
	return glueError(err, t.partitionLabel(values))
}

func (t Table) partitionLabel(values []string) string {
	return fmt.Sprintf("partition %q of %s", values, t.label())
}
