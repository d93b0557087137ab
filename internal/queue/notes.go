package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
)

// SliceKey is a digest of a slice and of the way in which its rows are matched. A mark that no longer holds is simply not found.
type SliceKey string

const sliceKeyLength = 16

// mark says what a slice has of the subjects through a batch.
type mark struct {
	Slice   SliceKey `json:"slice"`
	Through Batch    `json:"through"`
	Matches
	// RowHolds are those under which the matches were counted, if there are any matches.
	RowHolds archive.Mark `json:"row_holds,omitempty"`
}

func (m mark) isClean() bool { return m.Matches == Matches{} }

// marksPerNote keeps a note inside the size of a row that Redshift's Data API returns.
const marksPerNote = 400

// The names of the notes that are not marks.
const (
	// passNote has a time before which no request or row can have been waiting unseen.
	passNote      = "pass"
	retrievalNote = "retrieval"
)

// event is the note of when something was last done.
type event struct {
	At time.Time `json:"at"`
	// IsUnfinished is set while it may have been done only in part.
	IsUnfinished bool `json:"unfinished,omitempty"`
}

// notes is what earlier passes have stored.
type notes struct {
	progress Progress
	bodies   map[string]string
}

func readNote[T any](n notes, name string) (value T, err error) {
	if n.bodies[name] == "" {
		return value, nil
	}
	if err := strictjson.Unmarshal([]byte(n.bodies[name]), &value); err != nil {
		return value, fmt.Errorf("reading the queue's note %q: %w", name, err)
	}
	return value, nil
}

func writeNote[T any](ctx context.Context, n notes, name string, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return n.set(ctx, name, string(body))
}

func (n notes) set(ctx context.Context, name, body string) error {
	if n.bodies[name] == body {
		return nil
	}
	if err := n.progress.SetNote(ctx, name, body); err != nil {
		return fmt.Errorf("storing the queue's note %q: %w", name, err)
	}
	n.bodies[name] = body
	return nil
}

func marksPrefix(table sqlname.Relation) string { return "marks of " + table.String() + " #" }

// pagesOf names the notes that have a table's marks.
func (n notes) pagesOf(table sqlname.Relation) []string {
	return lists.Filter(slices.Sorted(maps.Keys(n.bodies)), func(name string) bool { return strings.HasPrefix(name, marksPrefix(table)) })
}

func (n notes) marksOf(table sqlname.Relation) (map[SliceKey]mark, error) {
	marks := map[SliceKey]mark{}
	for _, name := range n.pagesOf(table) {
		page, err := readNote[[]mark](n, name)
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			if m.Through >= marks[m.Slice].Through {
				marks[m.Slice] = m
			}
		}
	}
	return marks, nil
}

// setMarks writes page by page, since each mark holds by itself.
func (n notes) setMarks(ctx context.Context, table sqlname.Relation, marks []mark) error {
	spare := n.pagesOf(table)
	for i, page := range slices.Collect(slices.Chunk(marks, marksPerNote)) {
		name := marksPrefix(table) + strconv.Itoa(i)
		spare = lists.Without(spare, []string{name})
		if err := writeNote(ctx, n, name, page); err != nil {
			return err
		}
	}
	for _, name := range spare {
		if err := n.set(ctx, name, ""); err != nil {
			return err
		}
	}
	return nil
}
