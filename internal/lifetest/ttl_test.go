package lifetest

import (
	"context"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/ttl"
)

func (c config) ttl() ttl.Rule {
	return ttl.Rule{
		Table: c.table.name(), TimeColumn: "happened_at", TimeFormat: c.table.timeFormat(), Zone: "UTC", KeepFor: period.Age{Days: 1},
		Where: wherePersonIs(c.erased), Retrieval: retrieval,
	}
}

func warehouseTTL(e warehouseProcess, t redshift.Table, c config) resource {
	x := redshift.TTL{Rule: c.ttl()}
	before := check.Must(x.Cutoff(c.now))
	return resource{
		kind:        erasureKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.Planning().InspectTTL(ctx, x, before, t) },
		apply:       func(ctx context.Context) error { return e.ApplyTTL(ctx, x, before) },
		drop:        func(ctx context.Context) error { return e.DropTTL(ctx, x) },
		checkImport: imports([]redshift.TTL{x}, e.TTLs),
	}
}

func databaseTTL(e *rds.Engine, client rds.Archive, c config) resource {
	x := rds.TTL{Rule: c.ttl(), Database: client.Database.Identity()}
	before := check.Must(x.Cutoff(c.now))
	return resource{
		kind: erasureKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.InspectTTL(ctx, asPlanned(ctx, e, client, c.now), x, before)
		},
		apply:       func(ctx context.Context) error { return e.ApplyTTL(ctx, client, x, before) },
		drop:        func(ctx context.Context) error { return e.DropTTL(ctx, client.Folder(), x.Rule) },
		checkImport: imports(x, func(ctx context.Context) (rds.TTL, error) { return e.FindTTL(ctx, client.Folder(), x.Rule) }),
	}
}
