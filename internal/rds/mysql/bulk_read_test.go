package mysql

import (
	"math/rand/v2"
	"testing"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
)

func TestWhichDocumentsArePlain(t *testing.T) {
	t.Parallel()
	for text, isPlain := range map[string]bool{
		`{"a": [1, -20, true, null, ""], "1.5": "é"}`: true,
		`"2025-05-01T10:00:00Z"`:                      true,
		`["say \"1.10\"", "\\", "007"]`:               true,
		`999999999999999999`:                          true,
		`9999999999999999999`:                         false,
		`["\\", 1.10]`:                                false,
		`1e20`:                                        false,
		`-0`:                                          false,
		`{"a": "2025-05-01"}`:                         false,
		`"2025-05-01 10:00:00.000000"`:                false,
		`"-838:59:59.000000"`:                         false,
		`"base64:type15:AA=="`:                        false,
		"\"\xED\xA0\x80\"":                            false,
		tooLong:                                       false,
	} {
		check.Equal(t, isPlain, isPlainJSON([]byte(text)), text)
	}
}

func TestTheServerNotesNoPlainDocument(t *testing.T) {
	t.Parallel()
	if sandbox.IsMariaDB() {
		t.Skip("MariaDB keeps a document as its text.")
	}
	s, db := newSource(t, "CREATE TABLE t (j JSON)")
	g := generator{rand.New(rand.NewPCG(1, 0))}
	insert := "INSERT IGNORE INTO t VALUES ('1')"
	for range 2000 {
		insert += ", (JSON_EXTRACT(JSON_ARRAY(" + g.document(1) + "), '$[0]'))"
	}
	db.Exec(insert)
	column := describe(t, s, "t").Columns[0]
	var bare, checked []byte
	var plain int
	err := s.conn.each(t.Context(), "SELECT "+uncheckedValueSQL(column)+", "+valueSQL(column)+" FROM t", nil, []any{&bare, &checked}, func() error {
		if isPlainJSON(bare) {
			plain++
			check.Equal(t, string(checked), string(bare), "a plain document")
		}
		return nil
	})
	check.NoError(t, err)
	if plain < 200 {
		t.Errorf("only %d documents were plain", plain)
	}
}

func TestATypedValueAmongPlainDocumentsIsCopiedAndProvedWithItsType(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, j JSON, KEY (at))",
		`INSERT INTO t VALUES (1, '2025-05-01 01:00', '{"a": 1}'), (2, '2025-05-01 02:00', JSON_ARRAY(1.10)), (3, '2025-05-01 03:00', NULL)`)
	rows := selectionOf(t, s)
	var want rowfile.Fingerprint
	check.NoError(t, s.ReadAll(t.Context(), rows.Description, want.Add))

	chunks := export(t, s, rows)
	check.Equal(t, want, chunks[0].Fingerprint, "the copy")
	check.Equal(t, want, purge(t, s, rows, rds.Part{Day: mayDay, Range: chunks[0].Range}), "the proof")
	wantIDs(t, db)
}
