package archive

import (
	"context"
	"errors"
	"strings"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// GluePartitions is the Catalog in which each slice is one partition of a Glue table.
// It leaves alone the partitions that the ledger does not know.
type GluePartitions struct {
	Client      *catalog.Client
	Table       catalog.Table
	PartitionOf func(ledger.Slice) catalog.Partition
}

// Compare takes a table that does not exist for one with no partitions.
func (g GluePartitions) Compare(ctx context.Context, l ledger.Ledger) (missing, unused []ledger.Slice, err error) {
	all := l.Slices()
	if len(all) == 0 {
		return nil, nil, nil
	}
	locations, err := g.locationsOf(ctx, all)
	if err != nil {
		return nil, nil, err
	}
	for _, slice := range all {
		want := g.PartitionOf(slice)
		location, isRegistered := locations[keyOf(want)]
		switch {
		case slice.State == ledger.Unloading: // It may be registered, to be verified.
		case slice.State.IsRegistered() && location != want.Location && location+"/" != want.Location:
			missing = append(missing, slice)
		case isRegistered && !slice.State.IsRegistered():
			unused = append(unused, slice)
		}
	}
	return missing, unused, nil
}

// locationsOf gives the location of each slice that is registered. It stops reading once it has found them all.
func (g GluePartitions) locationsOf(ctx context.Context, all []ledger.Slice) (map[string]string, error) {
	isWanted := make(map[string]bool, len(all))
	for _, slice := range all {
		isWanted[keyOf(g.PartitionOf(slice))] = true
	}
	locations := make(map[string]string, len(all))
	err := g.Client.EachPartition(ctx, g.Table.Name, func(partition catalog.Partition) bool {
		if key := keyOf(partition); isWanted[key] {
			locations[key] = partition.Location
		}
		return len(locations) < len(isWanted)
	})
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	}
	return locations, err
}

func keyOf(partition catalog.Partition) string { return strings.Join(partition.Values, "/") }

func (g GluePartitions) Publish(ctx context.Context, readable []ledger.Slice) error {
	return g.Client.PutPartitions(ctx, g.Table, lists.Map(readable, g.PartitionOf))
}

func (g GluePartitions) Withdraw(ctx context.Context, unused []ledger.Slice) error {
	values := lists.Map(unused, func(s ledger.Slice) []string { return g.PartitionOf(s).Values })
	return g.Client.DeletePartitions(ctx, g.Table.Name, values)
}
