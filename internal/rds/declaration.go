package rds

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/receipt"
)

// The defaults of an Archive's settings.
const (
	DefaultChunkRows   = 100_000
	DefaultLockTimeout = 5 * time.Second
)

// Archive is what is declared for one client.
type Archive struct {
	Client       string          `json:"client"`
	Location     bucket.Location `json:"location"`
	Database     Database        `json:"database"`
	KMSKey       string          `json:"kms_key_id,omitempty"`
	GlueDatabase string          `json:"glue_database,omitempty"`
	// ChunkRows is the most rows in one file, and so in one transaction.
	ChunkRows   int64         `json:"chunk_rows"`
	LockTimeout time.Duration `json:"lock_timeout_ns"`
	// Pause follows each delete.
	Pause time.Duration `json:"pause_ns,omitempty"`
	// Tables are worked on in this order.
	Tables []Table `json:"tables"`

	// unchanged is set for work that no one watches. It fails once an apply has changed what the work follows.
	unchanged func(context.Context) error
}

// Purge is what happens to rows once their copy is proved.
type Purge string

// The ways to purge.
const (
	PurgeNone   Purge = "none"
	PurgeDelete Purge = "delete"
)

// Table is the policy of one table.
type Table struct {
	Name            Relation   `json:"name"`
	TimeColumn      Identifier `json:"time_column"`
	HotFor          period.Age `json:"hot_for"`
	Purge           Purge      `json:"purge"`
	Suspended       bool       `json:"suspended,omitempty"`
	DiscardVanished bool       `json:"discard_vanished,omitempty"`
	AcceptRisks     []Risk     `json:"accept_risks,omitempty"`
	Adopt           string     `json:"adopt,omitempty"`
}

// calendar cuts days at midnight UTC.
var calendar = period.Calendar{Grain: period.Day}

// Cutoffs has, for each table that is not suspended, the first day that stays.
type Cutoffs map[Relation]period.Period

// CutoffsAt gives the cutoffs at an instant.
func (c Archive) CutoffsAt(now time.Time) Cutoffs {
	cutoffs := Cutoffs{}
	for _, t := range c.Tables {
		if !t.Suspended {
			cutoffs[t.Name] = calendar.Cutoff(now, t.HotFor)
		}
	}
	return cutoffs
}

// Folder holds all that is the client's.
func (c Archive) Folder() bucket.Location { return c.Location.Sub(c.Client) }

// ParseFolder reads a client's folder, which is also the id of its archive.
func ParseFolder(text string) (bucket.Location, error) {
	folder, err := bucket.ParseLocation(text)
	if err != nil || folder.Prefix == "" {
		return bucket.Location{}, fmt.Errorf(`%q is not the id of a retention_database_archive, such as "s3://bucket/acme/": refer to that resource's id attribute`, text)
	}
	above, name := path.Split(strings.TrimSuffix(folder.Prefix, "/"))
	client, err := ParseClient(name)
	return bucket.Location{Bucket: folder.Bucket, Prefix: above}.Sub(client), err
}

// table also answers for one that is no longer declared, and whose archive is still there.
func (c Archive) table(name Relation) (t Table, declared bool) {
	if i := slices.IndexFunc(c.Tables, func(t Table) bool { return t.Name == name }); i >= 0 {
		return c.Tables[i], true
	}
	return Table{Name: name, Suspended: true}, false
}

// blamer formats an error in an argument of one table block.
type blamer func(argument, format string, args ...any) error

func (c Archive) blamer(name Relation) blamer {
	i := slices.IndexFunc(c.Tables, func(t Table) bool { return t.Name == name })
	return func(argument, format string, args ...any) error {
		return finding.Blame(finding.Argument(fmt.Sprintf("table.%d.%s", i, argument)), format, args...)
	}
}

func (c Archive) checkUnchanged(ctx context.Context) error {
	if c.unchanged == nil {
		return nil
	}
	return c.unchanged(ctx)
}

const declarationVersion = 1

// document is a declaration in a client's folder, so that import and unattended runs need no state.
type document[T any] string

const archiveDocument document[Archive] = "_declaration.json"

type envelope[T any] struct {
	Version  int `json:"format_version"`
	Declared T   `json:"declared"`
}

func (d document[T]) read(ctx context.Context, e *Engine, folder bucket.Location) (T, error) {
	stored, _, err := receipt.Read[envelope[T]](ctx, e.bucket, folder, string(d), declarationVersion)
	return stored.Declared, err
}

// holds takes a damaged document for an absent one, so that an apply writes it again.
func (d document[T]) holds(ctx context.Context, e *Engine, folder bucket.Location, want T) (bool, error) {
	stored, err := d.read(ctx, e, folder)
	if isGone(err) {
		return false, nil
	}
	return err == nil && reflect.DeepEqual(stored, want), err
}

func isGone(err error) bool {
	_, damaged := errors.AsType[finding.Problem](err)
	return damaged || errors.Is(err, bucket.ErrNotFound)
}

func (d document[T]) inspect(ctx context.Context, e *Engine, folder bucket.Location, want T) (f finding.Report, err error) {
	same, err := d.holds(ctx, e, folder, want)
	if !same {
		f.Pend("record these settings in %s, which has others or none", folder)
	}
	return f, err
}

func (d document[T]) write(ctx context.Context, e *Engine, client Archive, declared T) error {
	same, err := d.holds(ctx, e, client.Folder(), declared)
	if err == nil && !same {
		_, err = receipt.Write(ctx, e.bucket, client.Folder(), string(d), envelope[T]{declarationVersion, declared}, bucket.PutOptions{KMSKey: client.KMSKey})
	}
	return err
}

// writeWith stores a declaration and does its work. A new one is stored only once that has succeeded, as in ledger.Store.DeclareWith.
func (d document[T]) writeWith(ctx context.Context, e *Engine, client Archive, declared T, work func() error) error {
	_, err := d.read(ctx, e, client.Folder())
	if isGone(err) {
		if err := work(); err != nil {
			return err
		}
		return d.write(ctx, e, client, declared)
	}
	if err == nil {
		err = d.write(ctx, e, client, declared)
	}
	if err != nil {
		return err
	}
	return work()
}

func (d document[T]) erase(ctx context.Context, e *Engine, folder bucket.Location) error {
	key := folder.Key(string(d))
	return e.bucket.Erase(ctx, bucket.Location{Bucket: folder.Bucket, Prefix: key}, []string{key})
}

// follow gives the client for work that must stop once the document no longer holds what was read from it.
func (d document[T]) follow(e *Engine, client Archive, read T) Archive {
	before := client
	client.unchanged = func(ctx context.Context) error {
		if same, err := d.holds(ctx, e, client.Folder(), read); err != nil {
			return err
		} else if !same {
			return ledger.ErrRedeclared
		}
		return before.checkUnchanged(ctx)
	}
	return client
}

// FindArchive reads what was declared in a client's folder. If nothing was, the error is bucket.ErrNotFound.
func (e *Engine) FindArchive(ctx context.Context, folder bucket.Location) (Archive, error) {
	client, err := archiveDocument.read(ctx, e, folder)
	switch {
	case errors.Is(err, bucket.ErrNotFound):
		err = fmt.Errorf("no retention_database_archive is declared in %s: check the location and the client (%w)", folder, bucket.ErrNotFound)
	case err == nil && client.Folder() != folder:
		err = fmt.Errorf("%s is a copy of the archive at %s: work on that one", folder, client.Folder())
	}
	return client, err
}
