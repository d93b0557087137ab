package glue

import (
	"cmp"
	"errors"

	"terraform-provider-retention/internal/sandbox/awsjson"
)

// batchGetServed is how many keys one BatchGetPartition looks at. Glue may stop at any point,
// so a client that ignores UnprocessedKeys must fail here too.
const batchGetServed = 100

type batchRequest struct {
	tableName
	PartitionInputList                  []partitionInput
	Entries                             []partitionUpdate
	PartitionsToGet, PartitionsToDelete []partitionKey
}

type partitionKey struct{ Values []string }

// A batchResult is a success, whatever it lists.
type batchResult struct{ Errors []itemError }

type itemError struct {
	PartitionValues    []string `json:",omitzero"`
	PartitionValueList []string `json:",omitzero"` // the name that updates use
	ErrorDetail        struct{ ErrorCode, ErrorMessage string }
}

func (r *batchResult) record(item itemError, err error) {
	if refusal, failed := errors.AsType[*awsjson.Error](err); failed {
		item.ErrorDetail.ErrorCode, item.ErrorDetail.ErrorMessage = refusal.Code, refusal.Message
		r.Errors = append(r.Errors, item)
	}
}

func (t *table) batchCreatePartition(r batchRequest) (batchResult, error) {
	err := within("partitionInputList", len(r.PartitionInputList), 0, maxBatchWrite)
	for _, in := range r.PartitionInputList {
		err = cmp.Or(err, in.accept(), t.checkArity(in.Values))
	}
	if err != nil {
		return batchResult{}, err
	}
	result := batchResult{Errors: []itemError{}}
	for _, in := range r.PartitionInputList {
		result.record(itemError{PartitionValues: in.Values}, t.add(in))
	}
	return result, nil
}

func (t *table) batchUpdatePartition(r batchRequest) (batchResult, error) {
	err := within("entries", len(r.Entries), 1, maxBatchWrite)
	for _, u := range r.Entries {
		err = cmp.Or(err, u.PartitionInput.accept())
	}
	if err != nil {
		return batchResult{}, err
	}
	result := batchResult{Errors: []itemError{}}
	for _, u := range r.Entries {
		result.record(itemError{PartitionValueList: u.PartitionValueList}, t.replace(u))
	}
	return result, nil
}

func (t *table) batchDeletePartition(r batchRequest) (batchResult, error) {
	if err := within("partitionsToDelete", len(r.PartitionsToDelete), 0, maxBatchDelete); err != nil {
		return batchResult{}, err
	}
	result := batchResult{Errors: []itemError{}}
	for _, key := range r.PartitionsToDelete {
		result.record(itemError{PartitionValues: key.Values}, t.remove(key.Values))
	}
	return result, nil
}

type batchGetResult struct {
	Partitions      []*partition
	UnprocessedKeys []partitionKey
}

// batchGetPartition says nothing of partitions that do not exist.
func (t *table) batchGetPartition(r batchRequest) (batchGetResult, error) {
	if err := within("partitionsToGet", len(r.PartitionsToGet), 0, maxBatchGet); err != nil {
		return batchGetResult{}, err
	}
	served := min(len(r.PartitionsToGet), batchGetServed)
	result := batchGetResult{Partitions: []*partition{}, UnprocessedKeys: r.PartitionsToGet[served:]}
	for _, key := range r.PartitionsToGet[:served] {
		if p, ok := t.partitions[partitionID(key.Values)]; ok {
			result.Partitions = append(result.Partitions, p)
		}
	}
	return result, nil
}
