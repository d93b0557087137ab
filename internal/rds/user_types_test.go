package rds_test

import (
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestAColumnWhoseTypeNoLongerFitsComesBackAsText(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "types of the user")
	t.Parallel()
	const replaceMood = `ALTER TYPE mood RENAME TO old_mood; CREATE TYPE mood AS ENUM ('glad');
		ALTER TABLE issuance ALTER mood TYPE mood USING mood::text::mood, ALTER moods TYPE mood[] USING moods::text::mood[]; DROP TYPE old_mood`
	for name, c := range map[string]struct{ change, wantTypes, inPlace string }{
		"nothing changed":      {change: "SELECT 1", wantTypes: "mood mood[]"},
		"a value is gone":      {change: replaceMood, wantTypes: "text text", inPlace: "column mood no longer takes the archived values"},
		"the type is gone":     {change: "DROP TYPE mood CASCADE", wantTypes: "text text", inPlace: "the archived rows have a column mood"},
		"the columns are text": {change: "ALTER TABLE issuance ALTER mood TYPE text, ALTER moods TYPE text; DROP TYPE mood", wantTypes: "text text"},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallelWorld(t)
			w.db.Exec("CREATE TYPE mood AS ENUM ('glad', 'sad')", "ALTER TABLE issuance ADD mood mood, ADD moods mood[]",
				"UPDATE issuance SET mood = 'glad', moods = '{glad}' WHERE id = 1", "UPDATE issuance SET mood = 'sad', moods = '{glad,sad}' WHERE id = 4")
			w.converge()
			w.db.Exec(c.change)

			check.NoError(t, w.restore(restoreOfMay("audit")))
			check.SameItems(t, dueRows, w.hot("audit"), "the restored rows")
			check.Equal(t, [][]string{{"glad {glad}", c.wantTypes}, {"sad {glad,sad}", c.wantTypes}},
				w.db.Query("SELECT concat(mood, ' ', moods), concat(pg_typeof(mood), ' ', pg_typeof(moods)) FROM audit WHERE mood IS NOT NULL ORDER BY id"))

			err := w.restore(restoreOfMay(""))
			if c.inPlace == "" {
				check.NoError(t, err)
			} else {
				check.Error(t, err, c.inPlace)
			}
		})
	}
}
