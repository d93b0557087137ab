package redshift

import (
	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/report"
)

// The arguments that an InputError can blame.
const (
	ArgName            report.Argument = "name"
	ArgLocation        report.Argument = "location"
	ArgSource          report.Argument = "source"
	ArgSourceTable     report.Argument = "source.table"
	ArgTablePattern    report.Argument = "source.table_pattern"
	ArgKey             report.Argument = "source.key"
	ArgLateRows        report.Argument = "late_rows"
	ArgPurge           report.Argument = "purge"
	ArgTimeColumn      report.Argument = "source.time_column"
	ArgExcludeColumns  report.Argument = "source.exclude_columns"
	ArgTimeFormat      report.Argument = "source.time_format"
	ArgTimeFrom        report.Argument = "source.time_from"
	ArgGrain           report.Argument = "source.grain"
	ArgTimeZone        report.Argument = "source.time_zone"
	ArgPartitionPrefix report.Argument = "source.partition_prefix"
	ArgExternalTable   report.Argument = "external_table"
	ArgExtraTables     report.Argument = "extra_tables"
	ArgReach           report.Argument = "reach"
	ArgPeriod          report.Argument = "period"
	ArgLegalHold       report.Argument = "legal_hold"
	ArgFrom            report.Argument = "from"
	ArgInto            report.Argument = "into"
	ArgWhere           report.Argument = "where"
	ArgMatch                           = erasure.ArgMatch
)
