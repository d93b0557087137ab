package lifetest

import (
	"encoding/json"
	"regexp"
	"strconv"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/trail"
)

// trailModel is what the audit trail must agree with.
type trailModel struct {
	// seen counts the events of the last check.
	seen map[string]int
	// writtenRows is what the application has added to the hot table, less what it has taken out.
	writtenRows int
	// unrecorded counts the destroyed rows whose events went with a rollback.
	unrecorded int
}

func (h *history) countHot() int {
	return check.Must(strconv.Atoi(h.engine.query("SELECT COUNT(*) FROM " + h.table.name().String())[0][0]))
}

func (h *history) readTrail() (events []trail.Event) {
	check.NoError(h, h.engine.readTrail(h.Context(), h.config, func(e trail.Event) { events = append(events, e) }))
	return events
}

// sumTrail gives the rows that the parent's events have put into the hot table, less those that they took out, and the rows that they destroyed.
func sumTrail(events []trail.Event) (hotRows, destroyed int) {
	for _, e := range lists.Reject(events, func(e trail.Event) bool { return e.Table == childName.String() }) {
		switch {
		case e.Action == trail.Restore && e.Detail != copyName.String():
			hotRows += int(e.Rows)
		case e.Action == trail.Purge, e.Action.Destroys() && e.Place == trail.Hot:
			hotRows -= int(e.Rows)
		}
		if e.Action.Destroys() {
			destroyed += int(e.Rows)
		}
	}
	return hotRows, destroyed
}

// rollBackTrail starts again from the trail of the snapshot, which lies in the same database as the rows.
func (h *history) rollBackTrail() {
	hotRows, destroyed := sumTrail(h.readTrail())
	h.trail = trailModel{writtenRows: h.countHot() - hotRows, unrecorded: len(h.destroyed) - destroyed}
}

var personsNumber = regexp.MustCompile(`\b7700\d{3}\b`)

// wantATrueTrail wants the trail only to grow, to name no person, and to account for each row that came or went, even after a kill.
func (h *history) wantATrueTrail(seen observation) {
	events := h.readTrail()
	now := map[string]int{}
	for _, e := range events {
		text := string(check.Must(json.Marshal(e)))
		now[text]++
		if personsNumber.MatchString(text) {
			h.Fatalf("the trail names a person: %s", text)
		}
	}
	for text, times := range h.trail.seen {
		if now[text] < times {
			h.Fatalf("the trail has lost or changed %s", text)
		}
	}
	h.trail.seen = now

	hotRows, destroyed := sumTrail(events)
	if want := h.trail.writtenRows + hotRows; len(seen.hot) != want {
		h.Fatalf("the hot table has %d rows, and by the trail it has %d: %+v", len(seen.hot), want, events)
	}
	if gone := len(h.destroyed) - h.trail.unrecorded; destroyed < gone {
		h.Fatalf("%d rows were destroyed, and the trail has %d: %+v", gone, destroyed, events)
	}
}
