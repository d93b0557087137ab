package mysql

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// ids gathers the first column of some rows, an int.
type ids []string

func (i *ids) add(row rowfile.Row) error {
	field, _ := row.Cut()
	*i = append(*i, rowfile.Column{Form: rowfile.Integer}.Print(field))
	return nil
}

func matchOf(d rds.Description, name string, typed ...string) rds.ValueMatch {
	values := rds.ColumnValues{Column: d.Columns[rowfile.Index(d.Columns, name)]}
	for _, text := range typed {
		if spelt, isValue := values.Column.Spell(text); isValue {
			values.Values = append(values.Values, spelt)
		}
	}
	return rds.ValueMatch{Selection: rds.Selection{Description: d}, Values: []rds.ColumnValues{values}}
}

func deleteMatches(t *testing.T, s source, m rds.ValueMatch, limit int64) (int64, error) {
	t.Helper()
	tx := check.Must(s.beginPlain(t.Context()))
	defer tx.Rollback(t.Context())
	check.NoError(t, tx.LockTable(t.Context(), m.Name, time.Second))
	deleted, err := tx.DeleteMatches(t.Context(), m, limit)
	if err != nil {
		return 0, err
	}
	return deleted, tx.Commit(t.Context())
}

func archiverOf(db *sandboxtest.Database) string { return "eraser_" + db.Name + "@localhost" }

// withDocumentedGrants logs in as a user who has only what the guide asks for, on some tables.
func withDocumentedGrants(t *testing.T, db *sandboxtest.Database, tables ...string) source {
	t.Helper()
	account := archiverOf(db)
	db.Exec("CREATE USER IF NOT EXISTS "+account, "GRANT PROCESS ON *.* TO "+account, "GRANT CREATE TEMPORARY TABLES ON "+db.Name+".* TO "+account)
	for _, table := range tables {
		db.Exec("GRANT SELECT, DELETE, INSERT, TRIGGER ON " + table + " TO " + account)
	}
	return openAs(t, db, strings.TrimSuffix(account, "@localhost"))
}

const someUUID = "6ccd780c-baba-1026-9564-5b8c656024db"

func TestAValueMatchesTheSameRowsHotAndArchivedAndNoOthers(t *testing.T) {
	t.Parallel()
	type matchCase struct {
		declared string
		typed    []string
		// The rows with the first values match, and those with the others do not.
		matching, others []string
		similar          int64
	}
	cases := []matchCase{
		{"varchar(20) COLLATE utf8mb4_general_ci", []string{"jose", `a\'%?`}, []string{"'jose'", `X'615C27253F'`}, []string{"'José'", "'JOSE'", "'jose '", "'joseph'"}, 3},
		{"char(5) CHARACTER SET latin1", []string{"é  ", "😀"}, []string{"'é'"}, []string{"'?'", "''"}, 0},
		{"varchar(5) CHARACTER SET cp932", []string{"≒"}, []string{"X'8790'", "X'81E0'"}, []string{"'a'"}, 0},
		{"enum('2', '1')", []string{"1"}, []string{"'1'"}, []string{"'2'"}, 0},
		{"varchar(9)", []string{"12"}, []string{"'12'"}, []string{"'12abc'", "'012'"}, 0},
		{"bigint", []string{"9007199254740993", "abc", "9223372036854775808"}, []string{"9007199254740993"}, []string{"9007199254740992", "0", "9223372036854775807"}, 0},
		{"bigint unsigned", []string{"18446744073709551615", "-1", "99999999999999999999"}, []string{"18446744073709551615"}, []string{"18446744073709551614", "0"}, 0},
		{"tinyint unsigned", []string{"7", "300", "-1"}, []string{"7"}, []string{"255", "0"}, 0},
		{"year", []string{"24", "1999"}, []string{"1999"}, []string{"2024"}, 0},
		{"bit(1)", []string{"yes"}, []string{"1"}, []string{"0"}, 0},
		{"decimal(65,2)", []string{"1.50", "2.004", "1e70"}, []string{"1.5"}, []string{"2", strings.Repeat("9", 63) + ".99"}, 0},
		{"date", []string{"2020-03-02", "infinity"}, []string{"'2020-03-02'"}, []string{"'2020-02-31'", "'0000-00-00'"}, 0},
		{"binary(16)", []string{strings.ToUpper(someUUID), "0x00000001000000000000000000000000"},
			[]string{"X'6ccd780cbaba102695645b8c656024db'", "X'1026baba6ccd780c95645b8c656024db'", "X'00000001'"}, []string{"X'0000000000000001'"}, 0},
	}
	if sandbox.IsMariaDB() {
		cases = append(cases,
			matchCase{"uuid", []string{someUUID}, []string{"'" + someUUID + "'"}, []string{"'00000000-0000-0000-0000-000000000000'"}, 0},
			matchCase{"inet6", []string{"2001:DB8:0::1", "192.0.2.1"}, []string{"'2001:db8::1'", "'::ffff:192.0.2.1'"}, []string{"'::'"}, 0})
	}
	s, db := newSource(t)
	for i, c := range cases {
		var rows, want []string
		for id, value := range append(append(c.matching, c.others...), "NULL") {
			rows = append(rows, fmt.Sprintf("(%d, %s)", id, value))
			if id < len(c.matching) {
				want = append(want, fmt.Sprint(id))
			}
		}
		db.Exec("DROP TABLE IF EXISTS things", fmt.Sprintf("CREATE TABLE things (id int %s, v %s, KEY (v))", []string{"PRIMARY KEY", ""}[i%2], c.declared),
			"INSERT INTO things VALUES "+strings.Join(rows, ", "))
		t.Run(c.declared, func(t *testing.T) {
			file, _ := archived(t, s, "things")
			m := matchOf(describe(t, s, "things"), "v", c.typed...)
			var hot, inFile ids
			check.NoError(t, s.ReadMatches(t.Context(), m, hot.add))
			check.SameItems(t, want, hot, "hot")
			check.NoError(t, s.MatchFile(t.Context(), m, file, inFile.add))
			check.SameItems(t, want, inFile, "archived")
			check.Equal(t, rds.MatchCount{Free: int64(len(want)), Similar: c.similar}, check.Must(s.CountMatches(t.Context(), m)))
			check.Equal(t, int64(len(want)), check.Must(deleteMatches(t, s, m, 10)))
			check.Equal(t, [][]string{{fmt.Sprint(len(want)), fmt.Sprint(len(c.others) + 1)}}, db.Query("SELECT MIN(id), COUNT(*) FROM things"))
		})
	}
}

func TestAnErasureKeepsReferredRowsAndWaitsForNoOtherRow(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE people (id int PRIMARY KEY, name text, boss int, FOREIGN KEY (boss) REFERENCES people (id) ON DELETE CASCADE)",
		"INSERT INTO people VALUES (1, 'ann', NULL), (2, 'bob', 1), (3, 'ann', 3), (4, 'ann', NULL), (5, 'ann', NULL)")
	m := matchOf(describe(t, s, "people"), "name", "ann")
	for _, key := range check.Must(s.References(t.Context(), m.Name)) {
		m.Obstacles = append(m.Obstacles, rds.Obstacle{Path: rds.Path{key}})
	}
	check.Equal(t, rds.MatchCount{Free: 3, Referred: 1}, check.Must(s.CountMatches(t.Context(), m)))
	other := db.Session()
	defer other.Close()
	other.Exec("BEGIN", "UPDATE people SET name = 'rob' WHERE id = 2")
	check.Equal(t, 1, check.Must(deleteMatches(t, s, m, 1)))
	other.Exec("COMMIT")

	// The erasure has chosen both rows when one of them gains a child, and the other stops matching.
	other.Exec("BEGIN", "INSERT INTO people VALUES (6, 'cy', 4)", "UPDATE people SET name = 'dee' WHERE id = 5")
	deleted := make(chan int64)
	go func() {
		tx := check.Must(s.beginPlain(t.Context()))
		defer close(deleted)
		defer tx.Commit(t.Context()) //nolint:errcheck // The table shows the outcome.
		deleted <- check.Must(tx.DeleteMatches(t.Context(), m, 10))
	}()
	for len(db.Query("SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND ID <> CONNECTION_ID() AND INFO LIKE '%FOR UPDATE'")) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	other.Exec("COMMIT")
	check.Equal(t, 0, <-deleted)
	<-deleted
	check.Equal(t, [][]string{{"1,2,4,5,6"}}, db.Query("SELECT GROUP_CONCAT(id ORDER BY id) FROM people"))
}

func TestAnErrorOfAnErasureHasNoValue(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, "CREATE TABLE people (name varchar(20) PRIMARY KEY)", "INSERT INTO people VALUES ('annabel')",
		"CREATE TRIGGER objects BEFORE DELETE ON people FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = OLD.name, MYSQL_ERRNO = 1451")
	_, err := deleteMatches(t, s, matchOf(describe(t, s, "people"), "name", "annabel"), 1)
	check.Error(t, err, "SQLSTATE 45000")
	check.Equal(t, false, strings.Contains(err.Error(), "annabel"))
}

const conditionTables = `CREATE TABLE things (id int PRIMARY KEY, name varchar(9) COLLATE utf8mb4_general_ci, old varchar(9) CHARACTER SET latin1, state enum('2', '1'),
		big bigint unsigned, flag tinyint(1), bits bit(1), y year, day date NOT NULL, at timestamp NULL, KEY (y), KEY (day), KEY (at));
	INSERT IGNORE INTO things VALUES
		(1, 'José', 'é', '1', 9007199254740993, 7, 1, 2024, '0000-00-00', 0),
		(2, 'a%b', '?', '2', 9007199254740992, 0, 0, 1999, '2020-02-31', '2024-01-31 23:30:00'),
		(3, X'615C62', NULL, 'none', 18446744073709551615, 1, NULL, 0, '2020-01-01', NULL),
		(4, 'it''s ?', 'x', NULL, NULL, NULL, NULL, NULL, '2020-01-02', '2024-02-01 00:30:00');
	CREATE TABLE others (name varchar(9) COLLATE utf8mb4_general_ci, strict varchar(9) COLLATE utf8mb4_unicode_ci, n bigint);
	INSERT INTO others VALUES ('JOSE', 'a', 9007199254740992)`

func TestAConditionMeansTheSameForHotAndArchivedRows(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, conditionTables)
	file, _ := archived(t, s, "things")
	d := describe(t, s, "things")
	// A file that was written under another collation follows the table's.
	db.Exec("CREATE TABLE former LIKE things", "INSERT INTO former SELECT * FROM things", "ALTER TABLE former MODIFY name varchar(8) CHARACTER SET latin1 COLLATE latin1_bin")
	former, _ := archived(t, s, "former")
	for text, want := range map[string]string{
		"name = 'jose'":                       "1",
		`name = 'a\b' OR name = 'it''s ?'`:    "3 4",
		`name LIKE 'a\%b'`:                    "2",
		`name LIKE 'a\\b' OR name LIKE 'j_'`:  "3",
		"old <> 'E'":                          "2 4",
		"state = '1'":                         "1",
		"state NOT IN ('1', '2')":             "3",
		"big = '9007199254740992'":            "2",
		"big > 18446744073709551614":          "3",
		"flag":                                "1 3",
		"NOT flag":                            "2",
		"flag = 1":                            "3",
		"bits OR bits = 0":                    "1 2",
		"y = 24 OR y IN (99, 0)":              "3",
		"day IS NULL":                         "",
		"NOT (day IS NULL OR id = 4)":         "1 2 3",
		"day < '0001-01-01'":                  "1",
		"day > '2020-02-29'":                  "2",
		"at < '1960-01-01'":                   "1",
		"at >= '2024-02-01 01:00+01'":         "4",
		"name IN (SELECT name FROM @.others)": "1",
		"big NOT IN (SELECT n FROM @.others)": "1 3",
	} {
		t.Run(text, func(t *testing.T) {
			where := check.Must(condition.Parse(strings.ReplaceAll(text, "@", db.Name)))
			m := rds.ValueMatch{Selection: rds.Selection{Description: d, Where: check.Must(s.CheckCondition(t.Context(), where, d.Name))}}
			var hot ids
			check.NoError(t, s.ReadMatches(t.Context(), m, hot.add))
			check.SameItems(t, strings.Fields(want), hot, "hot")
			m.Named = columnsNamed(d.Columns, lists.Map(where.Columns(), func(name sqlname.Identifier) string { return string(name) }))
			for _, file := range []*rowfile.File{file, former} {
				var inFile ids
				m.Where = check.Must(s.CheckConditionOnFiles(t.Context(), where, d.Name, file.Columns))
				check.NoError(t, s.MatchFile(t.Context(), m, file, inFile.add))
				check.SameItems(t, strings.Fields(want), inFile, "archived")
			}
		})
	}

	for text, want := range map[string]string{
		"state <> '3'":                          "which has no such value",
		"name = 12":                             "write a text in single quotes",
		"big = '12abc'":                         "write a number",
		"old = '😀'":                             "write only characters that the column can hold",
		"name IN (SELECT strict FROM @.others)": "compare only columns of one collation",
		"name IN (SELECT n FROM @.others)":      "compare columns of one kind",
	} {
		_, err := s.CheckCondition(t.Context(), check.Must(condition.Parse(strings.ReplaceAll(text, "@", db.Name))), d.Name)
		check.Error(t, err, want)
	}

	where := check.Must(s.CheckCondition(t.Context(), check.Must(condition.Parse("name IN (SELECT name FROM "+db.Name+".others)")), d.Name))
	before := check.Must(s.ReadSubquery(t.Context(), where, s.table("others")))
	db.Exec("INSERT INTO others SELECT * FROM others")
	check.Equal(t, before, check.Must(s.ReadSubquery(t.Context(), where, s.table("others"))))
	db.Exec("UPDATE others SET name = 'ann' LIMIT 1")
	check.Equal(t, false, before == check.Must(s.ReadSubquery(t.Context(), where, s.table("others"))))
}

func TestALookupFindsWhatAQueryWould(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t, `CREATE TABLE things (id int, name varchar(9) COLLATE utf8mb4_general_ci, code varchar(9) COLLATE utf8mb4_bin, big bigint unsigned,
		wide decimal(65,3), span time(3), token binary(16), day date)`,
		`INSERT INTO things VALUES (1, 'José ', 'ab', 18446744073709551615, 1.5, '-01:02:00.5', X'1026baba6ccd780c95645b8c656024db', '0000-00-00'),
			(2, 'joseph', 'AB', 1, 15, '01:02:00.5', X'00', '2020-01-01')`)
	file, _ := archived(t, s, "things")
	for column, typed := range map[string]string{"name": "JOSE", "code": "ab ", "big": "18446744073709551615", "wide": "1.50", "span": "-1:02:00.500", "token": someUUID} {
		conditions := []rowfile.Condition{{Column: column, Values: []string{typed}}}
		check.Equal(t, true, check.Must(file.Summary().MayHold(conditions)), column)
		var found []string
		check.NoError(t, file.Find(conditions, func(row rowfile.Found) error {
			found = append(found, *row["id"]+" "+*row["day"])
			return nil
		}))
		check.Equal(t, []string{"1 0000-00-00"}, found, column)
	}
}
