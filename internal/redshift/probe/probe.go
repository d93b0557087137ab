// Package probe tries, on a live warehouse, the assumptions about Redshift on which rows depend.
// The doctor command and TestProbe both run it.
package probe

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/aws/smithy-go"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

// Probe tries one thing that the provider takes for granted and AWS's documents do not promise.
type Probe struct {
	Name       string
	Assumption string
	Try        func(*Trial)
	// UsesFiles is set if it needs S3, Glue and the external schema.
	UsesFiles      bool
	NeedsSuperuser bool
	// OnlyFor names the feature that rests on the assumption, if a purge does not.
	OnlyFor string
}

// All are the probes whose failure means that rows could be lost, doubled, altered or hidden.
// They share one Scratch, so each gives its tables names of its own.
var All = []Probe{
	{
		Name: "GuardRollsBack", Try: guardRollsBack,
		Assumption: "A guard that fails rolls back its whole batch, and the Data API says which statement it was.",
	},
	{
		Name: "SharedSnapshot", Try: sharedSnapshot,
		Assumption: "A DELETE sees the rows that an earlier guard of its batch saw, and none committed since.",
	},
	{
		Name: "CompareAndSet", Try: compareAndSet,
		Assumption: "Of two conditional UPDATEs of one row, the second waits and then changes nothing.",
	},
	{
		Name: "ColumnGuard", Try: columnGuard,
		Assumption: "A guard on the catalog sees a column that was added after its transaction began.",
	},
	{
		Name: "PolicyGuards", Try: policyGuards,
		Assumption: "A guard sees row-level security or masking that was switched on after its transaction began.",
	},
	{
		Name: "SecurityAdmin", Try: securityAdmin, NeedsSuperuser: true,
		Assumption: "A holder of sys:secadmin and sys:monitor sees row-level security and masking on a table that someone else owns.",
	},
	{
		Name: "Encodings", Try: encodings, UsesFiles: true,
		Assumption: "Each type's extreme values come back unchanged from Parquet, with the same fingerprint through Spectrum.",
	},
	{
		Name: "FloatHash", Try: floatHash, UsesFiles: true,
		Assumption: "FNV_HASH sees a float's last bit, and gives the same result through Spectrum.",
	},
	{
		Name: "TimeHash", Try: timeHash, UsesFiles: true,
		Assumption: "TO_CHAR prints a timestamp to its last microsecond and with its era, and does the same through Spectrum.",
	},
	{
		Name: "ColumnsByName", Try: columnsByName, UsesFiles: true,
		Assumption: "Spectrum matches Parquet columns by name, reads an absent one as NULL, and accepts a longer VARCHAR.",
	},
	{
		Name: "InstantRetrieval", Try: instantRetrieval, UsesFiles: true, OnlyFor: "tiers in GLACIER_IR",
		Assumption: "Spectrum and COPY read a file in GLACIER_IR.",
	},
	{
		Name: "Microseconds", Try: microseconds, OnlyFor: icebergTables,
		Assumption: "DATEDIFF counts the microseconds since 1970 exactly, from the year 1 to 9999.",
	},
	{
		Name: "NewFooter", Try: newFooter, UsesFiles: true, OnlyFor: icebergTables,
		Assumption: "Spectrum and COPY read each type's extreme values from a file whose footer was given field ids and INT64 timestamps.",
	},
	{
		Name: "FooterInParts", Try: footerInParts, UsesFiles: true, OnlyFor: icebergTables,
		Assumption: "A file's pages that S3 copies, and a footer that is uploaded after them, make a file that Spectrum and COPY read.",
	},
	{
		Name: "LockAwaitsReaders", Try: lockAwaitsReaders,
		Assumption: "LOCK waits for a transaction that has read the table through a late-binding view.",
	},
}

// Scratch is where probes work. Its schemas and its Glue database exist, and its owner empties its folder afterwards.
type Scratch struct {
	Warehouse *warehouse.Client
	Glue      *catalog.Client
	Bucket    *bucket.Client
	Role      redshiftsql.Role
	KMSKey    string

	Schema         sqlname.Identifier
	ExternalSchema sqlname.Identifier // over GlueDatabase
	GlueDatabase   string
	Folder         bucket.Location
	// Prefix begins the name of whatever lies outside Schema: a Glue table, a policy or a user.
	Prefix sqlname.Identifier

	// Patience is how long a batch that should be waiting gets to show that it is not.
	// Too short a time could hide a fault, and cannot invent one.
	Patience time.Duration
}

const (
	// A lock that is never released must not hang the other probes.
	trialTimeout   = 15 * time.Minute
	removalTimeout = 3 * time.Minute
)

// Run tries the probe and removes what it made, also if ctx has ended. The outcome is nil if the assumption held.
// If IsUntried is true of it, the probe has shown nothing either way.
func (p Probe) Run(ctx context.Context, scratch Scratch) (outcome, removal error) {
	trying, cancelTrial := context.WithTimeout(ctx, trialTimeout)
	defer cancelTrial()
	t := NewTrial(trying, scratch)
	p.Try(t)

	removing, cancelRemoval := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancelRemoval()
	return t.Err(), t.remove(removing)
}

// untriedError says what a probe needs and does not have.
type untriedError string

func (e untriedError) Error() string { return string(e) }

// IsUntried reports whether a probe stopped for want of a privilege, or was interrupted.
func IsUntried(outcome error) bool {
	_, untried := errors.AsType[untriedError](outcome)
	return untried || IsDenied(outcome) || errors.Is(outcome, context.Canceled)
}

// Redshift passes on the refusals of S3, Glue and STS as text.
var denial = regexp.MustCompile(`(?i)permission denied|must be (a )?(superuser|owner)|access ?denied|not authorized|forbidden|ASSUMEROLE`)

// IsDenied reports whether Redshift or AWS refused something for lack of a privilege.
func IsDenied(err error) bool {
	if failure, failed := errors.AsType[*warehouse.StatementError](err); failed {
		return denial.MatchString(failure.Message)
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	return refused && denial.MatchString(refusal.Error())
}
