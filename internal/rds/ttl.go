package rds

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/ttl"
)

// TTL deletes a table's old rows, also from its archive if it has one.
type TTL struct {
	ttl.Rule
	AcceptRisks []Risk `json:"accept_risks,omitempty"`
	// Database is the one that it was applied for. It does not pass to another that adopts the archive. The engine fills it in.
	Database string `json:"database"`
}

// ttlVersion is the first version of a declaration that has TTLs.
const ttlVersion = 2

func (TTL) formatVersion() int { return ttlVersion }

// searchedMarks are those of one TTL.
type searchedMarks struct {
	Marks []archive.Mark `json:"marks"`
}

func (searchedMarks) formatVersion() int { return ttlVersion }

// The folders, in a client's, of its TTLs and of their marks. Unlike that of a table, their names have no dot.
const (
	ttlFolder      = "_ttl/"
	searchedFolder = "_ttl_searched/"
)

func ttlFile(r ttl.Rule) string { return folderOf(r.Table) + "/" + cmp.Or(r.Name, "_") + ".json" }

func ttlDocument(r ttl.Rule) document[TTL] { return document[TTL](ttlFolder + ttlFile(r)) }

func searchedDocument(r ttl.Rule) document[searchedMarks] {
	return document[searchedMarks](searchedFolder + ttlFile(r))
}

// ttlID is a client's folder, then a table whose names may be quoted, and then the rest.
var ttlID = regexp.MustCompile(`^(.+?/)((?:"[^"]*"|[^/"])+/ttl(?:/[^/"]+)?)$`)

// ParseTTLID gives the client's folder, and a rule that has only its table and its name.
func ParseTTLID(id string) (bucket.Location, ttl.Rule, error) {
	parts := ttlID.FindStringSubmatch(strings.TrimSpace(id))
	if parts == nil {
		return bucket.Location{}, ttl.Rule{}, fmt.Errorf(`%q is not the id of a TTL, such as "s3://bucket/acme/public.logs/ttl": add /ttl and any /name to the folder and the table`, id)
	}
	folder, errFolder := ParseFolder(parts[1])
	rule, errRule := ttl.ParseID(parts[2], ParseRelation)
	return folder, rule, cmp.Or(errFolder, errRule)
}

// FindTTL reads the TTL that is declared with a rule's table and name.
func (e *Engine) FindTTL(ctx context.Context, folder bucket.Location, rule ttl.Rule) (TTL, error) {
	return ttlDocument(rule).read(ctx, e, folder)
}

// InspectTTL counts the rows that are due before a day.
func (e *Engine) InspectTTL(ctx context.Context, client Archive, x TTL, before period.Period) (report.Report, error) {
	var f report.Report
	x.Database = client.Database.Identity()
	isStored, err := ttlDocument(x.Rule).isStored(ctx, e, client.Folder(), x)
	if err != nil {
		return f, err
	}
	describeDeclaration(&f, client.Folder(), isStored)
	if x.Suspended {
		return f, nil
	}
	err = e.inSession(ctx, client, func(s *session) error { return s.inspectTTL(ctx, &f, x, before, ttl.Pass.Inspect) })
	return f.WithProblem(err)
}

func (s *session) inspectTTL(ctx context.Context, f *report.Report, x TTL, before period.Period, inspect ttl.Inspection) error {
	hot, err := s.openTTL(ctx, x)
	if err != nil {
		return err
	}
	a, err := s.openIfArchived(ctx, x.Table)
	if err != nil {
		return err
	}
	hot, err = hot.withArchive(ctx, a)
	if err != nil {
		return err
	}
	if a != nil && a.adopting {
		f.Preview = append(f.Preview, x.AdoptionNotice())
	}
	return inspect(hot.pass(before), ctx, f)
}

// ApplyTTL deletes the rows that are due before a day, and never passes it.
func (e *Engine) ApplyTTL(ctx context.Context, client Archive, x TTL, before period.Period) error {
	client.CatalogID = e.catalogOf(client)
	x.Database = client.Database.Identity()
	doc := ttlDocument(x.Rule)
	if x.Suspended {
		return doc.write(ctx, e, client, x)
	}
	if err := x.CheckDue(before, e.Now()); err != nil {
		return err
	}
	return declareAndRun(ctx, e, client, doc, x, func(following Archive) error {
		return e.inSession(ctx, following, func(s *session) error { return s.deleteDue(ctx, x, before) })
	})
}

func (x TTL) whileStarting(stored TTL) TTL {
	x.Suspended = stored.Suspended || stored.Database != x.Database
	return x
}

func (s *session) deleteDue(ctx context.Context, x TTL, before period.Period) error {
	// While the lock is held, no other process can give the table an archive.
	return s.underLock(ctx, x.Table, func() error {
		hot, err := s.openTTL(ctx, x)
		if err != nil {
			return err
		}
		return s.changeIfArchived(ctx, x.Table, func(a *tableArchive) error {
			hot, err := hot.withArchive(ctx, a)
			if err != nil {
				return err
			}
			return hot.pass(before).Apply(ctx)
		})
	})
}

// DropTTL stops the deleting.
func (e *Engine) DropTTL(ctx context.Context, folder bucket.Location, rule ttl.Rule) error {
	if err := ttlDocument(rule).withdraw(ctx, e, folder); err != nil {
		return err
	}
	return searchedDocument(rule).withdraw(ctx, e, folder)
}

// DeclaredTTLs lists the TTLs that were applied for the client's database.
func (e *Engine) DeclaredTTLs(ctx context.Context, client Archive) ([]TTL, error) {
	all, err := documentsIn(ctx, e, client.Folder(), ttlFolder, func(x TTL) document[TTL] { return ttlDocument(x.Rule) })
	return lists.Filter(all, func(x TTL) bool { return x.Database == client.Database.Identity() }), err
}

// ttlTasks gives a task for each of some TTLs.
func (e *Engine) ttlTasks(client Archive, declared []TTL, scope runner.Scope) []runner.Task {
	if !scope.Has(runner.TTL) {
		return nil
	}
	return lists.Map(declared, func(x TTL) runner.Task {
		before, errCutoff := x.Cutoff(scope.AsOf)
		return e.task(ttlDocument(x.Rule).follow(e, client, x), Table{Name: x.Table}, runner.TTL,
			func(ctx context.Context, s *session, f *report.Report) error {
				if errCutoff != nil || x.Suspended {
					return errCutoff
				}
				return s.inspectTTL(ctx, f, x, before, ttl.InspectionFor(scope))
			},
			func(ctx context.Context, s *session) error {
				if err := x.CheckDue(before, e.Now()); err != nil {
					return err
				}
				return s.deleteDue(ctx, x, before)
			})
	})
}

func rulesOf(ttls []TTL) []ttl.Rule {
	return lists.Map(ttls, func(x TTL) ttl.Rule { return x.Rule })
}
