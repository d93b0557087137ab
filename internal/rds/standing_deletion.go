package rds

import (
	"context"
	"encoding/json"
	"errors"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/report"
)

// standingDeletion is a TTL or an erasure queue: a declaration under which unattended runs delete rows for good.
type standingDeletion[T any] interface {
	versioned
	// whileStarting gives the declaration that stands until a pass has succeeded. It is suspended unless the stored one was running.
	whileStarting(stored T) T
}

// declareAndRun stores a declaration and runs its first pass, which must stop if the declaration changes meanwhile.
//
// A new declaration stays suspended until that pass has succeeded. Terraform keeps no state for a create that failed,
// so nothing could withdraw it, and a run would go on with it.
func declareAndRun[T standingDeletion[T]](ctx context.Context, e *Engine, client Archive, doc document[T], declared T, pass func(following Archive) error) error {
	stored, err := doc.read(ctx, e, client.Folder())
	if err != nil && !archive.IsLost(err) {
		return err
	}
	starting := declared.whileStarting(stored)
	if err := doc.write(ctx, e, client, starting); err != nil {
		return err
	}
	if err := e.stopFirstRelease(ctx, client); err != nil {
		return err
	}
	outcome := pass(doc.follow(e, client, starting))
	if !report.IsSettled(outcome) {
		return outcome
	}
	if err := doc.replace(ctx, e, client, starting, declared); err != nil {
		return err
	}
	return outcome
}

// stopFirstRelease raises the version of the client's declaration, since a run of that release would pass over its TTLs and report success.
func (e *Engine) stopFirstRelease(ctx context.Context, client Archive) error {
	folder := client.Folder()
	body, etag, err := e.bucket.Get(ctx, folder.Bucket, folder.Key(string(archiveDocument)))
	if err != nil {
		return err
	}
	var stored envelope[json.RawMessage]
	if err := json.Unmarshal(body, &stored); err != nil || stored.Version >= ttlVersion {
		return err
	}
	stored.Version = ttlVersion
	_, err = archive.WriteDocument(ctx, e.bucket, folder, string(archiveDocument), stored, bucket.PutOptions{KMSKey: client.KMSKey, IfMatch: etag})
	if errors.Is(err, bucket.ErrPrecondition) { // Whoever wrote it has seen this TTL.
		return nil
	}
	return err
}

// versionBesideTTLs gives the version in which a client's declaration is written.
func (e *Engine) versionBesideTTLs(ctx context.Context, folder bucket.Location, version int) (int, error) {
	if version >= ttlVersion {
		return version, nil
	}
	for _, subfolder := range []string{ttlFolder, queueFolder} {
		declared, err := e.bucket.List(ctx, folder.Sub(subfolder))
		if err != nil || len(declared) > 0 {
			return ttlVersion, err
		}
	}
	return version, nil
}
