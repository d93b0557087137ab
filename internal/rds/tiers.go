package rds

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// declaredTiers is a schedule, and the database whose configuration applied it.
type declaredTiers struct {
	archive.Schedule
	// Database is empty in what the first release stored.
	Database string `json:"database,omitempty"`
}

func (t declaredTiers) formatVersion() int {
	if t.Reference != "" {
		return 2
	}
	return 1
}

// belongsTo is true if either side does not say.
func (t declaredTiers) belongsTo(database string) bool {
	return t.Database == "" || database == "" || t.Database == database
}

const tiersDocument document[declaredTiers] = "_tiers.json"

// readers names, for the plan, what rows leave once they are in Glacier.
const readers = "the reach of queries"

// TierCutoffs gives a schedule's cutoffs at an instant, in days of UTC.
func TierCutoffs(schedule archive.Schedule, now time.Time) archive.Cutoffs {
	return schedule.CutoffsAt(utcDays, now)
}

// FindTiers reads the tiers that were declared in a client's folder.
func (e *Engine) FindTiers(ctx context.Context, folder bucket.Location) (archive.Schedule, error) {
	stored, err := tiersDocument.read(ctx, e, folder)
	return stored.Schedule, err
}

// tieredTables includes those that have no archive yet, and those that are no longer declared.
func (s *session) tieredTables(ctx context.Context) ([]Table, error) {
	tables, err := s.archivedTables(ctx)
	return slices.Concat(s.client.Tables, lists.Filter(tables, func(t Table) bool { return t.TimeColumn == "" })), err
}

// InspectTiers compares a schedule with the bucket's rules and with the ledger of each of the client's tables.
func (e *Engine) InspectTiers(ctx context.Context, client Archive, schedule archive.Schedule, c archive.Cutoffs) (report.Report, error) {
	var f report.Report
	folder := client.Folder()
	stored, err := tiersDocument.read(ctx, e, folder)
	if err != nil && !archive.IsLost(err) {
		return f, err
	}
	describeDeclaration(&f, folder, err == nil && reflect.DeepEqual(stored.Schedule, schedule) && stored.belongsTo(client.Database.Identity()))
	if err := schedule.InspectRules(ctx, &f, e.bucket, folder, schedule.RulesByTag(folder)); err != nil {
		return f, err
	}

	err = e.inSession(ctx, client, func(s *session) error {
		tables, err := s.tieredTables(ctx)
		if err != nil {
			return err
		}
		return s.inspectMoves(ctx, &f, tables, c, true)
	})
	return f.WithProblem(err)
}

// inspectMoves can look ahead, to the days that the same apply is about to purge.
func (s *session) inspectMoves(ctx context.Context, f *report.Report, tables []Table, c archive.Cutoffs, lookAhead bool) error {
	isChanged := len(f.Pending) > 0
	var all archive.TierPlan
	each := make([]archive.TierPlan, len(tables))
	for i, table := range tables {
		a, err := s.open(ctx, table)
		if err != nil {
			return err
		}
		inZone := a.ledger.tierCutoffs(c)
		var ahead archive.Outlook
		if lookAhead {
			ahead, err = a.outlook(ctx, inZone)
			if err != nil {
				return err
			}
		}
		m, err := a.archive().PreviewMoves(ctx, inZone, ahead)
		if err != nil {
			return err
		}
		if m.Expires() {
			m, err = a.previewBehindChildren(ctx, m, c, ahead)
			if err != nil {
				return err
			}
		}
		all.Add(m)
		each[i] = m
	}
	all.DescribeWork(f, c, readers)
	for i, table := range tables {
		end := f.About(table.Name.String())
		each[i].Preview(f, c, readers, isChanged)
		end()
	}
	return nil
}

// outlook looks ahead to an adoption, and to the days that are due to be purged and that a tier reaches.
func (a *tableArchive) outlook(ctx context.Context, c archive.Cutoffs) (archive.Outlook, error) {
	var ahead archive.Outlook
	if a.adopting && !c.Expiry.IsZero() {
		adopted, err := a.slicesToAdopt(ctx)
		if err != nil {
			return ahead, report.IgnoreInputError(err)
		}
		ahead.Slices = archive.AsAdopted(adopted, a.ledger.Ledger)
	}
	if !a.table.Purge.RemovesRows() || a.table.Suspended {
		return ahead, nil
	}
	tables, err := a.openFamily(ctx)
	if err != nil {
		return ahead, report.IgnoreInputError(err)
	}
	own := tables.members[tables.index(a.table.Name)]
	if err := tables.prepare(ctx, &report.Report{}, a.table.Calendar().Cutoff(c.At, a.table.HotFor)); err != nil {
		return ahead, report.IgnoreInputError(err)
	}
	reach := slices.MaxFunc(append(slices.Collect(maps.Values(c.Classes)), c.Expiry, FirstDay), period.Period.Compare)
	before := slices.MinFunc([]period.Period{reach, a.table.Calendar().Cutoff(c.At, a.table.HotFor)}, period.Period.Compare)
	days, err := own.dueDays(ctx, before)
	if err != nil {
		return ahead, err
	}
	days = lists.Reject(days, own.isIdle)
	ahead.Hot = map[period.Period]int64{}
	for _, hot := range days {
		if hot.rows > 0 {
			ahead.Hot[hot.day] = hot.rows
			continue
		}
		ahead.Slices = append(ahead.Slices, ledger.AllIn(ledger.Stranded, own.ledger.slicesOf(hot.day, ledger.Verified, ledger.Restored))...)
	}
	if len(days) == 0 {
		return ahead, nil
	}
	// A day that stays hot, in this table or in another of its family, is no work of the tiers.
	purge := steps{purge: true}
	if err := tables.triageDue(ctx, before, purge); err != nil {
		return ahead, report.IgnoreInputError(err)
	}
	for _, hot := range own.planDays(own.due.toArchive, purge, archive.Inventory{}).toPurge {
		ahead.Slices = append(ahead.Slices, archive.Forecast(hot.day, hot.rows))
		a.purgedEarlier = append(a.purgedEarlier, a.table.Name)
	}
	return ahead, nil
}

// ApplyTiers writes the bucket's rules, and moves and expires the days before the cutoffs.
func (e *Engine) ApplyTiers(ctx context.Context, client Archive, schedule archive.Schedule, c archive.Cutoffs) error {
	if err := c.CheckDueBy(TierCutoffs(schedule, e.Now())); err != nil {
		return err
	}
	c.Reference = schedule.Reference
	return e.inSession(ctx, client, func(s *session) error { return s.applyTiers(ctx, schedule, c) })
}

func (s *session) applyTiers(ctx context.Context, schedule archive.Schedule, c archive.Cutoffs) error {
	tables, err := s.tieredTables(ctx)
	if err != nil {
		return err
	}
	for _, table := range tables { // Only the archive's owner may touch its rules.
		if _, err := s.open(ctx, table); err != nil {
			return err
		}
	}
	folder := s.client.Folder()
	if !schedule.ForeignRules {
		if err := s.bucket.WithLeaseKMSKey(s.client.KMSKey).SetRules(ctx, folder.Bucket, archive.RulePrefix(folder), schedule.RulesByTag(folder)); err != nil {
			return err
		}
	}

	// New tiers are stored only once their work has succeeded: Terraform keeps no state for a create that failed,
	// so nothing could ever withdraw them. Tiers that are there already are replaced first.
	declared := declaredTiers{Schedule: schedule, Database: s.client.Database.Identity()}
	_, err = tiersDocument.read(ctx, s.Engine, folder)
	isNew := archive.IsLost(err)
	if !isNew {
		if err := tiersDocument.write(ctx, s.Engine, s.client, declared); err != nil {
			return err
		}
	}
	for _, table := range tables {
		if err := s.tier(ctx, table, c); err != nil {
			return err
		}
	}
	if !isNew {
		return nil
	}
	return tiersDocument.write(ctx, s.Engine, s.client, declared)
}

func (s *session) tier(ctx context.Context, table Table, c archive.Cutoffs) error {
	kept, err := s.tierChildren(ctx, table, c)
	if err != nil {
		return err
	}
	return s.change(ctx, table, func(a *tableArchive) error {
		frozen := a.ledger.Slices(ledger.Cold)
		if err := a.archive().Tier(ctx, a.ledger.tierCutoffs(c).Behind(kept)); err != nil {
			return err
		}
		stillOut := ledger.Without(frozen, a.ledger.Slices(ledger.Purged))
		if len(stillOut) == len(frozen) {
			return nil
		}
		return a.tryToConvert(ctx) // The archive may have got an Iceberg table while they were cold.
	})
}

// DropTiers removes the bucket's rules. Files stay in the class that they have reached, and those not yet frozen are served again.
// The database is the Identity of the one that the tiers were applied for, if it is known. Another's tiers stay.
func (e *Engine) DropTiers(ctx context.Context, folder bucket.Location, schedule archive.Schedule, database string) error {
	stored, err := tiersDocument.read(ctx, e, folder)
	if err != nil && !archive.IsLost(err) {
		return err
	}
	if !stored.belongsTo(database) {
		report.Notify(ctx, report.Notice{
			Summary: "leaves the tiers of " + folder.String() + " in place",
			Detail:  "The configuration of " + stored.Database + " has taken them over.",
		})
		return nil
	}
	if err := tiersDocument.withdraw(ctx, e, folder); err != nil {
		return err
	}
	if !schedule.ForeignRules {
		if err := e.removeRules(ctx, folder); err != nil {
			return err
		}
	}
	if !schedule.Freezes() {
		return nil
	}
	if err := e.untier(ctx, folder); err != nil {
		archive.NotifyStillTiered(ctx, err)
	}
	return nil
}

func (e *Engine) removeRules(ctx context.Context, folder bucket.Location) error {
	client, err := archiveDocument.read(ctx, e, folder)
	if err != nil && !archive.IsLost(err) {
		return err
	}
	return e.bucket.WithLeaseKMSKey(client.KMSKey).SetRules(ctx, folder.Bucket, archive.RulePrefix(folder), nil)
}

func (e *Engine) untier(ctx context.Context, folder bucket.Location) error {
	client, err := e.FindArchive(ctx, folder)
	if errors.Is(err, bucket.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return e.inSession(ctx, client, func(s *session) error {
		tables, err := s.archivedTables(ctx)
		if err != nil {
			return err
		}
		for _, table := range tables {
			if err := s.change(ctx, table, func(a *tableArchive) error { return a.archive().Untier(ctx) }); err != nil {
				return err
			}
		}
		return nil
	})
}
