package store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unicode/utf8"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/strictjson"
	"terraform-provider-retention/internal/trail"
)

// The versions of a row of the declarations table.
const (
	// DeclarationVersion is that of most.
	DeclarationVersion = 1
	// strictVersion is that of a Strict object.
	strictVersion = 2
)

// Strict is a Declarable that can have a setting which the first release must not pass over. That release ignores unknown fields, and stops at a newer version.
type Strict interface{ StopsFirstRelease() bool }

func versionOf(object Declarable) int {
	if strict, isStrict := object.(Strict); isStrict && strict.StopsFirstRelease() {
		return strictVersion
	}
	return DeclarationVersion
}

// maxDeclarationBytes keeps a row inside the Data API's 64 KB.
const maxDeclarationBytes = 60_000

func (s *Store) declarationsTable() sqlname.Relation { return s.Relation("declarations") }

// Key names a declaration.
type Key struct {
	Kind Kind
	Name string
}

func (k Key) condition() string {
	return fmt.Sprintf("kind = %s AND name = %s", redshiftsql.Literal(string(k.Kind)), redshiftsql.Literal(k.Name))
}

// ErrNotDeclared means that the warehouse was read and holds no such object.
var ErrNotDeclared = errors.New("the warehouse has no record of it")

// Declarable is an object whose JSON is stored in the warehouse, so that nothing depends on Terraform's state.
type Declarable interface{ Key() Key }

// Declared finds the stored form of the object that has like's key.
func Declared[T Declarable](ctx context.Context, s *Store, like T) (stored T, err error) {
	body, err := s.bodyOf(ctx, like.Key())
	if err != nil {
		return stored, err
	}
	if body == nil {
		return stored, fmt.Errorf("looking up %s: %w", like.Key().Name, ErrNotDeclared)
	}
	return decode[T](like.Key().Name, body)
}

func decode[T Declarable](name string, body json.RawMessage) (object T, err error) {
	if err := strictjson.Unmarshal(body, &object); err != nil {
		return object, fmt.Errorf("reading the declaration of %s: %w", name, err)
	}
	return object, nil
}

// DeclaredOrZero is Declared, but gives the zero value for an object that is not declared.
func DeclaredOrZero[T Declarable](ctx context.Context, s *Store, like T) (T, error) {
	stored, err := Declared(ctx, s, like)
	if errors.Is(err, ErrNotDeclared) {
		return stored, nil
	}
	return stored, err
}

// AllDeclared lists the objects of one kind, by name.
func AllDeclared[T Declarable](ctx context.Context, s *Store) ([]T, error) {
	var like T
	kind := like.Key().Kind
	byName := map[string]json.RawMessage{}
	err := s.withDeclarations(ctx, func(bodies map[Key]json.RawMessage) {
		for key, body := range bodies {
			if key.Kind == kind {
				byName[key.Name] = body
			}
		}
	})
	if err != nil {
		return nil, err
	}
	objects := make([]T, len(byName))
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		objects[i], err = decode[T](name, byName[name])
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Names lists the names that are declared of one kind, in order.
func (s *Store) Names(ctx context.Context, kind Kind) ([]string, error) {
	var names []string
	err := s.withDeclarations(ctx, func(bodies map[Key]json.RawMessage) {
		for key := range bodies {
			if key.Kind == kind {
				names = append(names, key.Name)
			}
		}
	})
	slices.Sort(names)
	return names, err
}

// isDeclared reports whether the object is stored exactly as it is. It fails for a stored declaration that this release
// does not understand, so that no apply writes over it.
func (s *Store) isDeclared(ctx context.Context, object Declarable) (bool, error) {
	stored, err := s.bodyOf(ctx, object.Key())
	if err != nil {
		return false, err
	}
	body, err := json.Marshal(object)
	if err != nil {
		return false, err
	}
	if bytes.Equal(stored, body) {
		return true, nil
	}
	if stored != nil {
		// JSON is decoded into what an interface points at, which gives it the object's own type.
		blank := reflect.New(reflect.TypeOf(object)).Interface()
		if err := strictjson.Unmarshal(stored, &blank); err != nil {
			return false, fmt.Errorf("reading the declaration of %s: %w", object.Key().Name, err)
		}
	}
	if s.follows(object) {
		return false, ledger.ErrRedeclared
	}
	return false, nil
}

// InspectDeclaration starts an object's report. It has pending work if the stored declaration differs or is absent.
func (s *Store) InspectDeclaration(ctx context.Context, object Declarable) (report.Report, error) {
	var found report.Report
	same, err := s.isDeclared(ctx, object)
	if !same {
		found.AddPending("record these settings in the warehouse, which has others or none")
	}
	return found, err
}

// Declare stores an object, unless the warehouse has it as it is.
func (s *Store) Declare(ctx context.Context, object Declarable) error {
	same, err := s.isDeclared(ctx, object)
	if err != nil {
		return err
	}
	if same {
		return nil
	}
	body, err := encode(object)
	if err != nil {
		return err
	}
	return s.changeDeclaration(ctx, object, body)
}

// Replace is Declare by compare-and-set. It gives way if another process has stored other settings since this one read them.
func (s *Store) Replace(ctx context.Context, object Declarable) error {
	same, err := s.isDeclared(ctx, object)
	if err != nil || same {
		return err
	}
	read, err := s.bodyOf(ctx, object.Key())
	if err != nil {
		return err
	}
	body, err := encode(object)
	if err != nil {
		return err
	}
	asRead := redshiftsql.Guard("COUNT(*) = 0", fmt.Sprintf("%s WHERE %s AND MD5(body) <> '%x'", s.declarationsTable().SQL(), object.Key().condition(), md5.Sum(read)))
	err = s.changeDeclaration(ctx, object, body, asRead)
	if _, refused := warehouse.FailedGuard(err); !refused {
		return err
	}
	// Another process may have stored the same, and recorded its events.
	same, err = s.isDeclared(ctx, object)
	if err != nil || same {
		return err
	}
	return ledger.ErrOvertaken
}

// DeclareWith stores an object and does its work. A new object is stored only once that has succeeded: Terraform keeps
// no state for a create that failed or was interrupted, so nothing could ever withdraw it, and a run would go on with it.
func (s *Store) DeclareWith(ctx context.Context, object Declarable, work func() error) error {
	stored, err := s.bodyOf(ctx, object.Key())
	if err != nil {
		return err
	}
	if stored != nil || s.follows(object) {
		if err := s.Declare(ctx, object); err != nil {
			return err
		}
		return work()
	}
	if err := work(); err != nil {
		return err
	}
	return s.Declare(ctx, object)
}

// Withdraw removes an object's declaration.
func (s *Store) Withdraw(ctx context.Context, object Declarable) error {
	return s.changeDeclaration(ctx, object, nil)
}

func (s *Store) changeDeclaration(ctx context.Context, object Declarable, body json.RawMessage, guards ...redshiftsql.Statement) error {
	key := object.Key()
	if !s.declared.hasAny() {
		create := redshiftsql.Statement("CREATE TABLE " + s.declarationsTable().SQL() +
			" (kind VARCHAR(32) NOT NULL, name VARCHAR(4096) NOT NULL, format_version INTEGER NOT NULL, body VARCHAR(65535) NOT NULL) DISTSTYLE ALL")
		if err := s.createIfAbsent(ctx, s.declarationsTable(), create); err != nil {
			return err
		}
	}
	t := trailBeside(s.declarationsTable())
	events := s.stamped(ctx)
	record := t.insert(events)
	statements := append(slices.Insert(s.replaceDeclaration(object, body), 1, guards...), record...) // The guards follow the lock.
	err := warehouse.RetryConflicts(ctx, func() error { return s.transactWithTrail(ctx, t, record, statements) })
	if err != nil {
		s.ForgetDeclarations() // It may have committed all the same.
		return fmt.Errorf("storing the declaration of %s: %w", key.Name, err)
	}
	s.declared.record(key, body)
	trail.Notify(ctx, events)
	return nil
}

// replaceDeclaration gives the statements that store an object's body. With a nil body they only delete the old one.
func (s *Store) replaceDeclaration(object Declarable, body json.RawMessage) []redshiftsql.Statement {
	key := object.Key()
	// Redshift enforces no key, so the lock is what keeps one row for each.
	statements := []redshiftsql.Statement{
		redshiftsql.Lock(s.declarationsTable()),
		key.Kind.label(redshiftsql.Statement("DELETE FROM " + s.declarationsTable().SQL() + " WHERE " + key.condition())),
	}
	if body == nil {
		return statements
	}
	insert := redshiftsql.Statement(fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %d, %s)", s.declarationsTable().SQL(),
		redshiftsql.Literal(string(key.Kind)), redshiftsql.Literal(key.Name), versionOf(object), redshiftsql.Literal(string(body))))
	return append(statements, key.Kind.label(insert))
}

func encode(object Declarable) (json.RawMessage, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if len(body) > maxDeclarationBytes {
		return nil, fmt.Errorf("the declaration of %s has %d bytes, and the limit is %d", object.Key().Name, len(body), maxDeclarationBytes)
	}
	return body, nil
}

// DeclareStatements is Declare as part of another transaction. They lock out every reader, so they belong at its end.
// Call ForgetDeclarations once that has run.
func (s *Store) DeclareStatements(object Declarable) ([]redshiftsql.Statement, error) {
	body, err := encode(object)
	if err != nil {
		return nil, err
	}
	return s.replaceDeclaration(object, body), nil
}

// WithdrawStatements is DeclareStatements for the removal of an object.
func (s *Store) WithdrawStatements(object Declarable) []redshiftsql.Statement {
	return s.replaceDeclaration(object, nil)
}

// GuardNoneUnder fails if an object of the key's kind is declared whose name begins with the key's.
func (s *Store) GuardNoneUnder(prefix Key) redshiftsql.Statement {
	return redshiftsql.Guard("COUNT(*) = 0", fmt.Sprintf("%s WHERE kind = %s AND SUBSTRING(name, 1, %d) = %s", s.declarationsTable().SQL(),
		redshiftsql.Literal(string(prefix.Kind)), utf8.RuneCountInString(prefix.Name), redshiftsql.Literal(prefix.Name)))
}

// WasEverUsed reports whether anything has been declared in the database, even if it has all been withdrawn.
func (s *Store) WasEverUsed(ctx context.Context) (bool, error) {
	_, err := s.warehouse.FindRelation(ctx, s.declarationsTable())
	if errors.Is(err, warehouse.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, nil
}
