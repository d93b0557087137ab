package doctor

import (
	"context"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/redshift/probe"
)

// checkGlue tries the caller's Glue actions. The check that it returns has passed if tables can be made and removed again.
func (e *exam) checkGlue(ctx context.Context) Check {
	glue := e.setup.Services.Catalog
	folder := e.scratch.Folder.Sub("glue")
	table := catalog.Table{
		Name:          catalog.TableName{Database: e.scratch.GlueDatabase, Name: string(e.scratch.Prefix) + "privileges"},
		Location:      folder.String(),
		Columns:       []catalog.Column{{Name: "a", Type: "int"}},
		PartitionKeys: []catalog.Column{{Name: "p", Type: "int"}},
	}
	values := []string{"1"}
	putPartition := func(at string) error {
		return glue.PutPartitions(ctx, table, []catalog.Partition{{Values: values, Location: folder.Sub(at).String()}})
	}

	database := e.checkGlueDatabase(ctx)
	created := e.try(ctx, privilege("glue:GetTable, glue:CreateTable", database), func() error {
		err := glue.PutTable(ctx, table)
		if !probe.IsDenied(err) {
			e.willRemoveGlueTable(table.Name)
		}
		return err
	})
	e.try(ctx, privilege("glue:UpdateTable", created), func() error {
		changed := table
		changed.Columns = []catalog.Column{{Name: "a", Type: "bigint"}}
		return glue.PutTable(ctx, changed)
	})
	registered := e.try(ctx, privilege("glue:BatchCreatePartition", created), func() error { return putPartition("first") })
	e.try(ctx, privilege("glue:BatchGetPartition, glue:BatchUpdatePartition", registered), func() error { return putPartition("moved") })
	e.try(ctx, privilege("glue:GetPartition", registered), func() error { return errorOf(glue.FindPartition(ctx, table.Name, values)) })
	e.try(ctx, privilege("glue:GetPartitions", created), func() error { return errorOf(glue.Partitions(ctx, table.Name)) })
	e.try(ctx, privilege("glue:BatchDeletePartition", registered), func() error { return glue.DeletePartitions(ctx, table.Name, [][]string{values}) })
	return e.try(ctx, privilege("glue:DeleteTable", created), func() error { return glue.DeleteTable(ctx, table.Name) })
}

func (e *exam) checkGlueDatabase(ctx context.Context) Check {
	glue := e.setup.Services.Catalog
	name := e.scratch.GlueDatabase
	read := e.try(ctx, step{group: Privileges, name: "glue:GetDatabase"}, func() error {
		exists, err := glue.DatabaseExists(ctx, name)
		if err != nil || exists || e.setup.GlueDatabase == "" {
			return err
		}
		return remediable{cause: "Glue has no database " + name, remedy: "Name one that exists, or leave out --glue-database."}
	})
	if e.setup.GlueDatabase != "" {
		return read
	}
	// Deleting the database before it exists shows that it will not be left behind.
	deletable := e.try(ctx, step{group: Privileges, name: "glue:DeleteDatabase, for the scratch database", needs: []Check{read}}, func() error {
		return glue.DeleteDatabase(ctx, name)
	})
	return e.try(ctx, step{group: Privileges, name: "glue:CreateDatabase", needs: []Check{deletable}}, func() error {
		e.willRemove("Glue database "+name, func(ctx context.Context) error { return glue.DeleteDatabase(ctx, name) })
		return glue.EnsureDatabase(ctx, name)
	})
}

func (e *exam) willRemoveGlueTable(name catalog.TableName) {
	if e.setup.GlueDatabase == "" { // It goes with the scratch database.
		return
	}
	e.willRemove("Glue table "+name.String(), func(ctx context.Context) error { return e.setup.Services.Catalog.DeleteTable(ctx, name) })
}
