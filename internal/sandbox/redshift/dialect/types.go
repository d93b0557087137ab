package dialect

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

// Type is a Redshift type, named as PostgreSQL knows it.
type Type struct {
	Name  string
	Size  int // bytes of a string, or precision of a decimal
	Scale int
}

// SQL writes the type for PostgreSQL.
func (t Type) SQL() string {
	switch {
	case t.Name == "numeric":
		return fmt.Sprintf("numeric(%d,%d)", t.Size, t.Scale)
	case t.Size > 0:
		return fmt.Sprintf("%s(%d)", t.Name, t.Size)
	}
	return t.Name
}

// types lists each spelling before any that is a prefix of it.
var types = []struct {
	spellings string
	Type
	maxSize int
}{
	{"smallint,int2", Type{Name: "int2"}, 0},
	{"integer,int,int4", Type{Name: "int4"}, 0},
	{"bigint,int8", Type{Name: "int8"}, 0},
	{"decimal,numeric,dec", Type{Name: "numeric", Size: 18}, 38},
	{"real,float4", Type{Name: "float4"}, 0},
	{"double precision,float8,float", Type{Name: "float8"}, 0},
	{"boolean,bool", Type{Name: "bool"}, 0},
	{"character varying,char varying,varchar,nvarchar,text", Type{Name: "varchar", Size: 256}, 65535},
	{"character,char,nchar", Type{Name: "bpchar", Size: 1}, 4096},
	{"bpchar", Type{Name: "bpchar", Size: 256}, 4096},
	{"date", Type{Name: "date"}, 0},
	{"timestamp with time zone,timestamptz", Type{Name: "timestamptz"}, 0},
	{"timestamp without time zone,timestamp,datetime", Type{Name: "timestamp"}, 0},
	{"time with time zone,timetz", Type{Name: "timetz"}, 0},
	{"time without time zone,time", Type{Name: "time"}, 0},
	{"interval year to month", Type{Name: "interval year to month"}, 0},
	{"interval day to second", Type{Name: "interval day to second"}, 0},
	{"varbyte,varbinary,binary varying", Type{Name: "varbyte", Size: 64000}, 16777216},
	{"super", Type{Name: "jsonb"}, 0},
	{"geometry", Type{Name: "geometry"}, 0},
	{"geography", Type{Name: "geography"}, 0},
	{"hllsketch", Type{Name: "hllsketch"}, 0},
}

// ReadType consumes a type that a column may have.
func ReadType(c *syntax.Cursor) Type {
	for _, known := range types {
		if c.AcceptAny(strings.Split(known.spellings, ",")...) == "" {
			continue
		}
		if known.maxSize > 0 && c.Peek().Kind == syntax.Group {
			return readSize(c.Over(c.Next().Inner), known.Type, known.maxSize)
		}
		return known.Type
	}
	if !c.Peek().IsName() {
		c.Reject()
	}
	c.Fail(fmt.Errorf("type %q does not exist", c.Peek().Text))
	return Type{}
}

func readSize(c *syntax.Cursor, t Type, maxSize int) Type {
	t.Size = maxSize
	if t.Name == "numeric" || !c.Accept("max") {
		t.Size = c.Int()
	}
	if t.Name == "numeric" && c.Accept(",") {
		t.Scale = c.Int()
	}
	switch {
	case t.Size < 1 || t.Size > maxSize:
		c.Fail(fmt.Errorf("size %d for type %s must be between 1 and %d", t.Size, t.Name, maxSize))
	case t.Scale < 0 || t.Scale > min(t.Size, 37):
		c.Fail(fmt.Errorf("DECIMAL scale %d must be between 0 and %d", t.Scale, min(t.Size, 37)))
	}
	c.Fail(c.Finish())
	return t
}

// castType consumes the target of a cast, which may also be a type that only the catalog uses.
func castType(c *syntax.Cursor) string {
	if c.Peek().Is("oid", "regclass", "name") || c.Peek().Is("interval") && !c.Ahead().At(1).Is("year", "day") {
		return c.Next().Text
	}
	return ReadType(c).SQL()
}
