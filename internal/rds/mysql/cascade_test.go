package mysql

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	sandbox "terraform-provider-retention/internal/sandbox/mysql"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// The child's key refers to a second index, so its insert takes no lock that a lock on the parent's row would wait for.
func TestAChildThatArrivesUnderADeleteKeepsItsParent(t *testing.T) {
	t.Parallel()
	purge := func(t *testing.T, s source, keys []rds.Reference) error {
		rows := selectionOf(t, s)
		rows.Guards = lists.Filter(keys, func(key rds.Reference) bool { return key.Cascades || key.IsToItself() })
		return deleteMayDay(t, s, rows)
	}
	erase := func(t *testing.T, s source, keys []rds.Reference) error {
		m := matchOf(describe(t, s, "t"), "id", "1")
		m.Obstacles = []rds.Obstacle{{Path: keys}}
		_, err := deleteMatches(t, s, m, 10)
		return err
	}
	for name, c := range map[string]struct {
		remove           func(*testing.T, source, []rds.Reference) error
		onDelete, change string
		want             error
	}{
		"a purge":                     {remove: purge, onDelete: "CASCADE"},
		"a purge with its own checks": {remove: purge, onDelete: "RESTRICT", change: ", ADD next INT, ADD FOREIGN KEY (next) REFERENCES t (id)", want: rds.ErrReferenced},
		"an erasure":                  {remove: erase, onDelete: "CASCADE"},
		"an erasure with no key":      {remove: erase, onDelete: "CASCADE", change: ", DROP PRIMARY KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, db := newSource(t, createDue, fillDue, "ALTER TABLE t ADD code INT UNIQUE"+c.change, "UPDATE t SET code = 10 * id",
				"CREATE TABLE child (code INT, FOREIGN KEY (code) REFERENCES t (code) ON DELETE "+c.onDelete+")")
			keys := check.Must(s.References(t.Context(), s.table("t")))
			application := db.Session()
			application.Exec("BEGIN", "INSERT INTO child VALUES (10)")
			var removal errgroup.Group
			removal.Go(func() error { return c.remove(t, s, keys) })
			application.AwaitWaiter()
			application.Exec("COMMIT")
			check.ErrorIs(t, removal.Wait(), c.want)
			check.Equal(t, [][]string{{"1"}}, db.Query("SELECT id FROM t JOIN child USING (code)"))

			db.Exec("DELETE FROM child")
			check.NoError(t, c.remove(t, s, keys))
			check.Equal(t, nil, slices.Concat(db.Query("SELECT id FROM t WHERE id = 1")...))
		})
	}
}

func TestAnIndexThatCannotBeLockedStopsADelete(t *testing.T) {
	t.Parallel()
	hidden := "INVISIBLE"
	if sandbox.IsMariaDB() {
		hidden = "IGNORED"
	}
	s, _ := newSource(t, createDue, fillDue, "ALTER TABLE t ADD code INT UNIQUE",
		"CREATE TABLE child (code INT, FOREIGN KEY (code) REFERENCES t (code) ON DELETE CASCADE)", "ALTER TABLE t ALTER INDEX code "+hidden)
	rows := selectionOf(t, s)
	rows.Guards = check.Must(s.References(t.Context(), rows.Name))
	check.Error(t, deleteMayDay(t, s, rows), "make it visible")
}

func TestACascadeIsFoundWhateverTheNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("注", 21)
	for database, table := range map[string]string{"aux": "t", long: long} {
		db := sandboxtest.NewMySQL(t, database)
		db.Exec("CREATE TABLE "+table+" (id INT PRIMARY KEY)", "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES "+table+" (id) ON DELETE CASCADE)")
		s := openAs(t, db, db.User)
		keys := check.Must(s.References(t.Context(), s.table(sqlname.Identifier(table))))
		check.Equal(t, []sqlname.Relation{s.table("child")}, lists.Map(cascading(keys), func(key rds.Reference) sqlname.Relation { return key.From }), database)
	}
}
