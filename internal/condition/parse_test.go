package condition_test

import (
	"encoding/json"
	"strings"
	"testing"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

// spellings has each stored form with other ways to write it.
var spellings = map[string][]string{
	"status = 'closed'":                          {"STATUS='closed'", ` where ("status" = 'closed') `, "'closed' = status", "\ufeffstatus\u00a0= 'closed' -- done\r\n", "NOT NOT status = 'closed'"},
	"note <> 'it''s -- ; \\'":                    {"note != 'it''s -- ; \\'"},
	"total >= -1.5":                              {"total>=-01.50", "-1.5 <= total"},
	"total = 0":                                  {"total = -0.0", "total = +0."},
	"is_paid = TRUE":                             {"is_paid", "is_paid = true"},
	"NOT (is_paid = TRUE)":                       {"not is_paid"},
	"id NOT IN (1, 2)":                           {"not id in(1,2)"},
	"id NOT BETWEEN 1 AND 2":                     {"NOT (id between 1 and 2)"},
	"note NOT LIKE 'a\\_%'":                      {"not note like 'a\\_%'"},
	"note IS NOT NULL":                           {"not note is null"},
	"day < '2024-01-31'":                         {"day < DATE '2024-01-31'", "day < timestamp'2024-01-31'"},
	"date = inside":                              {"DATE = Inside", "`date` = `inside`"},
	`"in" = "Or" AND "orçamento" = in$1`:         {`"in" = "Or" and orçamento = "in$1"`},
	"id = 1 OR (id = 2 AND total = 3) OR id = 4": {"id = 1 or id = 2 and total = 3 or id = 4", "(id = 1 or (id = 2 and total = 3)) or id = 4"},
	"(id = 1 OR id = 2) AND total = 3":           {"((id = 1) or (id = 2)) and total = 3"},
	"id NOT IN (SELECT id FROM app.tenants WHERE plan = 'free')":    {"id not in (\n  select ID from \"app\" . Tenants\n  where plan='free'\n)"},
	"id IN (SELECT id FROM app.tenants) AND id BETWEEN 1 AND total": {"id in (select id from app.tenants) and id between 1 and total"},
}

func TestEverySpellingHasOneStoredForm(t *testing.T) {
	for stored, others := range spellings {
		for _, text := range append(others, stored) {
			parsed, err := condition.Parse(text)
			check.NoError(t, err)
			check.Equal(t, stored, parsed.String(), text)
		}
	}
}

var syntaxMistakes = map[string]string{
	" ":                                    "the condition is empty",
	"id = 1 AND":                           "ends too early",
	"(id = 1":                              "ends too early",
	"id = 1; DROP TABLE orders":            "at character 7 (; DROP TABLE orders), this cannot come here",
	"id = 1) OR (id = id":                  "at character 7 () OR (id = id), this cannot come here",
	"id = 1 /* x */":                       "at character 8 (/* x */), this cannot come here",
	"id = 1 total = 2":                     "at character 8 (total = 2), this cannot come here",
	"id + 1 = 2":                           "at character 4 (+ 1 = 2), this cannot come here",
	"note ILIKE 'a%'":                      "at character 6 (ILIKE 'a%'), this cannot come here",
	"id IN ()":                             "at character 8 ()), this cannot come here",
	"id = 1 AND lower (note) = 'a'":        "at character 12 (lower (note) = 'a'), a condition cannot call a function",
	"id = 1 AND\n  größe < now()":          "at line 2, character 11 (now()), a condition cannot call a function",
	"o.id = 1":                             "at character 1 (o.id = 1), write the column's name alone",
	"note = ‘a’":                           "at character 8 (‘a’), this is not a quote that SQL knows",
	"note = 'a":                            "at character 8 ('a), a quote is not closed",
	"note = NULL":                          "at character 8 (NULL), no value is equal or unequal to NULL",
	"id NOT IN (1, NULL)":                  "no value is equal or unequal to NULL",
	"note 'a'":                             "have no comparison between them",
	"at < DATE '2024-01-31 12:00'":         "SQL would cut this text short to make it a date",
	"at < TIMESTAMP '2024-01-31 12:00+01'": "SQL would cut this text short to make it a timestamp",
	"1 = 1":                                "at character 1 (1 = 1), this test has no column",
	"TRUE":                                 "this test has no column",
	"note LIKE status":                     "LIKE takes a pattern in single quotes, such as 'test%'",
	`note LIKE 'a\\\'`:                     "the pattern ends in a backslash",
	"note = '\x00'":                        "a byte that SQL text cannot hold",
	"id IN (SELECT id FROM tenants)":       "at character 23 (tenants)), write the table as schema.name",
	"id IN (SELECT id FROM a.b WHERE id IN (SELECT id FROM a.c))": "only one subquery",
	"id IN (" + strings.Repeat("1,", condition.MaxBytes/2) + "1)": "the limit is 4000",
}

func TestMistakesArePointedAt(t *testing.T) {
	for text, want := range syntaxMistakes {
		t.Run(want, func(t *testing.T) {
			_, err := condition.Parse(text)
			check.Error(t, err, want)
		})
	}
}

func TestNamesAreListedAndFolded(t *testing.T) {
	parsed := check.Must(condition.Parse(`"Total" > id AND "Note" = 'Ab' AND id IN (SELECT "Key" FROM "App"."Tenants" WHERE "Plan" = 'Free')`))
	folded := parsed.Folded()
	check.Equal(t, "total > id AND note = 'Ab' AND id IN (SELECT key FROM app.tenants WHERE plan = 'Free')", folded.String())
	check.Equal(t, []sqlname.Identifier{"Note", "Total", "id"}, parsed.Columns())
	other, _ := parsed.OtherTable()
	check.Equal(t, sqlname.Relation{Schema: "App", Name: "Tenants"}, other)
}

func TestTheLongestConditionCanBeStored(t *testing.T) {
	type declaration struct {
		Where condition.Condition `json:"where,omitzero"`
	}
	check.Equal(t, "{}", string(check.Must(json.Marshal(declaration{}))))

	written := declaration{Where: check.Must(condition.Parse("id IN(" + strings.Repeat("1,", condition.MaxBytes/2-4) + "1)"))}
	var read declaration
	check.NoError(t, json.Unmarshal(check.Must(json.Marshal(written)), &read))
	check.Equal(t, written, read)
}
