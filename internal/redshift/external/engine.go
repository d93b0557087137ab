// Package external manages what makes files readable from Redshift: external schemas and their grants, Glue tables,
// and the partitions of files that already exist. It never writes or deletes a file.
package external

import (
	"context"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// The arguments that an InputError can blame.
const (
	ArgName         report.Argument = "name"
	ArgGlueDatabase report.Argument = "glue_database"
	ArgOwner        report.Argument = "owner"
	ArgGrant        report.Argument = "grant"
	ArgValues       report.Argument = "values"
)

// Engine works on the external schemas of one warehouse.
type Engine struct {
	warehouse *warehouse.Client
	store     *store.Store
	catalog   *catalog.Client
	bucket    *bucket.Client
	tables    Tables
}

// Tables are the external tables that the warehouse declares. Their declarations belong to the caller.
type Tables interface {
	DeclaredTables(ctx context.Context) ([]sqlname.Relation, error)
	// PublishedIn names those that have an Iceberg table in a Glue database.
	PublishedIn(ctx context.Context, glueDatabase string) ([]sqlname.Relation, error)
	// CheckAudience refuses readers of a declared table who cannot read its source.
	CheckAudience(ctx context.Context, table sqlname.Relation, audience Audience) error
}

// New calls nothing.
func New(client *warehouse.Client, records *store.Store, glue *catalog.Client, s3 *bucket.Client, tables Tables) *Engine {
	return &Engine{warehouse: client, store: records, catalog: glue, bucket: s3, tables: tables}
}
