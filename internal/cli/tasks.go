package cli

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/runner"
)

// tasks lists all that is declared in a warehouse. It refuses one that was never set up, where every run would pass.
func (s site) tasks(ctx context.Context, scope runner.Scope) ([]runner.Task, error) {
	if declares, err := s.store.WasEverUsed(ctx); err != nil {
		return nil, err
	} else if !declares {
		return nil, errors.New("nothing was ever declared in this database: check the cluster or workgroup, and --database, or run terraform apply first")
	}
	return s.Tasks(ctx, scope)
}
