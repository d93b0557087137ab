package glue

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sandbox/awsjson"
)

type tableInput struct {
	Name                               string
	Description, Owner, TableType      string `json:",omitzero"`
	ViewOriginalText, ViewExpandedText string `json:",omitzero"`
	Retention                          int
	StorageDescriptor                  *storageDescriptor `json:",omitzero"`
	PartitionKeys                      []column           `json:",omitzero"`
	Parameters                         parameters         `json:",omitzero"`
}

type table struct {
	tableInput
	DatabaseName           string
	CreateTime, UpdateTime int64
	VersionID              int `json:"VersionId,string"`

	partitions map[string]*partition
	// archived are the earlier versions, which still name the files that they named then.
	archived []table
}

type tableRequest struct {
	DatabaseName, Name string
	TableInput         tableInput
	VersionID          *int `json:"VersionId,string"`
	SkipArchive        bool
}

func (in *tableInput) accept() error {
	in.Name = strings.ToLower(in.Name)
	return cmp.Or(
		checkName("table.name", in.Name),
		within("table.description", len(in.Description), 0, maxDescription),
		in.StorageDescriptor.accept(),
		acceptColumns(in.PartitionKeys),
		in.Parameters.check(),
	)
}

func (s *Server) table(databaseName, name string) (*table, error) {
	db, err := s.database(databaseName)
	if err := cmp.Or(checkName("tableName", name), err); err != nil {
		return nil, err
	}
	if t, ok := db.tables[strings.ToLower(name)]; ok {
		return t, nil
	}
	return nil, notFound("Table " + name)
}

func (s *Server) createTable(r tableRequest) (done, error) {
	db, err := s.database(r.DatabaseName)
	if err := cmp.Or(r.TableInput.accept(), err); err != nil {
		return done{}, err
	}
	if _, ok := db.tables[r.TableInput.Name]; ok {
		return done{}, alreadyExists("Table")
	}
	db.tables[r.TableInput.Name] = &table{
		tableInput: r.TableInput, DatabaseName: db.Name, CreateTime: now(), UpdateTime: now(),
		partitions: map[string]*partition{},
	}
	return done{}, nil
}

func (s *Server) getTable(r tableRequest) (out struct{ Table *table }, err error) {
	out.Table, err = s.table(r.DatabaseName, r.Name)
	return out, err
}

type tablesRequest struct {
	paging
	DatabaseName, Expression string
}

type tablePage struct {
	TableList []*table
	NextToken string `json:",omitzero"`
}

func (s *Server) getTables(r tablesRequest) (out tablePage, err error) {
	db, err := s.database(r.DatabaseName)
	if err := cmp.Or(within("expression", len(r.Expression), 0, maxExpression), err); err != nil {
		return out, err
	}
	pattern, err := regexp.Compile("(?i)^(?:" + cmp.Or(r.Expression, ".*") + ")$")
	if err != nil {
		return out, invalidInput("Invalid expression: %v", err)
	}
	tables := maps.Clone(db.tables)
	maps.DeleteFunc(tables, func(name string, _ *table) bool { return !pattern.MatchString(name) })
	out.TableList, out.NextToken, err = page(tables, r.paging, maxTablesPage)
	return out, err
}

// updateTable replaces the whole definition: what the request leaves out is lost.
func (s *Server) updateTable(r tableRequest) (done, error) {
	t, err := s.table(r.DatabaseName, cmp.Or(r.Name, r.TableInput.Name))
	if err := cmp.Or(r.TableInput.accept(), err); err != nil {
		return done{}, err
	}
	if r.TableInput.Name != t.Name {
		return done{}, invalidInput("Table cannot be renamed")
	}
	if r.VersionID != nil && *r.VersionID != t.VersionID {
		return done{}, awsjson.Errorf("ConcurrentModificationException", "Update table failed due to concurrent modifications.")
	}
	if !r.SkipArchive {
		t.archived = append(t.archived, *t)
	}
	t.tableInput, t.UpdateTime = r.TableInput, now()
	t.VersionID++
	return done{}, nil
}

type tableVersion struct {
	Table     table
	VersionID int `json:"VersionId,string"`
}

// getTableVersions gives the newest first, and all on one page.
func (s *Server) getTableVersions(r struct{ DatabaseName, TableName string }) (out struct{ TableVersions []tableVersion }, err error) {
	t, err := s.table(r.DatabaseName, r.TableName)
	if err != nil {
		return out, err
	}
	for _, version := range slices.Backward(slices.Concat(t.archived, []table{*t})) {
		out.TableVersions = append(out.TableVersions, tableVersion{version, version.VersionID})
	}
	return out, nil
}

func (s *Server) deleteTable(r tableRequest) (done, error) {
	t, err := s.table(r.DatabaseName, r.Name)
	if err == nil {
		delete(s.databases[t.DatabaseName].tables, t.Name)
	}
	return done{}, err
}
