package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/redshiftsql"
)

// moves is what an archive's tiers have to do.
type moves struct {
	toExpire []ledger.Slice
	toTag    map[bucket.StorageClass][]ledger.Slice
	// toWarm are cold slices that no tier wants any more, as after a mistyped age.
	toWarm   []ledger.Slice
	warnings []finding.Notice
}

// findMoves is planMoves, less what a hold keeps from expiring.
func (a *archive) findMoves(ctx context.Context, c Cutoffs) (moves, error) {
	m := planMoves(a.ledger, c)
	if len(m.toExpire)+len(m.toWarm) == 0 {
		return m, nil
	}
	files, err := a.list(ctx, "")
	if err != nil {
		return moves{}, err
	}
	held, err := a.holdsOn(ctx, m.toExpire, files)
	if err != nil {
		return moves{}, err
	}
	m.warnings = held.blocking("expiry", m.toExpire)
	m.toExpire = slices.DeleteFunc(m.toExpire, held.has)
	if frozen := slices.DeleteFunc(slices.Clone(m.toWarm), files.isReadable); len(frozen) > 0 {
		m.warnings = append(m.warnings, finding.Notice{
			Summary: "cannot bring " + spanOf(frozen) + " back into the view",
			Detail:  "No tier reaches these periods any more, but S3 has already moved their files where Spectrum cannot read. A retention_restore gets the rows back.",
		})
	}
	m.toWarm = slices.DeleteFunc(m.toWarm, func(s ledger.Slice) bool { return !files.isReadable(s) })
	return m, nil
}

// ledgerAfterPolicy adds the slices that the declared policy is about to purge. The same apply then tiers them,
// and its plan names them. The result must never be committed.
func (a *archive) ledgerAfterPolicy(ctx context.Context, now time.Time) (ledger.Ledger, error) {
	policy, err := ledger.DeclaredOrZero(ctx, a.store, Policy{Table: a.table.Name})
	if err != nil || policy.Purge != PurgeDelete || policy.Suspended {
		return a.ledger, err
	}
	var w work
	if err = a.readSource(ctx); err == nil {
		w, err = a.findWork(ctx, policy, a.source.Time.Calendar.Cutoff(now, policy.HotFor))
	}
	if _, policyReportsIt := errors.AsType[*finding.InputError](err); policyReportsIt {
		return a.ledger, nil
	}
	return a.ledger.With(mapped(w.toPurge(), func(p period.Period) ledger.Slice {
		return ledger.Slice{SliceID: ledger.SliceID{Period: p}, State: ledger.Purged, Fingerprint: redshiftsql.Fingerprint{Rows: w.hot.rows[p]}}
	})...), err
}

func planMoves(l ledger.Ledger, c Cutoffs) moves {
	m := moves{toTag: map[bucket.StorageClass][]ledger.Slice{}}
	for _, slice := range l.Slices(ledger.Verified, ledger.Purged, ledger.Cold, ledger.Stranded) {
		// A copy whose rows are still hot must stay readable, to be checked again before a purge.
		isCopy := slice.State == ledger.Verified
		if !isCopy && !c.Expiry.IsZero() && slice.Period.Before(c.Expiry) {
			m.toExpire = append(m.toExpire, slice)
			continue
		}
		if reach := c.Reach(); slice.State == ledger.Cold && (reach.IsZero() || !slice.Period.Before(reach)) {
			m.toWarm = append(m.toWarm, slice)
			continue
		}
		target := slice.Class
		for class, cutoff := range c.Classes {
			if slice.Period.Before(cutoff) && (class.Readable() || !isCopy) && (target == "" || class.ColderThan(target)) {
				target = class
			}
		}
		if target != slice.Class {
			m.toTag[target] = append(m.toTag[target], slice)
		}
	}
	return m
}

func (m moves) describe(f *finding.Report, c Cutoffs) {
	for _, class := range slices.Sorted(maps.Keys(m.toTag)) {
		moved := m.toTag[class]
		f.Pend("move %s to %s", spanOf(moved), class)
		if !class.Readable() {
			f.Preview = append(f.Preview, finding.Notice{
				Summary: fmt.Sprintf("will take %s before %s out of the view", phrase.Count(rowsOf(moved), "row"), Day(c.Classes[class])),
				Detail:  fmt.Sprintf("Spectrum cannot read %s, where %s will go. Getting a file back from there takes hours.", class, spanOf(moved)),
			})
		}
	}
	if reach := c.Reach(); len(f.Pending) > 0 && len(f.Preview) == 0 && reach != c.Expiry {
		f.Preview = append(f.Preview, finding.Notice{
			Summary: "will take archived rows before " + Day(reach) + " out of the view",
			Detail:  "The view has none now. A period before that date that this apply archives goes at once to a class that Spectrum cannot read.",
		})
	}
	if len(m.toWarm) > 0 {
		f.Pend("bring %s back into the view", spanOf(m.toWarm))
	}
	f.Warnings = append(f.Warnings, m.warnings...)
	const alsoNew = "A period before that date that this apply archives expires at once."
	if len(m.toExpire) > 0 {
		f.Pend("expire %s", spanOf(m.toExpire))
		f.Preview = append(f.Preview, finding.Notice{
			Summary: fmt.Sprintf("will permanently DELETE %s before %s", phrase.Count(rowsOf(m.toExpire), "archived row"), Day(c.Expiry)),
			Detail:  fmt.Sprintf("The files of %s go, with all their versions. %s", spanOf(m.toExpire), alsoNew),
		})
	} else if len(f.Pending) > 0 && !c.Expiry.IsZero() {
		f.Preview = append(f.Preview, finding.Notice{
			Summary: "will permanently DELETE archived rows before " + Day(c.Expiry),
			Detail:  "The archive has none now. " + alsoNew,
		})
	}
}

// tier takes slices out of the view and the catalog first, and only then lets their files freeze or go.
func (a *archive) tier(ctx context.Context, c Cutoffs) error {
	// With no slice to give the columns, tidy would write a marker that has none.
	if a.ledger.IsUnused() {
		return nil
	}
	m, err := a.findMoves(ctx, c)
	if err != nil {
		return err
	}
	if err := a.warm(ctx, m.toWarm); err != nil {
		return err
	}
	leaving := allIn(ledger.Expired, m.toExpire)
	for class, moved := range m.toTag {
		for _, slice := range moved {
			if slice.State == ledger.Purged && !class.Readable() {
				leaving = append(leaving, slice.In(ledger.Cold))
			}
		}
	}
	if err := a.commit(ctx, leaving); err != nil {
		return err
	}
	files, err := a.tidy(ctx)
	if err == nil && len(m.toExpire) > 0 {
		_, err = a.eraseHidden(ctx, files.inventory)
	}
	if err != nil {
		return err
	}
	for class, moved := range planMoves(a.ledger, c).toTag {
		// Another apply may have purged more meanwhile. Those slices are still in the view, and wait for the next.
		moved = slices.DeleteFunc(moved, func(s ledger.Slice) bool { return s.State == ledger.Purged && !class.Readable() })
		for i := range moved {
			moved[i].Class = class
		}
		a.Log.InfoContext(ctx, "tagging files", "table", a.table.Name.String(), "periods", spanOf(moved), "storage_class", string(class))
		if err := a.tag(ctx, files.of(moved), class); err != nil {
			return err
		}
		if err := a.commit(ctx, moved); errors.Is(err, ledger.ErrOvertaken) && !class.Readable() {
			return errors.Join(err, a.untagReturned(ctx, moved, files.inventory))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// untagReturned takes a late tag off the slices that another apply has since brought back into the view.
func (a *archive) untagReturned(ctx context.Context, tagged []ledger.Slice, files inventory) error {
	current, err := a.store.Load(ctx, a.layout.Source)
	if err != nil {
		return err
	}
	for _, slice := range tagged {
		if now, _ := current.Slice(slice.SliceID); now.State == ledger.Purged {
			err = errors.Join(err, a.tag(ctx, files.bySlice[slice.SliceID], cmp.Or(now.Class, bucket.Standard)))
		}
	}
	return err
}

func (a *archive) tag(ctx context.Context, files []file, class bucket.StorageClass) error {
	return a.Bucket.Tag(ctx, a.table.Location.Bucket, a.keysOf(files), bucket.Tag{Key: classTag, Value: string(class)})
}

// warm takes the tag off first, so that no file of the view is bound for a class that Spectrum cannot read.
func (a *archive) warm(ctx context.Context, cold []ledger.Slice) error {
	if len(cold) == 0 {
		return nil
	}
	files, err := a.list(ctx, "")
	if err == nil {
		err = a.tag(ctx, files.of(cold), bucket.Standard)
	}
	if err == nil {
		err = a.register(ctx, cold)
	}
	if err != nil {
		return err
	}
	return a.commit(ctx, mapped(cold, func(s ledger.Slice) ledger.Slice {
		s.Class = ""
		return s.In(ledger.Purged)
	}))
}

func rowsOf(of []ledger.Slice) (rows int64) {
	for _, slice := range of {
		rows += slice.Fingerprint.Rows
	}
	return rows
}
