package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Schema is an external schema and its Glue database.
type Schema struct {
	Name         sqlname.Identifier `json:"name"`
	GlueDatabase string             `json:"glue_database"`
	Role         redshiftsql.Role   `json:"iam_role"`
	// Owner is left alone if empty.
	Owner         sqlname.Identifier    `json:"owner,omitempty"`
	Grants        []redshiftsql.Grantee `json:"grants,omitempty"`
	AcceptReaders AcceptedReaders       `json:"accept_readers,omitempty"`
}

func (s Schema) Key() store.Key { return store.Key{Kind: store.KindSchema, Name: s.Name.String()} }

// matches compares roles only where they are spelt out: how Redshift echoes the default one is not documented.
func (s Schema) matches(live warehouse.ExternalSchema) bool {
	return strings.EqualFold(live.GlueDatabase, s.GlueDatabase) && (s.Role == redshiftsql.DefaultRole || live.Role == s.Role)
}

// FindSchema reads a schema as it was declared or, if it was made by other means, as it stands.
func (e *Engine) FindSchema(ctx context.Context, name sqlname.Identifier) (Schema, error) {
	schema, undeclared := store.Declared(ctx, e.store, Schema{Name: name})
	if !errors.Is(undeclared, store.ErrNotDeclared) {
		return schema, undeclared
	}
	live, err := e.warehouse.FindExternalSchema(ctx, name)
	if errors.Is(err, warehouse.ErrNotFound) {
		return Schema{}, undeclared
	}
	return Schema{Name: name, GlueDatabase: live.GlueDatabase, Role: live.Role}, err
}

// findLiveSchema refuses to stand in for a schema that serves something else. It gives the zero value if the name is free.
func (e *Engine) findLiveSchema(ctx context.Context, s, had Schema) (warehouse.ExternalSchema, error) {
	if err := e.checkLeavesNoTable(ctx, s, had); err != nil {
		return warehouse.ExternalSchema{}, err
	}
	// A schema that is not declared is as a rule new, which one lookup shows.
	if had.Name == "" && e.checkNameIsFree(ctx, s.Name) == nil {
		return warehouse.ExternalSchema{}, nil
	}
	live, err := e.warehouse.FindExternalSchema(ctx, s.Name)
	switch {
	case errors.Is(err, warehouse.ErrNotFound):
		return warehouse.ExternalSchema{}, e.checkNameIsFree(ctx, s.Name)
	case err != nil:
		return warehouse.ExternalSchema{}, err
	case had.Name == "" && !strings.EqualFold(live.GlueDatabase, s.GlueDatabase):
		return warehouse.ExternalSchema{}, report.InputErrorf(ArgGlueDatabase, "external schema %s exists over Glue database %s: name that database, or choose another schema name", s.Name, live.GlueDatabase)
	}
	return live, nil
}

// checkLeavesNoTable refuses to move a schema to another Glue database while it has tables in the one it had.
func (e *Engine) checkLeavesNoTable(ctx context.Context, s, had Schema) error {
	tables, err := e.tables.DeclaredTables(ctx)
	if err != nil {
		return err
	}
	inUse := slices.ContainsFunc(tables, func(t sqlname.Relation) bool { return t.Schema == s.Name })
	if inUse && cmp.Or(had.GlueDatabase, s.GlueDatabase) != s.GlueDatabase {
		return report.InputErrorf(ArgGlueDatabase, "schema %s has tables in Glue database %s: destroy those external tables first, which keeps their data", s.Name, had.GlueDatabase)
	}
	return nil
}

func (e *Engine) checkNameIsFree(ctx context.Context, name sqlname.Identifier) error {
	_, err := e.warehouse.FindSchemaOwner(ctx, name)
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return report.InputErrorf(ArgName, "schema %s exists, and is not an external schema over Glue that this user can see: choose another name", name)
}

// InspectSchema compares a schema with the warehouse and Glue.
func (e *Engine) InspectSchema(ctx context.Context, s Schema) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, s)
	if err != nil {
		return findings, err
	}
	exists, err := e.catalog.DatabaseExists(ctx, s.GlueDatabase)
	if err != nil {
		return findings, err
	}
	if !exists {
		findings.AddPending("create Glue database %s", s.GlueDatabase)
	}
	had, err := store.DeclaredOrZero(ctx, e.store, s)
	if err != nil {
		return findings, err
	}
	live, err := e.findLiveSchema(ctx, s, had)
	if err != nil {
		return findings, err
	}
	findings, err = findings.WithProblem(e.checkNewReaders(ctx, s, live))
	switch {
	case err != nil:
		return findings, err
	case live.Owner == "":
		findings.AddPending("create external schema %s", s.Name)
		return findings, nil
	case !s.matches(live):
		findings.AddPending("recreate external schema %s, which has Glue database %s and role %s", s.Name, live.GlueDatabase, live.Role)
	}
	if s.Owner != "" && s.Owner.Folded() != live.Owner.Folded() {
		findings.AddPending("change the owner from %s to %s", live.Owner, s.Owner)
	}
	err = e.InspectGrants(ctx, &findings, redshiftsql.Usage(s.Name), s.Grants)
	return findings, err
}

// ApplySchema makes the warehouse and Glue match a schema.
func (e *Engine) ApplySchema(ctx context.Context, s Schema) error {
	had, err := store.DeclaredOrZero(ctx, e.store, s)
	if err != nil {
		return err
	}
	live, err := e.findLiveSchema(ctx, s, had)
	if err != nil {
		return err
	}
	if err := e.checkNewReaders(ctx, s, live); err != nil {
		return err
	}
	if err := e.catalog.EnsureDatabase(ctx, s.GlueDatabase); err != nil {
		return err
	}
	toGive, err := e.ensureSchema(ctx, s, had, live)
	if err != nil {
		return fmt.Errorf("setting up external schema %s: %w", s.Name, err)
	}
	if toGive.owner != "" {
		if err := e.setOwner(ctx, s.Name, toGive.owner); err != nil {
			return err
		}
	}
	if err := e.ApplyGrants(ctx, redshiftsql.Usage(s.Name), had.Grants, toGive.grants); err != nil {
		return err
	}
	return e.store.Declare(ctx, s)
}

// access is who may use a schema. An empty owner needs no change.
type access struct {
	owner  sqlname.Identifier
	grants []redshiftsql.Grantee
}

// ensureSchema creates a schema, or recreates one that differs, and gives the access that it must then be given.
func (e *Engine) ensureSchema(ctx context.Context, s, had Schema, live warehouse.ExternalSchema) (access, error) {
	create := redshiftsql.CreateExternalSchema(s.Name, s.GlueDatabase, s.Role)
	if live.Owner == "" {
		return access{owner: s.Owner, grants: s.Grants}, e.warehouse.Exec(ctx, create)
	}
	if s.matches(live) && cmp.Or(had.Role, s.Role) == s.Role {
		if s.Owner.Folded() == live.Owner.Folded() {
			return access{grants: s.Grants}, nil
		}
		return access{owner: s.Owner, grants: s.Grants}, nil
	}

	// A new schema starts with no grants and a new owner, so carry the old one's over.
	holders, err := e.warehouse.Holders(ctx, redshiftsql.Usage(s.Name))
	if err != nil {
		return access{}, err
	}
	if err := e.warehouse.Transact(ctx, redshiftsql.DropSchema(s.Name), create); err != nil {
		return access{}, err
	}
	return access{owner: cmp.Or(s.Owner, live.Owner), grants: append(without(holders, had.Grants), s.Grants...)}, nil
}

func (e *Engine) setOwner(ctx context.Context, schema, owner sqlname.Identifier) error {
	err := e.execFor(ctx, redshiftsql.Grantee{Kind: redshiftsql.GranteeUser, Name: owner}, func(user redshiftsql.Grantee) redshiftsql.Statement {
		return redshiftsql.SetSchemaOwner(schema, user.Name)
	})
	if warehouse.IsMissing(err) {
		return report.InputErrorf(ArgOwner, "cannot give schema %s to %s: create that user first, or choose another owner (%w)", schema, owner, err)
	}
	if err != nil {
		return fmt.Errorf("setting up external schema %s: %w", schema, err)
	}
	return nil
}

// DropSchema removes the external schema. The Glue database stays, since other schemas may share it.
func (e *Engine) DropSchema(ctx context.Context, name sqlname.Identifier) error {
	if err := e.dropIfExternal(ctx, name); err != nil {
		return fmt.Errorf("dropping external schema %s: %w", name, err)
	}
	return e.store.Withdraw(ctx, Schema{Name: name})
}

// dropIfExternal leaves alone a schema of another kind that has taken the name.
func (e *Engine) dropIfExternal(ctx context.Context, name sqlname.Identifier) error {
	_, err := e.warehouse.FindExternalSchema(ctx, name)
	if errors.Is(err, warehouse.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return e.warehouse.Exec(ctx, redshiftsql.DropSchema(name))
}
