package store

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
)

// CreateClosed makes tables for the values of a source, unless the first exists. Default privileges open them to no one.
func (s *Store) CreateClosed(ctx context.Context, source sqlname.Relation, tables []sqlname.Relation, create ...redshiftsql.Statement) error {
	_, err := s.warehouse.FindRelation(ctx, tables[0])
	if !errors.Is(err, warehouse.ErrNotFound) {
		return err
	}
	closing, err := s.warehouse.Closing(ctx, source, tables...)
	if err != nil {
		return err
	}
	return s.createIfAbsent(ctx, tables[0], slices.Concat(create, closing)...)
}

// CommitLocking runs statements on the store's other tables, once it has locked one of them and unless a followed object has changed.
func (s *Store) CommitLocking(ctx context.Context, table sqlname.Relation, changes ...redshiftsql.Statement) error {
	followed, err := s.GuardFollowed()
	if err != nil {
		return err
	}
	statements := slices.Concat([]redshiftsql.Statement{redshiftsql.Lock(table)}, followed, changes)
	err = warehouse.RetryConflicts(ctx, func() error { return s.warehouse.Transact(ctx, statements...) })
	if index, guarded := warehouse.FailedGuard(err); guarded {
		return guardError(statements[index], changes, followed)
	}
	return err
}
