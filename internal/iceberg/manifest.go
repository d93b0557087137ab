package iceberg

import (
	"bytes"

	format "github.com/apache/iceberg-go"
)

const formatVersion = 2

// encodeManifest lists every file as added, since no earlier snapshot is kept. The table has no partitions: a filter skips files by their bounds.
func encodeManifest(url string, schema *format.Schema, snapshotID int64, files []File) ([]byte, format.ManifestFile, error) {
	entries := make([]format.ManifestEntry, len(files))
	for i, f := range files {
		file, err := format.NewDataFileBuilder(*format.UnpartitionedSpec, format.EntryContentData, f.URL, format.ParquetFile, nil, nil, nil, f.Rows, f.Size)
		if err != nil {
			return nil, nil, err
		}
		if id := f.Bounds.fieldID; id != 0 {
			file.LowerBoundValues(map[int][]byte{id: f.Bounds.lower})
			file.UpperBoundValues(map[int][]byte{id: f.Bounds.upper})
		}
		entries[i] = format.NewManifestEntry(format.EntryStatusADDED, &snapshotID, nil, nil, file.Build())
	}
	var body bytes.Buffer
	manifest, err := format.WriteManifest(url, &body, formatVersion, *format.UnpartitionedSpec, schema, snapshotID, entries)
	return body.Bytes(), manifest, err
}

func encodeManifestList(manifests []format.ManifestFile, snapshotID, sequence int64) ([]byte, error) {
	var body bytes.Buffer
	err := format.WriteManifestList(formatVersion, &body, snapshotID, nil, &sequence, 0, manifests)
	return body.Bytes(), err
}

func decodeManifest(body []byte) (rowCounts, error) {
	described := format.NewManifestFile(formatVersion, "", int64(len(body)), 0, 0).Build()
	entries, err := format.ReadManifest(described, bytes.NewReader(body), true)
	if err != nil {
		return nil, err
	}
	counts := make(rowCounts, len(entries))
	for _, entry := range entries {
		counts[entry.DataFile().FilePath()] = entry.DataFile().Count()
	}
	return counts, nil
}
