package iceberg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"terraform-provider-retention/internal/field"
)

// Contents is what a table should have, by one reading of a ledger.
type Contents struct {
	// Token is that of the ledger.
	Token  string
	Fields []field.Field
	// Files are in the same order whenever they are the same.
	Files []File
	// CountRows gives, by URL, the rows of files whose number neither Files nor the last snapshot has.
	CountRows func(ctx context.Context, files []File) (map[string]int64, error)
}

// File is a Parquet file whose columns have the ids of the fields.
type File struct {
	URL  string
	Size int64
	// Rows is Uncounted if it would take a call to learn.
	Rows   int64
	Bounds Bounds
}

// Uncounted stands for a number of rows that is not known yet.
const Uncounted = -1

// digest leaves out the rows, which follow from a file that never changes.
func (c Contents) digest() string {
	sum := sha256.New()
	for _, f := range c.Fields {
		fmt.Fprintf(sum, "%d %q %s\n", f.ID, f.Name, f.Type)
	}
	for _, f := range c.Files {
		fmt.Fprintf(sum, "%q %d %d %x %x\n", f.URL, f.Size, f.Bounds.fieldID, f.Bounds.lower, f.Bounds.upper)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
