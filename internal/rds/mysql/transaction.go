package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

// A transaction that has locked a table may lie idle for five minutes. Any other session may wait or idle for a day.
const (
	usualSettings = "foreign_key_checks = 1, innodb_lock_wait_timeout = 86400, lock_wait_timeout = 86400, wait_timeout = 86400"
	shortWaits    = "innodb_lock_wait_timeout = %[1]d, lock_wait_timeout = %[1]d, wait_timeout = 300"
)

// transaction may run no DDL but that of temporary tables, as any other commits it.
type transaction struct{ inspector }

func (s source) BeginUnrecorded(ctx context.Context) (rds.Tx, error) { return s.beginPlain(ctx) }

func (s source) beginPlain(ctx context.Context) (transaction, error) {
	return transaction{s.inspector}, s.conn.begin(ctx)
}

func (t transaction) Commit(ctx context.Context) error { return t.conn.commit(ctx) }

func (t transaction) Rollback(ctx context.Context) { t.conn.rollback(ctx) }

// LockTable takes a metadata lock, which keeps out a new column or trigger.
func (t transaction) LockTable(ctx context.Context, table sqlname.Relation, timeout time.Duration) error {
	return t.conn.lockTable(ctx, table, timeout)
}

// lockTable keeps the table's definition as it is until the transaction ends. The server counts timeouts in whole seconds.
func (c *conn) lockTable(ctx context.Context, table sqlname.Relation, timeout time.Duration) error {
	c.hasOwnSettings = true
	if _, err := c.exec(ctx, fmt.Sprintf("SET "+shortWaits, max(1, int64(math.Ceil(timeout.Seconds()))))); err != nil {
		return err
	}
	_, err := c.exec(ctx, "SELECT 1 FROM "+table.SQL()+" LIMIT 0")
	return err
}

func (c *conn) begin(ctx context.Context) error {
	if c.isInTransaction {
		return c.run(func() error { return errors.New("a second transaction would commit the one that is open") })
	}
	_, err := c.exec(ctx, "START TRANSACTION")
	c.isInTransaction = err == nil
	return err
}

func (c *conn) commit(ctx context.Context) error {
	if _, err := c.exec(ctx, "COMMIT"); err != nil {
		return err
	}
	c.leaveTransaction(ctx)
	return nil
}

// rollback ends the session if it fails, since the next START TRANSACTION would commit what is left.
func (c *conn) rollback(ctx context.Context) {
	if !c.isInTransaction {
		return
	}
	c.failure = nil
	if _, err := c.exec(ctx, "ROLLBACK"); err != nil {
		c.close()
		return
	}
	c.leaveTransaction(ctx)
}

func (c *conn) leaveTransaction(ctx context.Context) {
	c.isInTransaction = false
	c.endWork(ctx)
	if !c.hasOwnSettings {
		return
	}
	c.hasOwnSettings = false
	if _, err := c.exec(ctx, "SET "+usualSettings); err != nil {
		c.close()
	}
}

func (c *conn) inTransaction(ctx context.Context, work func() error) error {
	if err := c.begin(ctx); err != nil {
		return err
	}
	defer c.rollback(ctx)
	if err := work(); err != nil {
		return err
	}
	return c.commit(ctx)
}
