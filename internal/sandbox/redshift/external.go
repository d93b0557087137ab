package redshift

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

func (st *statement) requireSchemaOwner(ctx context.Context, external relation) {
	st.require(ctx, "must be owner of schema "+external.Schema, "pg_has_role($1::name, 'USAGE')", external.owner)
}

func (st *statement) createExternalTable(ctx context.Context) error {
	st.refuseInTransaction("CREATE EXTERNAL TABLE")
	if st.Peek().Is("if") {
		st.Reject()
	}
	external := st.lookUp(ctx, st.relation())
	if external.kind != externalTable {
		st.Fail(fmt.Errorf("external schema %q does not exist", external.Schema))
	}
	st.requireSchemaOwner(ctx, external)
	table := lake.Table{Database: external.glueDatabase, Name: strings.ToLower(external.Table), Columns: st.externalColumns()}
	if st.Accept("partitioned by") {
		table.PartitionKeys = st.externalColumns()
	}
	st.Expect("stored as")
	if !st.Accept("parquet") {
		st.Fail(errors.New("the sandbox has only external tables STORED AS PARQUET"))
	}
	table.Location = st.location()
	if st.Accept("table properties") {
		table.Parameters = st.properties()
	}
	if err := st.Finish(); err != nil {
		return err
	}
	return st.engine.lake.CreateTable(ctx, table)
}

func (st *statement) externalColumns() []lake.Column {
	var columns []lake.Column
	st.Each(func(item *syntax.Cursor) { columns = append(columns, st.externalColumn(item)) })
	return columns
}

func (st *statement) externalColumn(c *syntax.Cursor) lake.Column {
	column := lake.Column{Name: strings.ToLower(st.Identifier(c))}
	declared := dialect.ReadType(c)
	column.Type.Kind = lake.Kind(strings.Replace(declared.Name, "jsonb", "super", 1))
	for _, name := range st.engine.typeNames {
		if name.short == declared.Name {
			column.Type.Kind = name.long
		}
	}
	if column.Type.Kind == lake.Decimal {
		column.Type.Precision, column.Type.Scale = declared.Size, declared.Scale
	} else {
		column.Type.Length = declared.Size
	}
	return column
}

func (st *statement) location() string {
	st.Expect("location")
	return st.Text()
}

func (st *statement) properties() map[string]string {
	properties := map[string]string{}
	st.Each(func(item *syntax.Cursor) {
		name := item.Text()
		item.Expect("=")
		properties[name] = item.Text()
	})
	return properties
}

// partitionValues consumes (key = value, …).
func (st *statement) partitionValues(table lake.Table) []string {
	spec := map[string]string{}
	st.Each(func(item *syntax.Cursor) {
		key := strings.ToLower(st.Identifier(item))
		item.Expect("=")
		if item.Peek().Kind == syntax.String {
			spec[key] = item.Text()
		} else {
			spec[key] = item.AcceptAny("-") + item.Want(syntax.Number).Text
		}
	})
	values, err := table.PartitionValues(spec)
	st.Fail(err)
	return values
}

func (st *statement) alterExternalTable(ctx context.Context, external relation) error {
	st.refuseInTransaction("ALTER EXTERNAL TABLE")
	st.requireSchemaOwner(ctx, external)
	if err := st.Err(); err != nil {
		return err
	}
	table, err := st.glueTable(ctx, external)
	if err != nil {
		return err
	}
	change := st.externalChange(ctx, table)
	if err := st.Finish(); err != nil {
		return err
	}
	return change()
}

// externalChange consumes the action of an ALTER TABLE, and returns the call that carries it out.
func (st *statement) externalChange(ctx context.Context, table lake.Table) func() error {
	glue := st.engine.lake
	switch action := st.Expect("add if not exists partition", "add partition", "drop partition", "partition",
		"add column", "add", "drop column", "rename column", "set table properties", "set"); action {
	case "add if not exists partition", "add partition":
		var partitions []lake.Partition
		for more := true; more; more = st.Accept("partition") {
			partitions = append(partitions, lake.Partition{Values: st.partitionValues(table), Storage: lake.Storage{Location: st.location()}})
		}
		return func() error { return glue.AddPartitions(ctx, table, partitions, action != "add partition") }
	case "drop partition":
		values := st.partitionValues(table)
		return func() error { return glue.DropPartition(ctx, table, values) }
	case "partition":
		values, _, location := st.partitionValues(table), st.Expect("set"), st.location()
		return func() error { return glue.SetPartitionLocation(ctx, table, values, location) }
	case "add column", "add":
		column := st.externalColumn(st.Cursor)
		return func() error { return glue.AddColumn(ctx, table, column) }
	case "drop column":
		name := st.identifier()
		return func() error { return glue.DropColumn(ctx, table, name) }
	case "rename column":
		from, _, to := st.identifier(), st.Expect("to"), st.identifier()
		return func() error { return glue.RenameColumn(ctx, table, from, to) }
	case "set table properties":
		properties := st.properties()
		return func() error { return glue.SetProperties(ctx, table, properties) }
	default:
		location := st.location()
		return func() error { return glue.SetLocation(ctx, table, location) }
	}
}

func (st *statement) dropExternalTables(ctx context.Context, tables []relation, ifExists bool) error {
	for _, table := range tables {
		err := st.engine.lake.DropTable(ctx, table.glueDatabase, strings.ToLower(table.Table))
		if err != nil && (!ifExists || !errors.Is(err, lake.ErrNotFound)) {
			return err
		}
	}
	return nil
}
