package redshift

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
)

func (a *tableArchive) hasIceberg() bool { return !a.marker.Iceberg.IsZero() }

// declareIceberg records the archive's Iceberg table in the marker, which must exist. The zero value withdraws it.
func (a *tableArchive) declareIceberg(ctx context.Context, declared iceberg.Declaration) error {
	was := a.marker.Iceberg
	if was == declared {
		return nil
	}
	a.marker.Iceberg = declared
	err := a.replaceMarker(ctx, a.marker)
	if err == nil {
		return nil
	}
	a.marker.Iceberg = was
	if !errors.Is(err, bucket.ErrPrecondition) {
		return err
	}
	// The other writer may have been this one, whose reply was lost.
	if err := a.reload(ctx); err != nil {
		return err
	}
	if a.marker.Iceberg != declared {
		return ledger.ErrOvertaken
	}
	return nil
}
