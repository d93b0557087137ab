package glue

import (
	"cmp"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/awsjson"
)

// Sizes are in bytes.
const (
	maxName           = 255
	maxComment        = 255
	maxDescription    = 2048
	maxExpression     = 2048
	maxType           = 131072
	maxLocation       = 2056
	maxDatabaseURI    = 1024
	maxFormat         = 128
	maxParameterValue = 512000
	maxPartitionValue = 1024
)

const (
	maxBatchWrite     = 100
	maxBatchDelete    = 25
	maxBatchGet       = 1000
	maxPartitionsPage = 1000
	maxTablesPage     = 100
	maxSegments       = 10
)

func within(member string, n, least, most int) error {
	if n >= least && n <= most {
		return nil
	}
	bound := fmt.Sprint("less than or equal to ", most)
	if n < least {
		bound = fmt.Sprint("greater than or equal to ", least)
	}
	return violation(member, "have length or value "+bound)
}

func violation(member, constraint string) error {
	return awsjson.Errorf("ValidationException",
		"1 validation error detected: Value at '%s' failed to satisfy constraint: Member must %s", member, constraint)
}

func checkLine(member, text string, least, most int) error {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' }) {
		return violation(member, "be a single line of text")
	}
	return within(member, len(text), least, most)
}

func checkName(member, name string) error { return checkLine(member, name, 1, maxName) }

type parameters map[string]string

func (p parameters) check() error {
	for key, value := range p {
		if err := cmp.Or(checkName("parameters.key", key), within("parameters.value", len(value), 0, maxParameterValue)); err != nil {
			return err
		}
	}
	return nil
}
