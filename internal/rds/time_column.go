package rds

import (
	"cmp"
	"fmt"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Zone is the IANA name of the zone in which days begin. It is empty for UTC.
type Zone string

// ParseZone reads a zone's name in any letter case.
func ParseZone(text string) (Zone, error) {
	zone, err := period.ParseZone(text)
	if err != nil || zone == time.UTC {
		return "", err
	}
	return Zone(zone.String()), nil
}

// UnmarshalText refuses a zone that this release does not know.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	*z, err = ParseZone(string(text))
	return err
}

// String gives the zone's name.
func (z Zone) String() string { return cmp.Or(string(z), "UTC") }

// Dating says how a time column's values become days. It cannot change once rows are archived.
type Dating struct {
	TimeFormat period.TimeFormat `json:"time_format,omitempty"`
	TimeZone   Zone              `json:"time_zone,omitempty"`
}

// Calendar cuts days at midnight in the zone.
func (d Dating) Calendar() period.Calendar {
	zone, _ := time.LoadLocation(string(d.TimeZone)) // A Zone has been parsed.
	return period.Calendar{Grain: period.Day, Zone: zone}
}

// First is the earliest day that is archived. In a zone, the first day of the year 1 may begin before that year.
func (d Dating) First() period.Period {
	if d == (Dating{}) {
		return FirstDay
	}
	return d.TimeFormat.First(period.Day)
}

// checkSame refuses a setting other than the one with which a table's archive was made.
func (d Dating) checkSame(fixed Dating, table sqlname.Relation, inputErrorf inputErrorFunc) error {
	const refusal = "the archive of %s already holds data, so its %s cannot change: %s"
	switch {
	case d.TimeFormat != fixed.TimeFormat && fixed.TimeFormat == "":
		return inputErrorf("time_format", refusal, table, "time_format", "remove it")
	case d.TimeFormat != fixed.TimeFormat:
		return inputErrorf("time_format", refusal, table, "time_format", fmt.Sprintf("set it to %q", fixed.TimeFormat))
	case d.TimeZone != fixed.TimeZone:
		return inputErrorf("time_zone", refusal, table, "time_zone", fmt.Sprintf("set it to %q", fixed.TimeZone))
	}
	return nil
}

// TimeColumn is the column that gives a row its day. A timestamp with no zone is taken to hold UTC.
type TimeColumn struct {
	rowfile.Column
	Dating
}

var columnKinds = map[rowfile.Form]period.ColumnKind{
	rowfile.Date: period.TemporalColumn, rowfile.Timestamp: period.TemporalColumn, rowfile.Timestamptz: period.TemporalColumn,
	rowfile.Integer: period.Int32Column, rowfile.Bigint: period.Int64Column, rowfile.Text: period.TextColumn,
}

func columnKindOf(c rowfile.Column) period.ColumnKind {
	if c.Form == rowfile.Numeric && c.IsInteger() {
		return period.Int64Column
	}
	return columnKinds[c.Form]
}

// timeColumn finds a column, and checks that it holds a time in this format.
func (d Description) timeColumn(name sqlname.Identifier, dating Dating) (TimeColumn, error) {
	if i := rowfile.Index(d.Columns, string(name)); i >= 0 {
		c := d.Columns[i]
		return TimeColumn{c, dating}, dating.TimeFormat.CheckColumn(columnKindOf(c), name.String(), c.Type)
	}
	fitting := lists.Filter(d.Columns, func(c rowfile.Column) bool {
		return dating.TimeFormat.CheckColumn(columnKindOf(c), c.Name, c.Type) == nil
	})
	names := identifiersOf(fitting)
	wanted := cmp.Or(string(dating.TimeFormat), "date or timestamp")
	if len(names) == 0 {
		return TimeColumn{}, fmt.Errorf("%s has no %s column, and so its rows have no age", d.Name, wanted)
	}
	return TimeColumn{}, fmt.Errorf("%s has no %s column named %s: choose among %s", d.Name, wanted, name, report.Brief(names))
}

// useDating gives the ledger the table's settings or, for a table that is no longer declared, those of its archive.
func (a *tableArchive) useDating() error {
	if a.ledger.TimeColumn == "" { // The ledger has no head.
		a.ledger.Dating = a.marker.Dating
	}
	if _, isDeclared := a.client.table(a.table.Name); !isDeclared {
		return nil
	}
	inputErrorf := a.client.inputErrorsOf(a.table.Name)
	if err := a.table.checkSame(a.ledger.Dating, a.table.Name, inputErrorf); err != nil && !a.ledger.IsUnused() {
		return err
	}
	if err := a.table.checkSame(a.marker.Dating, a.table.Name, inputErrorf); err != nil && !a.marker.ledger().IsUnused() {
		return err
	}
	a.ledger.Dating = a.table.Dating
	return nil
}

// tierCutoffs turns the cutoffs of a client's tiers, which are days in UTC, into days of the zone.
// A day is reached once it has ended by the start of the cutoff, so the planned cutoffs alone bound what an apply does.
func (d Dating) tierCutoffs(inUTC archive.Cutoffs) archive.Cutoffs {
	inZone := func(cutoff period.Period) period.Period {
		if cutoff.IsZero() {
			return cutoff
		}
		return d.Calendar().At(cutoff.FirstDay())
	}
	c := inUTC
	c.Expiry = inZone(inUTC.Expiry)
	c.Classes = map[bucket.StorageClass]period.Period{}
	for class, cutoff := range inUTC.Classes {
		c.Classes[class] = inZone(cutoff)
	}
	return c
}
