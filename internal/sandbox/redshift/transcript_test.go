package redshift_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/redshift"
)

var prompt = regexp.MustCompile(`^(([\w:]+)(?:/\d)?)> (.*)`)

// exchange is one statement of a transcript. "bob> sql" runs it as a user ("bob/2" is a second session)
// and indented lines continue it. Each "= a|b" is a row of its result; "! text" is part of its error.
type exchange struct {
	line               int
	session, user, sql string
	rows               []string
	failure            string
}

func readTranscript(t *testing.T, path string) []*exchange {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var exchanges []*exchange
	var last *exchange
	for i, line := range strings.Split(string(text), "\n") {
		switch match := prompt.FindStringSubmatch(line); {
		case match != nil:
			last = &exchange{line: i + 1, session: match[1], user: match[2], sql: match[3]}
			exchanges = append(exchanges, last)
		case strings.HasPrefix(line, " "):
			last.sql += line
		case strings.HasPrefix(line, "= "):
			last.rows = append(last.rows, line[2:])
		case strings.HasPrefix(line, "! "):
			last.failure = line[2:]
		case line != "" && !strings.HasPrefix(line, "#"):
			t.Fatalf("%s:%d: unreadable line", path, i+1)
		}
	}
	return exchanges
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			sessions := map[string]*redshift.Session{}
			for _, x := range readTranscript(t, path) {
				if sessions[x.session] == nil {
					sessions[x.session] = connect(t, target(t, x.user))
				}
				result, err := sessions[x.session].Exec(t.Context(), x.sql, nil)
				switch {
				case x.failure == "" && err != nil:
					t.Errorf("%s:%d: %v", path, x.line, err)
				case x.failure != "" && (err == nil || !strings.HasPrefix(err.Error(), "ERROR: ") || !strings.Contains(err.Error(), x.failure)):
					t.Errorf("%s:%d: got error %v, want %q", path, x.line, err, x.failure)
				case !slices.Equal(render(result), x.rows):
					t.Errorf("%s:%d: got rows %q, want %q", path, x.line, render(result), x.rows)
				}
			}
		})
	}
}

// A statement that stops short, wherever it does, must give an error or a result and never a panic.
func TestHalfTypedStatementsDoNoHarm(t *testing.T) {
	session := connect(t, target(t, "admin"))
	run(t, session, "CREATE TABLE t (a INT)")
	for _, sql := range []string{
		"CREATE TABLE u ( a INT DEFAULT 1 IDENTITY ( 1 , 1 ) , PRIMARY KEY ( a ) ) SORTKEY ( a )",
		"WITH c ( n ) AS ( SELECT TOP 1 DECODE ( a , 1 , 2 ) FROM t ) SELECT LISTAGG ( n , ',' ) WITHIN GROUP ( ORDER BY n ) FROM c",
		"SELECT NVL2 ( 1 , CAST ( 2 AS DECIMAL ( 3 , 1 ) ) , EXTRACT ( year FROM SYSDATE ) ) FROM ( public . t JOIN t x ON true )",
		"UNLOAD ( 'SELECT a FROM t' ) TO 's3://half/' IAM_ROLE default MAXFILESIZE 5 MB PARTITION BY ( a )",
		"CREATE VIEW v ( a ) AS SELECT 1 WITH NO SCHEMA BINDING",
		"ALTER TABLE t ADD COLUMN b VARCHAR ( 1 ) DEFAULT 'x'",
		"ATTACH MASKING POLICY p ON t ( a ) USING ( a ) TO ROLE r PRIORITY 1",
		"GRANT SELECT ( a ) ON TABLE t TO PUBLIC",
	} {
		words := strings.Fields(sql)
		for n := range len(words) + 1 {
			half := strings.Join(words[:n], " ")
			half += strings.Repeat(")", strings.Count(half, "(")-strings.Count(half, ")"))
			if _, err := session.Exec(t.Context(), half, nil); err != nil && !strings.HasPrefix(err.Error(), "ERROR: ") {
				t.Errorf("%s: %v", half, err)
			}
		}
	}
	wantRows(t, session, "SELECT COUNT(*) FROM t", "0")
}
