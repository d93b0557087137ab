package sandboxtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// IcebergSnapshot is what a query engine finds of an Iceberg table. It is zero if Glue has none.
type IcebergSnapshot struct {
	MetadataURL string
	Sequence    int64
	Columns     []string
	// Files are in the order of the manifests.
	Files []IcebergFile
}

// IcebergFile is a data file, and what the manifest says of it.
type IcebergFile struct {
	URL        string
	Rows, Size int64
}

// Iceberg follows a table's pointer in the world's Glue database. It fails if the table has any history. A hook may call it.
func (w *World) Iceberg(name string) (IcebergSnapshot, error) {
	entry, err := w.Glue.GetTable(context.Background(), &glue.GetTableInput{DatabaseName: &w.GlueDatabase, Name: &name})
	if _, isAbsent := errors.AsType[*gluetypes.EntityNotFoundException](err); isAbsent {
		return IcebergSnapshot{}, nil
	}
	if err != nil {
		return IcebergSnapshot{}, err
	}
	s := IcebergSnapshot{MetadataURL: entry.Table.Parameters["metadata_location"]}
	body, err := w.ReadURL(s.MetadataURL)
	if err != nil {
		return s, err
	}
	var metadata struct {
		Sequence  int64 `json:"last-sequence-number"`
		Schemas   []*iceberg.Schema
		Snapshots []struct {
			List string `json:"manifest-list"`
		}
	}
	if err := json.Unmarshal(body, &metadata); err != nil {
		return s, err
	}
	if len(metadata.Snapshots) != 1 || len(metadata.Schemas) != 1 {
		return s, fmt.Errorf("%s should have one snapshot and one schema: %s", s.MetadataURL, body)
	}
	s.Sequence = metadata.Sequence
	for _, column := range metadata.Schemas[0].Fields() {
		s.Columns = append(s.Columns, column.Name)
	}
	s.Files, err = w.icebergFiles(metadata.Snapshots[0].List)
	return s, err
}

func (w *World) icebergFiles(listURL string) (files []IcebergFile, err error) {
	list, err := w.ReadURL(listURL)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(list))
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		body, err := w.ReadURL(manifest.FilePath())
		if err != nil {
			return nil, err
		}
		entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(body), true)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			f := entry.DataFile()
			files = append(files, IcebergFile{URL: f.FilePath(), Rows: f.Count(), Size: f.FileSizeBytes()})
		}
	}
	return files, nil
}

// ReadURL reads an object of any bucket. A hook may call it.
func (w *World) ReadURL(url string) ([]byte, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	object, err := w.S3.GetObject(context.Background(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", url, err)
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}
