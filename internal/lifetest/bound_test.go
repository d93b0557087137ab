package lifetest

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// The plan is the bound: no apply, finished or not, takes more rows than the plan just before it counted.

// The headlines that count rows, as the plan's reader sees them.
var (
	purgeCount  = regexp.MustCompile(`^(?:in \S+, )?will move (\d+) rows? `)
	expiryCount = regexp.MustCompile(`^(?:in \S+, )?will permanently DELETE (?:up to )?(\d+) (?:archived )?rows? (?:before |of .* children have expired|of .* under a legal hold)`)
	eraseCount  = regexp.MustCompile(`^will permanently (?:ERASE|DELETE)(?: up to)? (\d+) rows?(?: of \S+, and NO COPY IS KEPT)?$`)
)

func counted(plan report.Report, headline *regexp.Regexp) int {
	total := 0
	for _, notice := range plan.Preview {
		if match := headline.FindStringSubmatch(notice.Summary); match != nil {
			total += check.Must(strconv.Atoi(match[1]))
		}
	}
	return total
}

// applyAll plans, applies, and compares what went with what was counted. It does so again if the apply left rows that its plan had not counted.
func (h *history) applyAll(ctx context.Context, c config, options ...faulttest.Option) error {
	plan := h.planAsFarAsItGoes(c)
	before := h.observe()
	listening, told := report.Collect(ctx)
	err := h.applyEach(listening, c, options...)
	h.wantNoMoreGoneThanPlanned(plan, before, h.observe())
	if strings.Contains(fmt.Sprint(told()), "to the next apply") && (err == nil || h.isLeftForLater(err)) {
		return h.applyAll(ctx, c, options...)
	}
	return err
}

// planAsFarAsItGoes counts nothing for a resource that refuses its settings.
func (h *history) planAsFarAsItGoes(c config) report.Report {
	var all report.Report
	for _, r := range h.engine.resources(c) {
		f, err := r.inspect(h.Context())
		check.NoError(h, report.IgnoreInputError(err))
		all.Preview = append(all.Preview, f.Preview...)
		// A parent's rows are counted in a warning if they wait for children whose new tiers are not declared yet.
		all.Preview = append(all.Preview, lists.Filter(f.Warnings, func(n report.Notice) bool { return strings.HasSuffix(n.Summary, "children have expired") })...)
	}
	return all
}

// findGone gives the rows that left one hot table, and those that are nowhere any more.
func (h *history) findGone(before, after observation) (purged, destroyed []row) {
	purged = lists.Filter(before.hot, func(r row) bool { return !slices.Contains(after.hot, r) && !h.erases(r) })
	// An earlier apply that was killed may have ended a row and left its file. That plan has counted it.
	existing := lists.Filter(h.all(), func(r *record) bool {
		return slices.Contains(before.hot, r.row) || !r.places.has(gone) && slices.Contains(before.files, r.row)
	})
	return purged, lists.Reject(rowsOf(existing), func(r row) bool { return slices.Contains(after.hot, r) || slices.Contains(after.files, r) })
}

func (h *history) wantNoMoreGoneThanPlanned(plan report.Report, before, after observation) {
	purged, destroyed := h.findGone(before, after)
	if h.table.hasChild {
		purgedChildren, destroyedChildren := h.findGone(*before.children, *after.children)
		if !h.finished { // The model has no places for children, so only a query shows that a killed apply has not ended one already.
			readable := slices.Concat(before.children.hot, before.children.view)
			destroyedChildren = lists.Filter(destroyedChildren, func(r row) bool { return slices.Contains(readable, r) })
		}
		purged = append(purged, purgedChildren...)
		destroyed = append(destroyed, destroyedChildren...)
	}
	expired := lists.Reject(destroyed, h.erases)
	if strings.Contains(fmt.Sprint(plan.Preview), "A plan cannot read") {
		destroyed = expired // The plan has named the frozen periods, whose matches nobody can count.
	}

	wantAtMost := func(verb string, rows []row, planned int) {
		if len(rows) > planned {
			h.Fatalf("the apply %s %v, and its plan counted %d: %v", verb, rows, planned, plan.Preview)
		}
	}
	wantAtMost("purged", purged, counted(plan, purgeCount))
	wantAtMost("expired", expired, counted(plan, expiryCount))
	wantAtMost("erased or expired", destroyed, counted(plan, expiryCount)+counted(plan, eraseCount))
}
