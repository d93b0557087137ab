package rds

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

const newestDeclarationVersion = 2

type versioned interface {
	// formatVersion is the oldest version that can hold the declaration.
	formatVersion() int
}

// document is a declaration in a client's folder, so that import and unattended runs need no state.
type document[T versioned] string

type envelope[T any] struct {
	Version  int `json:"format_version"`
	Declared T   `json:"declared"`
}

func (d document[T]) read(ctx context.Context, e *Engine, folder bucket.Location) (T, error) {
	stored, err := archive.ReadDocument[envelope[T]](ctx, e.bucket, folder, string(d), newestDeclarationVersion)
	return stored.Declared, err
}

// documentsIn reads those of a subfolder. It passes over a copy that someone has made under another name, which no apply would withdraw.
func documentsIn[T versioned](ctx context.Context, e *Engine, folder bucket.Location, subfolder string, nameOf func(T) document[T]) (declared []T, err error) {
	objects, err := e.bucket.List(ctx, folder.Sub(subfolder))
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if !strings.HasSuffix(object.Key, ".json") {
			continue
		}
		doc := document[T](strings.TrimPrefix(object.Key, folder.Prefix))
		x, err := doc.read(ctx, e, folder)
		if err != nil {
			return nil, err
		}
		if doc == nameOf(x) {
			declared = append(declared, x)
		}
	}
	return declared, nil
}

// isStored takes a damaged document for an absent one, so that an apply writes it again.
func (d document[T]) isStored(ctx context.Context, e *Engine, folder bucket.Location, want T) (bool, error) {
	stored, err := d.read(ctx, e, folder)
	if archive.IsLost(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// The stored forms are compared, since a condition also remembers how it was spelt.
	was, errStored := json.Marshal(stored)
	wanted, errWanted := json.Marshal(want)
	return bytes.Equal(was, wanted), errors.Join(errStored, errWanted)
}

func describeDeclaration(f *report.Report, folder bucket.Location, isStored bool) {
	if !isStored {
		f.AddPending("record these settings in %s, which has others or none", folder)
	}
}

func (d document[T]) write(ctx context.Context, e *Engine, client Archive, declared T) error {
	same, err := d.isStored(ctx, e, client.Folder(), declared)
	if err != nil || same {
		return err
	}
	stored := envelope[T]{Version: declared.formatVersion(), Declared: declared}
	if string(d) == string(archiveDocument) {
		stored.Version, err = e.versionBesideTTLs(ctx, client.Folder(), stored.Version)
		if err != nil {
			return err
		}
	}
	_, err = archive.WriteDocument(ctx, e.bucket, client.Folder(), string(d), stored, bucket.PutOptions{KMSKey: client.KMSKey})
	return err
}

// replace leaves alone a document that another apply has changed or withdrawn since it held was.
func (d document[T]) replace(ctx context.Context, e *Engine, client Archive, was, declared T) error {
	stands, err := d.isStored(ctx, e, client.Folder(), was)
	if err != nil || !stands {
		return err
	}
	return d.write(ctx, e, client, declared)
}

func (d document[T]) withdraw(ctx context.Context, e *Engine, folder bucket.Location) error {
	return e.bucket.Delete(ctx, folder, string(d))
}

// follow gives the client for work that must stop once the document no longer holds what was read from it.
func (d document[T]) follow(e *Engine, client Archive, read T) Archive {
	before := client
	client.unchanged = func(ctx context.Context) error {
		same, err := d.isStored(ctx, e, client.Folder(), read)
		if err != nil {
			return err
		}
		if !same {
			return ledger.ErrRedeclared
		}
		return before.checkUnchanged(ctx)
	}
	return client
}
