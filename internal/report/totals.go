package report

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/lists"
)

// Effect is what work does to rows.
type Effect string

// The effects.
const (
	Destroy Effect = "destroy"
	Move    Effect = "move"
	Copy    Effect = "copy"
	Freeze  Effect = "freeze"
	Restore Effect = "restore"
)

// effects has the destructive one first.
var effects = []Effect{Destroy, Move, Copy, Freeze, Restore}

var effectLabels = map[Effect]string{Destroy: "Delete for good", Move: "Move to S3", Copy: "Copy to S3", Freeze: "Send to Glacier", Restore: "Restore"}

// Amount is how many rows planned work affects.
type Amount struct {
	Effect       Effect `json:"effect"`
	Rows         int64  `json:"rows"`
	IsUpperBound bool   `json:"is_upper_bound"`
}

// Totals adds up a plan.
type Totals struct {
	Amounts []Amount `json:"totals"`
	// UncountedLosses is the number of notices of a loss that have no amount, so that the totals never pass for all that is lost.
	UncountedLosses int `json:"uncounted_losses"`
}

// TotalsOf adds up the amounts of previews.
func TotalsOf(previews []Notice) Totals {
	uncounted := lists.Filter(previews, func(n Notice) bool { return n.Impact == Loss && n.Amount == Amount{} })
	totals := Totals{Amounts: []Amount{}, UncountedLosses: len(uncounted)}
	for _, effect := range effects {
		parts := lists.Filter(previews, func(n Notice) bool { return n.Amount.Effect == effect && n.Amount.Rows > 0 })
		if len(parts) == 0 {
			continue
		}
		// Each rule counts on its own, so a TTL, an erasure and an expiry may all have counted one row.
		sum := Amount{Effect: effect, IsUpperBound: effect == Destroy && len(parts) > 1}
		for _, part := range parts {
			sum.Rows += part.Amount.Rows
			sum.IsUpperBound = sum.IsUpperBound || part.Amount.IsUpperBound
		}
		totals.Amounts = append(totals.Amounts, sum)
	}
	return totals
}

// IsEmpty reports whether there is nothing to say.
func (t Totals) IsEmpty() bool { return len(t.Amounts) == 0 && t.UncountedLosses == 0 }

// Lines gives one for each effect.
func (t Totals) Lines() string {
	var lines []string
	for _, amount := range t.Amounts {
		rows := Count(amount.Rows, "row")
		if amount.IsUpperBound {
			rows = "up to " + rows
		}
		lines = append(lines, fmt.Sprintf("%-16s %s", effectLabels[amount.Effect]+":", rows))
	}
	if t.UncountedLosses > 0 {
		lines = append(lines, "Not counted:     "+Count(t.UncountedLosses, "change")+" that cannot be undone, named above")
	}
	return strings.Join(lines, "\n")
}
