// Package advice answers the questions that come before a policy: which tables are large, who still reads them,
// how old their rows are, and what moving those would save. It only reads.
package advice

import (
	"log/slog"

	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/history"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/warehouse"
)

// The arguments that an error can blame.
const (
	ArgSchemas      finding.Argument = "schemas"
	ArgExcludeUsers finding.Argument = "exclude_users"
	ArgTable        finding.Argument = "table"
	ArgTimeColumn   finding.Argument = "time_column"
)

// Adviser looks at one warehouse.
type Adviser struct {
	warehouse *warehouse.Client
	store     *ledger.Store
	histories *history.Engine
}

// New calls nothing.
func New(client *warehouse.Client, store *ledger.Store) *Adviser {
	return &Adviser{warehouse: client, store: store, histories: history.New(client, store, slog.New(slog.DiscardHandler))}
}
