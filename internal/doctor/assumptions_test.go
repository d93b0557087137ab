package doctor_test

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/doctor"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/probe"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
)

// staleGuard has a guard pass if its transaction began before the change that it looks for.
func staleGuard(r *request) {
	if r.has(`_gate"`) {
		r.replace(`^SELECT 1 / CASE.*`, "SELECT 1")
	}
}

// Each case makes the sandbox act as a Redshift would of which one assumption is false.
var brokenAssumptions = map[string]struct {
	distort func(*request)
	cause   string
}{
	"GuardRollsBack": {func(r *request) { r.autoCommit = r.has(`"guarded"`) }, `the rows after a failed guard: got ["2"]`},
	"SharedSnapshot": {func(r *request) {
		if r.has(`"loaded"`) { // Each statement gets a snapshot of its own.
			r.autoCommit = true
			r.replace(`^LOCK`, "SELECT * FROM")
		}
	}, "committed between the guard and the DELETE: got []"},
	"CompareAndSet": {func(r *request) {
		if r.has("'second'") { // The second UPDATE waits, and does not look at the row again.
			r.replace(` WHERE sequence_number = 1`, "")
			r.statements = slices.Insert(r.statements, 0, "LOCK "+strings.Fields(r.statements[0])[1])
		}
	}, "the second UPDATE committed"},
	"ColumnGuard":  {staleGuard, "the guard missed a new column"},
	"PolicyGuards": {staleGuard, "the guard missed row_level_security"},
	"SecurityAdmin": {func(r *request) {
		if strings.HasSuffix(r.user, "_admin") {
			r.replace(`(svv_attached_masking_policy WHERE)`, "$1 1 = 0 AND")
		}
	}, "does not see masking"},
	"Encodings": {func(r *request) {
		if r.has(`"encodings"`) { // The copy and its fingerprint lose the same blanks, so only the values differ.
			r.replace(`(UNLOAD .*)"c9", `, `${1}RTRIM("c9") AS "c9", `)
			r.replace(`MD5\("c9"\)`, `MD5(RTRIM("c9"))`)
		}
	}, `the varchar(12) value " padded  " of column c9 came back as " padded"`},
	"FloatHash": {func(r *request) { r.replace(`FNV_HASH\(b\)`, "FNV_HASH(CAST(b AS REAL))") }, `differ in the last bit: got ["2" "1"]`},
	"TimeHash":  {func(r *request) { r.replace(`SS\.US`, "SS.MS") }, `two timestamps and of a date: got ["2024-02-01 03:04:05.900 AD"`},
	"ColumnsByName": {func(r *request) {
		if r.has(`"reordered"`) {
			r.replace(`(UNLOAD .*)"a", "b"`, `$1"a" AS "b", "b" AS "a"`)
		}
	}, `in another order than the file: got ["2" "1"`},
	"InstantRetrieval":  {func(r *request) { r.replace(`^(SELECT COUNT.*_instant")$`, "$1 WHERE 1 = 0") }, `the rows that Spectrum reads: got ["0"]`},
	"Microseconds":      {func(r *request) { r.replace(`DATEDIFF\(microsecond`, "1000 * DATEDIFF(millisecond") }, `to 9999: got ["-62135596800000000"`},
	"NewFooter":         {func(r *request) { r.replace(`DATEDIFF\(microsecond`, "1000 * DATEDIFF(millisecond") }, `came back as "2024-11-03 05:30:00+00"`},
	"FooterInParts":     {func(r *request) { r.replace(`^COPY .*/spliced/.*`, "SELECT 1") }, "0 rows came back, of 1"},
	"LockAwaitsReaders": {func(r *request) { r.replace(`^LOCK \S+"locked"`, "SELECT 1") }, "went on before the reader had finished"},
}

func TestEachBrokenAssumptionIsNamed(t *testing.T) {
	t.Parallel()
	for _, p := range probe.All {
		t.Run(p.Name, func(t *testing.T) {
			broken, known := brokenAssumptions[p.Name]
			if !known {
				t.Fatal("Add a way to break this assumption.")
			}
			w := newWorld(t)
			w.distort = broken.distort
			w.probes = []probe.Probe{p}
			if faulttest.Soak {
				w.probes = probe.All
			} else if !p.UsesFiles && p.OnlyFor == "" {
				w.deny(false, "s3:ListObjectVersions") // That spares the round trip.
			}
			checks := w.run()
			own := lists.Filter(checks, func(c doctor.Check) bool { return c.Name == p.Name })
			if p.OnlyFor == "" {
				w.wantBlocked(own, doctor.Failed, p.Name+": ", broken.cause, p.Assumption)
			} else {
				check.Contains(t, describe(own, doctor.Warning), broken.cause, "Use no "+p.OnlyFor, p.Assumption)
				w.wantSafe(checks)
			}
			w.wantUntouched(checks)
		})
	}
}

func TestASerializableDatabasePasses(t *testing.T) {
	w := newWorld(t)
	w.SetSerializable(true)
	w.probes = lists.Reject(probe.All, func(p probe.Probe) bool { return p.UsesFiles })
	w.wantSafe(w.run())
}

func TestAColumnThatSpectrumReadsOtherwiseStopsTheRoundTripAndIsNamed(t *testing.T) {
	w := newWorld(t)
	w.probes = probeNamed("Encodings")
	w.distort = func(r *request) { r.replace(`(UNLOAD .*)"c9", `, `${1}RTRIM("c9") AS "c9", `) }
	checks := w.run()
	w.wantBlocked(checks, doctor.Failed, "archive: ", "Encodings: the varchar(12) column c9 has another fingerprint")
	w.wantBlocked(checks, doctor.NotChecked, `purge: It needs "archive" to pass`)
	w.wantUntouched(checks)
}

func TestARestoreThatLosesRowsFails(t *testing.T) {
	w := newWorld(t)
	w.distort = func(r *request) { r.replace(`^INSERT INTO \S+"samples" .*SELECT.*`, "SELECT 1") }
	checks := w.run()
	w.wantBlocked(checks, doctor.Failed, "restore: ")
	w.wantUntouched(checks)
}
