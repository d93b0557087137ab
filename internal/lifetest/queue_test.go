package lifetest

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A queue comes after the policy, as its guide advises, and has one subject at a time.

var requestsName = sqlname.Relation{Schema: "public", Name: "requests"}

func (h *history) request(person int) {
	h.engine.exec("DELETE FROM " + requestsName.String())
	h.engine.exec(fmt.Sprintf("INSERT INTO %s VALUES (%d)", requestsName, person))
}

// queue may retrieve frozen files at any time, since a history's clock hardly moves between two applies.
func (c config) queue() queue.Rule {
	return queue.Rule{
		Requests: requestsName, SubjectColumn: "person", Tables: []queue.Listed{{Table: c.table.name(), Column: "person"}}, MaxSubjects: 1,
		CompleteWithin: period.Age{Days: 30}, Retrieval: retrieval,
	}
}

// isLeftToTheQueue knows that the tiers, which come last, can write new slices: of held rows, or of warmed ones for an Iceberg table.
func (h *history) isLeftToTheQueue(work string) bool {
	expiresAroundHolds := h.heldIDs > 0 && h.tiers.expireAfter > 0
	convertsWarmed := h.published && len(h.coldDays) > 0
	return h.isErasing(aQueue) && (expiresAroundHolds || convertsWarmed) && strings.HasPrefix(work, "record the search")
}

func warehouseQueue(e warehouseProcess, c config) resource {
	x := redshift.Queue{Rule: c.queue()}
	return resource{
		kind: erasureKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.Planning().InspectQueue(ctx, x, c.now, e.tables...)
		},
		apply: func(ctx context.Context) error {
			planned, err := e.QueueBound(ctx, x)
			if err != nil {
				return err
			}
			return e.ApplyQueue(ctx, x, planned)
		},
		drop: func(ctx context.Context) error { return e.DropQueue(ctx, x) },
	}
}

func databaseQueue(e *rds.Engine, client rds.Archive, c config) resource {
	x := rds.Queue{Rule: c.queue()}
	return resource{
		kind: erasureKind,
		inspect: func(ctx context.Context) (report.Report, error) {
			return e.InspectQueue(ctx, asPlanned(ctx, e, client, c.now), x, c.now)
		},
		apply: func(ctx context.Context) error {
			planned, err := e.QueueBound(ctx, client, x)
			if err != nil {
				return err
			}
			return e.ApplyQueue(ctx, client, x, planned)
		},
		drop: func(ctx context.Context) error { return e.DropQueue(ctx, client.Folder(), x.Rule) },
	}
}
