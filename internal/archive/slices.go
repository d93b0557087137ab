package archive

import (
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
)

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func periodsOf(of []ledger.Slice) []period.Period {
	return mapped(of, func(s ledger.Slice) period.Period { return s.Period })
}
