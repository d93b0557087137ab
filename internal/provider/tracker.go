package provider

import (
	"sync"

	"terraform-provider-retention/internal/report"
)

// resourceKey names the object that a resource manages. Resources of two types may have the same id.
type resourceKey struct {
	typeName string
	id       resourceID
}

// tracker carries what one call of Terraform learnt about an object to the later calls of the same plan or apply.
// Its zero value is ready to use.
type tracker struct {
	mu        sync.Mutex
	refreshed map[resourceKey]report.Report
	locks     map[resourceKey]*changeLock
	// planned has the spec of each object of this plan.
	planned map[resourceKey]any
	// noticed has the heading of each table that has had a notice.
	noticed map[string]bool
	// texts has the object that first gave each summary or problem.
	texts     map[string]resourceKey
	previewed map[resourceKey]bool
}

// changeLock orders the changes to one object. Two resources share an object when one takes over from the other,
// as after a change of address or with create_before_destroy. Terraform may then destroy the old resource after it
// has created the new one, and that destroy must leave the object alone.
type changeLock struct {
	sync.Mutex
	applied bool
}

func (t *tracker) lockOf(key resourceKey) *changeLock {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.locks == nil {
		t.locks = map[resourceKey]*changeLock{}
	}
	if t.locks[key] == nil {
		t.locks[key] = &changeLock{}
	}
	return t.locks[key]
}

// setRefreshed keeps what Read found, for the plan that follows.
func (t *tracker) setRefreshed(key resourceKey, findings report.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refreshed == nil {
		t.refreshed = map[resourceKey]report.Report{}
	}
	t.refreshed[key] = findings
}

func (t *tracker) lastRefreshed(key resourceKey) (findings report.Report, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	findings, found = t.refreshed[key]
	return findings, found
}

// claim records the spec that is planned for an object, and reports false if another was planned already.
// Terraform plans a resource twice to replace it, and does not say which resource it is, so equal specs pass.
func claim[S any](t *tracker, key resourceKey, spec S) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if other, planned := t.planned[key]; planned {
		return sameSpec[any](other, spec)
	}
	if t.planned == nil {
		t.planned = map[resourceKey]any{}
	}
	t.planned[key] = spec
	return true
}

// plannedSpec gives the spec that a resource of this plan has claimed for an object, or the zero value.
func plannedSpec[S any](t *tracker, typeName string, id resourceID) S {
	t.mu.Lock()
	defer t.mu.Unlock()
	spec, _ := t.planned[resourceKey{typeName: typeName, id: id}].(S)
	return spec
}

// noteTable records that a table has a notice, and reports whether it is the first.
func (t *tracker) noteTable(heading string) (isFirst bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.noticed == nil {
		t.noticed = map[string]bool{}
	}
	isFirst = !t.noticed[heading]
	t.noticed[heading] = true
	return isFirst
}

// claimText reports false if another object has said the same already.
func (t *tracker) claimText(text string, key resourceKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if owner, isTaken := t.texts[text]; isTaken {
		return owner == key
	}
	if t.texts == nil {
		t.texts = map[string]resourceKey{}
	}
	t.texts[text] = key
	return true
}

// setPreviewed records that the plan of an object has given a notice.
func (t *tracker) setPreviewed(key resourceKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.previewed == nil {
		t.previewed = map[resourceKey]bool{}
	}
	t.previewed[key] = true
}

// takePreviewed reports, once, whether it has.
func (t *tracker) takePreviewed(key resourceKey) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.previewed, key)
	return t.previewed[key]
}
