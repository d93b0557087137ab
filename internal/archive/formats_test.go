package archive_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/tier"
)

// What users have stored must open in every later release, so a difference here needs a new version and a migration.
func TestStoredFormatsAreVersionOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sandbox()
	w.tiers = &archive.Tiers{Table: w.table.Name, Ladder: tier.Ladder{Steps: []tier.Step{{After: period.Age{Months: 15}, Class: bucket.StandardIA}}, ForeignRules: true}}
	w.must(w.apply())
	receipt := w.ReadObject(w.files("_receipt.json")[0])
	marker := w.ReadObject("events/_archive.json")
	table := ledger.Table(w.table.Source.Table)
	lines := []string{string(marker), string(receipt), table.String()}
	for _, row := range w.Query("SELECT * FROM " + table.SQL() + " ORDER BY period") {
		lines = append(lines, strings.Join(row, " "))
	}
	table.Name += "_head"
	lines = append(lines, strings.Join(w.Query("SELECT * FROM " + table.SQL())[0], " "))

	w.must(w.restore(w.restoring(restoredTable)))
	w.must(w.erase(w.erasing("id", "5")))
	lines = append(lines, slices.Concat(w.Query("SELECT kind || ' ' || name || ' ' || CAST(format_version AS VARCHAR) || ' ' || body FROM retention.declarations ORDER BY kind")...)...)

	got := strings.ReplaceAll(strings.Join(lines, "\n"), w.Name, "NAME") + "\n"
	for _, varying := range [][2]string{
		{`-[a-z2-7]{10}\b`, "-RUN"}, {`[A-Z2-7]{26}`, "TOKEN"}, {`"owner":"[^/]+`, `"owner":"NAMESPACE`}, {`"size":\d+`, `"size":SIZE`},
		{`\d+ [0-9a-f]{32}`, "SIZE DIGEST"}, {`"(etag|sent_digest|shown_digest)":"\w+"`, `"$1":"DIGEST"`},
	} {
		got = regexp.MustCompile(varying[0]).ReplaceAllString(got, varying[1])
	}
	want, err := os.ReadFile("testdata/formats-v1.txt")
	w.must(err)
	w.wantSame("the stored formats", strings.Split(string(want), "\n"), strings.Split(got, "\n"))
}
