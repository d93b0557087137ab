package dataapi

import (
	"cmp"
	"context"
	"fmt"

	"terraform-provider-retention/internal/sandbox/redshift"
)

// run executes a statement's elements and returns the first failure.
func (s *Server) run(ctx context.Context, conn *redshift.Session, st *statement) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(st.cancelled, cancel)()

	s.mu.Lock()
	st.session.pid = conn.PID()
	st.moveTo(started)
	s.mu.Unlock()

	if st.mode == modeTransaction {
		err := s.runTransaction(ctx, conn, st)
		if err != nil {
			rollBack(ctx, conn)
		}
		return err
	}
	var first error
	for i := range st.elements { // AUTO_COMMIT carries on after a failure
		first = cmp.Or(first, s.runElement(ctx, conn, st, i))
	}
	return first
}

func (s *Server) runTransaction(ctx context.Context, conn *redshift.Session, st *statement) error {
	if _, err := conn.Exec(ctx, "BEGIN", nil); err != nil {
		return err
	}
	for i := range st.elements {
		if err := s.runElement(ctx, conn, st, i); err != nil {
			return err
		}
	}
	// A cancel that arrives now has lost: interrupting COMMIT could report ABORTED for committed work.
	_, err := conn.Exec(context.WithoutCancel(ctx), "COMMIT", nil)
	return err
}

func (s *Server) runElement(ctx context.Context, conn *redshift.Session, st *statement, i int) error {
	e := st.elements[i]
	s.mu.Lock()
	e.moveTo(started)
	s.mu.Unlock()

	result, err := s.execute(ctx, conn, st, i)

	s.mu.Lock()
	defer s.mu.Unlock()
	e.result = result
	e.settle(err, st.cancelled.Err() != nil)
	return err
}

func (s *Server) execute(ctx context.Context, conn *redshift.Session, st *statement, i int) (redshift.Result, error) {
	sql := SQL{Text: st.elements[i].sql, Target: st.session.address.target(st.owner), Batch: st.sqls(), Index: i}
	for _, hook := range s.hooks.In(st.owner.AccessKey) {
		if err := hook(ctx, sql); err != nil {
			// An injected error must spoil an open transaction, as a real one would.
			_, _ = conn.Exec(context.WithoutCancel(ctx), "SELECT 1/0", nil)
			return redshift.Result{}, err
		}
	}
	if err := cmp.Or(st.cancelled.Err(), ctx.Err()); err != nil {
		return redshift.Result{}, err
	}
	values := map[string]string{}
	for _, p := range st.parameters {
		values[p.Name] = p.Value
	}
	result, err := conn.Exec(ctx, sql.Text, values)
	if err != nil {
		return redshift.Result{}, err
	}
	for _, row := range result.Rows {
		if size := rowBytes(row); size > maxRowBytes {
			return redshift.Result{}, fmt.Errorf("ERROR: Packet for query is too large (%d > %d)", size, maxRowBytes)
		}
	}
	return result, nil
}

func rowBytes(row []*string) (size int64) {
	for _, value := range row {
		if value != nil {
			size += int64(len(*value))
		}
	}
	return size
}
