package rds

import (
	"context"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// What the external tests need of the internals. Each method works on the client's first table.

type (
	StoredLedger = storedLedger
	HotDay       = hotDay
)

const (
	RowsName    = rowsName
	ReceiptName = receiptName
)

var (
	RowsPath     = rowsPath
	AdoptedState = adoptedState
)

func (c Archive) GlueName(table sqlname.Relation) catalog.TableName { return c.glueName(table) }

func (h head) KeepsHot(day period.Period) bool { return h.keepsHot(day) }

func (l storedLedger) SlicesOf(day period.Period, states ...ledger.State) []ledger.Slice {
	return l.slicesOf(day, states...)
}

func (e *Engine) SetMaxReferred(rows int) { e.maxReferred = rows }

func (e *Engine) SetLagWait(wait time.Duration) { e.lagWait = wait }

// Declare stores a declaration and does none of its work.
func (e *Engine) Declare(ctx context.Context, client Archive) error {
	return archiveDocument.write(ctx, e, client, client)
}

func (e *Engine) CopyOnly(ctx context.Context, client Archive) error {
	return e.applySteps(ctx, client, steps{copy: true})
}

func (e *Engine) PurgeOnly(ctx context.Context, client Archive) error {
	return e.applySteps(ctx, client, steps{purge: true})
}

func (e *Engine) applySteps(ctx context.Context, client Archive, do steps) error {
	table := client.Tables[0]
	return e.inSession(ctx, client, func(s *session) error {
		return s.applyTable(ctx, table, client.CutoffsAt(e.Now())[table.Name], do, func(a *tableArchive) (archive.Inventory, error) { return a.repair(ctx) })
	})
}

func (e *Engine) LoadLedger(ctx context.Context, client Archive) (stored StoredLedger, err error) {
	err = e.inSession(ctx, client, func(s *session) error {
		stored, err = loadLedger(ctx, s.source, client.Tables[0].Name)
		return err
	})
	return stored, err
}

// CreateLedgerTables begins a first change and rolls it back, which leaves the tables empty.
func (e *Engine) CreateLedgerTables(ctx context.Context, client Archive) error {
	return e.inSession(ctx, client, func(s *session) error {
		tx, err := s.source.Begin(ctx, LedgerChange{Table: client.Tables[0].Name, LedgerRecord: LedgerRecord{Head: []byte("{}")}})
		if err != nil {
			return err
		}
		tx.Rollback(ctx)
		return nil
	})
}

func (e *Engine) ListedFile(ctx context.Context, client Archive, id ledger.SliceID) (archive.File, error) {
	at := tableFolder(client.Folder(), client.Tables[0].Name)
	objects, err := e.bucket.List(ctx, at.Sub(id.String()))
	object, _ := lists.Find(objects, func(o bucket.Object) bool { return o.Key == at.Key(rowsPath(id)) })
	return archive.FileOf(at, object), err
}

func (e *Engine) DueDays(ctx context.Context, client Archive, before period.Period) (days []HotDay, err error) {
	err = e.withSelection(ctx, client, func(a *tableArchive) error {
		a.selection.SkipsStamps = true
		days, err = a.dueDays(ctx, before)
		return err
	})
	return days, err
}

// ExportAndDiscard makes the files of some days, and counts their rows.
func (e *Engine) ExportAndDiscard(ctx context.Context, client Archive, days []HotDay) (rows int64, err error) {
	err = e.withSelection(ctx, client, func(a *tableArchive) error {
		x, err := a.newExporter()
		if err != nil {
			return err
		}
		defer x.cursor.Close(ctx)
		for _, hot := range days {
			err := x.export(ctx, hot, nil, func(c chunk) error {
				rows += c.fingerprint.Rows
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}

func (e *Engine) withSelection(ctx context.Context, client Archive, work func(*tableArchive) error) error {
	return e.inArchive(ctx, client, client.Tables[0].Name, func(a *tableArchive) (err error) {
		a.selection, err = a.readSelection(ctx, a.table)
		if err != nil {
			return err
		}
		return work(a)
	})
}
