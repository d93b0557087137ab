package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/rewrite"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
)

const defaultJSONPaths = "auto"

type snapshotLoadKind struct{}

var _ pinned[snapshotLoadModel, rewrite.Load, *warehouseSite] = snapshotLoadKind{}

type snapshotLoadModel struct {
	common
	rewriting
	Manifest    types.String `tfsdk:"manifest"`
	IAMRole     types.String `tfsdk:"iam_role"`
	Format      types.String `tfsdk:"format"`
	JSONPaths   types.String `tfsdk:"json_paths"`
	Columns     types.List   `tfsdk:"columns"`
	CopyOptions types.Set    `tfsdk:"copy_options"`
	Digest      types.String `tfsdk:"manifest_sha256"`
	FilesDigest types.String `tfsdk:"files_sha256"`
}

func (snapshotLoadKind) TypeName() string { return "snapshot_load" }

func (snapshotLoadKind) Schema() schema.Schema {
	attributes := rewritingAttributes("How the rows are replaced. `swap` puts a new table in this one's place. " +
		"`truncate_append` empties this table and moves the new rows in, so views that are bound to it survive.")
	attributes["manifest"] = schema.StringAttribute{
		Required: true, MarkdownDescription: "The address of a `COPY` manifest, as `s3://bucket/key`. Any change to its content, or to one of its files, causes a new load.",
	}
	attributes["iam_role"] = schema.StringAttribute{
		Required: true,
		MarkdownDescription: "The IAM role with which Redshift reads the manifest and its files. " +
			"Give an ARN, several ARNs joined by commas for a role chain, or `default` for the warehouse's default role.",
	}
	attributes["format"] = schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(string(redshiftsql.Parquet)),
		MarkdownDescription: "The format of the files: `parquet`, `csv`, `json`, or `text` for the delimited text that `UNLOAD` writes by default. Defaults to `parquet`.",
	}
	attributes["json_paths"] = schema.StringAttribute{
		Optional: true,
		MarkdownDescription: "How the fields of JSON files map to columns: `auto`, `auto ignorecase`, `noshred` or the `s3://` address of a JSONPaths file. " +
			"It needs `format = \"json\"`. Defaults to `auto`.",
	}
	attributes["columns"] = schema.ListAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: "The columns that the files fill, in the order that the files have them. The other columns get their default values. " +
			"By default the files fill all columns: by name if the files name their columns, and otherwise by position.",
	}
	attributes["manifest_sha256"] = schema.StringAttribute{
		Computed: true,
		MarkdownDescription: "The SHA-256 of the manifest as of the last refresh, or null if there was no manifest. " +
			"An apply loads only the content that its plan showed.",
	}
	attributes["files_sha256"] = schema.StringAttribute{
		Computed: true, MarkdownDescription: "The SHA-256 of the sizes and ETags of the manifest's files as of the last refresh, or null if a file was missing.",
	}
	options := "The options of `COPY`, one in each element, such as `[\"IGNOREHEADER 1\", \"DELIMITER '|'\", \"GZIP\"]`."
	for _, format := range redshiftsql.FileFormats {
		options += fmt.Sprintf(" For `%s`: %s.", format, strings.Join(redshiftsql.CopyOptionNames(format), ", "))
	}
	attributes["copy_options"] = schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: options}
	return schema.Schema{
		MarkdownDescription: "Replaces all the rows of a Redshift table with those of the files in an S3 manifest. " +
			"Unlike a `DELETE` followed by a `COPY`, it leaves no deleted rows that take up space. An empty or failed load never replaces the table. " +
			"The table keeps its owner, grants, keys and comments. Destroying the resource changes no data. See [Reloading a table](../guides/snapshot-loads.md).\n\n" +
			"!> Each load deletes every row that the table had, whoever wrote it.",
		Attributes: attributes,
	}
}

func (snapshotLoadKind) Parse(p *parser, m *snapshotLoadModel) (resourceID, rewrite.Load) {
	id, table := m.parseTable(p, m.Warehouse)
	return id, rewrite.Load{
		Table:         table,
		Reading:       m.reading(p),
		AllowTruncate: p.flag(m.AllowTruncate),
		Manifest:      parse(p, path.Root("manifest"), m.Manifest, rewrite.ParseFileURL),
		Role:          parse(p, path.Root("iam_role"), m.IAMRole, redshiftsql.ParseRole),
		Method:        parse(p, path.Root("method"), m.Method, oneOf(rewrite.Auto, rewrite.BySwap, rewrite.ByTruncateAppend)),
	}
}

func (m *snapshotLoadModel) reading(p *parser) redshiftsql.Reading {
	r := redshiftsql.Reading{
		Format:    parse(p, path.Root("format"), m.Format, oneOf(redshiftsql.FileFormats...)),
		JSONPaths: parse(p, path.Root("json_paths"), m.JSONPaths, parseJSONPaths),
		Columns:   parseEach(p, path.Root("columns"), m.Columns, redshiftsql.ParseIdentifier),
		Options:   parseEach(p, path.Root("copy_options"), m.CopyOptions, redshiftsql.ParseCopyOption),
	}
	if m.Format.IsNull() { // Terraform validates a configuration before it fills in the defaults.
		r.Format = redshiftsql.Parquet
	}
	switch {
	case r.Format == redshiftsql.JSON:
		r.JSONPaths = cmp.Or(r.JSONPaths, defaultJSONPaths)
	case r.Format != "" && r.JSONPaths != "":
		p.refuse(path.Root("json_paths"), `the format is %s: set format = "json", or remove json_paths`, r.Format)
	}
	for i, column := range r.Columns {
		if column != "" && slices.Contains(r.Columns[:i], column) {
			p.refuse(path.Root("columns"), "column %s is listed twice: remove one", column)
		}
	}
	slices.SortFunc(r.Options, func(a, b redshiftsql.CopyOption) int { return strings.Compare(a.Name, b.Name) })
	for i, option := range r.Options {
		switch {
		case option.Name == "" || r.Format == "":
			// The option or the format is unknown, or was refused.
		case !option.Suits(r.Format):
			p.refuse(path.Root("copy_options"), "COPY does not take %s with %s files: remove it, or set format", option.Name, r.Format)
		case i > 0 && option.Name == r.Options[i-1].Name:
			p.refuse(path.Root("copy_options"), "%s is given twice: remove one", option.Name)
		}
	}
	return r
}

func parseJSONPaths(text string) (string, error) {
	if strings.Contains(text, "/") {
		return rewrite.ParseFileURL(text)
	}
	keyword, err := oneOf(defaultJSONPaths, "auto_ignorecase", "noshred")(text)
	if err != nil {
		return "", fmt.Errorf(`%q is not a choice: write "auto", "auto ignorecase", "noshred" or the s3:// address of a JSONPaths file`, text)
	}
	return strings.ReplaceAll(keyword, "_", " "), nil
}

func (snapshotLoadKind) Load(ctx context.Context, s *warehouseSite, name string, set setter) error {
	table, err := redshiftsql.ParseRelation(name)
	if err != nil {
		return err
	}
	l, err := store.Declared(ctx, s.store, rewrite.Load{Table: table})
	if err != nil {
		return err
	}
	loadRewriting(set, l.Table, l.Method, l.AllowTruncate)
	set("manifest", l.Manifest)
	set("iam_role", string(l.Role))
	set("format", string(l.Reading.Format))
	set("copy_options", setOrNull(l.Reading.Options))
	if l.Reading.JSONPaths != defaultJSONPaths {
		set("json_paths", stringOrNull(l.Reading.JSONPaths))
	}
	if len(l.Reading.Columns) > 0 {
		set("columns", listOf(l.Reading.Columns))
	}
	return nil
}

func (snapshotLoadKind) Pin(ctx context.Context, s *warehouseSite, spec rewrite.Load, m *snapshotLoadModel) error {
	current, err := s.rewriter().CurrentVersion(ctx, spec)
	m.Digest = stringOrNull(current.Manifest)
	m.FilesDigest = stringOrNull(current.Files)
	return err
}

// PlanPin reads a manifest that the state does not know. If that changes before the apply, Terraform's second plan differs, and it stops.
func (k snapshotLoadKind) PlanPin(ctx context.Context, b *bound[snapshotLoadModel, rewrite.Load, *warehouseSite], prior *snapshotLoadModel) error {
	m := &b.model
	if prior != nil && m.manifestURL() == prior.manifestURL() {
		m.Digest = prior.Digest
		m.FilesDigest = prior.FilesDigest
		return nil
	}
	m.Digest = types.StringNull()
	if b.isOnline() {
		if err := k.Pin(ctx, b.site, b.spec, m); err != nil {
			return err
		}
	}
	if m.Digest.IsNull() { // The same apply may write the manifest.
		m.Digest = types.StringUnknown()
		m.FilesDigest = types.StringUnknown()
	}
	return nil
}

func (m *snapshotLoadModel) version() rewrite.Version {
	return rewrite.Version{Manifest: m.Digest.ValueString(), Files: m.FilesDigest.ValueString()}
}

// manifestURL is empty if the manifest argument is unknown.
func (m *snapshotLoadModel) manifestURL() string {
	url, _ := rewrite.ParseFileURL(m.Manifest.ValueString()) // Parse has reported a malformed one.
	return url
}

func (snapshotLoadKind) Inspect(ctx context.Context, s *warehouseSite, spec rewrite.Load, m *snapshotLoadModel) (report.Report, error) {
	found, err := s.rewriter().InspectLoad(ctx, spec, m.version())
	if err != nil {
		return found, err
	}
	if m.Digest.IsUnknown() && len(found.Preview) == 0 {
		found.Preview = append(found.Preview, report.Notice{
			Summary: "has been loaded from its manifest already",
			Detail:  "The apply loads nothing, unless another manifest is written there first. Then it will REPLACE all the rows.",
		})
	}
	return found, nil
}

func (k snapshotLoadKind) Apply(ctx context.Context, s *warehouseSite, spec rewrite.Load, m *snapshotLoadModel) error {
	if m.Digest.IsUnknown() {
		if err := k.Pin(ctx, s, spec, m); err != nil {
			return err
		}
	}
	return s.rewriter().ApplyLoad(ctx, spec, m.version())
}

func (snapshotLoadKind) Drop(ctx context.Context, s *warehouseSite, spec rewrite.Load) error {
	return s.rewriter().DropLoad(ctx, spec)
}
