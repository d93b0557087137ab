package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

const innoDB = "InnoDB"

// The provider's own tables, which are in the session's database.
const (
	headsTable          sqlname.Identifier = "retention_archives"
	slicesTable         sqlname.Identifier = "retention_slices"
	trailTable          sqlname.Identifier = "retention_trail"
	recordsTable        sqlname.Identifier = "retention_records"
	privateRecordsTable sqlname.Identifier = "retention_private_records"
)

const recordColumns = "kind VARBINARY(64), name VARBINARY(3000), body LONGTEXT NOT NULL, PRIMARY KEY (kind, name)"

// ownColumns has keys as bytes, since every collation that both servers have ignores trailing spaces.
var ownColumns = map[sqlname.Identifier]string{
	headsTable: "source VARBINARY(600) PRIMARY KEY, format_version INT NOT NULL, token VARBINARY(64) NOT NULL, head LONGTEXT NOT NULL",
	slicesTable: `source VARBINARY(600), day DATE, run VARBINARY(128), state VARCHAR(32) NOT NULL, row_count BIGINT NOT NULL, row_sum VARCHAR(64) NOT NULL,
		bytes BIGINT NOT NULL, files_digest VARCHAR(128) NOT NULL, columns_digest VARCHAR(128) NOT NULL, storage_class VARCHAR(64) NOT NULL,
		verified_at DATETIME(6) NOT NULL, row_range TEXT NOT NULL, PRIMARY KEY (source, day, run)`,
	trailTable: `id BIGINT AUTO_INCREMENT PRIMARY KEY, client VARCHAR(64) NOT NULL, happened_at DATETIME(6) NOT NULL, table_name TEXT NOT NULL,
		action VARCHAR(64) NOT NULL, place VARCHAR(64) NOT NULL, first_period VARCHAR(32) NOT NULL, last_period VARCHAR(32) NOT NULL, periods LONGTEXT NOT NULL,
		row_count BIGINT NOT NULL, byte_count BIGINT NOT NULL, detail LONGTEXT NOT NULL, reference TEXT NOT NULL,
		via TEXT NOT NULL, database_user TEXT NOT NULL, aws_identity TEXT NOT NULL, KEY (happened_at)`,
	recordsTable:        recordColumns,
	privateRecordsTable: recordColumns,
}

var ownTables = slices.Sorted(maps.Keys(ownColumns))

func isOwnTable(table sqlname.Relation) bool {
	return slices.Contains(ownTables, table.Name) || strings.HasPrefix(string(table.Name), queue.MySQLPrefix)
}

// findOwnTables lists those that exist. They are made together, but someone may drop one, or change its engine.
func (i inspector) findOwnTables(ctx context.Context) ([]sqlname.Identifier, error) {
	names := joined(ownTables, func(name sqlname.Identifier) string { return literal(string(name)) })
	query := "SELECT TABLE_NAME, COALESCE(ENGINE, '') FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME IN (" + names + ")"
	var existing []sqlname.Identifier
	var name sqlname.Identifier
	var engine string
	err := i.conn.each(ctx, query, nil, []any{&name, &engine}, func() error {
		if engine != innoDB {
			return report.Problemf("Nothing is changed: the ledger's table %[1]s is not an InnoDB table, and so has no transactions. Run ALTER TABLE %[1]s ENGINE = InnoDB.", name)
		}
		existing = append(existing, name)
		return nil
	})
	return existing, err
}

// hasOwnTable fails for a table that the user may not read, so that a missing grant never passes for an empty table.
func (s source) hasOwnTable(ctx context.Context, name sqlname.Identifier) (bool, error) {
	_, err := s.conn.exec(ctx, "SELECT 1 FROM "+name.SQL()+" LIMIT 0")
	if isCode(err, noSuchTable) {
		return false, nil
	}
	return err == nil, s.explainDenial(err)
}

// createOwnTables makes them all at once, since the transaction that first needs one cannot: DDL would commit it.
func (s source) createOwnTables(ctx context.Context) error {
	existing, err := s.findOwnTables(ctx)
	if err != nil {
		return err
	}
	for _, name := range lists.Without(ownTables, existing) {
		create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", name.SQL(), ownColumns[name], innoDB)
		if _, err := s.conn.exec(ctx, create); err != nil {
			return fmt.Errorf("creating table %s: %w", name, s.explainDenial(err))
		}
	}
	return nil
}

func (i inspector) explainDenial(err error) error {
	if !isDenied(err) {
		return err
	}
	return fmt.Errorf("%w: grant this user CREATE, SELECT, INSERT, UPDATE and DELETE on database %s, or on each of its tables %s",
		err, i.conn.database, joined(ownTables, sqlname.Identifier.String))
}

// instant is a DATETIME(6) in UTC, or a DATE. The driver would send the zero time as a zero date.
type instant time.Time

const instantLayout = "2006-01-02 15:04:05.999999"

func (t instant) Value() (driver.Value, error) { return time.Time(t).UTC().Format(instantLayout), nil }

func (t *instant) Scan(value any) error {
	text, _ := value.([]byte)
	layout := instantLayout
	if !strings.Contains(string(text), " ") {
		layout = time.DateOnly
	}
	parsed, err := time.Parse(layout, string(text))
	*t = instant(parsed)
	return err
}
