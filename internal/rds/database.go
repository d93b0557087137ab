package rds

import (
	"cmp"
	"fmt"
	"reflect"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/strictjson"
)

// SSLMode is libpq's sslmode.
type SSLMode string

// The modes that can be asked for. None falls back to plain text.
const (
	SSLDisable    SSLMode = "disable"
	SSLRequire    SSLMode = "require"
	SSLVerifyCA   SSLMode = "verify-ca"
	SSLVerifyFull SSLMode = "verify-full"
)

// UnmarshalText refuses a value from a newer release.
func (s *SSLMode) UnmarshalText(text []byte) error {
	return strictjson.Enum(s, text, SSLDisable, SSLRequire, SSLVerifyCA, SSLVerifyFull)
}

// DatabaseEngine is the kind of a client's database.
type DatabaseEngine string

// The kinds of database. MySQL stands for MariaDB too.
const (
	PostgreSQL DatabaseEngine = ""
	MySQL      DatabaseEngine = "mysql"
)

// UnmarshalText refuses a value from a newer release.
func (e *DatabaseEngine) UnmarshalText(text []byte) error {
	return strictjson.Enum(e, text, PostgreSQL, MySQL)
}

// inMarker is how the marker of an archive names the engine.
func (e DatabaseEngine) inMarker() archive.Engine {
	if e == MySQL {
		return archive.MySQL
	}
	return archive.PostgreSQL
}

func (e DatabaseEngine) usualPort() int {
	if e == MySQL {
		return 3306
	}
	return 5432
}

// Database says how to reach a client's database. What it leaves out comes from the secret, and then from the engine's usual variables.
// It never holds a password.
type Database struct {
	Engine    DatabaseEngine `json:"engine,omitempty"`
	Host      string         `json:"host,omitempty"`
	Port      int            `json:"port,omitempty"`
	Name      string         `json:"name,omitempty"`
	User      string         `json:"user,omitempty"`
	SecretARN string         `json:"secret_arn,omitempty"`
	IAMAuth   bool           `json:"iam_auth,omitempty"`
	SSLMode   SSLMode        `json:"ssl_mode,omitempty"`
	// RootCerts is PEM text, so that it travels with the declaration.
	RootCerts string `json:"ssl_root_cert,omitempty"`
	// ReplicaHosts are asked for their lag, with the same login. Each may have a port.
	ReplicaHosts []string `json:"replica_hosts,omitempty"`
}

// Identity is what the settings say of which database is meant. It leaves out the variables, which differ by machine.
func (d Database) Identity() string {
	return fmt.Sprintf("%s:%d/%s", cmp.Or(d.Host, d.SecretARN), cmp.Or(d.Port, d.Engine.usualPort()), d.Name)
}

func (d Database) equal(other Database) bool { return reflect.DeepEqual(d, other) }

// IsZero reports whether no setting is given.
func (d Database) IsZero() bool { return d.equal(Database{}) }
