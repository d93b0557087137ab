package rds

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
	"terraform-provider-retention/internal/trail"
)

// LedgerVersion covers a source's ledger tables and the JSON in them.
const LedgerVersion = 1

// LedgerRecord is a table's ledger in the form that a source stores.
type LedgerRecord struct {
	// Token is new after every change.
	Token string
	// Head is a JSON object. A source reads only its "location", and whether it has "legal_holds" or "row_holds". It is nil if someone has removed it.
	Head   []byte
	Slices []SliceRecord
}

// SliceRecord is a slice, and where its rows lay in the table.
type SliceRecord struct {
	ledger.Slice
	Range Range
}

// LedgerChange replaces a ledger's token, its head and some of its slices.
type LedgerChange struct {
	Table sqlname.Relation
	// OldToken is the token that was read. It is empty for a table that had no ledger.
	OldToken string
	// RenamedFrom is set if the ledger was read under another name, which it gives up in the same transaction.
	RenamedFrom sqlname.Relation
	LedgerRecord
}

// LedgerEntry names a table that has a ledger, and the URL of its archive.
type LedgerEntry struct {
	Table    sqlname.Relation
	Location string
	// IsHeld is set if the table has a legal hold.
	IsHeld bool
}

// storedLedger is one table's ledger, as the client's database keeps it.
type storedLedger struct {
	ledger.Ledger
	head
	// ranges says where each slice's rows lay. An adopted slice has none.
	ranges map[ledger.SliceID]Range
	// renamedFrom is set while the ledger is still stored under the table's previous name.
	renamedFrom sqlname.Relation
}

// head is what the ledger says of the archive as a whole.
type head struct {
	Location   bucket.Location    `json:"location"`
	TimeColumn sqlname.Identifier `json:"time_column"`
	// Columns has every column of any file.
	Columns []rowfile.Column `json:"columns"`
	// Fields has the ids that files carry for an Iceberg table.
	Fields field.List `json:"field_ids,omitempty"`
	// Marks are the latest tokens that this ledger has put into the marker, or was about to.
	Marks    []string        `json:"marks"`
	Restores []restoreRecord `json:"restores,omitempty"`
	// Key is the key by which each row is archived once, but for the Uncompared slices, which may have outdated versions.
	Key        []string       `json:"key,omitempty"`
	Uncompared []ledger.RunID `json:"uncompared,omitempty"`
	// Outdated slices were seen to have such versions while a hold kept them. An Iceberg table leaves them out.
	Outdated []ledger.RunID `json:"outdated,omitempty"`
	// Stamps has the survey's stamp of each copied day, from before its rows were last seen to equal their copies.
	Stamps map[period.Period]uint64 `json:"stamps,omitempty"`
	// Totals is for the days that have rows which do not match where.
	Totals archive.Totals `json:"totals,omitempty"`
	Dating
	// TimeFrom leads to the table that has TimeColumn.
	TimeFrom family.Chain `json:"time_from,omitempty"`
	// Batches has, for each copy in a family, the range of the root's rows with which it is purged.
	Batches map[ledger.RunID]Range `json:"batches,omitempty"`
	// Excluded has every column that was ever kept out. The Unpurged copies were set aside before their first purge, and need keep neither such a column nor a held version.
	Excluded archive.Exclusion `json:"excluded_columns,omitempty"`
	Unpurged []ledger.RunID    `json:"unpurged,omitempty"`
	// Readmitted are the Excluded columns that have been archived again since.
	Readmitted []sqlname.Identifier `json:"readmitted_columns,omitempty"`
	// DroppedBefore is the last cutoff by which partitions were dropped. Undropped has those before it that had to stay, so that any other is known to be new.
	DroppedBefore period.Period `json:"dropped_before,omitzero"`
	Undropped     []PartitionID `json:"undropped_partitions,omitempty"`
	// LegalHolds and RowHolds stay until an apply lifts them, whatever becomes of the declaration.
	LegalHolds []period.Range   `json:"legal_holds,omitempty"`
	RowHolds   archive.RowHolds `json:"row_holds,omitempty"`
	// Lock and HoldReferences are those of the table block, as the audit trail last saw them.
	Lock           *archive.ObjectLock    `json:"object_lock,omitempty"`
	HoldReferences archive.HoldReferences `json:"hold_references,omitempty"`
}

func loadLedger(ctx context.Context, source Source, table sqlname.Relation) (storedLedger, error) {
	stored := storedLedger{ranges: map[ledger.SliceID]Range{}}
	record, found, err := source.LoadLedger(ctx, table)
	if found {
		err = stored.decode(record)
	}
	if err != nil {
		return stored, fmt.Errorf("reading the ledger of %s: %w", table, err)
	}
	return stored, nil
}

func (b *storedLedger) decode(record LedgerRecord) error {
	if record.Head != nil {
		if err := strictjson.Unmarshal(record.Head, &b.head); err != nil {
			return err
		}
	}
	all := make([]ledger.Slice, len(record.Slices))
	for i, s := range record.Slices {
		if err := s.State.UnmarshalText([]byte(s.State)); err != nil {
			return err
		}
		s.Files = 1
		all[i] = s.Slice
		b.ranges[s.SliceID] = s.Range
	}
	b.Token = record.Token
	b.Ledger = b.With(all...)
	return nil
}

// archivedTables lists the tables that have an archive in the client's folder, declared or not.
func (s *session) archivedTables(ctx context.Context) ([]Table, error) {
	entries, err := s.source.ListLedgers(ctx)
	if err != nil {
		return nil, err
	}
	var tables []Table
	for _, entry := range entries {
		if s.client.hasFolder(entry.Location) && !s.client.isPreviousName(entry.Table) {
			table, _ := s.client.table(entry.Table)
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// change is a new head and some slices for one table's ledger.
type change struct {
	of     *tableArchive
	head   head
	slices []ledger.Slice
	// events are what the change itself does, as opposed to its effect.
	events []trail.Event
}

func (c change) encode() (LedgerChange, error) {
	stored := c.of.ledger
	encoded, err := json.Marshal(c.head)
	if err != nil {
		return LedgerChange{}, fmt.Errorf("writing the ledger of %s: %w", c.of.table.Name, err)
	}
	record := LedgerRecord{Token: rand.Text(), Head: encoded}
	for _, slice := range c.slices {
		record.Slices = append(record.Slices, SliceRecord{slice, stored.ranges[slice.SliceID]})
	}
	return LedgerChange{Table: c.of.table.Name, OldToken: stored.Token, RenamedFrom: stored.renamedFrom, LedgerRecord: record}, nil
}

// writeAll stores changes, in one transaction with an effect if there is one. Each ledger must be as it was read.
func writeAll(ctx context.Context, changes []change, do effect) error {
	encoded := make([]LedgerChange, len(changes))
	var events []trail.Event
	for i, c := range changes {
		events = append(events, c.events...)
		var err error
		encoded[i], err = c.encode()
		if err != nil {
			return err
		}
	}
	first := changes[0].of
	if err := first.commitRecorded(ctx, func() (Tx, error) { return first.source.Begin(ctx, encoded...) }, events, do); err != nil {
		return err
	}
	for i, c := range changes {
		stored := &c.of.ledger
		trail.NotifyChange(ctx, c.of.table.Name, stored.Ledger, c.slices)
		stored.Ledger = stored.With(c.slices...)
		stored.head = c.head
		stored.Token = encoded[i].Token
		stored.renamedFrom = sqlname.Relation{}
	}
	return nil
}

// propose makes a change within the protocol: by an owner, for settings that still stand, through allowed transitions.
func (a *tableArchive) propose(ctx context.Context, edit func(*head), changed []ledger.Slice) (change, error) {
	if err := a.ledger.CheckChange(changed); err != nil {
		return change{}, err
	}
	if err := a.client.checkUnchanged(ctx); err != nil {
		return change{}, err
	}
	if slices.ContainsFunc(changed, ledger.Slice.LosesRows) {
		if err := a.checkNoNewHold(ctx, a.table.Name, a.holds()); err != nil {
			return change{}, err
		}
	}
	if !a.marked {
		if err := a.mark(ctx, nil); err != nil {
			return change{}, err
		}
	}
	next := a.ledger.head
	if edit != nil {
		edit(&next)
	}
	events := trail.Derive(trail.CauseOf(ctx), a.table.Name, a.ledger.Ledger, changed)
	return change{of: a, head: next, slices: changed, events: events}, nil
}

// transact proposes a change and writes it.
func (a *tableArchive) transact(ctx context.Context, edit func(*head), changed []ledger.Slice, do effect) error {
	proposed, err := a.propose(ctx, edit, changed)
	if err != nil {
		return err
	}
	return writeAll(ctx, []change{proposed}, a.guardingHeldRows(ctx, changed, do))
}

// commit changes slices and nothing else.
func (a *tableArchive) commit(ctx context.Context, changed ...ledger.Slice) error {
	if len(changed) == 0 {
		return nil
	}
	return a.transact(ctx, nil, changed, nil)
}
