package provider_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/dataapi"
)

// stallUnload holds each UNLOAD until it is cancelled.
func (w *world) stallUnload(began func()) (release func()) {
	return w.BeforeSQL(func(ctx context.Context, sql dataapi.SQL) error {
		if !strings.HasPrefix(sql.Text, "UNLOAD") {
			return nil
		}
		began()
		<-ctx.Done()
		return ctx.Err()
	})
}

func (w *world) wantCancelledAndResumable(release func()) {
	w.t.Helper()
	if w.Count(sandbox.DataAPI, "CancelStatement") == 0 {
		w.t.Fatal("the statement was left running")
	}
	w.wantHot(1, 2, 3, 4, 5)

	release()
	w.configure(job{}.String())
	w.converge().says("move 3 rows")
	w.wantHot(4, 5)
	w.wantIDs("archive.events", 1, 2, 3)
}

func TestATimeOutCancelsTheStatement(t *testing.T) {
	w := newWorld(t)
	var began atomic.Bool
	release := w.stallUnload(func() { began.Store(true) })
	// On a busy machine the time can run out before the UNLOAD begins.
	for seconds := 1; !began.Load(); seconds *= 2 {
		w.ResetHistory()
		w.configure(job{policy: deletePolicy + fmt.Sprintf(`timeouts { create = "%ds" }`, seconds)}.String())
		if !w.apply(exitError).says("The time ran out", "timeouts block").has("The time ran out") {
			return
		}
	}
	w.wantCancelledAndResumable(release)
}

func TestCtrlCCancelsTheStatement(t *testing.T) {
	w := newWorld(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	release := w.stallUnload(interrupt)
	w.configure(job{}.String())
	w.runUntil(ctx, exitError, "apply", "-auto-approve").says("It was interrupted", "the next apply does the rest")
	w.wantCancelledAndResumable(release)
}

func TestLongWorkLogsItsProgress(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "TF_LOG_PROVIDER=info")
	w.configure(job{}.String())
	w.apply(exitOK).says("unloading", "verifying", "purging", "table=public.events")
}
