package redshift_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// An applier is a process that makes a call only when it is told to, so a seed fixes the order of all calls.
type applier struct {
	waiting chan turn
	kill    context.CancelFunc
	ended   chan struct{}
	err     error
}

// A turn is a call that waits to be let through. Its channel closes once it has been made.
type turn struct {
	faulttest.Call
	made chan struct{}
}

func (w *world) startApplier(run func(*process, context.Context) error) *applier {
	alive, kill := context.WithCancel(context.Background())
	a := &applier{waiting: make(chan turn), kill: kill, ended: make(chan struct{})}
	p := w.process(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		own := turn{Call: *c, made: make(chan struct{})}
		select {
		case a.waiting <- own:
			defer close(own.made)
			return send()
		case <-alive.Done():
			return faulttest.ErrInjected
		}
	}))
	go func() {
		defer close(a.ended)
		a.err = run(p, context.Background())
	}()
	w.t.Cleanup(a.stop)
	return a
}

// step lets one call through, and reports whether there was one.
func (a *applier) step() (made faulttest.Call, alive bool) {
	select {
	case next := <-a.waiting:
		<-next.made
		return next.Call, true
	case <-a.ended:
		return faulttest.Call{}, false
	}
}

func (a *applier) stop() {
	a.kill()
	<-a.ended
}

// race is two appliers and a writer on one table. A reader checks the view after everything that any of them does.
type race struct {
	*world
	appliers [2]*applier
	lastID   int
	added    []string
}

// raceRefusals are the errors of an apply that the writer outran: rows kept changing, or a column came between
// the table's turn and the view's, so the old view was kept.
var raceRefusals = regexp.MustCompile(`no copy of them could be proved|changed after they were compared|creating view .*added_\d+`)

func TestRandomRaces(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		r := &race{world: newWorld(raceTB{TB: t, draw: rt}), lastID: len(events)}
		rt.Repeat(map[string]func(*rapid.T){
			"first applier":  func(rt *rapid.T) { r.advance(rt, 0) },
			"second applier": func(rt *rapid.T) { r.advance(rt, 1) },
			"either applier": func(rt *rapid.T) { r.advance(rt, rapid.IntRange(0, 1).Draw(rt, "applier")) },
			"writer":         r.writeCold,
			"mishap":         r.mishap,
			"":               func(*rapid.T) { r.wantEachRowOnce() },
		})
		for i := range r.appliers {
			for r.appliers[i] != nil {
				r.stepOf(i)
			}
		}
		r.policy.Purge = redshift.PurgeDelete
		r.converge()
		r.wantHot("5", "6")
		for _, column := range r.added {
			r.wantAddedColumn(column)
		}
	})
}

// advance lets an applier make some writes and then some reads. It starts a new one if the last has ended.
func (r *race) advance(rt *rapid.T, i int) {
	if r.appliers[i] == nil {
		r.policy.Purge = rapid.SampledFrom([]redshift.PurgeMethod{redshift.PurgeDelete, redshift.PurgeDelete, redshift.PurgeNone}).Draw(rt, "purge")
		run := (*process).applyPolicy
		if rapid.Bool().Draw(rt, "whole configuration") {
			run = (*process).apply
		}
		r.appliers[i] = r.startApplier(run)
	}
	for writes := rapid.IntRange(1, 8).Draw(rt, "writes"); writes > 0 && r.appliers[i] != nil; {
		if r.stepOf(i).Writes {
			writes--
		}
	}
	for reads := rapid.IntRange(0, 6).Draw(rt, "further calls"); reads > 0 && r.appliers[i] != nil; reads-- {
		r.stepOf(i)
	}
}

func (r *race) stepOf(i int) faulttest.Call {
	a := r.appliers[i]
	made, alive := a.step()
	if made.Writes {
		r.t.Logf("applier %d: %s", i, made.Name)
		r.wantEachRowOnce()
	}
	if alive {
		return made
	}
	r.appliers[i] = nil
	r.t.Logf("applier %d ended: %v", i, a.err)
	if a.err != nil && !errors.Is(a.err, ledger.ErrOvertaken) && !raceRefusals.MatchString(a.err.Error()) {
		r.t.Fatalf("applier %d neither finished nor gave way: %v", i, a.err)
	}
	return made
}

func (r *race) writeCold(rt *rapid.T) {
	r.lastID++
	at := r.unusedTimeOn(rapid.SampledFrom([]string{"2024-01-20", "2024-02-29", "2024-03-05"}).Draw(rt, "day"))
	some := fmt.Sprintf("event_ts < '2024-04-01' AND id %% 3 = %d", rapid.IntRange(0, 2).Draw(rt, "rows"))
	r.write(rapid.SampledFrom([]string{
		fmt.Sprintf("INSERT INTO events (%s) VALUES (%d, '%s', 1, 'late')", r.columns, r.lastID, at),
		"INSERT INTO events SELECT * FROM events WHERE " + some,
		"UPDATE events SET amount = amount + 1 WHERE " + some,
		fmt.Sprintf("UPDATE events SET event_ts = '%s' WHERE %s", at, some),
		"DELETE FROM events WHERE " + some,
	}).Draw(rt, "statement"))
}

// unusedTimeOn differs for each write, since a late row with the time of an archived one may be its new version, and is refused.
func (r *race) unusedTimeOn(day string) string {
	return fmt.Sprintf("%s 01:%02d:%02d", day, r.lastID/60, r.lastID%60)
}

func (r *race) mishap(rt *rapid.T) {
	i := rapid.IntRange(0, len(r.appliers)).Draw(rt, "victim")
	if i < len(r.appliers) {
		if r.appliers[i] != nil {
			r.appliers[i].stop()
			r.appliers[i] = nil
		}
		return
	}
	// The new column has a value only in a new row, so that losing the column loses that value.
	r.lastID++
	column := fmt.Sprint("added_", r.lastID)
	r.added = append(r.added, column)
	r.Exec("ALTER TABLE events ADD COLUMN " + column + " INTEGER")
	r.write(fmt.Sprintf("INSERT INTO events (id, event_ts, note, %[1]s) VALUES (%[2]d, '%[3]s', '%[1]s', 42)", column, r.lastID, r.unusedTimeOn("2024-03-09")))
}

func (r *race) wantAddedColumn(column string) {
	holders := lists.Reject(r.want, func(row string) bool { return !strings.HasSuffix(row, "|"+column) })
	got := r.Value(fmt.Sprintf("SELECT COUNT(%s) FROM events_all WHERE note = '%[1]s'", column))
	if want := len(holders); fmt.Sprint(want) != got {
		r.t.Fatalf("%s has %s values, want %d", column, got, want)
	}
}

// raceTB sends a world's failures to rapid, which then shrinks the race.
type raceTB struct {
	testing.TB
	draw *rapid.T
}

func (t raceTB) Cleanup(undo func())               { t.draw.Cleanup(undo) }
func (t raceTB) Logf(format string, args ...any)   { t.draw.Logf(format, args...) }
func (t raceTB) Fatal(args ...any)                 { t.draw.Fatal(args...) }
func (t raceTB) Fatalf(format string, args ...any) { t.draw.Fatalf(format, args...) }
