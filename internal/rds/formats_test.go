package rds_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// The files in testdata are an archive and its database as format version 1 wrote them. They must never be regenerated.
func TestAnArchiveOfVersion1StillOpens(t *testing.T) {
	sandboxtest.PostgreSQLOnly(t, "archives of the first release")
	t.Parallel()
	w := newWorld(t, "SELECT")
	read := func(path string) []byte {
		content, err := os.ReadFile("testdata/" + path)
		check.NoError(w.t, err)
		return bytes.ReplaceAll(content, []byte("s3://bucket/"), []byte(w.Location("")))
	}
	w.db.Exec(string(read("v1.sql")))
	check.NoError(w.t, fs.WalkDir(os.DirFS("testdata/v1"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			w.WriteObject(path, read("v1/"+path))
		}
		return err
	}))

	declared, err := w.process().FindArchive(t.Context(), w.client.Folder())
	check.NoError(w.t, err)
	check.Contains(w.t, fmt.Sprintf("%+v", declared), "Host:db.invalid", "ChunkRows:2 LockTimeout:5s", "Name:public.issuance TimeColumn:created_at HotFor:14 days Purge:delete")
	ladder, err := w.process().FindTiers(t.Context(), w.client.Folder())
	check.NoError(w.t, err)
	check.Contains(w.t, ladder, "90 days GLACIER")
	_, err = w.process().FindRestore(t.Context(), w.client, "public.issuance/2025-05-31..2025-05-31")
	check.NoError(w.t, err)

	found, err := w.process().Lookup(t.Context(), w.client.Folder(), rds.Search{
		Table: issuance, Days: restoreOfMay("").Days, Conditions: []rowfile.Condition{{Column: "amount", Values: []string{"10.5"}}}, Limit: 9,
	})
	if check.NoError(w.t, err); len(found.Rows) != 1 {
		t.Errorf("found %d rows, want 1", len(found.Rows))
	}
	w.converge()
	check.NoError(w.t, w.restore(restoreOfMay("")))
	check.SameItems(w.t, []string{
		`(1,"2025-05-01 12:00:00+00",a,NaN,-1.5000,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,"{""a"": 1}","{x,NULL}",infinity,t,0.1,"\\x00ff")`,
		`(2,"2025-05-01 13:00:00+00",,10.50,,,,,1969-12-31,f,,)`,
	}, lists.Map(w.db.Query("SELECT issuance FROM issuance"), func(row []string) string { return row[0] }), "the restored rows")

	w.db.Exec("UPDATE retention.archives SET format_version = 2")
	check.Error(w.t, w.apply(), "upgrade the provider")
}
