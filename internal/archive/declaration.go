package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshiftsql"
)

// ErrNotDeclared means that the warehouse was read and holds no such object.
var ErrNotDeclared = errors.New("the warehouse has no record of it")

const (
	schemaKind  ledger.Kind = "archive_schema"
	tableKind   ledger.Kind = "external_table"
	viewKind    ledger.Kind = "union_view"
	policyKind  ledger.Kind = "policy"
	tiersKind   ledger.Kind = "lifecycle_tiers"
	restoreKind ledger.Kind = "restore"
	loadedKind  ledger.Kind = "restored_table"
	erasureKind ledger.Kind = "erasure"
)

type declarations = map[ledger.Key]json.RawMessage

// declarable is an object whose JSON is stored in the warehouse.
type declarable interface{ key() ledger.Key }

// declared finds the stored form of the object that has like's key.
func declared[T declarable](ctx context.Context, e *Engine, like T) (stored T, err error) {
	all, err := e.declarations.get(ctx, e.store.Declarations)
	if err != nil {
		return stored, err
	}
	body, found := all[like.key()]
	if !found {
		return stored, fmt.Errorf("looking up %s: %w", like.key().Name, ErrNotDeclared)
	}
	err = json.Unmarshal(body, &stored)
	return stored, err
}

// declaredOrZero is declared, with the zero value for an object that is not.
func declaredOrZero[T declarable](ctx context.Context, e *Engine, like T) (T, error) {
	stored, err := declared(ctx, e, like)
	if errors.Is(err, ErrNotDeclared) {
		err = nil
	}
	return stored, err
}

func allDeclared[T declarable](ctx context.Context, e *Engine) ([]T, error) {
	all, err := e.declarations.get(ctx, e.store.Declarations)
	if err != nil {
		return nil, err
	}
	var objects []T
	for _, key := range slices.SortedFunc(maps.Keys(all), func(a, b ledger.Key) int { return strings.Compare(a.Name, b.Name) }) {
		var object T
		if key.Kind != object.key().Kind {
			continue
		}
		if err := json.Unmarshal(all[key], &object); err != nil {
			return nil, fmt.Errorf("reading the declaration of %s: %w", key.Name, err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func (e *Engine) compareDeclaration(ctx context.Context, object declarable) (body []byte, same bool, err error) {
	all, err := e.declarations.get(ctx, e.store.Declarations)
	if err != nil {
		return nil, false, err
	}
	body, err = json.Marshal(object)
	return body, bytes.Equal(all[object.key()], body), err
}

// inspectDeclaration starts an object's findings.
func (e *Engine) inspectDeclaration(ctx context.Context, object declarable) (Findings, error) {
	var f Findings
	_, same, err := e.compareDeclaration(ctx, object)
	if !same {
		f.pend("record these settings in the warehouse, which has others or none")
	}
	return f, err
}

func (e *Engine) declare(ctx context.Context, object declarable) error {
	body, same, err := e.compareDeclaration(ctx, object)
	if err != nil || same {
		return err
	}
	defer e.declarations.forget()
	return e.store.Declare(ctx, object.key(), body)
}

func (e *Engine) withdraw(ctx context.Context, object declarable) error {
	defer e.declarations.forget()
	return e.store.Declare(ctx, object.key(), nil)
}

// commitDeclaring changes slices, runs the statements and stores an object, all or nothing.
func (a *archive) commitDeclaring(ctx context.Context, object declarable, changed []ledger.Slice, statements ...redshiftsql.Statement) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	store, err := ledger.DeclareStatements(object.key(), body)
	if err != nil {
		return err
	}
	defer a.declarations.forget()
	return a.commitWith(ctx, changed, append(statements, store...)...)
}
