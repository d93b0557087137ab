package lifetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
)

// A row is one version of one record. No two versions have the same Amount, and no two records the same time.
type row struct {
	ID     int
	At     time.Time
	Person int
	Amount int
	// Note is empty for NULL, and until its column is added.
	Note string
}

func (r row) day() time.Time { return r.At.Truncate(24 * time.Hour) }

func (r row) String() string {
	return fmt.Sprintf("(%d, %s, person %d, %d, %q)", r.ID, r.At.Format(time.DateTime), r.Person, r.Amount, r.Note)
}

// places is a set of the places where a row may be. It has several members only where the promises leave a choice, as after a kill.
type places uint8

const (
	hot      places = 1 << iota
	served          // only in S3, where queries read it
	frozen          // only in S3, and bound for Glacier or in it
	stranded        // only in S3, set aside and reported
	gone            // erased or expired
)

func (p places) has(some places) bool { return p&some != 0 }

func (p places) each() []places {
	return lists.Filter([]places{hot, served, frozen, stranded, gone}, p.has)
}

func (p places) String() string {
	names := map[places]string{hot: "hot", served: "served", frozen: "frozen", stranded: "stranded", gone: "gone"}
	return strings.Join(lists.Map(p.each(), func(one places) string { return names[one] }), " or ")
}

// policy is what becomes of the rows that are due.
type policy string

const (
	purging   policy = "purging"
	copying   policy = "copying"
	suspended policy = "suspended"
	noPolicy  policy = "removed"
)

func (p policy) isActive() bool { return p == purging || p == copying }

// tiers has ages in days. Zero is never.
type tiers struct {
	class       bucket.StorageClass
	after       int
	expireAfter int
}

// A remover is a resource that deletes a person's rows. To the model they are all the same.
type remover string

const (
	anErasure remover = "erasure"
	aTTL      remover = "TTL"
	aQueue    remover = "queue"
)

// config is what the user has written. The zero value of a field leaves its resource or setting out.
type config struct {
	policy     policy
	keyed      bool
	tiers      tiers
	restored   time.Time // a day that is restored into the hot table
	held       time.Time // a day under a legal hold
	erased     int       // a person
	spared     int       // a person whose rows do not match the policy's where
	erasedBy   remover   // what deletes the rows of the erased person
	heldIDs    int       // the greatest id that a hold by condition keeps
	published  bool      // as an Iceberg table
	adopt      string
	adoptChild string
	table      tableShape
	now        time.Time
}

const hotForDays = 14

// isOlder reports whether all of a day is more than some days old.
func (c config) isOlder(day time.Time, days int) bool {
	return days > 0 && day.AddDate(0, 0, days+1).Before(c.now)
}

func (c config) freezes(day time.Time) bool {
	return c.tiers.class == bucket.DeepArchive && c.isOlder(day, c.tiers.after)
}

func (c config) holds(r row) bool { return r.day().Equal(c.held) || r.ID <= c.heldIDs }

func (c config) hasHolds() bool { return !c.held.IsZero() || c.heldIDs > 0 }

func (c config) isErasing(by remover) bool { return c.erased != 0 && c.erasedBy == by }

func (c config) erases(r row) bool { return r.Person == c.erased && !c.holds(r) }

func (c config) purges(day time.Time) bool {
	return c.policy == purging && day != c.restored && c.isOlder(day, hotForDays)
}

// A record is the newest version of a row, and where it is.
type record struct {
	row
	places places
	// archived is the version that was last purged, if any was. It may expire while a newer one is hot.
	archived       row
	mayHaveExpired bool
	// mayBeChildless is set once an expiry of the record was cut short, as that takes the child first.
	mayBeChildless bool
	// cameBack is set from when an archived record returns to the hot table until an apply has dealt with it.
	cameBack bool
	// wasSpared is set once the policy's where has left the record hot beside its archived version.
	wasSpared bool
}

// uncoverArchived follows an erasure that has taken the hot version, and may not have reached the archived one.
func (r *record) uncoverArchived() {
	r.row = r.archived
	r.places = served | frozen | stranded | gone
	r.cameBack = false
}

// model is what the promises say of every row. It knows nothing of ledgers, slices or engines.
type model struct {
	records map[int]*record
	// written has every version that the table ever had, and destroyed those that no file may have any more.
	written, destroyed map[row]bool
	// coldDays may have a file that queries cannot read. Of those, S3 has moved one of glacierDays.
	coldDays, glacierDays map[time.Time]bool
	// swappedDays had a row to replace when an apply was cut short. Glue cannot swap two partitions at once, so it may have neither.
	swappedDays map[time.Time]bool
}

func newModel() model {
	return model{
		records: map[int]*record{}, written: map[row]bool{}, destroyed: map[row]bool{},
		coldDays: map[time.Time]bool{}, swappedDays: map[time.Time]bool{},
	}
}

// where lists records in the order of their ids.
func (m model) where(keep func(*record) bool) []*record {
	all := lists.Map(slices.Sorted(maps.Keys(m.records)), func(id int) *record { return m.records[id] })
	return lists.Filter(all, keep)
}

func (m model) all() []*record { return m.where(func(*record) bool { return true }) }

// surelyIn lists the records that can be nowhere else.
func (m model) surelyIn(p places) []*record {
	return m.where(func(r *record) bool { return !r.places.has(^p) })
}

func rowsOf(records []*record) []row { return lists.Map(records, func(r *record) row { return r.row }) }

// write puts a version into the hot table.
func (m model) write(version row) {
	r := m.records[version.ID]
	if r == nil {
		r = &record{places: hot}
		m.records[version.ID] = r
	}
	r.cameBack = r.cameBack || r.places != hot
	r.row = version
	r.places = hot
	m.written[version] = true
	delete(m.destroyed, version)
}

// finish moves every row to where a whole apply or run leaves it.
func (m model) finish(c config) {
	for _, r := range m.records {
		r.places = m.destinations(r, c)
	}
	m.noteConfig(c)
}

// interrupt lets every row be anywhere on its way there.
func (m model) interrupt(c config) {
	m.noteConfig(c)
	for _, r := range m.records {
		if c.keyed && r.cameBack {
			m.swappedDays[r.archived.day()] = true
		}
		// A new restore may come after the purge.
		if r.places.has(hot) && c.policy == purging && c.isOlder(r.day(), hotForDays) && r.Person != c.spared {
			r.places |= served
		}
		r.places |= m.destinations(r, c)
		r.mayBeChildless = r.mayBeChildless || r.places.has(gone) && c.isOlder(r.day(), c.tiers.expireAfter)
		// An erasure takes a hot row before the archive's copy of it.
		if c.erases(r.row) && (r.places.has(hot) || r.day().Equal(c.restored)) {
			r.places |= stranded
		}
	}
}

func (m model) noteConfig(c config) {
	for _, r := range m.records {
		r.wasSpared = r.wasSpared || r.places.has(hot) && r.Person == c.spared && r.archived != row{}
		r.mayHaveExpired = r.mayHaveExpired || r.archived != row{} && c.isOlder(r.archived.day(), c.tiers.expireAfter)
	}
	for version := range m.written {
		if c.freezes(version.day()) {
			m.coldDays[version.day()] = true
		}
	}
}

func (m model) destinations(r *record, c config) places {
	var all places
	for _, from := range r.places.each() {
		all |= m.destination(r, from, c)
	}
	return all
}

func (m model) destination(r *record, from places, c config) places {
	day := r.day()
	switch {
	case from == gone || c.erases(r.row):
		return gone
	case day.Equal(c.restored) && from != stranded:
		return hot
	case from == hot && (!c.purges(day) || r.Person == c.spared):
		return hot
	case from == hot && m.cannotCompare(day, c):
		return hot | m.destination(r, served, c)
	case from == hot:
		return m.destination(r, served, c)
	}

	isExpired := c.isOlder(day, c.tiers.expireAfter)
	switch {
	case isExpired && !c.holds(r.row) && c.policy != suspended:
		return gone
	case from == stranded:
		return stranded
	case isExpired && c.freezes(day): // What is only waiting to expire need not move.
		return from | frozen
	case isExpired:
		return from | served
	case c.freezes(day):
		return frozen
	case from == frozen && m.glacierDays[day]:
		return frozen | served
	}
	return served
}

// cannotCompare reports whether a hot row of a day may have an archived version that cannot be read or replaced. The whole day then stays hot.
func (m model) cannotCompare(day time.Time, c config) bool {
	return m.coldDays[day] || slices.ContainsFunc(m.all(), func(r *record) bool {
		isReplacing := r.places.has(hot) && r.day().Equal(day) && r.archived != row{}
		return isReplacing && (m.coldDays[r.archived.day()] || c.keyed && (r.ID <= c.heldIDs || m.hasBeenIn(r.ID, c.held)))
	})
}

func (m model) hasBeenIn(id int, day time.Time) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.written)), func(version row) bool { return version.ID == id && version.day().Equal(day) })
}

// settle forgets what a finished apply has dealt with. Every record has one place by now.
func (m model) settle(c config) {
	clear(m.swappedDays)
	for id, r := range m.records {
		if r.places != hot || c.policy.isActive() && !c.keyed && !m.cannotCompare(r.day(), c) {
			r.cameBack = false
		}
		if r.places == gone {
			m.destroyed[r.row] = true
			delete(m.records, id)
		}
	}
	maps.DeleteFunc(m.coldDays, func(day time.Time, _ bool) bool {
		isFrozen := func(r *record) bool { return r.day().Equal(day) && r.places == frozen }
		return !c.freezes(day) && !m.glacierDays[day] && len(m.where(isFrozen)) == 0
	})
}

// loseLedger lets a day be set aside if a row has come back in it: with no ledger, the table may be an old snapshot.
func (m model) loseLedger() {
	for _, back := range m.where(func(r *record) bool { return r.places == hot && r.archived != row{} }) {
		for _, r := range m.surelyIn(^hot) {
			if r.day().Equal(back.day()) {
				r.places |= stranded
			}
		}
	}
}

// A snapshot is the hot and the served rows of some moment, the keys of its files, and every version that had been written by then.
type snapshot struct {
	hot, served []row
	keys        []string
	written     map[row]bool
}

// revive serves again each version that the snapshot served and a reload has set aside since, and gives their days.
func (m model) revive(to snapshot, seen observation) (days []time.Time) {
	for _, key := range to.keys {
		for _, version := range seen.byKey[key] {
			r := m.records[version.ID]
			isSetAside := !slices.Contains(seen.glue, version) && !m.coldDays[version.day()] && !m.swappedDays[version.day()]
			if r == nil || r.row == version || r.places.has(hot) || !isSetAside || !slices.Contains(to.served, version) {
				continue
			}
			r.row = version
			r.archived = version
			r.places = served | frozen
			days = append(days, version.day())
		}
	}
	return days
}

// rollBack gives the hot table the rows of a snapshot, whose versions win. What the archive has stays. But a version
// or a file that was written since may have a copy of a row that came back in its day, so it may be set aside.
func (m model) rollBack(to snapshot, seen observation) {
	daysInDoubt := append(lists.Map(to.hot, row.day), m.revive(to, seen)...)
	inFiles := seen.files
	var inNewFiles []row
	for key, rows := range seen.byKey {
		if !slices.Contains(to.keys, key) {
			inNewFiles = append(inNewFiles, rows...)
		}
	}
	for _, r := range m.surelyIn(hot) {
		switch {
		case slices.Contains(inFiles, r.archived):
			r.row = r.archived
			r.places = served
		case !slices.Contains(inFiles, r.row):
			delete(m.records, r.ID)
			continue
		case r.archived != row{} && !r.mayHaveExpired: // The copy has replaced the archived version.
			r.places = served
		default:
			r.places = served | stranded
		}
		if m.coldDays[r.day()] {
			r.places |= frozen
		}
	}
	for _, r := range m.records {
		if r.places.has(stranded) { // The adoption decides anew.
			r.places |= served
		}
		isNew := !to.written[r.row] || slices.Contains(inNewFiles, r.row)
		if isNew && slices.ContainsFunc(daysInDoubt, r.day().Equal) {
			r.places |= stranded
		}
	}
	for _, version := range to.hot {
		m.write(version)
	}
}
