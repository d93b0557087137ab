package lake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
)

const (
	minFileSize = 5 << 20
	maxFileSize = 62<<30/10 + 1 // 6.2 GB, however it was rounded

	// defaultPartition is Hive's name for a NULL partition value.
	defaultPartition = "__HIVE_DEFAULT_PARTITION__"
)

var partitionKinds = []Kind{SmallInt, Integer, BigInt, Decimal, Real, Boolean, Char, Varchar, Date, Timestamp}

// UnloadOptions are the clauses of an UNLOAD … FORMAT PARQUET.
type UnloadOptions struct {
	To             string   // s3://bucket/prefix
	PartitionBy    []string // names of result columns
	Include        bool     // keep the partition columns in the files
	Manifest       bool
	Verbose        bool
	MaxFileSize    int64 // bytes; zero is the default
	Serial         bool  // PARALLEL OFF
	AllowOverwrite bool
	CleanPath      bool
	KMSKeyID       string
}

// An unloadPlan is an UNLOAD that Redshift would accept.
type unloadPlan struct {
	UnloadOptions
	prefix  address
	columns []Column

	keys, stored []int // positions in columns: of those in the path, and of those in the files
}

func planUnload(columns []Column, o UnloadOptions) (*unloadPlan, error) {
	o.MaxFileSize = cmp.Or(o.MaxFileSize, maxFileSize)
	prefix, err := parseAddress(o.To)
	if err := cmp.Or(err, o.check(), checkUnloadable(columns)); err != nil {
		return nil, err
	}
	p := &unloadPlan{UnloadOptions: o, prefix: prefix, columns: columns}
	for _, name := range o.PartitionBy {
		i := indexOf(columns, name)
		switch {
		case i < 0:
			return nil, fmt.Errorf("partition column %q is not in the result of the UNLOAD query", name)
		case slices.Contains(p.keys, i):
			return nil, fmt.Errorf("partition column %q specified more than once", name)
		case !slices.Contains(partitionKinds, columns[i].Type.Kind):
			return nil, fmt.Errorf("partition column %q has unsupported type %s", name, columns[i].Type)
		}
		p.keys, p.prefix = append(p.keys, i), prefix.folder()
	}
	if len(p.keys) == len(columns) {
		return nil, errors.New("UNLOAD requires at least one column that is not a partition column")
	}
	for i := range columns {
		if o.Include || !slices.Contains(p.keys, i) {
			p.stored = append(p.stored, i)
		}
	}
	return p, nil
}

func (o UnloadOptions) check() error {
	switch {
	case o.AllowOverwrite && o.CleanPath:
		return errors.New("CLEANPATH and ALLOWOVERWRITE cannot be specified together")
	case o.MaxFileSize < minFileSize || o.MaxFileSize > maxFileSize:
		return errors.New("MAXFILESIZE must be between 5 MB and 6.2 GB")
	}
	return nil
}

func checkUnloadable(columns []Column) error {
	for _, c := range columns {
		if _, ok := encodingFor(c.Type); !ok {
			return fmt.Errorf("column %q has type %s, which is not supported by UNLOAD to PARQUET", c.Name, c.Type)
		}
	}
	return checkDistinct(columns)
}

func (p *unloadPlan) storedColumns() []Column {
	return lists.Map(p.stored, func(i int) Column { return p.columns[i] })
}

// appendPartitionPath appends the row's "key=value/" folders.
func (p *unloadPlan) appendPartitionPath(path []byte, row Row) []byte {
	for _, i := range p.keys {
		path = append(appendEscaped(path, []byte(p.columns[i].Name)), '=')
		value := row[i]
		switch kind := p.columns[i].Type.Kind; {
		case len(value) == 0:
			value = []byte(defaultPartition)
		case kind == Boolean:
			value = fmt.Append(nil, isTrue(value))
		case kind == Char:
			value = bytes.TrimRight(value, " ")
		}
		path = append(appendEscaped(path, value), '/')
	}
	return path
}

// appendEscaped percent-encodes what Hive does not allow in a folder's name.
func appendEscaped(path, text []byte) []byte {
	for _, b := range text {
		if b < ' ' || strings.IndexByte("\"#%'*/:=?\\{[]^\x7f", b) >= 0 {
			path = fmt.Appendf(path, "%%%02X", b)
		} else {
			path = append(path, b)
		}
	}
	return path
}
