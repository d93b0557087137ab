package provider

import (
	"cmp"
	"context"
	"path"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sqlname"
)

// subject is what a resource's notices are about.
type subject struct {
	// table is the hot table, if the arguments name it.
	table string
	// external is the external table whose source it is, otherwise.
	external sqlname.Relation
	// folder is that of a database archive.
	folder bucket.Location
}

// serving is a kind whose id is not the name of the table that it serves.
type serving[S any] interface {
	Subject(spec S) subject
}

func (r *managed[M, S, T, P]) subjectOf(b bound[M, S, T]) subject {
	if kind, isServing := r.kind.(serving[S]); isServing {
		return kind.Subject(b.spec)
	}
	return subject{}
}

// hotTable falls back on the client or the id, for work on several tables or on none.
func (s subject) hotTable(ctx context.Context, at site, id resourceID) string {
	if warehouse, isWarehouse := at.(*warehouseSite); isWarehouse && s.external.Name != "" {
		if table, err := warehouse.table(ctx, s.external); err == nil && table.Source != nil {
			return table.Source.String()
		}
	}
	return cmp.Or(s.table, s.client(), id.localName())
}

// client is empty in a warehouse.
func (s subject) client() string {
	if s.folder == (bucket.Location{}) {
		return ""
	}
	return path.Base(s.folder.String())
}

// unique tells apart the headings of two clients that have the same name in different locations.
func (s subject) unique(heading string) string { return s.folder.String() + " " + heading }

var (
	_ serving[redshift.Table]   = externalTableKind{}
	_ serving[redshift.View]    = unionViewKind{}
	_ serving[redshift.Policy]  = policyKind{}
	_ serving[partitionSpec]    = partitionKind{}
	_ serving[redshift.Restore] = restoreKind{}
	_ serving[tiersSpec]        = lifecycleTiersKind{}
	_ serving[rds.Archive]      = databaseArchiveKind{}
	_ serving[databaseRestore]  = databaseRestoreKind{}
	_ serving[erasureSpec]      = erasureKind{}
	_ serving[queueSpec]        = queueKind{}
	_ serving[ttlSpec]          = ttlKind{}
	_ serving[icebergSpec]      = icebergTableKind{}
)

func (externalTableKind) Subject(spec redshift.Table) subject {
	if spec.Source == nil {
		return subject{}
	}
	return subject{table: spec.Source.String()}
}

func (unionViewKind) Subject(spec redshift.View) subject  { return subject{external: spec.Table} }
func (policyKind) Subject(spec redshift.Policy) subject   { return subject{external: spec.Table} }
func (partitionKind) Subject(spec partitionSpec) subject  { return subject{external: spec.policy.Table} }
func (restoreKind) Subject(spec redshift.Restore) subject { return subject{external: spec.Table} }

func (lifecycleTiersKind) Subject(spec tiersSpec) subject {
	return subject{external: spec.table, folder: spec.databaseArchive}
}

func (databaseArchiveKind) Subject(spec rds.Archive) subject {
	if len(spec.Tables) != 1 {
		return subject{folder: spec.Folder()}
	}
	return subject{table: spec.Tables[0].Name.String(), folder: spec.Folder()}
}

func (databaseRestoreKind) Subject(spec databaseRestore) subject {
	return subject{table: spec.Table.String(), folder: spec.folder}
}

func (erasureKind) Subject(spec erasureSpec) subject {
	if spec.folder == (bucket.Location{}) {
		return subject{external: spec.inWarehouse.Table}
	}
	return subject{table: spec.inDatabase.Table.String(), folder: spec.folder}
}

func (queueKind) Subject(spec queueSpec) subject {
	return subject{table: spec.Requests.String(), folder: spec.folder}
}

func (ttlKind) Subject(spec ttlSpec) subject {
	return subject{table: spec.Table.String(), folder: spec.folder}
}

func (icebergTableKind) Subject(spec icebergSpec) subject {
	if spec.folder == (bucket.Location{}) {
		return subject{external: spec.of}
	}
	return subject{table: spec.of.String(), folder: spec.folder}
}
