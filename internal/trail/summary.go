package trail

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Entry is the sum of the events of one UTC day that differ only in their time, periods, rows and bytes. At is the time of the first.
type Entry struct {
	Event
	LastAt time.Time `json:"last_at"`
	Events int64     `json:"events"`
}

// entryKey is what the events of an entry share.
type entryKey struct {
	totalKey
	day       string
	detail    string
	reference Reference
	actor     Actor
	// at keeps apart the events whose rows cannot be added up.
	at      time.Time
	periods string
}

func entryKeyOf(e Event) entryKey {
	key := entryKey{totalKey: totalKeyOf(e), day: e.At.UTC().Format(time.DateOnly), detail: e.Detail, reference: e.Reference, actor: e.Actor}
	if !e.Action.MovesRows() {
		key.at = e.At
		key.periods = e.Periods.String()
	}
	return key
}

// Total is the sum of one action on one table.
type Total struct {
	Table  string `json:"table"`
	Action Action `json:"action"`
	Place  Place  `json:"place"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
}

type totalKey struct {
	table  string
	action Action
	place  Place
}

func totalKeyOf(e Event) totalKey { return totalKey{e.Table, e.Action, e.Place} }

// MaxEntries is how many entries a summary keeps.
const MaxEntries = 2000

// Summary adds up any number of events in bounded memory. It keeps the entries of the newest days, and the totals of all.
// The zero value is ready to use.
type Summary struct {
	entries map[entryKey]*Entry
	totals  map[totalKey]*Total
	events  int64
	// droppedThrough is the newest day whose entries were left out.
	droppedThrough string
}

// Add takes events in any order.
func (s *Summary) Add(event Event) {
	if s.entries == nil {
		s.entries = map[entryKey]*Entry{}
		s.totals = map[totalKey]*Total{}
	}
	s.events++
	s.addToTotal(event)
	key := entryKeyOf(event)
	if key.day <= s.droppedThrough {
		return
	}
	if entry, found := s.entries[key]; found {
		entry.add(event)
		return
	}
	s.entries[key] = &Entry{Event: event, LastAt: event.At, Events: 1}
	if len(s.entries) > MaxEntries {
		s.dropOldestDay()
	}
}

func (e *Entry) add(event Event) {
	e.absorb(event)
	e.Events++
	if event.At.Before(e.At) {
		e.At = event.At
	}
	if event.At.After(e.LastAt) {
		e.LastAt = event.At
	}
}

func (s *Summary) addToTotal(event Event) {
	if !event.Action.MovesRows() {
		return
	}
	key := totalKeyOf(event)
	if s.totals[key] == nil {
		s.totals[key] = &Total{Table: event.Table, Action: event.Action, Place: event.Place}
	}
	s.totals[key].Rows += event.Rows
	s.totals[key].Bytes += event.Bytes
}

// dropOldestDay leaves the newest day whole, whatever its size. That is bounded by the number of tables.
func (s *Summary) dropOldestDay() {
	var days []string
	for key := range s.entries {
		days = append(days, key.day)
	}
	oldest := slices.Min(days)
	if oldest == slices.Max(days) {
		return
	}
	s.droppedThrough = oldest
	maps.DeleteFunc(s.entries, func(key entryKey, _ *Entry) bool { return key.day == oldest })
}

// Entries lists them oldest first.
func (s *Summary) Entries() []Entry {
	entries := make([]Entry, 0, len(s.entries))
	for _, entry := range s.entries {
		entries = append(entries, *entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Place, b.Place),
			a.Periods.First().Compare(b.Periods.First()), cmp.Compare(a.Detail, b.Detail))
	})
	return entries
}

// Totals lists them by table. Holds, locks, adoptions and renames move no rows, and have none.
func (s *Summary) Totals() []Total {
	totals := make([]Total, 0, len(s.totals))
	for _, total := range s.totals {
		totals = append(totals, *total)
	}
	slices.SortFunc(totals, func(a, b Total) int {
		return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Place, b.Place))
	})
	return totals
}

// Omitted counts the events that are in no entry.
func (s *Summary) Omitted() int64 {
	omitted := s.events
	for _, entry := range s.entries {
		omitted -= entry.Events
	}
	return omitted
}
