// Package doctor finds out whether a purge would be safe on one warehouse, before any real row is at stake.
//
// All that it makes has one random name, or lies inside something that has. It removes those things again, and changes no others.
package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/redshift/probe"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

// Setup is the warehouse to examine, and how it would archive.
type Setup struct {
	Services  redshift.Services
	Warehouse *warehouse.Client
	Role      redshiftsql.Role
	// Location is where the scratch folder is made.
	Location bucket.Location
	// GlueDatabase is an existing database for the scratch tables. If it is empty, a scratch one is made.
	GlueDatabase string
	KMSKey       string
	// Tables are hot tables on which the user's privileges are looked up.
	Tables []sqlname.Relation

	Probes   []probe.Probe
	Patience time.Duration
}

const scratchPrefix = "retention_doctor_"

// exam is one run of the doctor.
type exam struct {
	setup   Setup
	scratch probe.Scratch
	log     *slog.Logger

	// user and database are known once the login has passed.
	user, database sqlname.Identifier

	checks []Check
	made   []leftover
	// removalFailures are of what should be gone by now.
	removalFailures []error
}

// Run makes every check. If ctx ends, the rest are not checked, and the scratch is still removed.
func Run(ctx context.Context, setup Setup) []Check {
	name := scratchPrefix + strings.ToLower(rand.Text()[:12])
	e := &exam{setup: setup, log: setup.Services.Log, scratch: probe.Scratch{
		Warehouse:      setup.Warehouse,
		Glue:           setup.Services.Catalog,
		Bucket:         setup.Services.Bucket,
		Role:           setup.Role,
		KMSKey:         setup.KMSKey,
		Schema:         sqlname.Identifier(name),
		ExternalSchema: sqlname.Identifier(name + "_external"),
		GlueDatabase:   cmp.Or(setup.GlueDatabase, name),
		Folder:         setup.Location.Sub(name),
		Prefix:         sqlname.Identifier(name + "_"),
		Patience:       setup.Patience,
	}}
	e.log.InfoContext(ctx, "working in "+name)

	files := e.checkBucket(ctx)
	glue := e.checkGlue(ctx)
	schema := e.checkDatabase(ctx)
	spectrum := e.checkRole(ctx, schema, files, glue)
	e.checkRoundTrip(ctx, spectrum)
	for _, p := range setup.Probes {
		needed := schema
		if p.UsesFiles {
			needed = spectrum
		}
		e.checkProbe(ctx, p, needed)
	}
	e.checkRemoval(ctx)
	return e.checks
}

// step describes a check.
type step struct {
	group Group
	name  string
	// needs must all have passed, or the check is not made.
	needs []Check
	// grant is the remedy if Redshift denies the step.
	grant redshiftsql.Statement
	// onlyFor names the features that need the step to pass, if a purge does not.
	onlyFor string
}

// privilege is a step that tries one privilege.
func privilege(name string, needs ...Check) step {
	return step{group: Privileges, name: name, needs: needs}
}

// try makes a check and records it.
func (e *exam) try(ctx context.Context, s step, attempt func() error) Check {
	check := e.attempt(ctx, s, attempt)
	e.record(check)
	return check
}

func (e *exam) attempt(ctx context.Context, s step, attempt func() error) Check {
	const interrupted = "The command was interrupted."
	check := Check{Group: s.group, Name: s.name, Result: NotChecked, Required: s.onlyFor == ""}
	if ctx.Err() != nil {
		check.Cause = interrupted
		return check
	}
	if unmet, found := lists.Find(s.needs, func(need Check) bool { return need.Result != Passed }); found {
		check.Cause = fmt.Sprintf("It needs %q to pass.", unmet.Name)
		if unmet.Result == NotChecked {
			check.Cause = unmet.Cause
		}
		return check
	}

	e.log.InfoContext(ctx, "checking", "step", s.name)
	err := attempt()
	if err == nil {
		check.Result = Passed
		return check
	}
	if ctx.Err() != nil {
		check.Cause = interrupted
		return check
	}
	check.Cause = err.Error()
	check.Remedy = e.remedy(err, s.grant)
	switch {
	case errors.As(err, new(untried)):
	case check.Required:
		check.Result = Failed
	default:
		check.Result = Warning
		check.Cause = fmt.Sprintf("Only %s need it: %v", s.onlyFor, err)
	}
	return check
}

func (e *exam) record(check Check) {
	check.Cause = Redact(check.Cause)
	e.checks = append(e.checks, check)
}

// untried is why a check has shown nothing either way.
type untried struct{ error }

func (u untried) Unwrap() error { return u.error }

func (e *exam) checkProbe(ctx context.Context, p probe.Probe, needed Check) {
	check := e.attempt(ctx, step{group: Assumptions, name: p.Name, needs: []Check{needed}, onlyFor: p.OnlyFor}, func() error {
		outcome, removal := p.Run(ctx, e.scratch)
		e.removalFailures = append(e.removalFailures, removal)
		if probe.IsUntried(outcome) {
			return untried{outcome}
		}
		return outcome
	})
	if check.Result == Failed {
		check.Remedy = "Keep purge = \"none\" on this warehouse, and report this. The provider assumes: " + p.Assumption
	}
	if check.Result == Warning {
		check.Remedy = "Use no " + p.OnlyFor + " with this warehouse, and report this. The provider assumes: " + p.Assumption
	}
	// The manual's database user can never try such a probe, so demanding it would fail every sound setup.
	if check.Result == NotChecked && p.NeedsSuperuser {
		check.Required = false
	}
	e.record(check)
}
