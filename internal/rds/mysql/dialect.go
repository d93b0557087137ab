package mysql

import (
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sqlname"
)

var dialect = condition.Dialect{Text: literal, Column: sqlname.Identifier.SQL}
