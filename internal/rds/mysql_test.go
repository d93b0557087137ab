package rds_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// mysqlWorld is on MySQL in make test too.
func mysqlWorld(t *testing.T, setUp ...string) *world {
	t.Helper()
	return worldOn(t, sandboxtest.NewMySQLInstance(t), setUp...)
}

// These take turns, and so share one server.
func TestMySQL(t *testing.T) {
	t.Parallel()
	t.Run("an insert and an update between the copy and the purge", func(t *testing.T) {
		w := mysqlWorld(t, createIssuance, addKey, fillIssuance)
		w.copy()
		check.NoError(t, w.purgeAgainst("INSERT INTO issuance VALUES (6, '2025-05-01 08:00Z', 'late'); UPDATE issuance SET note = 'new' WHERE id = 1"))
		w.wantHot("5:e")
		w.wantEachRowOnce("1:new", "2:null", "3:", "4:d", "5:e", "6:late")
	})
	t.Run("a cascade that the user cannot see", func(t *testing.T) {
		w := mysqlWorld(t, createIssuance, addKey, fillIssuance, "CREATE USER archiver; GRANT ALL ON public.* TO archiver",
			"CREATE DATABASE billing; CREATE TABLE billing.claims (id int REFERENCES public.issuance (id) ON DELETE CASCADE); INSERT INTO billing.claims VALUES (1)")
		w.client.Database.User = "archiver"
		check.Error(t, w.apply(), "GRANT PROCESS ON *.* TO 'archiver'@'%'")
		w.db.Exec("GRANT PROCESS ON *.* TO archiver")
		check.Error(t, w.apply(), "on billing.claims would delete or change rows")
		w.wantHot(allRows...)
	})
	t.Run("a lock timeout after the ledger has changed", func(t *testing.T) {
		w := mysqlWorld(t, createIssuance, addKey, fillIssuance)
		w.client.LockTimeout = 1
		w.db.Session().Exec("BEGIN", "SELECT * FROM issuance WHERE id = 1 FOR UPDATE")
		check.Error(t, w.apply(), "2025-05-01")
		w.wantHot("1:a", "2:null", "5:e")
		w.wantEachRowOnce(allRows...)
	})
	for name, arrives := range map[string]bool{"a COMMIT that is lost": false, "a COMMIT whose answer is lost": true} {
		t.Run(name, func(t *testing.T) {
			w := mysqlWorld(t)
			w.client.Database.Host = loseOneCommit(t, w.db.Host, `DELETE "public"."issuance"`, 1, arrives)
			check.Error(t, w.apply(), "purging 2025-05-01")
			check.Equal(t, arrives, len(w.archived(ledger.Purged)) > 0, "whether the first file is purged")
			w.wantEachRowOnce(allRows...)
			w.converge()
			w.wantHot("5:e")
			w.wantEachRowOnce(allRows...)
		})
	}
	t.Run("drop_partition", func(t *testing.T) {
		w := mysqlWorld(t)
		w.table().Purge = rds.PurgeDropPartition
		_, err := w.inspect()
		check.Error(t, err, `purge = "delete"`)
	})
	t.Run("the documented grants", func(t *testing.T) {
		w := mysqlWorld(t, createIssuance, fillIssuance, "CREATE USER archiver")
		w.grantAsDocumented("archiver")
		w.client.Database.User = "archiver"
		w.converge()
		w.wantHot("5:e")
		check.NoError(t, w.restore(restoreOfMay("")))
		w.wantHot(allRows...)
	})
}

func (w *world) grantAsDocumented(user string) {
	script := string(check.Must(os.ReadFile("../../examples/permissions/mysql.sql")))
	for line := range strings.Lines(strings.NewReplacer("shop.orders", "issuance", "shop.", "public.", "archiver", user).Replace(script)) {
		if strings.HasPrefix(line, "GRANT") {
			w.db.Exec(line)
		}
	}
}

func TestSweepLostCommitsInMySQL(t *testing.T) {
	if !sandboxtest.OnlyMySQL() {
		t.Skip("It is left to make test-mysql.")
	}
	t.Parallel()
	for nth, isLost := int32(1), true; isLost; nth++ {
		for _, arrives := range []bool{false, true} {
			t.Run(fmt.Sprint(nth, arrives), func(t *testing.T) {
				w := mysqlWorld(t)
				w.client.Database.Host = loseOneCommit(t, w.db.Host, "retention_archives SET", nth, arrives)
				isLost = w.apply() != nil
				check.Equal(t, true, isLost || nth > 10, "whether the first commits can be lost")
				eachRowOnce(w)
				w.converge()
				w.wantHot("5:e")
				eachRowOnce(w)
				check.Equal(t, [][]string{{"purge", "4"}}, w.db.Query("SELECT action, sum(row_count) FROM retention.trail GROUP BY 1"), "the audit trail")
			})
		}
	}
}

// loseOneCommit gives a socket that leads to the server's. It breaks at the nth COMMIT of a transaction that has sent some text: before that arrives, or just after.
func loseOneCommit(t *testing.T, socket, after string, nth int32, arrives bool) string {
	folder := check.Must(os.MkdirTemp("", "relay")) // The path of a socket must be short.
	listener := check.Must(net.Listen("unix", filepath.Join(folder, "socket")))
	t.Cleanup(func() { check.NoError(t, errors.Join(listener.Close(), os.RemoveAll(folder))) })
	var commits atomic.Int32
	relay := func(client, server net.Conn) {
		defer server.Close()
		defer client.Close()
		answered := make(chan struct{})
		go func() {
			_, _ = io.Copy(client, server)
			close(answered)
		}()
		hasSent := false
		packet := make([]byte, 1<<16)
		for n, err := client.Read(packet); err == nil; n, err = client.Read(packet) {
			hasSent = hasSent && !bytes.HasSuffix(packet[:n], []byte("START TRANSACTION")) || bytes.Contains(packet[:n], []byte(after))
			if !hasSent || !bytes.HasSuffix(packet[:n], []byte("COMMIT")) || commits.Add(1) != nth {
				_, _ = server.Write(packet[:n])
				continue
			}
			if arrives {
				_ = client.SetWriteDeadline(time.Now())
				_, _ = server.Write(packet[:n])
				<-answered
			}
			return
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, check.Must(net.Dial("unix", socket)))
		}
	}()
	return listener.Addr().String()
}
