package glue

import (
	"encoding/base64"
	"maps"
	"slices"

	"terraform-provider-retention/internal/lists"
)

type paging struct {
	MaxResults *int
	NextToken  string
}

// page returns the items that follow the token in key order, and the token for the rest.
func page[T any](items map[string]T, p paging, most int) (found []T, next string, err error) {
	limit := most
	if p.MaxResults != nil {
		limit = *p.MaxResults
	}
	if err := within("maxResults", limit, 1, most); err != nil {
		return nil, "", err
	}
	after, err := base64.StdEncoding.DecodeString(p.NextToken)
	if err != nil {
		return nil, "", invalidInput("Invalid pagination token.")
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(items)), func(key string) bool { return key <= string(after) })
	if len(keys) >= limit { // so the last page may be empty, as Glue's may
		keys = keys[:limit]
		next = base64.StdEncoding.EncodeToString([]byte(keys[limit-1]))
	}
	return lists.Map(keys, func(key string) T { return items[key] }), next, nil
}
