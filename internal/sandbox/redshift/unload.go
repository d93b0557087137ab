package redshift

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"terraform-provider-retention/internal/sandbox/lake"
	"terraform-provider-retention/internal/sandbox/redshift/dialect"
	"terraform-provider-retention/internal/sandbox/redshift/syntax"
)

var roleChain = regexp.MustCompile(`^(SESSION|arn:[\w-]+:iam::\d{12}:role/[\w+=,.@/:-]+)$`)

func (st *statement) unload(ctx context.Context) error {
	quoted := st.Over(st.Want(syntax.Group).Inner)
	tokens, err := syntax.Parse(quoted.Text())
	st.Fail(quoted.Finish())
	st.Fail(err)
	if tokens.Index("limit", "top") < len(tokens) {
		st.Fail(refusal("Limit clause is not supported"))
	}
	options := st.unloadOptions()
	st.params = nil // A string holds no parameters.
	p := st.newPlan()
	p.userTables = true
	query := p.translate(ctx, st.Over(tokens), (*dialect.Translator).Query)
	return p.run(ctx, st.conn, func() error { return st.export(ctx, query, options) })
}

func (st *statement) iamRole() string {
	if st.Accept("default") {
		return "default"
	}
	role := st.Text()
	if !roleChain.MatchString(role) {
		st.Fail(fmt.Errorf("invalid IAM role ARN %q", role))
	}
	return role
}

func (st *statement) unloadOptions() lake.UnloadOptions {
	st.Expect("to")
	o := lake.UnloadOptions{To: st.Text()}
	seen := map[string]bool{}
	for st.More() {
		if st.Accept("format") {
			st.Accept("as")
		}
		option := st.Want(syntax.Word)
		if seen[option.Text] {
			st.Fail(errors.New("conflicting or redundant options"))
		}
		seen[option.Text] = true
		st.unloadOption(option, &o)
	}
	switch {
	case !seen["iam_role"]:
		st.Fail(errors.New("UNLOAD needs credentials: give IAM_ROLE"))
	case !seen["parquet"]:
		st.Fail(errors.New("the sandbox unloads only FORMAT AS PARQUET"))
	case seen["kms_key_id"] && !seen["encrypted"]:
		st.Fail(errors.New("KMS_KEY_ID requires ENCRYPTED"))
	case seen["encrypted"] && seen["kms_key_id"] == seen["auto"]:
		st.Fail(errors.New("ENCRYPTED with PARQUET needs either KMS_KEY_ID or AUTO"))
	}
	return o
}

func (st *statement) unloadOption(option syntax.Token, o *lake.UnloadOptions) {
	switch option.Text {
	case "parquet", "csv", "json", "encrypted", "auto":
	case "iam_role":
		st.iamRole()
	case "partition":
		st.Expect("by")
		if o.PartitionBy = st.Identifiers(st.Cursor); o.PartitionBy == nil {
			st.Reject()
		}
		o.Include = st.Accept("include")
	case "manifest":
		o.Manifest, o.Verbose = true, st.Accept("verbose")
	case "maxfilesize":
		o.MaxFileSize = st.byteSize()
	case "rowgroupsize":
		st.byteSize()
	case "parallel":
		st.AcceptAny("on", "true")
		o.Serial = st.AcceptAny("off", "false") != ""
	case "allowoverwrite":
		o.AllowOverwrite = true
	case "cleanpath":
		o.CleanPath = true
	case "kms_key_id":
		st.Accept("as")
		o.KMSKeyID = st.Text()
	case "region":
		st.Accept("as")
		st.Text()
	case "delimiter", "fixedwidth", "addquotes", "escape", "null", "header", "gzip", "bzip2", "zstd":
		st.Fail(fmt.Errorf("%s is not supported for UNLOAD to PARQUET, the only format that the sandbox unloads", strings.ToUpper(option.Text)))
	default:
		st.Fail(syntax.Unexpected(option))
	}
}

func (st *statement) byteSize() int64 {
	st.Accept("as")
	size, err := strconv.ParseFloat(st.Want(syntax.Number).Text, 64)
	st.Fail(err)
	if st.AcceptAny("mb", "gb") == "gb" {
		size *= 1024
	}
	return max(1, int64(size*(1<<20))) // Zero would mean the default.
}

func (st *statement) export(ctx context.Context, query string, options lake.UnloadOptions) error {
	columns, err := st.describe(ctx, st.conn, query)
	if err != nil {
		return err
	}
	if err := st.sizeDecimals(ctx, query, columns); err != nil {
		return err
	}
	st.unloadCount = 0
	unloaded, err := st.engine.lake.Unload(ctx, columns, func(yield func(lake.Row, error) bool) {
		reader := st.conn.ExecParams(ctx, query, nil, nil, nil, nil)
		for reader.NextRow() {
			if !yield(reader.Values(), nil) {
				_, _ = reader.Close() // The writer's error is the one to report.
				return
			}
		}
		if _, err := reader.Close(); err != nil {
			yield(nil, err)
		}
	}, options)
	if err == nil {
		st.unloadCount = unloaded.Rows
	}
	return err
}

func (s *Session) describe(ctx context.Context, c *conn, query string) ([]lake.Column, error) {
	description, err := c.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	columns := make([]lake.Column, len(description.Fields))
	for i, field := range description.Fields {
		columns[i] = lake.Column{Name: field.Name, Type: s.engine.columnType(field)}
	}
	return columns, nil
}

// sizeDecimals finds a scale for each computed decimal, to which PostgreSQL gives none.
func (st *statement) sizeDecimals(ctx context.Context, query string, columns []lake.Column) error {
	for i, column := range columns {
		if column.Type.Kind != lake.Decimal || column.Type.Precision > 0 {
			continue
		}
		rows, err := st.conn.rows(ctx, fmt.Sprintf("SELECT coalesce(max(scale(%s)), 0) FROM (%s) AS unloaded", dialect.Quote(column.Name), query))
		if err != nil {
			return err
		}
		columns[i].Type.Precision = 38
		columns[i].Type.Scale = number(rows[0][0])
	}
	return nil
}
