package glue

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"terraform-provider-retention/internal/sandbox/caller"
)

type partitionInput struct {
	Values            []string
	StorageDescriptor *storageDescriptor `json:",omitzero"`
	Parameters        parameters         `json:",omitzero"`
}

type partition struct {
	partitionInput
	CatalogID               string `json:"CatalogId"`
	DatabaseName, TableName string
	CreationTime            int64
}

// tableName is the part of every partition request that says which table is meant.
type tableName struct{ DatabaseName, TableName string }

func (n tableName) find(s *Server) (*table, error) { return s.table(n.DatabaseName, n.TableName) }

func onTable[In interface{ find(*Server) (*table, error) }, Out any](handle func(*table, In) (Out, error)) func(*Server, In) (Out, error) {
	return func(s *Server, in In) (out Out, err error) {
		t, err := in.find(s)
		if err != nil {
			return out, err
		}
		return handle(t, in)
	}
}

// partitionID is a hash, so listings come in no useful order: Glue promises none.
func partitionID(values []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	return string(sum[:])
}

func (in partitionInput) accept() error {
	for _, value := range in.Values {
		if err := within("partitionInput.values", len(value), 0, maxPartitionValue); err != nil {
			return err
		}
	}
	return cmp.Or(in.StorageDescriptor.accept(), in.Parameters.check())
}

func (t *table) checkArity(values []string) error {
	if len(values) == 0 || len(values) != len(t.PartitionKeys) {
		return invalidInput("The number of partition keys do not match the number of partition values")
	}
	return nil
}

func (t *table) partition(values []string) (*partition, error) {
	if p, ok := t.partitions[partitionID(values)]; ok {
		return p, nil
	}
	return nil, cmp.Or(t.checkArity(values), notFound("Partition"))
}

type partitionRequest struct {
	tableName
	PartitionValues []string
	partitionUpdate
}

type partitionUpdate struct {
	PartitionValueList []string
	PartitionInput     partitionInput
}

func (t *table) createPartition(r partitionRequest) (done, error) {
	if err := cmp.Or(r.PartitionInput.accept(), t.checkArity(r.PartitionInput.Values)); err != nil {
		return done{}, err
	}
	return done{}, t.add(r.PartitionInput)
}

func (t *table) getPartition(r partitionRequest) (out struct{ Partition *partition }, err error) {
	out.Partition, err = t.partition(r.PartitionValues)
	return out, err
}

func (t *table) updatePartition(r partitionRequest) (done, error) {
	if err := r.PartitionInput.accept(); err != nil {
		return done{}, err
	}
	return done{}, t.replace(r.partitionUpdate)
}

func (t *table) deletePartition(r partitionRequest) (done, error) {
	return done{}, t.remove(r.PartitionValues)
}

func (t *table) add(in partitionInput) error {
	id := partitionID(in.Values)
	if _, ok := t.partitions[id]; ok {
		return alreadyExists("Partition")
	}
	t.partitions[id] = &partition{in, caller.Account, t.DatabaseName, t.Name, now()}
	return nil
}

func (t *table) replace(u partitionUpdate) error {
	p, err := t.partition(u.PartitionValueList)
	if err != nil {
		return err
	}
	if !slices.Equal(u.PartitionInput.Values, p.Values) {
		return invalidInput("Partition values cannot be changed; delete the partition and create it again.")
	}
	p.partitionInput = u.PartitionInput
	return nil
}

func (t *table) remove(values []string) error {
	_, err := t.partition(values)
	delete(t.partitions, partitionID(values))
	return err
}

type partitionsRequest struct {
	tableName
	paging
	Expression          string
	ExcludeColumnSchema bool
	Segment             *struct{ SegmentNumber, TotalSegments int }
}

type partitionPage struct {
	Partitions []*partition
	NextToken  string `json:",omitzero"`
}

var equality = regexp.MustCompile(`^([\w-]+) = '([^']*)'$`)

func (t *table) matching(expression string) (map[string]*partition, error) {
	if expression == "" {
		return t.partitions, nil
	}
	parts := equality.FindStringSubmatch(expression)
	key := slices.IndexFunc(t.PartitionKeys, func(c column) bool { return parts != nil && c.Name == parts[1] })
	if key < 0 {
		return nil, invalidInput("The sandbox evaluates no partition expression but key = 'value'; list the partitions and filter them.")
	}
	found := maps.Clone(t.partitions)
	maps.DeleteFunc(found, func(_ string, p *partition) bool { return len(p.Values) <= key || p.Values[key] != parts[2] })
	return found, nil
}

func (t *table) getPartitions(r partitionsRequest) (out partitionPage, err error) {
	partitions, err := t.matching(r.Expression)
	if err != nil {
		return out, err
	}
	if s := r.Segment; s != nil {
		err := cmp.Or(
			within("segment.totalSegments", s.TotalSegments, 1, maxSegments),
			within("segment.segmentNumber", s.SegmentNumber, 0, s.TotalSegments-1),
		)
		if err != nil {
			return out, err
		}
		partitions = maps.Clone(partitions)
		maps.DeleteFunc(partitions, func(id string, _ *partition) bool { return int(id[0])%s.TotalSegments != s.SegmentNumber })
	}
	out.Partitions, out.NextToken, err = page(partitions, r.paging, maxPartitionsPage)
	for i, p := range out.Partitions {
		if r.ExcludeColumnSchema && p.StorageDescriptor != nil {
			bare := *p
			bare.StorageDescriptor = new(*p.StorageDescriptor)
			bare.StorageDescriptor.Columns = nil
			out.Partitions[i] = &bare
		}
	}
	return out, err
}
