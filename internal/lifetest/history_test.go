// Package lifetest puts an archive through years of random events, and compares it with a plain model after each.
//
// The model is in model_test.go, the events in steps_test.go, and what must hold in checks_test.go.
package lifetest

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"pgregory.net/rapid"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const (
	stepsPerHistory = 30
	// firstPerson makes each person's number one that no other text has.
	firstPerson = 7_700_000
)

func TestMain(m *testing.M) {
	faulttest.SeedProperties(2)
	histories := os.Getenv("RETENTION_HISTORIES")
	if faulttest.Soak {
		histories = cmp.Or(histories, "200")
	}
	if histories != "" {
		if err := flag.Set("rapid.checks", histories); err != nil {
			log.Fatal("RETENTION_HISTORIES: ", err)
		}
	}
	sandboxtest.Main(m)
}

func TestRandomHistories(t *testing.T) {
	engines := map[string]startEngine{"Redshift": newWarehouse, "PostgreSQL": newDatabase}
	if sandboxtest.OnlyMySQL() {
		engines = map[string]startEngine{"MySQL": newMySQL}
	}
	for name, start := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sandboxtest.New(t).S3Server() // It skips the test where there is none.
			taken := map[string]int{}
			rapid.Check(t, func(rt *rapid.T) {
				h := newHistory(rapidTB{TB: t, draw: rt}, start)
				for range stepsPerHistory {
					taken[h.takeStep()]++
				}
				h.apply()
			})
			t.Logf("steps taken: %v", taken)
		})
	}
}

// A history is one archive, its model, and what the user knows of it.
type history struct {
	rapidTB
	model
	config
	box    *sandboxtest.World
	engine engine

	// applied is the configuration of the last apply that finished, and lastPlan the plan that followed it.
	applied  config
	lastPlan report.Report
	// declared means that a run would follow the configuration, and defined that the view and the Glue table fit the hot table.
	declared, defined bool
	// finished means that no apply or run has been cut short since the last that ran to its end.
	finished bool

	// policyStands means that an apply of the policy has succeeded since it was last removed.
	policyStands bool

	// snapshot is nil if there is none to go back to.
	snapshot *snapshot
	// serial makes ids, times and amounts unique.
	serial int
	people []int
	// contents has the rows of each object version.
	contents map[string][]row
	trail    trailModel
}

func newHistory(t rapidTB, start startEngine) *history {
	box := sandboxtest.New(t)
	check.Must(box.S3.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &box.Bucket, VersioningConfiguration: &s3types.VersioningConfiguration{Status: s3types.BucketVersioningStatusEnabled},
	}))
	check.Must(box.S3.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: &box.Bucket, ObjectLockConfiguration: &s3types.ObjectLockConfiguration{ObjectLockEnabled: s3types.ObjectLockEnabledEnabled},
	}))

	h := &history{rapidTB: t, model: newModel(), box: box, engine: start(t, box), people: []int{firstPerson + 1, firstPerson + 2, firstPerson + 3}, contents: map[string][]row{}}
	h.config = config{policy: purging, now: time.Date(2025, time.April, 15, 12, 0, 0, 0, time.UTC)}
	h.table.hasPrimaryKey = h.flip("primary key")
	h.keyed = h.flip("key")
	h.table.hasTextTime = h.flip("text time")
	// With an excluded column, only a primary key shows that equal rows are a reload.
	h.table.hasSecret = h.table.hasPrimaryKey && h.flip("excluded column")
	h.table.hasChild = pick(h, "child", false, false, false, true)
	h.createTables()
	h.engine.exec("CREATE TABLE " + requestsName.String() + " (person INTEGER)")
	h.addOutsider()
	days := h.recentDays()
	h.insert(h.newRow(days[0], h.people[0]), h.newRow(days[1], h.people[1]), h.newRow(days[2], h.people[0]), h.newRow(days[2], h.people[2]))
	return h
}

// takeStep draws one of the steps that are possible now, and gives its name.
func (h *history) takeStep() string {
	var names []string
	for _, s := range steps {
		if (s.needs == "" || h.has(s.needs)) && (s.when == nil || s.when(h)) {
			names = append(names, slices.Repeat([]string{s.name}, s.weight)...)
		}
	}
	name := pick(h, "STEP", names...)
	h.now = h.now.Add(time.Minute)
	steps[slices.IndexFunc(steps, func(s step) bool { return s.name == name })].do(h)
	h.check()
	return name
}

// pick gives every choice the same chance, where rapid.SampledFrom favours the first.
func pick[T any](h *history, label string, choices ...T) T {
	return rapid.Custom(func(t *rapid.T) T {
		n := 0
		for range 12 {
			n *= 2
			if rapid.Bool().Draw(t, "bit") {
				n++
			}
		}
		return choices[n%len(choices)]
	}).Draw(h.draw, label)
}

func (h *history) flip(label string) bool { return rapid.Bool().Draw(h.draw, label) }

func (h *history) pickRow(among []*record) row {
	r := h.records[pick(h, "row", lists.Map(among, func(r *record) int { return r.ID })...)]
	h.Logf("that is %v, which is %v", r.row, r.places)
	return r.row
}

// recentDays are the tenth of this month, which is not due, and of the three before. Few days make steps cheap, and make them meet.
func (h *history) recentDays() []time.Time {
	tenth := time.Date(h.now.Year(), h.now.Month(), 10, 0, 0, 0, 0, time.UTC)
	return lists.Map([]int{0, 1, 2, 3}, func(months int) time.Time { return tenth.AddDate(0, -months, 0) })
}

func (h *history) pickDay() time.Time { return h.recentDays()[pick(h, "months ago", 0, 1, 2, 3)] }

func (h *history) newRow(day time.Time, person int) row {
	id := h.serial + 1
	return h.newVersion(row{ID: id, At: day.Add(time.Duration(id) * time.Minute), Person: person})
}

func (h *history) newVersion(r row) row {
	h.serial++
	r.Amount = 1000 + h.serial
	if h.table.addedNote {
		r.Note = fmt.Sprint("note ", h.serial)
	}
	return r
}

func (h *history) createTables() {
	h.engine.exec(h.table.create())
	if h.table.hasChild {
		h.engine.exec(h.table.createChild())
	}
}

func (h *history) delete(rows ...row) {
	ids := lists.Map(rows, func(r row) string { return strconv.Itoa(r.ID) })
	before := h.countHot()
	for _, table := range h.table.names() {
		h.engine.exec(fmt.Sprintf("DELETE FROM %s WHERE id IN (%s)", table, strings.Join(ids, ", ")))
	}
	h.trail.writtenRows -= before - h.countHot()
}

func (h *history) insert(rows ...row) {
	if len(rows) == 0 {
		return
	}
	h.Logf("writing %v", rows)
	h.engine.exec(h.table.insert(rows))
	h.trail.writtenRows += len(rows)
	if h.table.hasChild {
		h.engine.exec(insertChildren(rows))
	}
	for _, r := range rows {
		h.write(r)
	}
}

// rapidTB sends failures to rapid, which then prints the history and its seed.
type rapidTB struct {
	testing.TB
	draw *rapid.T
}

func (t rapidTB) Context() context.Context          { return t.draw.Context() }
func (t rapidTB) Cleanup(undo func())               { t.draw.Cleanup(undo) }
func (t rapidTB) Logf(format string, args ...any)   { t.draw.Logf(format, args...) }
func (t rapidTB) Fatal(args ...any)                 { t.draw.Fatal(args...) }
func (t rapidTB) Fatalf(format string, args ...any) { t.draw.Fatalf(format, args...) }
