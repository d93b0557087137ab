package ledger

import (
	"context"
	"encoding/json"
	"fmt"

	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

// DeclarationVersion is the version of the declarations table and of the JSON in it.
const DeclarationVersion = 1

// maxDeclarationBytes keeps a row inside the Data API's 64 KB.
const maxDeclarationBytes = 60_000

var declarationsTable = redshiftsql.Relation{Schema: Schema, Name: "declarations"}

// Kind is a kind of declared object.
type Kind string

// Key names a declaration.
type Key struct {
	Kind Kind
	Name string
}

func (k Key) condition() string {
	return fmt.Sprintf("kind = %s AND name = %s", redshiftsql.Literal(string(k.Kind)), redshiftsql.Literal(k.Name))
}

// Declarations reads what every resource has declared, so that nothing depends on Terraform's state.
func (s *Store) Declarations(ctx context.Context) (map[Key]json.RawMessage, error) {
	query := redshiftsql.Statement("SELECT kind, name, format_version, body FROM " + declarationsTable.SQL())
	rows, _, err := s.queryIfExists(ctx, declarationsTable, query)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", declarationsTable, err)
	}
	declared := make(map[Key]json.RawMessage, len(rows))
	for _, row := range rows {
		if err := checkVersion(row[2], DeclarationVersion); err != nil {
			return nil, fmt.Errorf("reading the declaration of %s: %w", row[1], err)
		}
		declared[Key{Kind: Kind(row[0]), Name: row[1]}] = json.RawMessage(row[3])
	}
	return declared, nil
}

// Declare stores a declaration, or withdraws it if body is nil.
func (s *Store) Declare(ctx context.Context, key Key, body json.RawMessage) error {
	statements, err := DeclareStatements(key, body)
	if err != nil {
		return err
	}
	create := redshiftsql.Statement("CREATE TABLE " + declarationsTable.SQL() +
		" (kind VARCHAR(32) NOT NULL, name VARCHAR(4096) NOT NULL, format_version INTEGER NOT NULL, body VARCHAR(65535) NOT NULL) DISTSTYLE ALL")
	if err := s.createIfAbsent(ctx, declarationsTable, create); err != nil {
		return err
	}
	if err := warehouse.RetryConflicts(ctx, func() error { return s.warehouse.Transact(ctx, statements...) }); err != nil {
		return fmt.Errorf("storing the declaration of %s: %w", key.Name, err)
	}
	return nil
}

// DeclareStatements is Declare as part of another transaction. They lock out every reader, so they belong at its end.
func DeclareStatements(key Key, body json.RawMessage) ([]redshiftsql.Statement, error) {
	if len(body) > maxDeclarationBytes {
		return nil, fmt.Errorf("the declaration of %s has %d bytes, and the limit is %d", key.Name, len(body), maxDeclarationBytes)
	}
	table := declarationsTable.SQL()
	// Redshift enforces no key, so the lock is what keeps one row for each.
	statements := []redshiftsql.Statement{redshiftsql.Lock(declarationsTable), redshiftsql.Statement("DELETE FROM " + table + " WHERE " + key.condition())}
	if body != nil {
		statements = append(statements, redshiftsql.Statement(fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %d, %s)", table,
			redshiftsql.Literal(string(key.Kind)), redshiftsql.Literal(key.Name), DeclarationVersion, redshiftsql.Literal(string(body)))))
	}
	return statements, nil
}
