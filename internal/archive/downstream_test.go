package archive_test

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func risksOf[T ~string](c config) (risks []T) {
	for _, name := range c.acceptRisks {
		risks = append(risks, T(name))
	}
	return risks
}

func (w *world) isWarehouse() bool {
	_, is := w.engine.(inWarehouse)
	return is
}

func (w *world) exec(statements ...string) {
	for _, statement := range statements {
		w.engine.exec(statement)
	}
}

// consumer is something downstream of events, with its name in a refusal and the risk that accepts its loss.
type consumer struct {
	name, risk string
	create     []string
}

func replica(w *world) consumer {
	if w.isWarehouse() {
		return consumer{"datashare partners", "datashares", []string{
			"CREATE DATASHARE partners", "ALTER DATASHARE partners ADD SCHEMA public", "ALTER DATASHARE partners ADD TABLE public.events",
		}}
	}
	return consumer{"publication partners", "publications", []string{"ALTER TABLE events REPLICA IDENTITY FULL", "CREATE PUBLICATION partners FOR ALL TABLES"}}
}

func materializedView(*world) consumer {
	return consumer{"totals", "materialized_views", []string{"CREATE MATERIALIZED VIEW totals AS SELECT COUNT(*) AS n FROM events"}}
}

func TestAPurgeTakesHistoryFromDownstreamOnlyIfThatIsAccepted(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "publications and materialized views")
	t.Parallel()
	for name, start := range map[string]func(*world) consumer{"replica": replica, "materialized view": materializedView} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				w.converge()
				c := start(w)
				w.exec(c.create...)
				w.now = today.AddDate(0, 1, 0)
				w.wantRefused(c.name, fmt.Sprintf("accept_risks = [%q]", c.risk))
				w.wantHot("4")

				w.acceptRisks = []string{c.risk}
				w.converge()
				w.wantHot()
			})
		})
	}
}

// wantRefused wants a plan, an apply and a run all to refuse. A plan may do so with an error or with a problem.
func (w *world) wantRefused(fragments ...string) {
	w.t.Helper()
	found, err := w.engine.plan(w.config)
	check.Error(w.t, cmp.Or(err, report.AsProblem(found.Problems)), fragments...)
	check.Contains(w.t, w.run(), fragments...)
	check.Error(w.t, w.apply(), fragments...)
}

func TestAConsumerThatAppearsInMidApplyStopsThePurge(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "publications and materialized views")
	t.Parallel()
	for name, start := range map[string]func(*world) consumer{"replica": replica, "materialized view": materializedView} {
		t.Run(name, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				c := start(w)
				err := w.apply(afterCopy(func() { w.exec(c.create...) }))
				check.Error(w.t, err, fmt.Sprintf("accept_risks = [%q]", c.risk))
				w.wantHot("1", "2", "3", "4")
			})
		})
	}
}

func TestViewsThatWillLoseRowsAreNamedAndFollowed(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "publications and materialized views")
	forEachEngine(t, func(w *world) {
		w.exec("CREATE VIEW recent AS SELECT id FROM events", "CREATE VIEW latest AS SELECT MAX(id) AS id FROM recent",
			"CREATE TABLE events_old (id INTEGER)", "CREATE MATERIALIZED VIEW unrelated AS SELECT COUNT(*) AS n FROM events_old",
			"CREATE SCHEMA other", "CREATE TABLE other.events (id INTEGER)", "CREATE MATERIALIZED VIEW namesake AS SELECT COUNT(*) AS n FROM other.events")
		w.converge()
		w.now = today.AddDate(0, 1, 0)
		check.Contains(w.t, w.plan().Preview, "2 views will lose the purged rows of public.events", "recent", "latest")

		w.exec("CREATE MATERIALIZED VIEW totals AS SELECT COUNT(*) AS n FROM recent")
		w.wantRefused("totals", `accept_risks = ["materialized_views"]`)
		w.copyOnly = true
		w.converge()
		w.wantHot("4")
	})
}

func TestRowLevelSecurityAndMaskingStopACopy(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "row-level security and masking")
	t.Parallel()
	protections := map[string]struct{ redshift, postgres []string }{
		"row_level_security": {
			[]string{"CREATE RLS POLICY own WITH (id INTEGER) USING (id = 1)", "ATTACH RLS POLICY own ON events TO PUBLIC", "ALTER TABLE events ROW LEVEL SECURITY ON"},
			[]string{"CREATE POLICY own ON events USING (id = 1)", "ALTER TABLE events ENABLE ROW LEVEL SECURITY"},
		},
		"masking": {
			[]string{"CREATE MASKING POLICY same WITH (id INTEGER) USING (id)", "ATTACH MASKING POLICY same ON events (id) TO PUBLIC"},
			// This is what SECURITY LABEL FOR anon stores. The test's server lacks the extension.
			[]string{"INSERT INTO pg_seclabel VALUES ('events'::regclass, 'pg_class'::regclass, 1, 'anon', 'MASKED WITH VALUE 0')"},
		},
	}
	for risk, protect := range protections {
		t.Run(risk, func(t *testing.T) {
			forEachEngine(t, func(w *world) {
				w.copyOnly = true
				if w.isWarehouse() {
					w.exec(protect.redshift...)
				} else {
					w.exec(protect.postgres...)
				}
				check.Error(w.t, w.apply(), fmt.Sprintf("accept_risks = [%q]", risk))
				check.Equal(w.t, false, strings.Contains(fmt.Sprint(w.Objects(folder)), ".parquet"), "whether there is a copy")

				w.acceptRisks = []string{risk}
				w.converge()
				w.file(time.January)
			})
		})
	}
}

// afterCopy runs an action once, as the first copy's receipt is written: after the checks of an apply, and before any purge.
func afterCopy(action func()) faulttest.Option {
	var once sync.Once
	return faulttest.AroundCalls(false, func(c *faulttest.Call, send func() error) error {
		if strings.HasPrefix(c.Name, "PutObject") && strings.Contains(c.Name, "receipt") {
			once.Do(action)
		}
		return send()
	})
}
