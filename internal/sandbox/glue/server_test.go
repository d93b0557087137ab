package glue_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	sandbox "terraform-provider-retention/internal/sandbox/glue"
)

var db, events = new("Archive"), new("Events")

type world struct {
	*testing.T
	*glue.Client
}

func newWorld(t *testing.T) world {
	server := httptest.NewServer(sandbox.New())
	t.Cleanup(server.Close)
	w := world{t, glue.New(glue.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})}
	must(w.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: db}}))
	must(w.create(definition()))
	return w
}

func must[T any](out T, err error) T {
	if err != nil {
		panic(err)
	}
	return out
}

// code returns a call's error code, which is empty when it succeeded.
func code[T any](_ T, err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return must("", err)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func storage(location string) *types.StorageDescriptor {
	return &types.StorageDescriptor{Location: &location, Columns: []types.Column{{Name: new("ShipTo"), Type: new("string")}}}
}

func definition() *types.TableInput {
	return &types.TableInput{
		Name: events, StorageDescriptor: storage("s3://b/t"), Parameters: map[string]string{"steward": "finance"},
		PartitionKeys: []types.Column{{Name: new("month"), Type: new("int")}},
	}
}

func (w world) create(in *types.TableInput) (*glue.CreateTableOutput, error) {
	return w.CreateTable(w.Context(), &glue.CreateTableInput{DatabaseName: db, TableInput: in})
}

func (w world) table() (*glue.GetTableOutput, error) {
	return w.GetTable(w.Context(), &glue.GetTableInput{DatabaseName: db, Name: events})
}

func (w world) add(from, to int, location string) (*glue.BatchCreatePartitionOutput, error) {
	in := &glue.BatchCreatePartitionInput{DatabaseName: db, TableName: events}
	for _, key := range keys(from, to) {
		in.PartitionInputList = append(in.PartitionInputList, types.PartitionInput{Values: key.Values, StorageDescriptor: storage(location)})
	}
	return w.BatchCreatePartition(w.Context(), in)
}

func (w world) partition(month string) (*glue.GetPartitionOutput, error) {
	return w.GetPartition(w.Context(), &glue.GetPartitionInput{DatabaseName: db, TableName: events, PartitionValues: []string{month}})
}

func keys(from, to int) (keys []types.PartitionValueList) {
	for i := from; i < to; i++ {
		keys = append(keys, types.PartitionValueList{Values: []string{fmt.Sprint(i)}})
	}
	return keys
}

func TestNamesAreStoredInLowerCase(t *testing.T) {
	w := newWorld(t)
	table := must(w.table()).Table
	equal(t, []string{*table.DatabaseName, *table.Name, *table.StorageDescriptor.Columns[0].Name}, []string{"archive", "events", "shipto"})
	equal(t, code(w.create(&types.TableInput{Name: new("EVENTS")})), "AlreadyExistsException")
}

func TestUpdateReplacesTheTableButNotItsPartitions(t *testing.T) {
	w := newWorld(t)
	must(w.add(1, 2, "s3://b/old"))
	in := definition()
	in.Parameters, in.StorageDescriptor = nil, storage("s3://b/new")
	update := &glue.UpdateTableInput{DatabaseName: db, TableInput: in, VersionId: must(w.table()).Table.VersionId}
	must(w.UpdateTable(t.Context(), update))
	equal(t, code(w.UpdateTable(t.Context(), update)), "ConcurrentModificationException")
	equal(t, must(w.table()).Table.Parameters, nil)
	equal(t, *must(w.partition("1")).Partition.StorageDescriptor.Location, "s3://b/old")
}

func TestDeletingTakesEverythingBelow(t *testing.T) {
	w := newWorld(t)
	must(w.add(1, 2, "s3://b/p"))
	must(w.DeleteTable(t.Context(), &glue.DeleteTableInput{DatabaseName: db, Name: events}))
	must(w.create(definition()))
	equal(t, code(w.partition("1")), "EntityNotFoundException")
	must(w.DeleteDatabase(t.Context(), &glue.DeleteDatabaseInput{Name: db}))
	equal(t, code(w.table()), "EntityNotFoundException")
}

func TestSizesAreInBytes(t *testing.T) {
	text := func(bytes int) *string { return new(strings.Repeat("é", bytes/2) + strings.Repeat("x", bytes%2)) }
	for limit, set := range map[int]func(*types.TableInput, *string){
		128:    func(in *types.TableInput, s *string) { in.StorageDescriptor.InputFormat = s },
		255:    func(in *types.TableInput, s *string) { in.StorageDescriptor.Columns[0].Comment = s },
		2048:   func(in *types.TableInput, s *string) { in.Description = s },
		2056:   func(in *types.TableInput, s *string) { in.StorageDescriptor.Location = s },
		512000: func(in *types.TableInput, s *string) { in.Parameters["k"] = *s },
	} {
		w, in := newWorld(t), definition()
		in.Name = new("sized")
		set(in, text(limit+1))
		equal(t, code(w.create(in)), "ValidationException")
		set(in, text(limit))
		equal(t, code(w.create(in)), "")
	}
}

func TestBatchesSucceedWhileListingFailures(t *testing.T) {
	w := newWorld(t)
	must(w.add(1, 3, "s3://b/old"))
	failed := must(w.add(2, 4, "s3://b/new")).Errors
	equal(t, append(failed[0].PartitionValues, *failed[0].ErrorDetail.ErrorCode), []string{"2", "AlreadyExistsException"})
	equal(t, *must(w.partition("2")).Partition.StorageDescriptor.Location, "s3://b/old")

	update := &glue.BatchUpdatePartitionInput{DatabaseName: db, TableName: events}
	for _, key := range keys(3, 5) {
		update.Entries = append(update.Entries, types.BatchUpdatePartitionRequestEntry{
			PartitionValueList: key.Values, PartitionInput: &types.PartitionInput{Values: key.Values, StorageDescriptor: storage("s3://b/moved")},
		})
	}
	equal(t, must(w.BatchUpdatePartition(t.Context(), update)).Errors[0].PartitionValueList, []string{"4"})
	equal(t, *must(w.partition("3")).Partition.StorageDescriptor.Location, "s3://b/moved")

	deleted := must(w.BatchDeletePartition(t.Context(), &glue.BatchDeletePartitionInput{DatabaseName: db, TableName: events, PartitionsToDelete: keys(3, 5)}))
	equal(t, *deleted.Errors[0].ErrorDetail.ErrorCode, "EntityNotFoundException")
	equal(t, code(w.partition("3")), "EntityNotFoundException")
}

func TestBatchLimits(t *testing.T) {
	w := newWorld(t)
	equal(t, code(w.add(0, 101, "s3://b/p")), "ValidationException")
	must(w.add(0, 100, "s3://b/p"))
	equal(t, code(w.BatchDeletePartition(t.Context(), &glue.BatchDeletePartitionInput{DatabaseName: db, TableName: events, PartitionsToDelete: keys(0, 26)})), "ValidationException")
	equal(t, code(w.BatchGetPartition(t.Context(), &glue.BatchGetPartitionInput{DatabaseName: db, TableName: events, PartitionsToGet: keys(0, 1001)})), "ValidationException")

	got := must(w.BatchGetPartition(t.Context(), &glue.BatchGetPartitionInput{DatabaseName: db, TableName: events, PartitionsToGet: keys(-10, 95)}))
	equal(t, []int{len(got.Partitions), len(got.UnprocessedKeys)}, []int{90, 5})
}

func TestPartitionValuesMatchTheKeysAndNeverChange(t *testing.T) {
	w := newWorld(t)
	must(w.add(1, 2, "s3://b/p"))
	equal(t, code(w.CreatePartition(t.Context(), &glue.CreatePartitionInput{
		DatabaseName: db, TableName: events, PartitionInput: &types.PartitionInput{Values: []string{"1", "2"}},
	})), "InvalidInputException")
	equal(t, code(w.UpdatePartition(t.Context(), &glue.UpdatePartitionInput{
		DatabaseName: db, TableName: events, PartitionValueList: []string{"1"}, PartitionInput: &types.PartitionInput{Values: []string{"2"}},
	})), "InvalidInputException")
}

func TestPagesAndSegmentsCoverEachPartitionOnce(t *testing.T) {
	w, seen, want := newWorld(t), map[string]int{}, map[string]int{}
	must(w.add(0, 30, "s3://b/p"))
	for _, key := range keys(0, 30) {
		want[key.Values[0]] = 1
	}
	for segment := range int32(3) {
		in := &glue.GetPartitionsInput{
			DatabaseName: db, TableName: events, MaxResults: new(int32(4)), ExcludeColumnSchema: new(true),
			Segment: &types.Segment{SegmentNumber: segment, TotalSegments: new(int32(3))},
		}
		for pages := glue.NewGetPartitionsPaginator(w, in); pages.HasMorePages(); {
			for _, p := range must(pages.NextPage(t.Context())).Partitions {
				seen[p.Values[0]]++
				equal(t, len(p.StorageDescriptor.Columns), 0)
			}
		}
	}
	equal(t, seen, want)
	equal(t, len(must(w.partition("1")).Partition.StorageDescriptor.Columns), 1)
}
