// Package lake is what Redshift does against S3 and Glue: UNLOAD, Spectrum scans, COPY and external DDL.
//
// It knows no SQL, and reaches both services through the AWS SDK, so either can be a third party's.
// Errors that Redshift itself would raise are worded as Redshift words them.
package lake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Errors wrap these when Glue lacks, or already has, the database, table or partition.
var (
	ErrNotFound = errors.New("does not exist")
	ErrExists   = errors.New("already exists")
)

// Lake is a warehouse's access to S3 and Glue. It is safe for concurrent use.
type Lake struct {
	s3   *s3.Client
	glue *glue.Client
}

// New returns a Lake on the endpoints of cfg.
func New(cfg aws.Config) *Lake {
	return &Lake{
		s3: s3.NewFromConfig(cfg, func(o *s3.Options) {
			o.UsePathStyle = true
			o.DisableLogOutputChecksumValidationSkipped = true
		}),
		glue: glue.NewFromConfig(cfg),
	}
}

// Column is a named, typed column of a query or a table.
type Column struct {
	Name string
	Type Type
}

// Row holds one value per column in PostgreSQL's text form (DateStyle ISO); nil is NULL.
// A row and its values are only valid until the next one is produced.
type Row = [][]byte

// indexOf finds a column as Hive does, ignoring case. It returns -1 if there is none.
func indexOf(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

func checkDistinct(columns []Column) error {
	for i, c := range columns {
		if indexOf(columns[:i], c.Name) >= 0 {
			return fmt.Errorf("column %q specified more than once", c.Name)
		}
	}
	return nil
}
