package provider_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
)

var warningLine = regexp.MustCompile(`(?m)^Warning: (.*)$`)

// notices lists the summaries of the provider's warnings.
func (o output) notices() []string {
	o.omits("more similar warning")
	summaries := lists.Map(warningLine.FindAllStringSubmatch(o.text, -1), func(match []string) string { return match[1] })
	return lists.Without(summaries, []string{"Provider development overrides are in effect"})
}

func (o output) wantNotices(summaries ...string) output {
	o.t.Helper()
	check.SameItems(o.t, summaries, o.notices(), "the notices")
	return o
}

const manyTables = `
resource "retention_external_table" "each" {
  count          = 22
  archive_schema = retention_archive_schema.archive.id
  name           = "t${count.index}"
  location       = "${local.root}t${count.index}/"
  source {
    table       = "public.t${count.index}"
    time_column = "event_ts"
  }
}

resource "retention_union_view" "each" {
  count          = 22
  name           = "public.t${count.index}_all"
  external_table = retention_external_table.each[count.index].id
}

resource "retention_policy" "each" {
  count          = 22
  external_table = retention_external_table.each[count.index].id
  hot_for        = "13 months"
  purge          = "delete"
}

resource "retention_lifecycle_tiers" "each" {
  count          = 22
  external_table = retention_external_table.each[count.index].id
  expire_after   = count.index == 7 ? var.seventh : "7 years"
  tier {
    after         = "2 years"
    storage_class = "GLACIER"
  }
}

variable "seventh" { default = "7 years" }
`

func TestAPlanGivesEachTableOneNoticeAndALossStandsOut(t *testing.T) {
	w := newWorld(t)
	var statements, harmless []string
	for i := range 22 {
		statements = append(statements, fmt.Sprintf("CREATE TABLE public.t%d (event_ts TIMESTAMP)", i))
		if i == 0 {
			continue // Nothing happens to an empty table.
		}
		statements = append(statements, fmt.Sprintf("INSERT INTO public.t%d VALUES ('2020-01-10'), ('2024-01-10'), ('2025-06-01'), (NULL)", i))
		harmless = append(harmless, fmt.Sprintf("public.t%d: will move 2 rows before 2024-05-01 to S3", i))
	}
	w.Exec(statements...)
	w.configure(archiveSchema(""), manyTables)

	w.plan(exitChanges).wantNotices(harmless...).omits("DELETE", "permanently")
	w.plan(exitChanges, "-var=seventh=4 years").wantNotices(append(harmless, "public.t7: will permanently DELETE 1 row before 2021-06-01, once archived (core/archive.t7)")...)
}

func TestAnApplySaysWhatItDidAndAPlanWhatFollows(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	withPolicy := func(hotFor, purge string) job {
		return job{policy: fmt.Sprintf("hot_for = %q\npurge = %q", hotFor, purge)}
	}
	applied := func(resources ...string) string {
		w.configure(resources...)
		w.plan(exitChanges, "-out=saved")
		return strings.Join(w.apply(exitOK, "saved").says("Periods: 2024-0").notices(), "\n")
	}
	wantMatch := func(pattern, text string) {
		t.Helper()
		check.Equal(t, true, regexp.MustCompile(pattern).MatchString(text), text)
	}

	wantMatch(`^public.events: copied 3 rows \(.+B\) to S3$`, applied(withPolicy("13 months", "none").String()))
	wantMatch(`^public.events: moved 4 rows \(.+B\) to S3$`, applied(withPolicy("12 months", "delete").String()))
	wantMatch(`(?m)^public.events: permanently deleted 2 archived rows \(.+B\) \(core/archive.events\)$`, applied(withPolicy("12 months", "delete").String(), tiers(`expire_after = "15 months"`)))

	w.configure(withPolicy("2 years", "delete").String())
	w.plan(exitChanges).wantNotices("public.events: a longer hot_for brings no archived row back", "public.events: its files in S3 will no longer expire")
	w.configure(job{}.tableOnly(), tiers(tier("5 years", "GLACIER")))
	w.plan(exitChanges).wantNotices("public.events: will drop view public.events_all, so queries of it will fail", "public.events: its files in S3 will no longer expire")
}

func TestAnApplyThatFailsPartWayStillSaysWhatItDid(t *testing.T) {
	w := newClientWorld(t)
	w.db.Exec("CREATE TABLE visits AS SELECT id, created_at FROM issuance")
	w.configure(replace(t, w.archive(), "  table {", `
  table {
    name           = "public.visits"
    time_column    = "created_at"
    purge          = "delete"
    max_purge_rows = 1
  }

  table {`))
	w.plan(exitChanges, "-out=saved").says("public.issuance (acme): will move 2 rows")
	w.apply(exitError, "saved").says("public.issuance (acme): moved 2 rows", "Periods: 2025-01-05 and 2025-05-31.", "only repeats the plan", "max_purge_rows").
		omits("public.visits (acme): moved")
}

func TestAPlanHidesNoLossAndNoOverdueRow(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	w.Exec("CREATE VIEW public.recent AS SELECT id FROM public.events")
	w.configure(job{}.String())
	w.plan(exitChanges, "-out=saved").wantNotices("public.events: will move 3 rows before 2024-05-01 to S3; 1 view will lose the purged rows")
	w.apply(exitOK, "saved")

	// Terraform shows only the warnings of the first of a replacement's two plans.
	pinning := replace(t, restoreJanuary, "retention_external_table.events.id", `"core/archive.events"`)
	w.configure(job{}.String(), replace(t, pinning, "through ", "into = \"public.january\"\nthrough "))
	w.apply(exitOK)
	w.configure(job{}.String(), pinning)
	w.plan(exitChanges, "-out=saved").says("will restore 2 rows of 2024-01 to 2024-02 into public.events")
	w.apply(exitOK, "saved")
	w.plan(exitOK).says("public.events: leaves 2024-01 to 2024-02 hot", "import it first")

	w.configure(job{}.String(), `
resource "retention_erasure" "each" {
  count          = 3
  external_table = retention_external_table.events.id
  match          = { id = [count.index + 3] }
}`)
	erasures := lists.Filter(w.plan(exitChanges).notices(), func(n string) bool { return strings.Contains(n, "ERASE 1 row") })
	check.Equal(t, 3, len(erasures), "the notices of three erasures")
}

func TestTheLossesOfTwoProviderConfigurationsAreBothShown(t *testing.T) {
	w := newWorld(t)
	_, other, _ := strings.Cut(w.config(), `provider "retention" {`)
	const ttl = `
resource "retention_ttl" "core" {
  table       = "public.events"
  time_column = "event_ts"
  keep_for    = "13 months"
}
`
	w.configure(ttl, "provider \"retention\" {\nalias = \"eu\""+replace(t, other, `"core"`, `"eu"`), replace(t, ttl, `"core" {`, "\"eu\" {\nprovider = retention.eu"))
	const loss = "public.events: will permanently DELETE 4 rows, and NO COPY IS KEPT"
	w.plan(exitChanges).wantNotices(loss+" (core/public.events/ttl)", loss+" (eu/public.events/ttl)")
}

func TestAnApplyThatCannotDeleteTheFilesDoesNotSayThatTheirRowsAreGone(t *testing.T) {
	w := archivedWorld(t)
	w.Sandbox()
	w.configure(job{}.String(), tiers(`expire_after = "15 months"`))
	release := w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if call.Operation == "DeleteObjects" {
			return sandbox.Deny
		}
		return sandbox.Proceed
	})
	defer release()
	w.apply(exitError).says("began to delete 2 archived rows", "may still be in S3").omits("permanently deleted")
}
