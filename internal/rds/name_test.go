package rds

import (
	"strings"
	"testing"
)

func TestNamesAreReadAsPostgreSQLReadsThem(t *testing.T) {
	for typed, want := range map[string]string{
		" Public . Issuance ":               "public.issuance",
		`"public"."Orders"`:                 "public.Orders",
		`app."a.b ""c""/d"`:                 "app.a%2Eb%20%22c%22%2Fd",
		"issuance":                          "has no schema",
		"app.public.issuance":               "is not a table's name",
		`public."open`:                      "is not a table's name",
		"public." + strings.Repeat("n", 64): "may have 63",
	} {
		name, err := ParseRelation(typed)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && folderOf(name) != want {
			t.Errorf("%q gives folder %q and error %v, want %q", typed, folderOf(name), err, want)
		}
		if again, _ := ParseRelation(name.String()); err == nil && again != name {
			t.Errorf("%s does not read back", name)
		}
	}
}
