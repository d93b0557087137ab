package redshift

import (
	"encoding/json"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
)

// markedStates is the marker's mirror of the ledger. Each change rewrites the marker and as a rule touches one run,
// so the others keep their JSON. Neither it nor a run in it is ever modified.
type markedStates map[ledger.RunID]markedRun

type markedRun struct {
	states  map[period.Period]ledger.State
	encoded json.RawMessage
}

func (r markedRun) MarshalJSON() ([]byte, error) { return r.encoded, nil }

func (r *markedRun) UnmarshalJSON(text []byte) error {
	r.encoded = append(json.RawMessage(nil), text...)
	return json.Unmarshal(text, &r.states)
}

func (m markedStates) of(id ledger.SliceID) ledger.State { return m[id.Run].states[id.Period] }

// following gives the mirror of a ledger. It takes over each run that is the same in this one.
func (m markedStates) following(l ledger.Ledger) (markedStates, error) {
	sizes := map[ledger.RunID]int{}
	isChanged := map[ledger.RunID]bool{}
	for slice := range l.All() {
		sizes[slice.Run]++
		if m.of(slice.SliceID) != slice.State {
			isChanged[slice.Run] = true
		}
	}
	next := make(markedStates, len(sizes))
	changed := map[ledger.RunID]map[period.Period]ledger.State{}
	for run, size := range sizes {
		next[run] = m[run]
		if isChanged[run] || size != len(m[run].states) {
			changed[run] = make(map[period.Period]ledger.State, size)
		}
	}
	for slice := range l.All() {
		if states := changed[slice.Run]; states != nil {
			states[slice.Period] = slice.State
		}
	}
	for run, states := range changed {
		encoded, err := json.Marshal(states)
		if err != nil {
			return nil, err
		}
		next[run] = markedRun{states: states, encoded: encoded}
	}
	return next, nil
}
