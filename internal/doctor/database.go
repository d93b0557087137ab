package doctor

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/redshift/probe"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

// checkDatabase tries the Data API and the database user's privileges. The check that it returns has passed if the scratch schema exists.
func (e *exam) checkDatabase(ctx context.Context) Check {
	client := e.setup.Warehouse

	login := e.try(ctx, privilege("log in and query through the Data API"), func() error { return e.logIn(ctx) })
	batches := e.try(ctx, privilege("redshift-data:BatchExecuteStatement", login), func() error { return client.Transact(ctx, "SELECT 1", "SELECT 2") })
	followed := e.try(ctx, privilege("redshift-data:DescribeStatement, redshift-data:CancelStatement", batches), func() error { return e.cancelFinished(ctx) })
	e.try(ctx, privilege("redshift-data:ListStatements", login), func() error { return client.AwaitNamed(ctx, string(e.scratch.Schema)) })

	e.try(ctx, privilege("the roles sys:secadmin and sys:monitor", login), func() error { return e.checkSeesPolicies(ctx) })
	e.checkRight(ctx, redshiftsql.DatabaseRight("TEMP", e.database), login)
	e.checkLedgerSchema(ctx, login)
	e.checkTables(ctx, login)

	create := privilege("CREATE on the database", followed)
	create.grant = redshiftsql.DatabaseRight("CREATE", e.database).Grant(e.user)
	return e.try(ctx, create, func() error {
		e.willRemove("schema "+e.scratch.Schema.String(), e.dropSchema)
		return client.Exec(ctx, redshiftsql.CreateSchema(e.scratch.Schema))
	})
}

func (e *exam) logIn(ctx context.Context) error {
	rows, err := e.setup.Warehouse.Query(ctx, redshiftsql.SelectLogin)
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return errors.New("the catalog does not list the user who logged in")
	}
	e.user = sqlname.Identifier(rows[0][0])
	e.database = sqlname.Identifier(rows[0][1])
	return nil
}

func (e *exam) cancelFinished(ctx context.Context) error {
	batch, err := e.setup.Warehouse.Start(ctx, "SELECT 1", "SELECT 2")
	if err != nil {
		return err
	}
	if err := batch.Wait(ctx); err != nil {
		return err
	}
	return batch.Cancel(ctx)
}

func (e *exam) checkSeesPolicies(ctx context.Context) error {
	sees, err := e.setup.Warehouse.SeesAllPolicies(ctx)
	if err != nil || sees {
		return err
	}
	return remediable{
		cause:  "without both, the user cannot see masking or row-level security, under which a damaged copy passes every check",
		remedy: fmt.Sprintf("GRANT ROLE sys:secadmin TO %[1]s;\nGRANT ROLE sys:monitor TO %[1]s;", e.user.SQL()),
	}
}

// checkLedgerSchema finds a ledger schema that another user made. If there is none yet, the first apply will own it.
func (e *exam) checkLedgerSchema(ctx context.Context, login Check) {
	right := redshiftsql.SchemaRight("CREATE", store.Schema)
	e.try(ctx, step{group: Privileges, name: right.String() + ", if it exists", needs: []Check{login}}, func() error {
		_, err := e.setup.Warehouse.FindSchemaOwner(ctx, store.Schema)
		if errors.Is(err, warehouse.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		return e.requireRight(ctx, right)
	})
}

func (e *exam) checkTables(ctx context.Context, login Check) {
	usable := map[sqlname.Identifier]Check{}
	for _, table := range e.setup.Tables {
		if _, checked := usable[table.Schema]; !checked {
			usable[table.Schema] = e.checkRight(ctx, redshiftsql.SchemaRight("USAGE", table.Schema), login)
			e.checkOptionalRight(ctx, redshiftsql.SchemaRight("CREATE", table.Schema), "union views in that schema", usable[table.Schema])
		}
		e.checkRight(ctx, redshiftsql.TableRight("SELECT", table), usable[table.Schema])
		e.checkRight(ctx, redshiftsql.TableRight("DELETE", table), usable[table.Schema])
		e.checkOptionalRight(ctx, redshiftsql.TableRight("INSERT", table), "restores into the hot table", usable[table.Schema])
	}
}

func (e *exam) checkRight(ctx context.Context, right redshiftsql.Right, need Check) Check {
	return e.checkOptionalRight(ctx, right, "", need)
}

func (e *exam) checkOptionalRight(ctx context.Context, right redshiftsql.Right, onlyFor string, need Check) Check {
	return e.try(ctx, step{group: Privileges, name: right.String(), needs: []Check{need}, onlyFor: onlyFor}, func() error {
		return e.requireRight(ctx, right)
	})
}

func (e *exam) requireRight(ctx context.Context, right redshiftsql.Right) error {
	rows, err := e.setup.Warehouse.Query(ctx, right.SelectHeld())
	if warehouse.IsMissing(err) {
		return remediable{cause: err.Error(), remedy: "Correct --table."}
	}
	if err != nil {
		return err
	}
	if len(rows) == 1 && rows[0].Bool(0) {
		return nil
	}
	return remediable{cause: fmt.Sprintf("user %s does not have it", e.user), remedy: string(right.Grant(e.user)) + ";"}
}

// checkRole tries what the warehouse does with its IAM role. The check that it returns has passed if Spectrum reads what UNLOAD wrote.
func (e *exam) checkRole(ctx context.Context, schema, files, glue Check) Check {
	external := e.try(ctx, step{group: Privileges, name: "CREATE EXTERNAL SCHEMA with the warehouse's role", needs: []Check{schema, glue}}, func() error {
		name := e.scratch.ExternalSchema
		e.willRemove("schema "+name.String(), func(ctx context.Context) error { return e.setup.Warehouse.Exec(ctx, redshiftsql.DropSchema(name)) })
		return e.setup.Warehouse.Exec(ctx, redshiftsql.CreateExternalSchema(name, e.scratch.GlueDatabase, e.setup.Role))
	})

	trial := probe.NewTrial(ctx, e.scratch)
	var source redshiftsql.Source
	unloaded := e.try(ctx, step{group: Privileges, name: "UNLOAD with the warehouse's role", needs: []Check{schema, files}}, func() error {
		source = trial.Source("role", []redshiftsql.Column{trial.Column("a", "integer")}, "1")
		trial.Unload(source)
		return trial.Err()
	})
	read := step{
		group: Privileges, name: "Spectrum with the warehouse's role", needs: []Check{external, unloaded},
		grant: redshiftsql.DatabaseRight("TEMP", e.database).Grant(e.user),
	}
	spectrum := e.try(ctx, read, func() error {
		e.willRemoveGlueTable(catalog.TableName{Database: e.scratch.GlueDatabase, Name: string(source.External.Name)})
		trial.Register(source)
		trial.WantArchived(source, 1)
		return trial.Err()
	})

	reload := step{group: Privileges, name: "COPY of a file that this identity copied", needs: []Check{spectrum}, onlyFor: "restores and erasures of files in Glacier, and Iceberg tables,"}
	e.try(ctx, reload, func() error {
		trial.ReloadFromCopy(source)
		return explainUnreadableCopy(trial.Err())
	})
	return spectrum
}

// explainUnreadableCopy is for a role that has just read its own files, so its policy is not the likely cause.
func explainUnreadableCopy(err error) error {
	if !errors.As(err, new(*warehouse.StatementError)) || !probe.IsDenied(err) {
		return err
	}
	return remediable{
		cause: err.Error(),
		remedy: "If the warehouse's role is of another account than this identity, set the bucket's Object Ownership to BucketOwnerEnforced. " +
			"The bucket's policy must also allow presigned URLs.",
	}
}
