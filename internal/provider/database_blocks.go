package provider

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/sqlname"
)

type databaseModel struct {
	Engine       types.String `tfsdk:"engine"`
	Host         types.String `tfsdk:"host"`
	Port         types.Int64  `tfsdk:"port"`
	Name         types.String `tfsdk:"name"`
	User         types.String `tfsdk:"user"`
	SecretARN    types.String `tfsdk:"secret_arn"`
	IAMAuth      types.Bool   `tfsdk:"iam_auth"`
	SSLMode      types.String `tfsdk:"ssl_mode"`
	SSLRootCert  types.String `tfsdk:"ssl_root_cert"`
	ReplicaHosts types.Set    `tfsdk:"replica_hosts"`
}

func databaseBlock() schema.Block {
	optional := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	return schema.SingleNestedBlock{
		MarkdownDescription: "The client's database. What is left out comes from the secret, and then from the `PG*` or `MYSQL_*` variables. There is no argument for a password.",
		Attributes: map[string]schema.Attribute{
			"engine":     optional("`postgres` for PostgreSQL 14 or later, or `mysql` for MySQL 8.0.17, MariaDB 10.11 or later. It also takes the `engine` of an `aws_db_instance` or an `aws_rds_cluster`. Defaults to `postgres`."),
			"host":       optional("The writer's host name, without a port."),
			"port":       schema.Int64Attribute{Optional: true, MarkdownDescription: "The port, usually 5432, or 3306 for MySQL."},
			"name":       optional("The database."),
			"user":       optional("The database user."),
			"secret_arn": optional("A Secrets Manager secret with `username` and `password`, and perhaps `host`, `port` and `dbname`. It is read for each connection."),
			"iam_auth":   schema.BoolAttribute{Optional: true, MarkdownDescription: "Logs in with an IAM token, signed for each connection. Defaults to `false`."},
			"ssl_mode": optional("`verify-full`, `verify-ca`, `require` or `disable`. Defaults to `verify-full` with `ssl_root_cert`, else for PostgreSQL to `PGSSLMODE`, else to `verify-full`. " +
				"`require` encrypts and does not check who answers. Only a server on the same machine may do without TLS unasked."),
			"ssl_root_cert": optional("The certificate authorities to trust, as PEM text, such as `file(\"global-bundle.pem\")`. Defaults for PostgreSQL to `PGSSLROOTCERT`, else to the machine's own."),
			"replica_hosts": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "For MySQL, the read replicas that `max_replica_lag` waits for, each as `host` or `host:port`. They are asked with the same login. Aurora's own readers need no naming.",
			},
		},
	}
}

func parseDatabase(p *parser, value types.Object) rds.Database {
	m := block[databaseModel](p, value)
	if m == nil {
		return rds.Database{}
	}
	at := path.Root("database")
	d := rds.Database{
		Engine:       parse(p, at.AtName("engine"), m.Engine, parseDatabaseEngine),
		Host:         parse(p, at.AtName("host"), m.Host, parseHost),
		Port:         int(p.number(at.AtName("port"), m.Port, 1, math.MaxUint16)),
		Name:         p.text(m.Name),
		User:         p.text(m.User),
		SecretARN:    p.text(m.SecretARN),
		IAMAuth:      p.flag(m.IAMAuth),
		SSLMode:      parse(p, at.AtName("ssl_mode"), m.SSLMode, parseSSLMode),
		RootCerts:    parse(p, at.AtName("ssl_root_cert"), m.SSLRootCert, parseCertificates),
		ReplicaHosts: parseSet(p, at.AtName("replica_hosts"), m.ReplicaHosts, parseReplicaHost),
	}
	switch {
	case len(d.ReplicaHosts) > 0 && d.Engine != rds.MySQL && !m.Engine.IsUnknown():
		p.refuse(at.AtName("replica_hosts"), "PostgreSQL's writer knows its replicas: remove replica_hosts")
	case d.IAMAuth && d.SecretARN != "":
		p.refuse(at.AtName("iam_auth"), "a user logs in by token or by password: remove iam_auth or secret_arn")
	case d.IAMAuth && d.SSLMode == rds.SSLDisable:
		p.refuse(at.AtName("ssl_mode"), "RDS takes an IAM token only over TLS: remove ssl_mode")
	case d.RootCerts != "" && (d.SSLMode == rds.SSLDisable || d.SSLMode == rds.SSLRequire):
		p.refuse(at.AtName("ssl_mode"), "%q checks no certificate: remove ssl_mode or ssl_root_cert", d.SSLMode)
	}
	return d
}

// databaseEngines has the names that RDS gives its engines too.
var databaseEngines = map[string]rds.DatabaseEngine{
	"postgres": rds.PostgreSQL, "postgresql": rds.PostgreSQL, "aurora-postgresql": rds.PostgreSQL,
	"mysql": rds.MySQL, "mariadb": rds.MySQL, "aurora-mysql": rds.MySQL,
}

func parseDatabaseEngine(text string) (rds.DatabaseEngine, error) {
	engine, isKnown := databaseEngines[strings.ToLower(strings.TrimSpace(text))]
	if !isKnown {
		return "", fmt.Errorf(`%q is not a choice: write "postgres" or "mysql"`, text)
	}
	return engine, nil
}

func parseReplicaHost(text string) (string, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	if _, errPort := strconv.ParseUint(port, 10, 16); err != nil || errPort != nil {
		return parseHost(text)
	}
	host, err = parseHost(host)
	return net.JoinHostPort(host, port), err
}

// parseHost keeps its text out of the error, because the text may be a URL with a password in it.
func parseHost(text string) (string, error) {
	host := strings.TrimSpace(text)
	if strings.HasPrefix(host, "/") {
		return host, nil // A Unix socket or, for PostgreSQL, its folder.
	}
	if net.ParseIP(host) == nil && strings.ContainsAny(host, ":/@=, ") {
		return "", errors.New("this is more than a host's name: give that alone, such as an aws_db_instance's address, and set port apart")
	}
	return strings.ToLower(host), nil
}

func parseSSLMode(text string) (rds.SSLMode, error) {
	keyword, err := oneOf("verify_full", "verify_ca", "require", "disable")(text)
	if err != nil {
		return "", fmt.Errorf(`%q is not a choice: write "verify-full", "verify-ca", "require" or "disable"`, text)
	}
	return rds.SSLMode(strings.ReplaceAll(keyword, "_", "-")), nil
}

func parseCertificates(text string) (string, error) {
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(text)) {
		return "", errors.New(`this holds no certificate: give the PEM text and not its path, as with file("bundle.pem")`)
	}
	return strings.TrimSpace(text), nil
}

func databaseModelOf(d rds.Database) *databaseModel {
	if d.IsZero() {
		return nil
	}
	m := &databaseModel{
		Engine:       stringOrNull(d.Engine),
		Host:         stringOrNull(d.Host),
		Port:         int64OrNull(int64(d.Port)),
		Name:         stringOrNull(d.Name),
		User:         stringOrNull(d.User),
		SecretARN:    stringOrNull(d.SecretARN),
		SSLMode:      stringOrNull(d.SSLMode),
		SSLRootCert:  stringOrNull(d.RootCerts),
		ReplicaHosts: setOrNull(d.ReplicaHosts),
	}
	if d.IAMAuth {
		m.IAMAuth = types.BoolValue(true)
	}
	return m
}

type databaseTableModel struct {
	referenced
	Name           types.String `tfsdk:"name"`
	TimeColumn     types.String `tfsdk:"time_column"`
	TimeFormat     types.String `tfsdk:"time_format"`
	TimeZone       types.String `tfsdk:"time_zone"`
	ExcludeColumns types.Set    `tfsdk:"exclude_columns"`
	HotFor         types.String `tfsdk:"hot_for"`
	Purge          types.String `tfsdk:"purge"`
	Suspended      types.Bool   `tfsdk:"suspended"`
	VanishedRows   types.String `tfsdk:"vanished_rows"`
	AcceptRisks    types.Set    `tfsdk:"accept_risks"`
	Adopt          types.String `tfsdk:"adopt"`
	AcceptDamage   types.Set    `tfsdk:"accept_damage"`
	PurgeAfter     types.String `tfsdk:"purge_after"`
	MaxPurgeRows   types.Int64  `tfsdk:"max_purge_rows"`
	Key            types.List   `tfsdk:"key"`
	LateRows       types.String `tfsdk:"late_rows"`
	Where          types.String `tfsdk:"where"`
	PreviousTable  types.String `tfsdk:"previous_table"`
	TimeFrom       types.Object `tfsdk:"time_from"`
	ObjectLock     types.Object `tfsdk:"object_lock"`
	LegalHolds     types.List   `tfsdk:"legal_hold"`
}

func databaseTableBlock() schema.Block {
	return schema.ListNestedBlock{
		MarkdownDescription: "A table to archive. An archive with none only gives a `retention_ttl` its database. They are taken in this order, so put a table before those that its foreign keys refer to. A family is taken at the place of its root.",
		NestedObject: schema.NestedBlockObject{Blocks: map[string]schema.Block{
			"time_from": timeFromBlock(), "object_lock": objectLockBlock(), "legal_hold": legalHoldBlock(),
		}, Attributes: map[string]schema.Attribute{
			"name":        schema.StringAttribute{Required: true, MarkdownDescription: "A plain or partitioned table, as `schema.name`, or in MySQL as `database.name`. Double quotes or backticks keep capitals."},
			"time_column": schema.StringAttribute{Required: true, MarkdownDescription: "A `date`, a `timestamp` or `datetime` (taken as UTC), a `timestamptz`, or an integer or text with `time_format`. With `time_from`, it is a column of the table at the end of that chain."},
			"time_format": schema.StringAttribute{Optional: true, MarkdownDescription: timeFormatDescription + " It cannot change once rows are archived."},
			"time_zone":   schema.StringAttribute{Optional: true, MarkdownDescription: "The IANA zone in which days begin. It cannot change once rows are archived. Defaults to `UTC`."},
			"hot_for":     inheritedString(types.StringValue(defaultHotFor), "How long rows stay in the database. A day is due once its end is this old. Defaults to `14 days`, or in a family to the parent's."),
			"purge": inheritedString(types.StringNull(), "What happens to rows once their copy is proved: `none` keeps them, and `delete` deletes them. "+
				"In PostgreSQL, `drop_partition` drops each [partition](../guides/partitions.md) whose rows can all go, and deletes the other rows. "+
				"Required, except in a family, where it is the parent's, and for a table that only leads others to their time and is not archived."),
			"where": whereAttribute(policyWhereEffect),
			"suspended": schema.BoolAttribute{
				Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				MarkdownDescription: "While `true`, nothing of this table is copied, deleted, expired or reported as due. Defaults to `false`.",
			},
			"key": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The columns that identify a row. A row that comes back then replaces its archived version, in whichever day that is, " +
					"and of rows that are already archived twice only the newest stays.",
			},
			"exclude_columns": excludeColumnsAttribute(),
			"late_rows": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "What to do with rows that arrive in a day after its purge: `archive` them, unless there is no `key` and they may be versions of archived rows; " +
					"`keep_both`, which archives those too; or `hold` them in the table and report them. Defaults to `archive`.",
			},
			"vanished_rows": stringWithDefault(keepVanished, "What to do with a copy when some of its rows have left the table by other means: `keep` it, outside Glue, and report it; or `discard` it."),
			"accept_risks": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Allows a copy although the table has `row_level_security` or `masking`, which the user must bypass and the files do not have. " +
					"Allows a purge although it has `delete_triggers`, which then fire for every archived row; `publications` or `materialized_views`, which lose the rows too; " +
					"or a column that may name `large_objects`, which are not archived. Allows `drop_partition` although the database has `event_triggers`.",
			},
			"purge_after": schema.StringAttribute{
				Optional: true, MarkdownDescription: "How long rows stay in the table after their copy is proved, such as `7 days`. They are compared with the copy again before they are deleted.",
			},
			"max_purge_rows": schema.Int64Attribute{
				Optional: true, MarkdownDescription: "Refuses an apply or a run that would delete more rows of this table than this. That of a family's root counts all its tables. There is no limit by default.",
			},
			"accept_damage": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Files that are lost or changed for good, as `day/run` from the problem that reports them. The table is then archived again, without their rows.",
			},
			"previous_table": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The table's name before it was renamed. Its archive is carried over, and the files stay in their folder. It can be removed after the apply.",
			},
			"reference": referenceAttribute("each purge, adoption, hold and lock of the table. In a family, that of the root stands for all"),
			"adopt": schema.StringAttribute{
				Optional: true, MarkdownDescription: "The code from the error that says the archive is another database's, ahead of its ledger, or a copy. It makes this database the owner, once. " +
					"It also lets a table that only resembles one that is gone begin its own archive.",
			},
		}},
	}
}

func parseDatabaseTables(p *parser, value types.List) (tables []rds.Table, dimensions []rds.Dimension) {
	seen := map[sqlname.Relation]bool{}
	for i, m := range blocks[databaseTableModel](p, value) {
		at := path.Root("table").AtListIndex(i)
		t := rds.Table{
			Name:            parse(p, at.AtName("name"), m.Name, rds.ParseRelation),
			TimeColumn:      parse(p, at.AtName("time_column"), m.TimeColumn, rds.ParseIdentifier),
			HotFor:          parse(p, at.AtName("hot_for"), m.HotFor, period.ParseAge),
			Purge:           parse(p, at.AtName("purge"), m.Purge, oneOf(rds.PurgeNone, rds.PurgeDelete, rds.PurgeDropPartition)),
			Suspended:       p.flag(m.Suspended),
			DiscardVanished: parse(p, at.AtName("vanished_rows"), m.VanishedRows, oneOf(keepVanished, discardVanished)) == discardVanished,
			AcceptRisks:     parseSet(p, at.AtName("accept_risks"), m.AcceptRisks, oneOf(rds.TableRisks...)),
			Adopt:           strings.ToLower(p.text(m.Adopt)),
			AcceptDamage:    parseAcceptDamage(p, at.AtName("accept_damage"), m.AcceptDamage),
		}
		t.TimeFormat = parse(p, at.AtName("time_format"), m.TimeFormat, oneOf(period.TimeFormats...))
		t.TimeZone = parseAmbiguous(p, at.AtName("time_zone"), m.TimeZone, rds.ParseZone, period.ZoneAmbiguity)
		t.PurgeAfter = parse(p, at.AtName("purge_after"), m.PurgeAfter, period.ParseAge)
		t.MaxPurgeRows = p.number(at.AtName("max_purge_rows"), m.MaxPurgeRows, 1, math.MaxInt64)
		t.Excluded = parseSet(p, at.AtName("exclude_columns"), m.ExcludeColumns, rds.ParseIdentifier)
		t.Key = parseEach(p, at.AtName("key"), m.Key, rds.ParseIdentifier)
		if choice := parse(p, at.AtName("late_rows"), m.LateRows, oneOf(archiveLate, rds.HoldLateRows, rds.KeepBoth)); choice != archiveLate {
			t.LateRows = choice
		}
		t.Reference = m.trailReference(p, at.AtName)
		t.Where = parseDatabaseWhere(p, at.AtName("where"), m.Where)
		t.Previous = parse(p, at.AtName("previous_table"), m.PreviousTable, rds.ParseRelation)
		t.TimeFrom = parseTimeFrom(p, at.AtName("time_from"), m.TimeFrom, nameReaders{table: rds.ParseRelation, column: rds.ParseIdentifier})
		t.Lock = parseObjectLock(p, at.AtName("object_lock"), m.ObjectLock)
		t.HoldReferences = parseHoldReferences(p, at.AtName("legal_hold"), m.LegalHolds, parseDatabaseWhere)
		holds := parseDatabaseHolds(p, at.AtName("legal_hold"), m.LegalHolds)
		t.LegalHolds = holds.Periods
		t.RowHolds = holds.Rows
		switch {
		case len(t.Key) == 0 && !m.Key.IsNull() && !m.Key.IsUnknown():
			p.refuse(at.AtName("key"), "it names no column: give those that identify a row, or remove key")
		case len(t.Key) > 0 && t.LateRows == rds.KeepBoth:
			p.refuse(at.AtName("late_rows"), "a key keeps only the newest version of a row: remove late_rows or key")
		case t.LateRows == rds.HoldLateRows && !t.Where.IsZero():
			p.refuse(at.AtName("late_rows"), "%s", archive.ErrHoldsLateRows)
		case t.Name.Schema == "retention":
			p.refuse(at.AtName("name"), "schema retention holds the ledger: choose a table outside it")
		case t.Name.Name != "" && seen[t.Name]:
			p.refuse(at.AtName("name"), "two table blocks name %s: keep one", t.Name)
		}
		seen[t.Name] = true
		tables = append(tables, t)
	}
	for i, t := range tables {
		if t.Previous.Name != "" && seen[t.Previous] {
			p.refuse(path.Root("table").AtListIndex(i).AtName("previous_table"), "a table block also names %s, and its archive can belong to only one table: give the name that this table had before", t.Previous)
		}
		seen[t.Previous] = true
	}
	return inheritPolicies(p, familyBlocks{tables, blocks[databaseTableModel](p, value)})
}

func databaseTableModelOf(ctx context.Context, t rds.Table) databaseTableModel {
	key := types.ListNull(types.StringType)
	if len(t.Key) > 0 {
		key = types.ListValueMust(types.StringType, stringValues(t.Key))
	}
	return databaseTableModel{
		referenced:     referencedBy(t.Reference),
		Name:           stringOrNull(t.Name),
		TimeColumn:     stringOrNull(t.TimeColumn),
		TimeFormat:     stringOrNull(t.TimeFormat),
		TimeZone:       stringOrNull(string(t.TimeZone)),
		HotFor:         types.StringValue(t.HotFor.String()),
		Purge:          stringOrNull(t.Purge),
		Suspended:      types.BoolValue(t.Suspended),
		VanishedRows:   types.StringValue(vanishedRowsOf(t.DiscardVanished)),
		AcceptRisks:    setOrNull(t.AcceptRisks),
		Adopt:          stringOrNull(t.Adopt),
		AcceptDamage:   setOrNull(t.AcceptDamage),
		PurgeAfter:     stringOrNull(t.PurgeAfter),
		MaxPurgeRows:   int64OrNull(t.MaxPurgeRows),
		Key:            key,
		LateRows:       stringOrNull(t.LateRows),
		ExcludeColumns: setOrNull(t.Excluded),
		Where:          stringOrNull(t.Where),
		PreviousTable:  stringOrNull(t.Previous),
		TimeFrom:       timeFromValueOf(t.TimeFrom),
		ObjectLock:     objectLockValueOf(ctx, t.Lock),
		LegalHolds:     legalHoldsValueOf(ctx, t.Holds(), t.HoldReferences),
	}
}
