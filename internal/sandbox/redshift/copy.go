package redshift

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

type copyOptions struct {
	lake.CopyOptions
	from                  string
	manifest, explicitIDs bool
}

func (st *statement) copy(ctx context.Context) error {
	p, table := st.planWrite(ctx, st.insertLock())
	listed := st.Identifiers(st.Cursor)
	o := st.copyOptions()
	columns := st.copiedColumns(ctx, table, listed, o.explicitIDs)
	staged := p.temporary("TABLE", func(ctx context.Context, c *conn, name string) error {
		var data []byte
		if err := st.engine.lake.Copy(ctx, o.from, o.manifest, columns, o.CopyOptions, func(row lake.Row) error {
			data = appendRow(data, row)
			return nil
		}); err != nil {
			return err
		}
		return st.load(ctx, c, name, declare(columns), bytes.NewReader(data))
	})
	err := p.add(ctx, "INSERT INTO", table, dialect.QuoteAll(columnNames(columns)), "OVERRIDING SYSTEM VALUE TABLE", staged)
	st.result.RowsAffected = 0 // The Data API has been seen to report no count for COPY.
	return err
}

func (st *statement) copyOptions() copyOptions {
	st.Expect("from")
	o := copyOptions{from: st.Text()}
	var role string
	var parquet bool
	for st.More() {
		switch st.AcceptAny("iam_role", "format as parquet", "format parquet", "parquet", "manifest", "fillrecord",
			"explicit_ids", "serializetojson", "statupdate on", "statupdate off") {
		case "iam_role":
			role = st.iamRole()
		case "format as parquet", "format parquet", "parquet":
			parquet = true
		case "manifest":
			o.manifest = true
		case "fillrecord":
			o.FillRecord = true
		case "explicit_ids":
			o.explicitIDs = true
		case "serializetojson":
			o.SerializeToJSON = true
		case "":
			st.Fail(fmt.Errorf("%s argument is not supported for PARQUET based COPY, the only kind that the sandbox has", strings.ToUpper(st.Want(syntax.Word).Text)))
		}
	}
	if role == "" || !parquet {
		st.Fail(errors.New("the sandbox's COPY needs IAM_ROLE and FORMAT AS PARQUET"))
	}
	return o
}

// copiedColumns returns the columns that the files fill, in order. An IDENTITY is one only with EXPLICIT_IDS.
func (st *statement) copiedColumns(ctx context.Context, table string, listed []string, explicitIDs bool) []lake.Column {
	var all []lake.Column
	for _, row := range st.readCatalog(ctx, `SELECT attname, atttypid, atttypmod FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND (attidentity <> 'a' OR $2) ORDER BY attnum`,
		table, strconv.FormatBool(explicitIDs)) {
		field := pgconn.FieldDescription{DataTypeOID: uint32(number(row[1])), TypeModifier: int32(number(row[2]))}
		all = append(all, lake.Column{Name: row[0], Type: st.engine.columnType(field)})
	}
	if listed == nil {
		return all
	}
	var chosen []lake.Column
	for _, name := range listed {
		i := slices.Index(columnNames(all), name)
		if i < 0 {
			st.Fail(fmt.Errorf("column %q does not exist, or is an IDENTITY that needs EXPLICIT_IDS", name))
			return nil
		}
		chosen = append(chosen, all[i])
	}
	return chosen
}
