package archive_test

import (
	"errors"
	"sync"
	"testing"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// applyStalled holds an apply up at its first call of a name, while something else happens.
// The apply may then fail, since it has been overtaken.
func (w *world) applyStalled(call string, meanwhile func()) {
	w.t.Helper()
	var stalled bool
	stall := sync.OnceFunc(func() {
		stalled = true
		meanwhile()
	})
	err := w.apply(faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if c.Name == call {
			stall()
		}
		return send()
	}))
	if !stalled {
		w.t.Fatalf("the apply made no call %s, and returned %v", call, err)
	}
}

func TestASlowApplyDoesNotUndoADestroy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		w.engine.exec("INSERT INTO events VALUES (5, '2025-05-20')")
		w.applyStalled("PutObject _receipt.json", func() { check.NoError(w.t, w.engine.destroy(w.config)) })

		w.engine.exec("DELETE FROM events WHERE id = 5")
		w.now = today.AddDate(0, 1, 0)
		w.run()
		w.wantHot("4")
	})
}

func TestASlowApplyDoesNotBringBackDestroyedTiers(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.tiers = tierAfter(120, bucket.StandardIA)
		w.tiers.ExpireAfter = period.Age{Days: 200}
		w.converge()
		w.now = today.AddDate(0, 1, 0)
		w.applyStalled("PutObjectTagging", func() { check.NoError(w.t, w.engine.destroy(w.config)) })

		w.tiers = nil
		w.converge()
		w.now = today.AddDate(1, 0, 0)
		check.Equal(w.t, nil, w.run(), "the run's failures")
		w.wantServed("1", "2", "3", "4")
	})
}

func TestAFormerOwnersLateDeleteTakesNoOnlyCopy(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.copyOnly = true
		w.converge()
		w.copyOnly = false
		clone := *w
		clone.engine = w.engine.clone()

		// The owner outdates January's copy, which the clone's rows still match.
		w.engine.exec("DELETE FROM events WHERE id = 1")
		w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10'), (5, '2025-01-10')")
		w.applyStalled("DeleteObjects", func() {
			clone.adopt = firstMatch(w.t, `adopt = "(\w+)"`, clone.plan().Problems)
			check.NoError(w.t, clone.apply())
		})

		clone.converge()
		clone.wantHot("4")
		clone.wantServed("1", "2", "3", "4")
	})
}

func TestAPlanGivesWayWhenTheFileThatItChecksHasExpired(t *testing.T) {
	forEachEngine(t, func(w *world) {
		w.converge()
		expiring := *w
		expiring.tiers = expireAfter(120)
		expire := sync.OnceFunc(func() { check.NoError(w.t, expiring.apply()) })

		// A plan takes no lock, so it can be overtaken in either engine.
		_, err := w.engine.plan(w.config, faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
			if c.Name == "HeadObject" {
				expire()
			}
			return send()
		}))
		check.Error(w.t, err, "gave way")
	})
}

// A plan takes no lock. Whatever befalls its calls, it must not accuse an archive that is sound.
func TestSweepPlan(t *testing.T) {
	pending := map[string]func(*world){
		"a replacement and a purge": func(w *world) {
			w.key = byID
			check.NoError(w.t, w.apply())
			w.engine.exec("INSERT INTO events VALUES (1, '2025-03-10')")
		},
		"a reload and an expiry": func(w *world) {
			check.NoError(w.t, w.apply())
			w.engine.exec("INSERT INTO events VALUES (2, '2025-03-10')")
			w.tiers = expireAfter(120)
		},
	}
	for work, prepare := range pending {
		for name, start := range enginesFor(t) {
			t.Run(name+" with "+work, func(t *testing.T) {
				faulttest.Sweep(t, 0, func(t *testing.T, trial *faulttest.Trial) {
					w := newWorld(t, start, config{now: today})
					w.engine.exec(createEvents)
					w.engine.exec("INSERT INTO events VALUES (1, '2025-01-10'), (11, '2025-01-10'), (2, '2025-03-10'), (4, '2025-06-10')")
					prepare(w)

					err := trial.Strike(t, w.World, func(option faulttest.Option) error {
						f, err := w.engine.plan(w.config, option)
						check.Equal(t, nil, f.Problems, "the problems")
						return err
					}, func() error { return w.apply() })
					if trial.IsHarmless() || trial.Fault == faulttest.Stall && !errors.Is(err, ledger.ErrOvertaken) {
						check.NoError(t, err)
					}
				})
			})
		}
	}
}
