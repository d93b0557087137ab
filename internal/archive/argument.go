package archive

import "terraform-provider-retention/internal/finding"

// The arguments that an InputError can blame.
const (
	ArgName            finding.Argument = "name"
	ArgGlueDatabase    finding.Argument = "glue_database"
	ArgLocation        finding.Argument = "location"
	ArgSource          finding.Argument = "source"
	ArgSourceTable     finding.Argument = "source.table"
	ArgTablePattern    finding.Argument = "source.table_pattern"
	ArgPurge           finding.Argument = "purge"
	ArgTimeColumn      finding.Argument = "source.time_column"
	ArgTimeFormat      finding.Argument = "source.time_format"
	ArgGrain           finding.Argument = "source.grain"
	ArgTimeZone        finding.Argument = "source.time_zone"
	ArgPartitionPrefix finding.Argument = "source.partition_prefix"
	ArgExternalTable   finding.Argument = "external_table"
	ArgExtraTables     finding.Argument = "extra_tables"
	ArgReach           finding.Argument = "reach"
	ArgPeriod          finding.Argument = "period"
	ArgValues          finding.Argument = "values"
	ArgLegalHold       finding.Argument = "legal_hold"
	ArgFrom            finding.Argument = "from"
	ArgInto            finding.Argument = "into"
	ArgMatch           finding.Argument = "match"
)
