package iceberg

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	format "github.com/apache/iceberg-go"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/lists"
)

// metadata is a table's JSON file. The library's type for it is in a package that would add a query engine to the binary.
type metadata struct {
	FormatVersion      int                    `json:"format-version"`
	UUID               string                 `json:"table-uuid"`
	Location           string                 `json:"location"`
	LastSequenceNumber int64                  `json:"last-sequence-number"`
	LastUpdated        int64                  `json:"last-updated-ms"`
	LastColumnID       int                    `json:"last-column-id"`
	Schemas            []*format.Schema       `json:"schemas"`
	CurrentSchemaID    int                    `json:"current-schema-id"`
	PartitionSpecs     []format.PartitionSpec `json:"partition-specs"`
	DefaultSpecID      int                    `json:"default-spec-id"`
	LastPartitionID    int                    `json:"last-partition-id"`
	SortOrders         []sortOrder            `json:"sort-orders"`
	DefaultSortOrderID int                    `json:"default-sort-order-id"`
	Properties         map[string]string      `json:"properties"`
	CurrentSnapshotID  int64                  `json:"current-snapshot-id"`
	Snapshots          []snapshot             `json:"snapshots"`
	SnapshotLog        []snapshotLogEntry     `json:"snapshot-log"`
	Refs               map[string]ref         `json:"refs"`
}

type sortOrder struct {
	ID     int        `json:"order-id"`
	Fields []struct{} `json:"fields"`
}

type snapshot struct {
	snapshotLogEntry
	SequenceNumber int64             `json:"sequence-number"`
	SchemaID       int               `json:"schema-id"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary"`
}

type snapshotLogEntry struct {
	ID   int64 `json:"snapshot-id"`
	Time int64 `json:"timestamp-ms"`
}

type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// With gc.enabled off, an engine that drops the table or expires its snapshots deletes no data file outside the table's location.
var properties = map[string]string{"gc.enabled": "false"}

// encode gives the files of a generation by their endings.
func (d Declaration) encode(g generation, c Contents) (map[string][]byte, error) {
	// A reader that has cached a schema by its id must not take another for it.
	schema, err := schemaOf(int(g.sequence), c.Fields)
	if err != nil {
		return nil, err
	}
	s := snapshot{
		snapshotLogEntry: snapshotLogEntry{ID: 1 + rand.Int64N(math.MaxInt64), Time: time.Now().UnixMilli()},
		SequenceNumber:   g.sequence, SchemaID: schema.ID, ManifestList: d.urlOf(g, listEnding), Summary: c.summary(),
	}
	bodies := map[string][]byte{}
	var manifests []format.ManifestFile
	if len(c.Files) > 0 {
		body, manifest, err := encodeManifest(d.urlOf(g, manifestEnding), schema, s.ID, c.Files)
		if err != nil {
			return nil, err
		}
		bodies[manifestEnding] = body
		manifests = append(manifests, manifest)
	}
	bodies[listEnding], err = encodeManifestList(manifests, s.ID, g.sequence)
	if err != nil {
		return nil, err
	}
	bodies[metadataEnding], err = json.Marshal(d.metadataOf(schema, s))
	return bodies, err
}

func (d Declaration) metadataOf(schema *format.Schema, only snapshot) metadata {
	return metadata{
		FormatVersion: formatVersion, UUID: d.UUID, Location: d.root(), Properties: properties,
		LastSequenceNumber: only.SequenceNumber, LastUpdated: only.Time, LastColumnID: schema.HighestFieldID(),
		Schemas: []*format.Schema{schema}, CurrentSchemaID: schema.ID,
		PartitionSpecs: []format.PartitionSpec{*format.UnpartitionedSpec}, LastPartitionID: format.PartitionDataIDStart - 1,
		SortOrders:        []sortOrder{{Fields: []struct{}{}}},
		CurrentSnapshotID: only.ID, Snapshots: []snapshot{only}, SnapshotLog: []snapshotLogEntry{only.snapshotLogEntry},
		Refs: map[string]ref{"main": {SnapshotID: only.ID, Type: "branch"}},
	}
}

// schemaOf makes every field optional, since files of another era may lack it. The library reads the name of a type only from JSON.
func schemaOf(id int, fields []field.Field) (*format.Schema, error) {
	type optional struct {
		field.Field
		Required bool `json:"required"`
	}
	spelt, err := json.Marshal(lists.Map(fields, func(f field.Field) optional { return optional{Field: f} }))
	if err != nil {
		return nil, err
	}
	return format.NewSchemaFromJsonFields(id, string(spelt))
}

// summary has the totals from which engines estimate and count, and the mark of a snapshot that the provider made.
func (c Contents) summary() map[string]string {
	var rows, bytes int64
	for _, f := range c.Files {
		rows += f.Rows
		bytes += f.Size
	}
	return map[string]string{
		"operation": "overwrite", tokenParameter: c.Token,
		"total-records": strconv.FormatInt(rows, 10), "total-files-size": strconv.FormatInt(bytes, 10), "total-data-files": strconv.Itoa(len(c.Files)),
		"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
	}
}

// origin is what metadata of any engine says of who wrote it.
type origin struct {
	uuid               string
	hasForeignSnapshot bool
}

func originOf(body []byte) (origin, error) {
	var m struct {
		UUID      string     `json:"table-uuid"`
		Snapshots []snapshot `json:"snapshots"`
	}
	err := json.Unmarshal(body, &m)
	isForeign := func(s snapshot) bool {
		_, isMarked := s.Summary[tokenParameter]
		return !isMarked
	}
	return origin{uuid: m.UUID, hasForeignSnapshot: slices.ContainsFunc(m.Snapshots, isForeign)}, err
}
