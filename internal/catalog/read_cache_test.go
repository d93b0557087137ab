package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"terraform-provider-retention/internal/memo"
	"terraform-provider-retention/internal/sandbox/check"
)

func TestFindTable_AmongPeers(t *testing.T) {
	numbered := func(format string, n int) (names []string) {
		for i := range n {
			names = append(names, fmt.Sprintf(format, i))
		}
		return names
	}
	for name, c := range map[string]struct {
		peers           []string
		status          int
		answer          string
		listings, reads int
	}{
		"one table":        {peers: []string{"a"}, reads: 1},
		"any letter case":  {peers: []string{"a", "B"}, listings: 1},
		"an odd name":      {peers: []string{"a", "b", "c("}, listings: 1, reads: 1},
		"more than a page": {peers: numbered("t%d", 102), listings: 2},
		"long names":       {peers: numbered("t%0200d", 12), listings: 2},
		"a denial":         {peers: []string{"a", "b"}, status: http.StatusBadRequest, answer: `{"__type":"AccessDeniedException"}`, listings: 1, reads: 2},
		"an empty page":    {peers: []string{"a", "b"}, status: http.StatusOK, answer: `{"TableList":[],"NextToken":"more"}`, listings: 1, reads: 2},
	} {
		t.Run(name, func(t *testing.T) {
			w, ctx := newWorld(t), t.Context()
			var peers []TableName
			want := map[TableName]Table{}
			for _, peer := range c.peers {
				table := eventsTable()
				table.Name.Name, table.Location = peer, "s3://acme/"+peer
				check.NoError(t, w.PutTable(ctx, table))
				peers = append(peers, table.Name)
				want[table.Name] = check.Must(w.FindTable(ctx, table.Name))
			}
			if c.answer != "" {
				w.answerNext("GetTables", c.status, c.answer)
			}

			earlier := len(w.sizes("GetTable"))
			planning := w.WithCache(&memo.Cache{}, func(context.Context) []TableName { return peers })
			for _, peer := range peers {
				check.Equal(t, want[peer], check.Must(planning.FindTable(ctx, peer)))
			}
			check.Equal(t, c.listings, len(w.sizes("GetTables")), "listings")
			check.Equal(t, c.reads, len(w.sizes("GetTable"))-earlier, "reads of one table")
		})
	}
}

func TestFindTable_ProvesThatAPeerIsAbsent(t *testing.T) {
	w, ctx, gone := newWorld(t), t.Context(), TableName{"archive", "gone"}
	planning := w.WithCache(&memo.Cache{}, func(context.Context) []TableName { return []TableName{eventsTable().Name, gone} })
	if _, err := planning.FindTable(ctx, gone); !errors.Is(err, ErrNotFound) {
		t.Errorf("an absent table gave %v", err)
	}
	check.Equal(t, 1, len(w.sizes("GetTable")), "reads of one table")
}
