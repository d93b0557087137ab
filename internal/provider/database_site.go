package provider

import (
	"context"
	"errors"
	"sync"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/report"
)

// databaseSite is all the database archives. Each is declared in its own S3 folder, so the provider needs no block for it.
type databaseSite struct {
	now func() time.Time
	// engine is nil while the provider's AWS settings are unknown.
	engine *rds.Engine

	mu sync.Mutex
	// archives has each archive of this plan by its folder, so that a resource can preview its work before its archive exists.
	// An archive that is not fully known is nil.
	archives map[bucket.Location]*rds.Archive

	restoreTargets restoreTargets
}

func newDatabaseSite(now func() time.Time) *databaseSite {
	return &databaseSite{now: now, archives: map[bucket.Location]*rds.Archive{}}
}

func (s *databaseSite) isOnline() bool { return s.engine != nil }

func (s *databaseSite) planArchive(folder bucket.Location, spec *rds.Archive) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.archives[folder] = spec
}

// archive returns the archive in a folder as it is planned. If the plan lacks it, it is read from S3.
func (s *databaseSite) archive(ctx context.Context, folder bucket.Location) (rds.Archive, error) {
	s.mu.Lock()
	spec, planned := s.archives[folder]
	s.mu.Unlock()
	if spec != nil {
		return *spec, nil
	}
	if planned {
		return rds.Archive{}, errUnknown
	}
	found, err := s.engine.FindArchive(ctx, folder)
	if errors.Is(err, bucket.ErrNotFound) {
		return found, report.InputErrorf("database_archive", "nothing is declared in %s: refer to the id of a retention_database_archive", folder)
	}
	return found, err
}
