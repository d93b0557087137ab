package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// This file reads the arguments that choose between a warehouse and a database.
// Its checks pass over a value that is unknown, such as a module's variable during validation, because it may turn out to be null.

// These describe the arguments that name one archived table, in a resource or a data source.
const (
	externalTableDescription = "For a Redshift table, the `id` of its `retention_external_table`, which must have a `source` block. " +
		"Set this or `database_archive`."
	databaseArchiveDescription = "For a database table, the `id` of the `retention_database_archive` that archives it. Set this or `external_table`."
	archivedTableDescription   = "The archived table, as `schema.name`. It is required with `database_archive`."
)

// nameParsers read names by the rules of one engine.
type nameParsers struct {
	table  func(string) (sqlname.Relation, error)
	column func(string) (sqlname.Identifier, error)
}

var (
	warehouseNames = nameParsers{table: redshiftsql.ParseRelation, column: redshiftsql.ParseIdentifier}
	databaseNames  = nameParsers{table: rds.ParseRelation, column: rds.ParseIdentifier}
)

func namesOf(databaseArchive types.String) nameParsers {
	if databaseArchive.IsNull() {
		return warehouseNames
	}
	return databaseNames
}

// checkNamesOneTable reports whether the arguments are external_table alone, or database_archive and table.
func checkNamesOneTable(p *parser, externalTable, databaseArchive, table types.String) bool {
	switch {
	case externalTable.IsNull() && databaseArchive.IsNull():
		p.refuse(path.Root("external_table"), "no table is named: set external_table, or database_archive and table")
	case p.has(externalTable) && p.has(databaseArchive):
		p.refuse(path.Root("database_archive"), "a table is in a warehouse or in a database: remove external_table or database_archive")
	case table.IsNull() && (p.has(databaseArchive) || externalTable.IsNull()):
		p.refuse(path.Root("table"), `a database archive has several tables: name one, such as table = "public.users"`)
	case databaseArchive.IsNull() && p.has(table):
		p.refuse(path.Root("table"), "external_table already names the table: remove table, which goes with database_archive")
	default:
		return true
	}
	return false
}

// checkNamesOneSite refuses warehouse together with database_archive. It does not use p.has, because the provider
// computes a warehouse that is left out, so that an unknown one does not make the resource unknown.
func checkNamesOneSite(p *parser, warehouse, databaseArchive types.String) {
	isSet := func(value types.String) bool { return !value.IsNull() && !value.IsUnknown() }
	if isSet(warehouse) && isSet(databaseArchive) {
		p.refuse(path.Root("warehouse"), "a table is in a warehouse or in a database: remove warehouse or database_archive")
	}
}
