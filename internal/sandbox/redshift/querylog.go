package redshift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// logRetention is how long Redshift remembers a statement.
const logRetention = 7 * 24 * time.Hour

// queryLog is a warehouse's clock and its memory of statements. The views over it are in sql/8_history.sql.
type queryLog struct {
	mu           sync.Mutex
	entries      []logEntry
	lastID       int
	shift        time.Duration
	shifted      bool
	multiAZ      bool
	unrestricted map[string]bool     // the users with SYSLOG ACCESS UNRESTRICTED
	added        map[string][]string // more select items, by view
}

type logEntry struct {
	ID       int         `json:"id"`
	User     string      `json:"user"`
	PID      int64       `json:"pid"`
	Database string      `json:"database"`
	Kind     string      `json:"kind"`
	Status   string      `json:"status"`
	Error    string      `json:"error"`
	SQL      string      `json:"sql"`
	Started  time.Time   `json:"started"`
	Ended    time.Time   `json:"ended"`
	Rows     int64       `json:"rows"`
	Tables   [][2]string `json:"tables"`

	// loggedAt is when the views stop showing it as running.
	loggedAt time.Time
}

// Query is a SELECT for LogQuery.
type Query struct {
	SQL            string
	Started, Ended time.Time
	// Delay is how long after its end the query still shows as running.
	Delay time.Duration
	// Scans names the tables that it read, each as schema.name.
	Scans []string
}

// LogQuery makes the system views show a query by the target's user, without running it.
func (e *Engine) LogQuery(t Target, q Query) {
	entry := logEntry{
		User: t.User, Database: t.Database, Kind: "SELECT", Status: "success", SQL: q.SQL,
		Started: q.Started.UTC(), Ended: q.Ended.UTC(), loggedAt: q.Ended.Add(q.Delay),
	}
	for _, table := range q.Scans {
		schema, name, _ := strings.Cut(table, ".")
		entry.Tables = append(entry.Tables, [2]string{schema, name})
	}
	e.logOf(t).add(entry)
}

// SetMultiAZ makes a cluster a Multi-AZ deployment, which has only the SYS views.
func (e *Engine) SetMultiAZ(t Target) {
	log := e.logOf(t)
	log.mu.Lock()
	defer log.mu.Unlock()
	log.multiAZ = true
}

func (l *queryLog) isMultiAZ() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.multiAZ
}

// SetClock moves the clock of a warehouse's GETDATE and system views, which runs on from there.
func (e *Engine) SetClock(t Target, now time.Time) {
	l := e.logOf(t)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shift, l.shifted = time.Until(now), true
}

// AddSystemColumn gives a view of past statements another column, as a Redshift release may.
// The item is PostgreSQL, such as "'x'::char(8) AS origin".
func (e *Engine) AddSystemColumn(t Target, view, selectItem string) {
	l := e.logOf(t)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added[view] = append(l.added[view], selectItem)
}

func (e *Engine) logOf(t Target) *queryLog {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.warehouse(t).log
}

func newQueryLog() *queryLog {
	return &queryLog{unrestricted: map[string]bool{}, added: map[string][]string{}}
}

func (l *queryLog) now() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Add(l.shift).UTC()
}

func (l *queryLog) add(entry logEntry) {
	horizon := l.now().Add(-logRetention)
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.entries) > 0 && l.entries[0].Ended.Before(horizon) {
		l.entries = l.entries[1:]
	}
	l.lastID++
	entry.ID, entry.Tables = l.lastID, append([][2]string{}, entry.Tables...)
	l.entries = append(l.entries, entry)
}

func (l *queryLog) forget(database string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := slices.DeleteFunc(l.entries, func(entry logEntry) bool { return entry.Database == database })
	l.entries = slices.Clone(kept) // This frees the room of the others.
}

// handOver gives the log, as it stands, to the views for the rest of the transaction.
func (l *queryLog) handOver(ctx context.Context, c *conn) error {
	now := l.now()
	l.mu.Lock()
	visible := []logEntry{}
	for _, entry := range l.entries {
		if entry.loggedAt.After(now) {
			entry.Status, entry.Ended = "running", now
		}
		if !entry.Started.After(now) && entry.Ended.After(now.Add(-logRetention)) {
			visible = append(visible, entry)
		}
	}
	users := slices.AppendSeq([]string{}, maps.Keys(l.unrestricted))
	l.mu.Unlock()
	statements, statementsErr := json.Marshal(visible)
	unrestricted, usersErr := json.Marshal(users)
	if err := errors.Join(statementsErr, usersErr); err != nil {
		return err
	}
	return c.exec(ctx, "SET LOCAL redshift.statements TO "+dialect.Literal(string(statements)),
		"SET LOCAL redshift.unrestricted TO "+dialect.Literal(string(unrestricted)))
}

// shiftClock costs a warehouse whose clock has never moved nothing.
func (s *Session) shiftClock(ctx context.Context) error {
	s.log.mu.Lock()
	shift, shifted := s.log.shift, s.log.shifted
	s.log.mu.Unlock()
	if !shifted || s.conn.TxStatus() == 'E' {
		return nil
	}
	return s.conn.exec(ctx, setSQL("redshift.clock_shift", fmt.Sprintf("%f seconds", shift.Seconds())))
}

// record logs a statement that has ended.
func (st *statement) record(tokens syntax.Tokens, started time.Time, err error) {
	entry := logEntry{
		User: st.target.User, PID: st.PID(), Database: st.target.Database, Kind: kindOf(tokens.At(0)), Status: "success",
		SQL: strings.ReplaceAll(st.text, "\x00", ""), Started: started, Ended: st.log.now(), Rows: max(0, st.result.RowsAffected),
	}
	switch {
	case err != nil:
		entry.Status, entry.Error = "failed", reword(err).Error()
	case tokens.At(0).Is("vacuum"):
		st.scanned = vacuumed(tokens)
	case tokens.At(0).Is("create", "alter") && tokens.At(1).Is("user"):
		st.log.noteAccess(tokens.At(2).Text, tokens.At(tokens.Index("syslog")+2))
	}
	for _, table := range st.scanned {
		entry.Tables = append(entry.Tables, [2]string{cmp.Or(table.Schema, "public"), table.Table})
	}
	st.scanned = nil
	st.log.add(entry)
}

func (l *queryLog) noteAccess(user string, level syntax.Token) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if level.Is("unrestricted") {
		l.unrestricted[user] = true
	} else if level.Is("restricted") {
		delete(l.unrestricted, user)
	}
}

func kindOf(first syntax.Token) string {
	switch {
	case first.Is("select", "with") || first.Kind == syntax.Group:
		return "SELECT"
	case first.Is("insert", "update", "delete", "copy", "unload"):
		return strings.ToUpper(first.Text)
	case first.Is("create", "alter", "drop"):
		return "DDL"
	}
	return "UTILITY"
}

// vacuumed finds the table that a VACUUM names.
func vacuumed(tokens syntax.Tokens) []dialect.Name {
	tokens = tokens[1:tokens.Index("to", "boost")]
	last := len(tokens) - 1
	switch {
	case last < 0 || tokens[last].Is("full", "only", "reindex", "recluster"):
		return nil
	case tokens.At(last - 1).Is("."):
		return []dialect.Name{{Schema: tokens.At(last - 2).Text, Table: tokens[last].Text}}
	}
	return []dialect.Name{{Table: tokens[last].Text}}
}

func isLogView(name string) bool {
	return name == "svv_user_info" || strings.HasPrefix(name, "sys_") || isProvisionedOnly(name)
}

func isProvisionedOnly(view string) bool {
	return strings.HasPrefix(view, "stl_") || strings.HasPrefix(view, "svl_")
}

// logView resolves a view over the log. Serverless and Multi-AZ refuse the older ones as they would a lack of rights.
func (p *plan) logView(name string) string {
	p.computeNodes = true
	if isProvisionedOnly(name) && (p.target.Workgroup != "" || p.log.isMultiAZ()) {
		p.Fail(fmt.Errorf("permission denied for relation %s", name))
	}
	p.steps = append(p.steps, func(ctx context.Context, c *conn) error {
		if p.describeOnly {
			return nil
		}
		return p.log.handOver(ctx, c)
	})
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return fmt.Sprintf("(SELECT %s FROM %s.%s)", strings.Join(append([]string{"*"}, p.log.added[name]...), ", "), dialect.Shims, name)
}
