package mysql

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// restoration is one load, as the engine makes it.
type restoration struct {
	into sqlname.Identifier
	key  []string
	// isOwn makes the table first.
	isOwn bool
}

// run commits only if the table has stored the very rows of the files.
func (r restoration) run(t *testing.T, s source, files ...*rowfile.File) (inserted int64, isExact bool, err error) {
	t.Helper()
	ctx := t.Context()
	tx := check.Must(s.beginPlain(ctx))
	defer tx.Rollback(ctx)
	var want rowfile.Fingerprint
	var versions []rowfile.Column
	for _, file := range files {
		check.NoError(t, file.Each(want.Add))
		versions = rowfile.Versions(versions, file.Columns)
	}
	if r.isOwn && len(describe(t, s, r.into).Columns) == 0 {
		check.NoError(t, tx.CreateTable(ctx, s.table(r.into), versions))
	}
	for _, file := range files[1:] {
		check.NoError(t, tx.Stage(ctx, file))
	}
	stored, inserted, err := tx.Insert(ctx, describe(t, s, r.into), files[0], r.key, r.isOwn)
	if err != nil || stored != want {
		return 0, false, err
	}
	return inserted, true, tx.Commit(ctx)
}

func (r restoration) must(t *testing.T, s source, files ...*rowfile.File) int64 {
	t.Helper()
	inserted, isExact, err := r.run(t, s, files...)
	check.NoError(t, err)
	check.Equal(t, true, isExact, "the table has the archived rows")
	return inserted
}

// storedBytes spells every row by other means than valueSQL.
func storedBytes(db *sandboxtest.Database, table string, columns []rowfile.Column) []string {
	spelt := lists.Map(columns, func(c rowfile.Column) string {
		switch name := nameOf(c); {
		case hasMembers(c):
			return "CAST(" + name + " AS UNSIGNED)"
		case c.Form == rowfile.Real:
			return "CAST(" + name + " AS DOUBLE)"
		case c.BaseType() == "json":
			return fmt.Sprintf("CONCAT(%[1]s, %[1]s = CAST(CAST(%[1]s AS CHAR) AS JSON))", name)
		default:
			return "HEX(CAST(" + name + " AS BINARY))"
		}
	})
	rows := db.Query("SELECT CONCAT_WS('|', COALESCE(" + strings.Join(spelt, ", 'null'), COALESCE(") + ", 'null')) FROM " + table)
	return lists.Map(rows, func(row []string) string { return row[0] })
}

func TestEveryTypeIsRestoredAsItWasStored(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, append(everyType("things"), "CREATE TABLE alike LIKE things")...)
	file, fingerprint := archived(t, s, "things")
	for _, r := range []restoration{{into: "alike"}, {into: "own", isOwn: true}} {
		check.Equal(t, fingerprint.Rows, r.must(t, s, file))
		check.SameItems(t, storedBytes(db, "things", file.Columns), storedBytes(db, string(r.into), file.Columns))
		check.Equal(t, file.Columns, describe(t, s, r.into).Columns[:len(file.Columns)])
	}
	check.Equal(t, len(file.Columns), len(db.Query("SELECT * FROM own")[0]))
}

func TestSoakARowLargerThanAPacket(t *testing.T) {
	t.Parallel()
	if os.Getenv("RETENTION_SOAK") == "" {
		t.Skip("it moves 100 MiB; make soak runs it")
	}
	const half = "@@max_allowed_packet DIV 2 + 1"
	s, db := newSource(t, "CREATE TABLE things (raw longblob, body longtext, old longtext CHARACTER SET latin1)")
	db.Exec("INSERT INTO things VALUES ('a', 'b', 'c'), (REPEAT(X'FF', " + half + "), REPEAT('x', " + half + "), NULL)")
	file, _ := archived(t, s, "things")
	check.Equal(t, 2, restoration{into: "own", isOwn: true}.must(t, s, file))

	// In UTF-8 this is longer than a packet. MySQL sends it, and MariaDB would give NULL in its place.
	db.Exec("UPDATE things SET old = REPEAT(_latin1 X'E9', " + half + ") WHERE body = 'b'")
	var characters int
	err := s.conn.readRows(t.Context(), file.Columns[2:], "FROM things WHERE body = 'b'", func(row rowfile.Row) error {
		characters = bytes.Count(row, []byte("é"))
		return nil
	})
	if s.conn.isMariaDB {
		check.Error(t, err, "column old has a value that is too long")
		return
	}
	check.NoError(t, err)
	check.Equal(t, [][]string{{fmt.Sprint(characters)}}, db.Query("SELECT "+half))
}

func TestAVectorIsRestored(t *testing.T) {
	t.Parallel()
	s, _ := newSource(t)
	if _, err := s.conn.exec(t.Context(), "CREATE TABLE things (v vector(2))"); err != nil {
		t.Skip("VECTOR needs MySQL 9 or MariaDB 11.7")
	}
	check.Must(s.conn.exec(t.Context(), "INSERT INTO things VALUES (X'0000803F000020C0')"))
	file, _ := archived(t, s, "things")
	check.Equal(t, "binary", file.Columns[0].HiveType())
	check.Equal(t, 1, restoration{into: "own", isOwn: true}.must(t, s, file))
}

func TestARestoreKeepsZeroIDsAndLeavesGeneratedColumnsToTheTable(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE things (id int AUTO_INCREMENT PRIMARY KEY, n int INVISIBLE, twice int AS (n * 2) STORED)",
		"INSERT INTO things (id, n) VALUES (0, 1), (5, 2)")
	file, _ := archived(t, s, "things")
	db.Exec("DELETE FROM things")
	restoration{into: "things"}.must(t, s, file)
	check.Equal(t, [][]string{{"0", "1", "2"}, {"5", "2", "4"}}, db.Query("SELECT id, n, twice FROM things ORDER BY id"))

	_, _, err := restoration{into: "things"}.run(t, s, file)
	check.Error(t, err, "the same value as another row in the unique key", "PRIMARY")
	check.Equal(t, false, strings.Contains(err.Error(), "'0'"))
}

func TestARestoreSeesWhatATableWouldAlter(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE things (id int, price decimal(6,2), at datetime(3), label varchar(9))",
		"INSERT INTO things VALUES (1, 1.25, '2020-01-01 00:00:00.5', 'a '), (2, 2, '2020-01-01', 'b')")
	file, _ := archived(t, s, "things")
	const columns = "id int, price decimal(6,2), at datetime(3), label varchar(9)"
	changed := func(old, now string) string {
		return "CREATE TABLE %[1]s (" + strings.Replace(columns, old, now, 1) + ")"
	}
	for name, c := range map[sqlname.Identifier]struct {
		setUp   string
		isExact bool
	}{
		"widened":  {"CREATE TABLE %[1]s (id bigint unsigned PRIMARY KEY, price decimal(9,4), at datetime(6), label text CHARACTER SET latin1)", true},
		"twins":    {changed("", "") + "; CREATE INDEX at ON %[1]s (at); INSERT INTO %[1]s SELECT * FROM things", true},
		"rounded":  {changed("(6,2)", "(6,1)"), false},
		"coarser":  {changed("datetime(3)", "datetime"), false},
		"trimmed":  {changed("varchar", "char"), false},
		"computed": {changed("label varchar(9)", "label varchar(9) AS ('b')"), false},
		// The table has the very rows already, so only their number shows that these are altered.
		"triggered": {changed("", "") + "; INSERT INTO %[1]s SELECT * FROM things; CREATE TRIGGER alters BEFORE INSERT ON %[1]s FOR EACH ROW SET NEW.price = 2", false},
	} {
		db.Exec(fmt.Sprintf(c.setUp, name))
		_, isExact, err := restoration{into: name}.run(t, s, file)
		check.NoError(t, err)
		check.Equal(t, c.isExact, isExact, string(name))
	}
}

func TestAnInvalidEnumIsFoundAgainByItsIndex(t *testing.T) {
	t.Parallel()
	s, db := newSource(t)
	for _, members := range []string{"'a', 'b'", "'a', ''"} {
		db.Exec("DROP TABLE IF EXISTS things", "CREATE TABLE things (state enum("+members+") PRIMARY KEY)", "INSERT IGNORE INTO things VALUES (0), (1), (2)")
		file, _ := archived(t, s, "things")
		db.Exec("DELETE FROM things")
		check.Equal(t, 3, restoration{into: "things"}.must(t, s, file))
	}
}

func TestARestoreLeavesOutOnlyTheKeysThatTheTableHas(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE things (code varchar(9) COLLATE utf8mb4_general_ci, n bigint, version int)",
		"INSERT INTO things VALUES ('a', 1, 1), ('e', 1, 1), ('x', 9007199254740993, 1), (NULL, 1, 1)")
	file, _ := archived(t, s, "things")
	db.Exec("DELETE FROM things", "INSERT INTO things VALUES ('a', 1, 2), ('É', 1, 2), ('x', 9007199254740992, 2), (NULL, 1, 2)")
	check.Equal(t, 3, restoration{into: "things", key: []string{"n", "code"}}.must(t, s, file))
	check.Equal(t, [][]string{{"2"}}, db.Query("SELECT version FROM things WHERE code = 'a'"))
}

func TestRowsThatReferToEachOtherAreRestoredInAnyOrder(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, "CREATE TABLE owners (id int PRIMARY KEY)", "INSERT INTO owners VALUES (1)",
		"CREATE TABLE things (id int PRIMARY KEY, next int, owner int, FOREIGN KEY (next) REFERENCES things (id), FOREIGN KEY (owner) REFERENCES owners (id))",
		"SET foreign_key_checks = 0; INSERT INTO things VALUES (1, 2, 1), (3, NULL, NULL)")
	first, _ := archived(t, s, "things")
	db.Exec("SET foreign_key_checks = 0; DELETE FROM things; INSERT INTO things VALUES (2, 1, 1)")
	second, _ := archived(t, s, "things")
	db.Exec("DELETE FROM things")
	s = withDocumentedGrants(t, db, "things", "owners")
	r := restoration{into: "things"}

	_, _, err := r.run(t, s, first)
	check.ErrorIs(t, err, rds.ErrReferenced)
	db.Exec("DELETE FROM owners")
	_, _, err = r.run(t, s, first, second)
	check.ErrorIs(t, err, rds.ErrReferenced)

	db.Exec("INSERT INTO owners VALUES (1)")
	check.Equal(t, 3, r.must(t, s, first, second))
	_, err = s.conn.exec(t.Context(), "DELETE FROM owners")
	check.ErrorIs(t, err, rds.ErrReferenced)
}

func TestARestoresOwnTableHoldsTheTextsOfEveryFile(t *testing.T) {
	t.Parallel()
	s, db := newSource(t, `CREATE TABLE things (state enum('new', 'old'), grown enum('a\\b'), label varchar(9) CHARACTER SET sjis, mood enum('😀'))`,
		"INSERT IGNORE INTO things VALUES ('old', 1, X'8540', 1), ('none', 1, 'long text', 1)")
	older, _ := archived(t, s, "things")
	db.Exec("DELETE FROM things", `ALTER TABLE things MODIFY state enum('new'), MODIFY grown enum('a\\b', 'c'), MODIFY label varchar(2) CHARACTER SET utf8mb4`)
	newer, _ := archived(t, s, "things")
	check.NoError(t, transaction{s.inspector}.CreateTable(t.Context(), s.table("own"), rowfile.Versions(older.Columns, newer.Columns)))
	restoration{into: "own", isOwn: true}.must(t, s, older)
	check.Equal(t, [][]string{{"", `a\b`, "long text", "😀"}, {"old", `a\b`, "?", "😀"}}, db.Query("SELECT * FROM own ORDER BY state"))
	check.Equal(t, []string{`a\b`, "c"}, membersOf(describe(t, s, "own").Columns[1]))
}

func TestATypeFromAFileStaysAType(t *testing.T) {
	for _, c := range []rowfile.Column{
		{Type: "int, extra int", Dialect: rowfile.MySQL},
		{Type: "text CHARACTER SET a b COLLATE a b", Collation: "a b", Dialect: rowfile.MySQL},
		{Type: "integer"},
	} {
		_, err := typeSQL(c)
		check.Error(t, err, "none of MySQL's")
	}
	check.Equal(t, "enum('a''b', 'c')", check.Must(typeSQL(rowfile.Column{Type: "enum('a''b'), extra int, ('c')", Dialect: rowfile.MySQL})))
}
