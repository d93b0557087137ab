// Package sources lists the kinds of database that the binary can reach.
package sources

import (
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/rds/mysql"
	"terraform-provider-retention/internal/rds/postgres"
)

// All has a source for each value of engine.
var All = rds.Sources{rds.PostgreSQL: postgres.Open, rds.MySQL: mysql.Open}
