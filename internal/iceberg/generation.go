package iceberg

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// generation is the files of one snapshot: its metadata, its manifest list and, if it has any data file, one manifest. The zero value is none.
type generation struct {
	// sequence is Iceberg's sequence number. It is higher than that of any generation which was in the folder when this one was made.
	sequence int64
	// stem is the path of the files in the table's location, without their endings.
	stem string
}

const (
	metadataEnding = ".metadata.json"
	listEnding     = "-list.avro"
	manifestEnding = "-manifest.avro"
)

// generationName is the number, the table's tag and a random part. Trino refuses a name that has more than digits, a to f and hyphens.
var generationName = regexp.MustCompile(`^(metadata/(\d{5,18})-([0-9a-f]{8})-[0-9a-f]{32})(?:\.metadata\.json|-list\.avro|-manifest\.avro)$`)

// tag tells a table's files from those of another that was given the same location.
func (t Table) tag() string {
	sum := sha256.Sum256([]byte(t.String()))
	return fmt.Sprintf("%x", sum[:4])
}

func (t Table) newGeneration(sequence int64) generation {
	random := uuid.New()
	return generation{sequence: sequence, stem: fmt.Sprintf("metadata/%05d-%s-%x", sequence, t.tag(), random[:])}
}

// generationOf is zero for a file that the provider did not write for this table.
func (t Table) generationOf(url string) generation {
	path, isInside := strings.CutPrefix(url, t.Location.String())
	match := generationName.FindStringSubmatch(path)
	if !isInside || match == nil || match[3] != t.tag() {
		return generation{}
	}
	sequence, _ := strconv.ParseInt(match[2], 10, 64) // The pattern has only digits, and few enough.
	return generation{sequence: sequence, stem: match[1]}
}

func (g generation) isZero() bool { return g == generation{} }

// urlOf is empty for no generation.
func (t Table) urlOf(g generation, ending string) string {
	if g.isZero() {
		return ""
	}
	return t.Location.String() + g.stem + ending
}
