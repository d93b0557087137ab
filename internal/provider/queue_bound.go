package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Each run moves a queue's bound, and an output of a changed attribute would turn a drift check red.
// So while a queue has no work its attributes stay as they are, and private state has the bound for a plan that changes its settings.

const queueBoundKey = "queue_bound"

type storedQueueBound struct {
	LastBatch   int64 `json:"last_batch"`
	NewSubjects int64 `json:"new_subjects"`
}

var _ movedByRuns[queueModel] = queueKind{}

func (queueKind) HidePin(ctx context.Context, m, was *queueModel, isIdle bool, private privateState, diags *diag.Diagnostics) {
	var stored []byte // Empty removes the key.
	isMoved := !m.LastBatch.Equal(was.LastBatch) || !m.NewSubjects.Equal(was.NewSubjects)
	if isIdle && isMoved && !was.LastBatch.IsNull() {
		stored, _ = json.Marshal(storedQueueBound{m.LastBatch.ValueInt64(), m.NewSubjects.ValueInt64()}) // Numbers can be encoded.
		m.LastBatch = was.LastBatch
		m.NewSubjects = was.NewSubjects
	}
	diags.Append(private.SetKey(ctx, queueBoundKey, stored)...)
}

func (queueKind) RevealPin(ctx context.Context, m *queueModel, private privateState) {
	var bound storedQueueBound
	stored, _ := private.GetKey(ctx, queueBoundKey)
	if err := json.Unmarshal(stored, &bound); err != nil {
		return
	}
	m.LastBatch = types.Int64Value(bound.LastBatch)
	m.NewSubjects = types.Int64Value(bound.NewSubjects)
}
