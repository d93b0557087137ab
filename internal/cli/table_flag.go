package cli

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// namer gives the names by which --table may ask for an item. The first is the one to suggest.
type namer[T any] func(T) []sqlname.Relation

// chooseTables keeps the items that --table names, or all if it names none.
func chooseTables[T any](all []T, namesOf namer[T], wanted []string, parse func(string) (sqlname.Relation, error)) ([]T, error) {
	if len(wanted) == 0 {
		return all, nil
	}
	isChosen := make([]bool, len(all))
	for _, name := range wanted {
		table, err := parse(name)
		if err != nil {
			return nil, fmt.Errorf("reading --table: %w", err)
		}
		i := slices.IndexFunc(all, func(item T) bool { return slices.Contains(namesOf(item), table) })
		if i < 0 {
			known := lists.Map(all, func(item T) sqlname.Relation { return namesOf(item)[0] })
			return nil, fmt.Errorf("%s has no archive: leave --table out, or choose from %s", table, report.Brief(known))
		}
		isChosen[i] = true
	}
	var chosen []T
	for i, item := range all {
		if isChosen[i] {
			chosen = append(chosen, item)
		}
	}
	return chosen, nil
}
