package lifetest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// tableShape is the hot table's definition, as the changes that were made to it. Its SQL suits every engine.
type tableShape struct {
	hasPrimaryKey bool
	hasTextTime   bool
	hasSecret     bool // which is excluded
	hasChild      bool
	isPartitioned bool // by month, and purged with drop_partition
	renamed       bool // to visits
	addedNote     bool
	renamedAmount bool // to total
	widenedAmount bool
	droppedSpare  bool
}

func (s tableShape) name() sqlname.Relation {
	if s.renamed {
		return sqlname.Relation{Schema: "public", Name: "visits"}
	}
	return sqlname.Relation{Schema: "public", Name: "events"}
}

func (s tableShape) previousName() sqlname.Relation {
	if s.renamed {
		return tableShape{}.name()
	}
	return sqlname.Relation{}
}

func (s tableShape) amount() string {
	if s.renamedAmount {
		return "total"
	}
	return "amount"
}

func (s tableShape) timeFormat() period.TimeFormat {
	if s.hasTextTime {
		return period.ISO8601
	}
	return ""
}

func (s tableShape) excluded() archive.Exclusion {
	if s.hasSecret {
		return archive.Exclusion{"secret"}
	}
	return nil
}

// fitsOldFiles reports whether the table can take back rows that were archived before it changed.
func (s tableShape) fitsOldFiles() bool {
	return !s.renamedAmount && !s.widenedAmount && !s.droppedSpare
}

func (s tableShape) create() string {
	amountType := "INTEGER"
	if s.widenedAmount {
		amountType = "BIGINT"
	}
	timeType := "TIMESTAMP"
	if s.hasTextTime {
		timeType = "VARCHAR(19)"
	}
	parts := []string{"id INTEGER NOT NULL", "happened_at " + timeType, "person INTEGER", s.amount() + " " + amountType}
	if s.hasSecret {
		parts = append(parts, "secret INTEGER DEFAULT 9")
	}
	if !s.droppedSpare {
		parts = append(parts, "spare INTEGER DEFAULT 7")
	}
	if s.addedNote {
		parts = append(parts, "note VARCHAR(16)")
	}
	if s.hasPrimaryKey {
		parts = append(parts, "PRIMARY KEY (id)")
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s)", s.name(), strings.Join(parts, ", "))
	if s.isPartitioned {
		return create + s.partitioning()
	}
	return create
}

// partitioning has a default partition, which takes the rows that come to a month that was dropped.
func (s tableShape) partitioning() string {
	statements := fmt.Sprintf(" PARTITION BY RANGE (happened_at); CREATE SCHEMA IF NOT EXISTS parts; CREATE TABLE parts.other_months PARTITION OF %s DEFAULT", s.name())
	for month := 1; month < 10; month++ {
		statements += fmt.Sprintf("; CREATE TABLE parts.month_%d PARTITION OF %s FOR VALUES FROM ('2025-%02[1]d-01') TO ('2025-%02[3]d-01')", month, s.name(), month+1)
	}
	return statements
}

// columns are those that a row has.
func (s tableShape) columns() []string {
	columns := []string{"id", "happened_at", "person", s.amount()}
	if s.addedNote {
		columns = append(columns, "note")
	}
	return columns
}

func (s tableShape) insert(rows []row) string {
	tuples := lists.Map(rows, func(r row) string {
		values := fmt.Sprintf("%d, '%s', %d, %d", r.ID, r.At.Format(time.DateTime), r.Person, r.Amount)
		if s.addedNote {
			values += fmt.Sprintf(", NULLIF('%s', '')", r.Note)
		}
		return "(" + values + ")"
	})
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", s.name(), strings.Join(s.columns(), ", "), strings.Join(tuples, ", "))
}

// rowFrom reads the values of a row by their columns' names, whichever of its names the amount has. NULLs are left out.
func rowFrom(values map[string]string) row {
	var r row
	for column, value := range values {
		switch name, _, _ := strings.Cut(column, "_"); name {
		case "id":
			r.ID = check.Must(strconv.Atoi(value))
		case "happened":
			r.At = check.Must(time.Parse(time.DateTime, value))
		case "person":
			r.Person = check.Must(strconv.Atoi(value))
		case "amount", "total":
			r.Amount = check.Must(strconv.Atoi(value))
		case "note":
			r.Note = value
		}
	}
	return r
}

// selectRows reads some columns of a table or a view.
func selectRows(e engine, relation string, columns []string) []row {
	result := e.query(fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), relation))
	return lists.Map(result, func(fields []string) row {
		values := map[string]string{}
		for i, field := range fields {
			if field != sandboxtest.Null {
				values[columns[i]] = field
			}
		}
		return rowFrom(values)
	})
}
