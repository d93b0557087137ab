package cli

import (
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/status"
)

func TestTheStatusOfATableIncludesTheQueueThatErasesFromIt(t *testing.T) {
	site := statusSite{parse: rds.ParseRelation, subjects: []status.Subject{
		{Rules: status.Rules{Table: "shop.orders", ErasedFor: []string{"privacy.requests"}}},
		{Rules: status.Rules{Table: "shop.logs"}},
		{Rules: status.Rules{Table: "privacy.requests"}},
	}}
	chosen := func(table string) []string {
		return lists.Map(site.choose([]string{table}), func(s status.Subject) string { return s.Table })
	}
	check.Equal(t, []string{"shop.orders", "privacy.requests"}, chosen("shop.orders"))
	check.Equal(t, []string{"shop.logs"}, chosen("shop.logs"))
}
