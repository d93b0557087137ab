package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"terraform-provider-retention/internal/lists"
)

const (
	partitionsPerPage   = 1000
	partitionsPerDelete = 25
)

// Partition is a folder of files, named by one value for each of the table's partition keys.
type Partition struct {
	Values   []string
	Location string
}

func partitionOf(stored types.Partition) Partition {
	partition := Partition{Values: stored.Values}
	if stored.StorageDescriptor != nil {
		partition.Location = aws.ToString(stored.StorageDescriptor.Location)
	}
	return partition
}

// Partitions returns all the table's partitions, ordered by their values as text. A missing table is ErrNotFound.
func (c *Client) Partitions(ctx context.Context, table TableName) ([]Partition, error) {
	var partitions []Partition
	err := c.EachPartition(ctx, table, func(partition Partition) bool {
		partitions = append(partitions, partition)
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(partitions, func(a, b Partition) int { return slices.Compare(a.Values, b.Values) })
	return partitions, nil
}

// EachPartition gives the table's partitions to receive, in no order, until it returns false. A missing table is ErrNotFound.
func (c *Client) EachPartition(ctx context.Context, table TableName, receive func(Partition) bool) error {
	pages := glue.NewGetPartitionsPaginator(c.api, &glue.GetPartitionsInput{
		DatabaseName:        folded(table.Database),
		TableName:           folded(table.Name),
		MaxResults:          new(int32(partitionsPerPage)),
		ExcludeColumnSchema: new(true),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("listing the partitions of Glue table %s: %w", table, markNotFound(err))
		}
		for _, stored := range page.Partitions {
			if !receive(partitionOf(stored)) {
				return nil
			}
		}
	}
	return nil
}

// FindPartition returns one partition, or ErrNotFound if it or its table is missing.
func (c *Client) FindPartition(ctx context.Context, table TableName, values []string) (Partition, error) {
	stored, err := c.getPartition(ctx, table, values)
	if err != nil {
		return Partition{}, fmt.Errorf("reading partition %q of Glue table %s: %w", values, table, markNotFound(err))
	}
	return partitionOf(stored), nil
}

func (c *Client) getPartition(ctx context.Context, table TableName, values []string) (types.Partition, error) {
	out, err := c.api.GetPartition(ctx, &glue.GetPartitionInput{
		DatabaseName:    folded(table.Database),
		TableName:       folded(table.Name),
		PartitionValues: values,
	})
	if err != nil {
		return types.Partition{}, err
	}
	return *out.Partition, nil
}

// DeletePartitions unregisters those of the partitions that exist. Their files stay.
func (c *Client) DeletePartitions(ctx context.Context, table TableName, values [][]string) error {
	for batch := range slices.Chunk(values, partitionsPerDelete) {
		err := c.deleteBatch(ctx, table, batch)
		if err != nil && !hasCode(err, codeNotFound) {
			return fmt.Errorf("removing partitions from Glue table %s: %w", table, err)
		}
	}
	return nil
}

func (c *Client) deleteBatch(ctx context.Context, table TableName, values [][]string) error {
	out, err := c.api.BatchDeletePartition(ctx, &glue.BatchDeletePartitionInput{
		DatabaseName:       folded(table.Database),
		TableName:          folded(table.Name),
		PartitionsToDelete: valueLists(values),
	})
	if err != nil {
		return err
	}
	_, err = splitFailures(out.Errors, codeNotFound)
	return err
}

func valueLists(values [][]string) []types.PartitionValueList {
	return lists.Map(values, func(of []string) types.PartitionValueList { return types.PartitionValueList{Values: of} })
}

// splitFailures reads the failures that Glue lists in a successful response to a batch. It returns the partitions that
// failed with the expected code, and an error for any others.
func splitFailures(failures []types.PartitionError, expectedCode string) (expected [][]string, err error) {
	var unexpected []types.PartitionError
	for _, failure := range failures {
		if failure.ErrorDetail != nil && aws.ToString(failure.ErrorDetail.ErrorCode) == expectedCode {
			expected = append(expected, failure.PartitionValues)
		} else {
			unexpected = append(unexpected, failure)
		}
	}
	if len(unexpected) > 0 {
		return nil, batchError(len(unexpected), unexpected[0].PartitionValues, unexpected[0].ErrorDetail)
	}
	return expected, nil
}

func batchError(count int, firstValues []string, detail *types.ErrorDetail) error {
	detail = cmp.Or(detail, &types.ErrorDetail{})
	return fmt.Errorf("%d of a batch failed, the first being %q (%s: %s)",
		count, firstValues, aws.ToString(detail.ErrorCode), aws.ToString(detail.ErrorMessage))
}
