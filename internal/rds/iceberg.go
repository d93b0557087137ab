package rds

import (
	"context"

	"terraform-provider-retention/internal/iceberg"
)

func (a *tableArchive) hasIceberg() bool { return !a.iceberg.IsZero() }

// declareIceberg records the archive's Iceberg table in the marker. The zero value withdraws it.
func (a *tableArchive) declareIceberg(ctx context.Context, declared iceberg.Declaration) error {
	if a.iceberg == declared {
		return nil
	}
	a.iceberg = declared
	return a.mark(ctx, nil)
}
