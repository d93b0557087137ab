package redshiftsql

import (
	"fmt"

	"terraform-provider-retention/internal/sqlname"
)

// Each query reads either the leader's catalog or one system view. Redshift can join no catalog table but pg_user to a system view.

const (
	relations       = "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
	withLiveColumns = " JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid WHERE a.attnum > 0 AND NOT a.attisdropped"
	liveColumns     = relations + withLiveColumns
	withPrimaryKey  = " LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'"
	viewDigest      = "MD5(pg_get_viewdef(c.oid))"
	isLateBinding   = "LOWER(pg_get_viewdef(c.oid)) LIKE '%with no schema binding%'"
	identity        = "current_namespace, current_database()"
)

// named matches in any letter case, for warehouses with case-sensitive names.
func named(schemaColumn, nameColumn string, r sqlname.Relation) string {
	return fmt.Sprintf("LOWER(%s) = LOWER(%s) AND LOWER(%s) = LOWER(%s)", schemaColumn, nameLiteral(r.Schema), nameColumn, nameLiteral(r.Name))
}

// SelectIdentity gives the warehouse's namespace, which a clone does not share, and the database.
const SelectIdentity Statement = "SELECT " + identity

// SelectSuperuser gives the current user's name and whether it is a superuser.
const SelectSuperuser Statement = "SELECT usename, usesuper FROM pg_catalog.pg_user WHERE usename = current_user"

// SelectSecurityAdmin gives a row if the user holds the role that manages every masking and row-level policy.
func SelectSecurityAdmin(user sqlname.Identifier) Statement {
	return statementf("SELECT role_name FROM svv_user_grants WHERE user_name = %s AND role_name = 'sys:secadmin'", nameLiteral(user))
}

// SelectCannotCreateIn gives a row if a schema exists and the current user may create nothing in it.
func SelectCannotCreateIn(schema sqlname.Identifier) Statement {
	return statementf("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = %s AND NOT has_schema_privilege(current_user, nspname, 'CREATE')", nameLiteral(schema))
}

// ColumnsLookup gives a relation's schema, name and kind, a column's name and type, the definition of the primary key,
// and the column's place in the sort key, for each column in order.
var ColumnsLookup = Lookup{
	columns: "n.nspname, c.relname, c.relkind, a.attname, format_type(a.atttypid, a.atttypmod), CASE WHEN k.contype = 'p' THEN pg_get_constraintdef(k.oid) END, a.attsortkeyord",
	from:    relations + withPrimaryKey + withLiveColumns + " AND",
	about:   namedIn("n.nspname", "c.relname"), order: " ORDER BY a.attnum",
}

// RelationLookup gives a relation's kind and, for a view, a digest of its text and whether it is late-binding.
// A result row may not pass 64 KB, and a wide view's text does.
var RelationLookup = Lookup{
	columns: "c.relkind, " + viewDigest + ", " + isLateBinding,
	from:    relations + " WHERE", about: namedIn("n.nspname", "c.relname"),
}

// OverviewLookup gives the columns of ColumnsLookup, the last two of RelationLookup, and those of SelectIdentity.
// A late-binding view has no columns in the catalog, and gives one row.
var OverviewLookup = Lookup{
	columns: ColumnsLookup.columns + ", CASE WHEN c.relkind = 'v' THEN " + viewDigest + " END, CASE WHEN c.relkind = 'v' THEN " + isLateBinding + " END, " + identity,
	from:    relations + withPrimaryKey + " LEFT " + joinColumns + " WHERE",
	about:   ColumnsLookup.about, order: ColumnsLookup.order,
}

// SelectPresence gives a row if a relation's schema exists. It has the relation's name if that exists too.
func SelectPresence(r sqlname.Relation) Statement {
	return statementf("SELECT c.relname FROM pg_catalog.pg_namespace n LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = %s WHERE n.nspname = %s",
		nameLiteral(r.Name), nameLiteral(r.Schema))
}

// SelectSchemaOwner gives a schema's owner.
func SelectSchemaOwner(schema sqlname.Identifier) Statement {
	return statementf("SELECT pg_get_userbyid(nspowner) FROM pg_catalog.pg_namespace WHERE nspname = %s", nameLiteral(schema))
}

// SelectExternalSchema gives an external schema's Glue database, its options as JSON, and its owner.
// Kind 1 is a schema over the Glue Data Catalog, as opposed to a Hive metastore, another database or a stream.
func SelectExternalSchema(schema sqlname.Identifier) Statement {
	return statementf("SELECT s.databasename, s.esoptions, u.usename FROM svv_external_schemas s "+
		"JOIN pg_catalog.pg_user u ON u.usesysid = s.esowner WHERE s.eskind = 1 AND s.schemaname = %s", nameLiteral(schema))
}

// DatasharesLookup gives the datashares through which others read a table.
var DatasharesLookup = Lookup{
	columns: "share_name", from: "svv_datashare_objects WHERE share_type = 'OUTBOUND' AND", order: " ORDER BY share_name",
	about: func(table sqlname.Relation) string {
		return "object_name = " + Literal(string(table.Schema+"."+table.Name))
	},
}

// SelectTablesWithColumn names the tables of a schema that have a column.
func SelectTablesWithColumn(schema, column sqlname.Identifier) Statement {
	return statementf("SELECT c.relname FROM %s AND c.relkind = 'r' AND n.nspname = %s AND a.attname = %s", liveColumns, nameLiteral(schema), nameLiteral(column))
}
