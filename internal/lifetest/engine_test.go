package lifetest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// An engine turns a configuration into its own resources, and runs SQL. Each call that takes options starts a new process.
type engine interface {
	has(feature) bool
	// resources come in the order in which they are applied.
	resources(c config, options ...faulttest.Option) []resource
	// restoreInto restores a day into the table copyName: the rows of a person, or all if that is zero.
	restoreInto(c config, day time.Time, person int, options ...faulttest.Option) resource
	tasks(ctx context.Context, c config, options ...faulttest.Option) ([]runner.Task, error)

	readTrail(ctx context.Context, c config, receive func(trail.Event)) error
	exec(statement string)
	query(statement string) [][]string
	glueTable(hot sqlname.Relation) catalog.TableName
	ledgerTables(hot sqlname.Relation) (head, slices string)

	takeSnapshot()
	rollBack()
	// moveToClone goes on in a copy of the database.
	moveToClone()
}

type startEngine func(testing.TB, *sandboxtest.World) engine

// A feature is something that not every engine has, or that a history with a family lacks.
type feature string

const (
	unionView feature = "union view"
	erasures  feature = "erasures"
	rowHolds  feature = "holds by condition"
	// partitions can be dropped.
	partitions feature = "partitions"
	// externalNames means that an erasure names an external table, and so outlasts a rename of the hot one.
	externalNames feature = "external names"
	// defaultPrivileges give a user each new table.
	defaultPrivileges feature = "default privileges"
	// sessionLock makes a second process wait for the first.
	sessionLock feature = "session lock"
)

type kind string

const (
	schemaKind  kind = "schema"
	archiveKind kind = "archive"
	viewKind    kind = "view"
	erasureKind kind = "erasure"
	restoreKind kind = "restore"
	policyKind  kind = "policy"
	icebergKind kind = "iceberg table"
	tiersKind   kind = "tiers"
)

// A resource is what the provider calls for one block of a configuration.
type resource struct {
	kind        kind
	inspect     func(context.Context) (report.Report, error)
	apply, drop func(context.Context) error
	// checkImport is nil if the resource cannot be imported.
	checkImport func(context.Context) error
}

var (
	viewName  = sqlname.Relation{Schema: "public", Name: "events_all"}
	copyName  = sqlname.Relation{Schema: "public", Name: "events_copy"}
	hotFor    = period.Age{Days: hotForDays}
	retrieval = archive.Retrieval{Tier: bucket.StandardRetrieval, Days: 7}
	quiet     = slog.New(slog.DiscardHandler)
)

func withOptions(box *sandboxtest.World, options []faulttest.Option) aws.Config {
	config := box.AWS.Copy()
	config.APIOptions = options
	return config
}

func (c config) key() []sqlname.Identifier {
	if !c.keyed {
		return nil
	}
	return []sqlname.Identifier{"id"}
}

func (c config) condition() condition.Condition {
	if c.spared == 0 {
		return condition.Condition{}
	}
	return check.Must(condition.Parse(fmt.Sprint("person <> ", c.spared)))
}

func (c config) legalHolds() []period.Range {
	if c.held.IsZero() {
		return nil
	}
	return []period.Range{rangeOf(c.held)}
}

func (c config) rowHolds() archive.RowHolds {
	if c.heldIDs == 0 {
		return nil
	}
	return archive.RowHolds{{Where: check.Must(condition.Parse(fmt.Sprint("id <= ", c.heldIDs)))}}
}

func (c config) match() map[sqlname.Identifier][]string {
	return map[sqlname.Identifier][]string{"person": {strconv.Itoa(c.erased)}}
}

func wherePersonIs(person int) condition.Condition {
	if person == 0 {
		return condition.Condition{}
	}
	return check.Must(condition.Parse(fmt.Sprint("person = ", person)))
}

func rangeOf(day time.Time) period.Range {
	p := period.Of(period.Day, day)
	return period.Range{From: p, Through: p}
}

func (t tiers) schedule() archive.Schedule {
	schedule := archive.Schedule{ExpireAfter: period.Age{Days: t.expireAfter}}
	if t.class != "" {
		schedule.Steps = []archive.Step{{After: period.Age{Days: t.after}, Class: t.class}}
	}
	return schedule
}

// imports gives a checkImport, which wants find to give the settings that were applied.
func imports[T any](applied T, find func(context.Context) (T, error)) func(context.Context) error {
	return func(ctx context.Context) error {
		found, err := find(ctx)
		if err != nil {
			return err
		}
		want := string(check.Must(json.Marshal(applied)))
		if got := string(check.Must(json.Marshal(found))); got != want {
			return fmt.Errorf("an import gives %s, want %s", got, want)
		}
		return nil
	}
}
