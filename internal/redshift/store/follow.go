package store

import (
	"context"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sqlname"
)

// Following gives a store for work that no one watches. It never declares these objects, and it changes no ledger
// once any of them has been changed or withdrawn: an apply always has the last word.
func (s *Store) Following(objects ...Declarable) *Store {
	following := *s
	following.followed = slices.CompactFunc(objects, func(a, b Declarable) bool { return a.Key() == b.Key() })
	return &following
}

func (s *Store) follows(object Declarable) bool {
	return slices.ContainsFunc(s.followed, func(followed Declarable) bool { return followed.Key() == object.Key() })
}

// CheckFollowed reads the followed declarations afresh, and fails if one has changed.
func (s *Store) CheckFollowed(ctx context.Context) error {
	if err := s.Reread(ctx, lists.Map(s.followed, Declarable.Key)...); err != nil {
		return err
	}
	for _, object := range s.followed {
		if _, err := s.isDeclared(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// GuardFollowed gives the guard, if one is needed, that ends a transaction when a followed object has changed.
func (s *Store) GuardFollowed() ([]redshiftsql.Statement, error) {
	if len(s.followed) == 0 {
		return nil, nil
	}
	conditions := make([]string, len(s.followed))
	for i, object := range s.followed {
		body, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		conditions[i] = fmt.Sprintf("(%s AND MD5(body) = '%x')", object.Key().condition(), md5.Sum(body))
	}
	from := s.declarationsTable().SQL() + " WHERE " + strings.Join(conditions, " OR ")
	guard := redshiftsql.Guard(fmt.Sprintf("COUNT(*) = %d", len(conditions)), from)
	for _, object := range s.followed {
		guard = object.Key().Kind.label(guard)
	}
	return []redshiftsql.Statement{guard}, nil
}

// Guarding gives a store whose changes give way once one of these declarations is other than this process last read it.
func (s *Store) Guarding(ctx context.Context, keys ...Key) (*Store, error) {
	var conditions []string
	for _, key := range keys {
		body, err := s.bodyOf(ctx, key)
		if err != nil {
			return s, err
		}
		conditions = append(conditions, fmt.Sprintf("(%s AND MD5(body) <> '%x')", key.condition(), md5.Sum(body)))
	}
	guarding := *s
	guarding.asRead = []redshiftsql.Statement{redshiftsql.Guard("COUNT(*) = 0", s.declarationsTable().SQL()+" WHERE "+strings.Join(conditions, " OR "))}
	return &guarding, nil
}

// AlsoFollowing gives a store that follows these objects too, if it follows any.
func (s *Store) AlsoFollowing(objects ...Declarable) *Store {
	if len(s.followed) == 0 {
		return s
	}
	return s.Following(slices.Concat(s.followed, objects)...)
}

// WritesTable reports whether Writing has given the store a table.
func (s *Store) WritesTable() bool { return s.written != sqlname.Relation{} }
