package rds

import (
	"context"
	"errors"
	"path"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/sqlname"
)

// FindArchives reads what was declared for each client of a location. It passes over a copy of another folder.
func (e *Engine) FindArchives(ctx context.Context, location bucket.Location) ([]Archive, error) {
	folders, err := e.bucket.Folders(ctx, location)
	if err != nil {
		return nil, err
	}
	var clients []Archive
	for _, folder := range folders {
		if !clientName.MatchString(path.Base(folder.Prefix)) {
			continue
		}
		client, err := archiveDocument.read(ctx, e, folder)
		if errors.Is(err, bucket.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if client.Folder() == folder {
			clients = append(clients, client)
		}
	}
	return clients, nil
}

// WithRecordedHolds adds to each table the legal holds that its marker has and its declaration lacks.
// An apply declares its own blocks, and keeps in force any hold that its plan has not seen.
func (e *Engine) WithRecordedHolds(ctx context.Context, client Archive) (Archive, error) {
	client.Tables = slices.Clone(client.Tables)
	for i := range client.Tables {
		t := &client.Tables[i]
		for _, name := range []sqlname.Relation{t.Name, t.Previous} {
			if name == (sqlname.Relation{}) {
				continue
			}
			_, m, err := e.findMarker(ctx, client.Folder(), name)
			if err != nil && !archive.IsLost(err) {
				return Archive{}, err
			}
			undeclared := m.holds().Without(t.Holds())
			t.LegalHolds = slices.Concat(t.LegalHolds, undeclared.Periods)
			t.RowHolds = slices.Concat(t.RowHolds, undeclared.Rows)
		}
	}
	return client, nil
}

// HasTiers is false for tiers that were applied for another database than the one that has the archive now.
func (e *Engine) HasTiers(ctx context.Context, client Archive) (bool, error) {
	tiers, err := tiersDocument.read(ctx, e, client.Folder())
	if errors.Is(err, bucket.ErrNotFound) {
		return false, nil
	}
	return err == nil && tiers.belongsTo(client.Database.Identity()), err
}

// StandingRestores gives the restores that an apply has confirmed, and nobody has withdrawn.
func (e *Engine) StandingRestores(ctx context.Context, client Archive) (restores []Restore, err error) {
	err = e.inSession(ctx, client, func(s *session) (err error) {
		restores, err = s.restores(ctx)
		return err
	})
	return restores, err
}

// TablesWithIceberg names the tables whose archive has an Iceberg table, also those that have no table block any more.
func (e *Engine) TablesWithIceberg(ctx context.Context, client Archive) ([]sqlname.Relation, error) {
	var tables []Table
	err := e.inSession(ctx, client, func(s *session) (err error) {
		tables, err = s.archivedTables(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	var names []sqlname.Relation
	for _, t := range tables {
		_, m, err := e.findMarker(ctx, client.Folder(), t.Name)
		if err != nil {
			return nil, err
		}
		if !m.Iceberg.IsZero() {
			names = append(names, t.Name)
		}
	}
	return names, nil
}
