package provider

import (
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/rds"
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
		MarkdownDescription: "How to connect to the database. " +
			"A setting that you leave out comes from the secret, and otherwise from the `PG*` or `MYSQL_*` environment variables. " +
			"There is no argument for a password, so that none gets into the state.",
		Attributes: map[string]schema.Attribute{
			"engine": optional("The kind of database. " +
				"Write `postgres` for PostgreSQL 14 or later, or `mysql` for MySQL 8.0.17 or later and MariaDB 10.11 or later. " +
				"You can also pass the `engine` of an `aws_db_instance` or an `aws_rds_cluster`. Defaults to `postgres`."),
			"host": optional("The host name of the writer instance, without a port."),
			"port": schema.Int64Attribute{Optional: true, MarkdownDescription: "The port, from 1 to 65535. It is usually 5432 for PostgreSQL and 3306 for MySQL."},
			"name": optional("The name of the database."),
			"user": optional("The name of the database user."),
			"secret_arn": optional("The ARN of a Secrets Manager secret that has `username` and `password`, and may have `host`, `port` and `dbname`. " +
				"The provider reads the secret for each connection."),
			"iam_auth": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Whether to log in with an IAM token, which the provider signs for each connection. It cannot be combined with `secret_arn`. " +
					"Defaults to `false`.",
			},
			"ssl_mode": optional("How the connection is protected: `verify-full`, `verify-ca`, `require` or `disable`. " +
				"`require` encrypts the connection, but does not check who answers. " +
				"Defaults to `verify-full`, except that PostgreSQL follows `PGSSLMODE` when `ssl_root_cert` is not set. " +
				"Only a server on the same machine may do without TLS by default."),
			"ssl_root_cert": optional("The certificate authorities to trust, as PEM text, such as `file(\"global-bundle.pem\")`. " +
				"Defaults to `PGSSLROOTCERT` for PostgreSQL, and otherwise to the authorities that the machine trusts."),
			"replica_hosts": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "The MySQL read replicas that `max_replica_lag` waits for, each as `host` or `host:port`. " +
					"The provider logs in to them as it does to the writer. You need not name the readers of an Aurora cluster.",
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
