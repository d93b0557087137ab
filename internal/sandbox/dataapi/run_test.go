package dataapi_test

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"

	"terraform-provider-retention/internal/sandbox/dataapi"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

var failingBatch = []string{"INSERT INTO t VALUES (1)", "SELECT * FROM missing", "INSERT INTO t VALUES (2)"}

func TestTransactionBatchRollsBackFinishedChildren(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)")
	d := c.runBatch(c.batchInput(failingBatch...))
	equal(t, statuses(d), "FAILED FINISHED FAILED ABORTED")
	contains(t, d.Error, "does not exist")
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "0")

	child := c.wait(d.SubStatements[0].Id)
	equal(t, child.Id, d.Id)
	equal(t, statuses(child), "FAILED FINISHED")
	equal(t, *child.SubStatements[0].Id, *d.Id+":1")
}

func TestAutoCommitBatchCarriesOnAfterAFailure(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)")
	in := c.batchInput(failingBatch...)
	in.ExecutionMode = "AUTO_COMMIT"
	equal(t, statuses(c.runBatch(in)), "FAILED FINISHED FAILED FINISHED")
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "2")
}

func TestBatchSharesItsParameters(t *testing.T) {
	c := newClient(t)
	in := c.batchInput("CREATE TABLE t (s VARCHAR(20))", "INSERT INTO t VALUES (:s), (:s)")
	in.Parameters = parameters("s", `O'Hara q:\in`)
	d := c.runBatch(in)
	equal(t, statuses(d), "FINISHED FINISHED FINISHED")
	equal(t, d.SubStatements[1].ResultRows, 2)
	equal(t, c.Value("SELECT DISTINCT s FROM t"), `O'Hara q:\in`)
}

func TestInjectedErrorRollsBackTheBatch(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)")
	c.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error {
		if sql.Index == 1 {
			return sandboxtest.ErrSerialization
		}
		return nil
	})
	d := c.runBatch(c.batchInput("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)"))
	equal(t, statuses(d), "FAILED FINISHED FAILED")
	contains(t, d.Error, "Serializable isolation violation")
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "0")
}

func TestCancelInterruptsAStatementThatWaitsForALock(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)", "CREATE TABLE locked (n INT)")
	c.Session().Exec("BEGIN", "LOCK locked")
	reached, release := c.hold("DELETE FROM locked")
	out, err := c.api.BatchExecuteStatement(t.Context(), c.batchInput("INSERT INTO t VALUES (1)", "DELETE FROM locked"))
	must(t, err)
	<-reached
	release()
	waiting, err := c.api.DescribeStatement(t.Context(), &redshiftdata.DescribeStatementInput{Id: out.Id, WaitTimeSeconds: aws.Int32(1)})
	must(t, err)
	equal(t, statuses(waiting), "STARTED FINISHED STARTED")

	cancel := &redshiftdata.CancelStatementInput{Id: out.Id}
	_, err = c.api.CancelStatement(t.Context(), cancel)
	must(t, err)
	equal(t, statuses(c.wait(out.Id)), "ABORTED FINISHED ABORTED")
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "0")

	_, err = c.api.CancelStatement(t.Context(), cancel)
	wantFault(t, err, "ValidationException", "already in ABORTED state")
}

func (c client) begin(keepAliveSeconds int32) (in func(sql string) *executeInput) {
	first := c.input("BEGIN")
	first.SessionKeepAliveSeconds = &keepAliveSeconds
	session := c.run(first).SessionId
	return func(sql string) *executeInput { return &executeInput{Sql: &sql, SessionId: session} }
}

func TestNothingOutlivesAStatementWithoutASession(t *testing.T) {
	c := newClient(t)
	d := c.run(c.input("CREATE TEMP TABLE scratch (n INT)"))
	equal(t, statuses(d), "FINISHED")
	equal(t, d.SessionId, nil)
	contains(t, c.run(c.input("SELECT * FROM scratch")).Error, "does not exist")
}

func TestSessionKeepsAFailedTransactionUntilItEnds(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)")
	in := c.begin(600)
	equal(t, statuses(c.run(in("INSERT INTO t VALUES (1)"))), "FINISHED")
	c.run(in("SELECT * FROM missing"))
	contains(t, c.run(in("SELECT 1")).Error, "current transaction is aborted")
	equal(t, statuses(c.run(in("COMMIT"))), "FINISHED")
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "0")
}

func TestSessionHasNoQueue(t *testing.T) {
	c := newClient(t)
	in := c.begin(600)
	c.hold("SELECT 1")
	c.submit(in("SELECT 1"))
	_, err := c.api.ExecuteStatement(t.Context(), in("SELECT 2"))
	wantFault(t, err, "ValidationException", "Session is not available")
}

func TestIdleSessionEndsAndRollsBack(t *testing.T) {
	c := newClient(t)
	c.Exec("CREATE TABLE t (n INT)")
	in := c.begin(600)
	c.run(in("LOCK t"))
	last := in("INSERT INTO t VALUES (1)")
	last.SessionKeepAliveSeconds = aws.Int32(1)
	equal(t, statuses(c.run(last)), "FINISHED")

	equal(t, c.Value("SELECT COUNT(*) FROM t"), "0") // waits for the session's lock
	_, err := c.api.ExecuteStatement(t.Context(), in("COMMIT"))
	wantFault(t, err, "ValidationException", "Session is not available")
}
