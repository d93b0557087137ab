package provider

import (
	"context"

	"terraform-provider-retention/internal/erasure"
	"terraform-provider-retention/internal/report"
)

// erasureEngine is what either kind of site does for an erasure.
type erasureEngine interface {
	identifyErasure(ctx context.Context, spec erasureSpec) (string, error)
	// erasureID is the id in state.
	erasureID(spec erasureSpec) string
	erasureRecord(ctx context.Context, spec erasureSpec) (erasure.Record, error)
	inspectErasure(ctx context.Context, spec erasureSpec) (report.Report, error)
	applyErasure(ctx context.Context, spec erasureSpec) error
	dropErasure(ctx context.Context, spec erasureSpec) error
}

var (
	_ erasureEngine = (*warehouseSite)(nil)
	_ erasureEngine = (*databaseSite)(nil)
)

func (s *warehouseSite) identifyErasure(ctx context.Context, spec erasureSpec) (string, error) {
	return s.engine.IdentifyErasure(ctx, spec.inWarehouse)
}

func (s *warehouseSite) erasureID(spec erasureSpec) string {
	return warehouseID{warehouse: s.name, name: spec.inWarehouse.Name()}.String()
}

func (s *warehouseSite) erasureRecord(ctx context.Context, spec erasureSpec) (erasure.Record, error) {
	record, err := s.engine.FindErasureRecord(ctx, spec.inWarehouse)
	return record.Record, err
}

func (s *warehouseSite) inspectErasure(ctx context.Context, spec erasureSpec) (report.Report, error) {
	table, err := s.table(ctx, spec.inWarehouse.Table)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectErasure(ctx, table, spec.inWarehouse)
}

func (s *warehouseSite) applyErasure(ctx context.Context, spec erasureSpec) error {
	table, err := s.table(ctx, spec.inWarehouse.Table)
	if err != nil {
		return err
	}
	return s.engine.ApplyErasure(ctx, table, spec.inWarehouse)
}

func (s *warehouseSite) dropErasure(ctx context.Context, spec erasureSpec) error {
	return s.engine.DropErasure(ctx, spec.inWarehouse)
}

func (s *databaseSite) identifyErasure(ctx context.Context, spec erasureSpec) (string, error) {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return "", err
	}
	return s.engine.IdentifyErasure(ctx, client, spec.inDatabase)
}

func (*databaseSite) erasureID(spec erasureSpec) string { return spec.inDatabase.Name(spec.folder) }

func (s *databaseSite) erasureRecord(ctx context.Context, spec erasureSpec) (erasure.Record, error) {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return erasure.Record{}, err
	}
	return s.engine.FindErasureRecord(ctx, client, spec.inDatabase)
}

func (s *databaseSite) inspectErasure(ctx context.Context, spec erasureSpec) (report.Report, error) {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return report.Report{}, err
	}
	return s.engine.InspectErasure(ctx, client, spec.inDatabase)
}

func (s *databaseSite) applyErasure(ctx context.Context, spec erasureSpec) error {
	client, err := s.archive(ctx, spec.folder)
	if err != nil {
		return err
	}
	return s.engine.ApplyErasure(ctx, client, spec.inDatabase)
}

func (s *databaseSite) dropErasure(ctx context.Context, spec erasureSpec) error {
	client, err := s.archive(ctx, spec.folder)
	if isInputError(err) { // The archive was destroyed first, so its database is not known.
		return nil
	}
	if err != nil {
		return err
	}
	return s.engine.DropErasure(ctx, client, spec.inDatabase)
}
