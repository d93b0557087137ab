package archive

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// Hot is the state that a status gives to the rows in the source table. It is not a state of the ledger.
const Hot ledger.State = "hot"

// Status is where a table's rows are.
type Status struct {
	// Periods has an entry for each period's hot rows and one for each of its slices, oldest first.
	Periods  []PeriodStatus
	Unplaced Unplaced
	// Reach is the period after the last that has left the view, or zero if none has.
	Reach    period.Period
	Problems []string
	Iceberg  IcebergStatus
}

// PeriodStatus is some rows of one period.
type PeriodStatus struct {
	Period             period.Period
	State              ledger.State
	Run                ledger.RunID
	Rows, Files, Bytes int64
	// Classes are those that S3 reports for the files, whatever they are tagged for.
	Classes []bucket.StorageClass
}

// Status adds the ledger and the listing of the files to the engine's count of the hot rows.
func (a Archive) Status(ctx context.Context, hotRows map[period.Period]int64, unplaced Unplaced) (Status, error) {
	files, err := a.List(ctx, "")
	if err != nil {
		return Status{}, err
	}
	s := Status{Unplaced: unplaced}
	for _, slice := range a.Ledger.Current().Slices(append([]ledger.State{ledger.Expired}, ledger.Kept...)...) {
		s.Periods = append(s.Periods, statusOf(slice, files.BySlice[slice.SliceID]))
		if slice.State == ledger.Cold || slice.State == ledger.Expired {
			s.Reach = slice.Period.Next()
		}
	}
	for p, rows := range hotRows {
		s.Periods = append(s.Periods, PeriodStatus{Period: p, State: Hot, Rows: rows})
	}
	slices.SortStableFunc(s.Periods, func(a, b PeriodStatus) int { return a.Period.Compare(b.Period) })
	s.Problems, err = a.Problems(ctx, files)
	if err != nil {
		return s, err
	}
	s.Iceberg, err = a.icebergStatus(ctx, files)
	s.Problems = append(s.Problems, s.Iceberg.Report.Problems...)
	return s, err
}

func statusOf(slice ledger.Slice, found []File) PeriodStatus {
	classes := lists.Map(found, func(f File) bucket.StorageClass { return f.Class })
	slices.Sort(classes)
	listed := WithFiles(slice, found)
	return PeriodStatus{
		Period: slice.Period, State: slice.State, Run: slice.Run,
		Rows: slice.Fingerprint.Rows, Files: listed.Files, Bytes: listed.Bytes, Classes: slices.Compact(classes),
	}
}

// HotRows accounts for the hot rows, given which periods are due.
func (s Status) HotRows(isDue func(period.Period) bool) HotRows {
	rows := map[period.Period]int64{}
	for _, part := range s.Periods {
		if part.State == Hot {
			rows[part.Period] = part.Rows
		}
	}
	return CountHotRows(rows, s.Unplaced, isDue)
}

// Temperature is how near at hand rows are.
type Temperature string

// The temperatures, in the order in which rows pass through them.
const (
	// InTable rows are in the hot table.
	InTable Temperature = "hot"
	// Warm rows are in S3 and queries read them.
	Warm Temperature = "warm"
	// Cold rows are in S3, and only a restore reads them.
	Cold Temperature = "cold"
	// Gone rows have expired.
	Gone Temperature = "expired"
)

var temperatures = map[ledger.State]Temperature{Hot: InTable, ledger.Purged: Warm, ledger.Cold: Cold, ledger.Expired: Gone}

// Band is all the rows of one temperature. Copies of hot rows count as hot only.
type Band struct {
	Temperature Temperature           `json:"tier"`
	Periods     []period.Period       `json:"periods"`
	Rows        int64                 `json:"rows"`
	Bytes       int64                 `json:"bytes"`
	Classes     []bucket.StorageClass `json:"storage_classes,omitempty"`
}

// Bands sums the status up, from hot to expired. Only the engine knows the size of the hot rows.
func (s Status) Bands(hotBytes int64) []Band {
	hot := s.band(InTable)
	hot.Rows += s.Unplaced.Rows()
	hot.Bytes = hotBytes
	return []Band{hot, s.band(Warm), s.band(Cold), s.band(Gone)}
}

func (s Status) band(temperature Temperature) Band {
	b := Band{Temperature: temperature, Periods: []period.Period{}}
	for _, part := range s.Periods {
		if temperatures[part.State] != temperature {
			continue
		}
		b.Periods = append(b.Periods, part.Period)
		b.Classes = append(b.Classes, part.Classes...)
		b.Rows += part.Rows
		b.Bytes += part.Bytes
	}
	slices.Sort(b.Classes)
	b.Periods = slices.Compact(b.Periods)
	b.Classes = slices.Compact(b.Classes)
	return b
}
