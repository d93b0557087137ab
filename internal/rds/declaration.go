package rds

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
	"terraform-provider-retention/internal/trail"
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
	// MaxReplicaLag, if set, makes each delete wait while a replica is further behind.
	MaxReplicaLag time.Duration `json:"max_replica_lag_ns,omitempty"`
	// Tables are worked on in this order.
	Tables []Table `json:"tables"`
	// CatalogID is the account of GlueDatabase, if the apply named one. The engine fills it in.
	CatalogID string `json:"catalog_id,omitempty"`
	// Dimensions are in the order of their blocks.
	Dimensions []Dimension `json:"dimensions,omitempty"`
	// SeenHolds are the legal holds that were recorded when the plan was made. An apply lifts no other.
	SeenHolds HoldsByTable `json:"-"`

	// unchanged is set for work that no one watches. It fails once an apply has changed what the work follows.
	unchanged func(context.Context) error
}

// Purge is what happens to rows once their copy is proved.
type Purge string

// The ways to purge.
const (
	PurgeNone   Purge = "none"
	PurgeDelete Purge = "delete"
	// PurgeDropPartition drops each partition whose rows can all go, and deletes the other rows.
	PurgeDropPartition Purge = "drop_partition"
)

// RemovesRows is false if copied rows stay in the table.
func (p Purge) RemovesRows() bool { return p == PurgeDelete || p == PurgeDropPartition }

// UnmarshalText refuses a value from a newer release.
func (p *Purge) UnmarshalText(text []byte) error {
	return strictjson.Enum(p, text, PurgeNone, PurgeDelete, PurgeDropPartition)
}

// Table is the policy of one table.
type Table struct {
	Name            sqlname.Relation   `json:"name"`
	TimeColumn      sqlname.Identifier `json:"time_column"`
	HotFor          period.Age         `json:"hot_for"`
	Purge           Purge              `json:"purge"`
	Suspended       bool               `json:"suspended,omitempty"`
	DiscardVanished bool               `json:"discard_vanished,omitempty"`
	AcceptRisks     []Risk             `json:"accept_risks,omitempty"`
	Adopt           string             `json:"adopt,omitempty"`
	// AcceptDamage lists slices, as day/run, whose damage is no longer a problem.
	AcceptDamage []string `json:"accept_damage,omitempty"`
	archive.PurgeLimits
	// Key names the columns that make two rows versions of one row.
	Key      []sqlname.Identifier `json:"key,omitempty"`
	LateRows LateRows             `json:"late_rows,omitempty"`
	// Previous is the name that the table had before a rename.
	Previous sqlname.Relation `json:"previous_table,omitzero"`
	// Where leaves in the table the rows that do not match it.
	Where condition.Condition `json:"where,omitzero"`
	Dating
	// TimeFrom names the table that has TimeColumn, or leads to it. If that is archived too, the rest of the policy must be the same as its.
	TimeFrom family.Link       `json:"time_from,omitzero"`
	Excluded archive.Exclusion `json:"exclude_columns,omitempty"`
	RowHolds archive.RowHolds  `json:"row_holds,omitempty"`

	Lock           *archive.ObjectLock    `json:"object_lock,omitempty"`
	LegalHolds     []period.Range         `json:"legal_holds,omitempty"`
	Reference      trail.Reference        `json:"reference,omitempty"`
	HoldReferences archive.HoldReferences `json:"hold_references,omitempty"`
}

// utcDays cuts days at midnight UTC.
var utcDays = period.Calendar{Grain: period.Day}

// FirstDay is the earliest that a period can name. Older rows are never archived.
var FirstDay = period.Of(period.Day, time.Date(1, time.January, 1, 0, 0, 0, 0, time.UTC))

// DayOf gives the day that a date names. A date is read as midnight UTC.
func DayOf(date time.Time) period.Period { return utcDays.At(date) }

// Cutoffs has, for each table that is not suspended, the first day that stays.
type Cutoffs map[sqlname.Relation]period.Period

// CutoffsAt gives the cutoffs at an instant.
func (c Archive) CutoffsAt(now time.Time) Cutoffs {
	cutoffs := Cutoffs{}
	for _, t := range c.Tables {
		if !c.isSuspended(t) {
			cutoffs[t.Name] = t.Calendar().Cutoff(now, t.HotFor)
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
func (c Archive) table(name sqlname.Relation) (t Table, declared bool) {
	if i := slices.IndexFunc(c.Tables, func(t Table) bool { return t.Name == name }); i >= 0 {
		return c.Tables[i], true
	}
	return Table{Name: name, Suspended: true}, false
}

// inputErrorFunc formats an error in an argument of one table block.
type inputErrorFunc func(argument, format string, args ...any) error

// inputErrorsOf gives the function whose errors point at the block of one table.
func (c Archive) inputErrorsOf(name sqlname.Relation) inputErrorFunc {
	i := slices.IndexFunc(c.Blocks(), func(t Table) bool { return t.Name == name })
	return func(argument, format string, args ...any) error {
		return report.InputErrorf(report.Argument(fmt.Sprintf("table.%d.%s", i, argument)), format, args...)
	}
}

func (c Archive) checkUnchanged(ctx context.Context) error {
	if c.unchanged == nil {
		return nil
	}
	return c.unchanged(ctx)
}

// formatVersion is 2 only with a setting that the first release must not pass over, since that one ignores unknown fields.
func (c Archive) formatVersion() int {
	if c.CatalogID != "" || c.Database.Engine != PostgreSQL || c.MaxReplicaLag != 0 || slices.ContainsFunc(c.Tables, Table.needsVersion2) {
		return 2
	}
	return 1
}

func (t Table) needsVersion2() bool {
	return t.PurgeLimits != archive.PurgeLimits{} ||
		len(t.Key) > 0 ||
		t.LateRows != ArchiveLateRows ||
		!t.Where.IsZero() ||
		t.Dating != Dating{} ||
		!t.TimeFrom.IsZero() ||
		len(t.Excluded) > 0 ||
		t.Lock != nil ||
		!t.Holds().IsZero() ||
		t.Reference != "" ||
		t.Purge == PurgeDropPartition
}

// whileStarting is the declaration that stands until an apply has succeeded: a table that was not running stays suspended.
// Terraform keeps no state for a create that failed, so nothing could withdraw it, and the scheduler would go on with it.
func (c Archive) whileStarting(stored Archive) Archive {
	c.Tables = lists.Map(c.Tables, func(t Table) Table {
		was, _ := stored.table(t.Name)
		t.Suspended = t.Suspended || was.Suspended
		return t
	})
	return c
}

const archiveDocument document[Archive] = "_declaration.json"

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
