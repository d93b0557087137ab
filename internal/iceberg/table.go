// Package iceberg keeps a read-only Apache Iceberg table in Glue that lists an archive's own files. It never writes or deletes a data file.
//
// Three invariants set the order of its writes:
//
//   - The Glue entry is read before the ledger, and replaced only if it is still that version. So an outdated list never wins.
//   - A metadata file has a name that no other ever had, and is deleted only once it can no longer be published.
//   - No metadata file has a value of any row. The bounds of the time column are the limits of a file's period.
package iceberg

import (
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
)

// Table is an Iceberg table as it is configured.
type Table struct {
	Database string `json:"glue_database"`
	Name     string `json:"name"`
	// Location holds its metadata.
	Location bucket.Location `json:"location"`
}

// GlueName is its name in the catalog.
func (t Table) GlueName() catalog.TableName {
	return catalog.TableName{Database: t.Database, Name: t.Name}
}

func (t Table) String() string { return t.GlueName().String() }

// Declaration is what an archive's marker records of its Iceberg table. It is zero if there is none.
type Declaration struct {
	Table
	// Archive is the location of the files. A copy of the marker does not give a copy of the archive the same table.
	Archive bucket.Location `json:"archive"`
	// UUID ties the Glue entry to the archive, also after the archive has moved.
	UUID string `json:"uuid"`
}

// IsZero reports whether no table is declared.
func (d Declaration) IsZero() bool { return d == Declaration{} }

// AdoptedAt gives the declaration of an archive that is adopted at a location. The table follows a copy only if the adopter
// owns the original, whose location is otherwise zero: another owner may still be using it.
func (d Declaration) AdoptedAt(at, ownOriginal bucket.Location) Declaration {
	if d.IsZero() || d.Archive != at && d.Archive != ownOriginal {
		return Declaration{}
	}
	d.Archive = at
	return d
}
