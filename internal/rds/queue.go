package rds

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/runner"
	"terraform-provider-retention/internal/status"
)

// Queue erases the subjects of a request table from other tables, and from their archives.
type Queue struct {
	queue.Rule
	AcceptRisks []Risk `json:"accept_risks,omitempty"`
	// Database is the one that it was applied for. It does not pass to another that adopts the archive. The engine fills it in.
	Database string `json:"database"`
}

func (Queue) formatVersion() int { return ttlVersion }

// queueFolder has a client's queues. Their progress is in the database, so that a snapshot takes it back together with the rows.
const queueFolder = "_queue/"

func queueDocument(r queue.Rule) document[Queue] {
	return document[Queue](queueFolder + folderOf(r.Requests) + "/" + url.PathEscape(string(r.SubjectColumn)) + ".json")
}

// queueID is a client's folder, then a table whose names may be quoted, and then the rest.
var queueID = regexp.MustCompile(`^(.+?/)((?:"[^"]*"|[^/"])+/queue/(?:"[^"]*"|[^/"])+)$`)

// ParseQueueID gives the client's folder, and a rule that has only its request table and its column.
func ParseQueueID(id string) (bucket.Location, queue.Rule, error) {
	parts := queueID.FindStringSubmatch(strings.TrimSpace(id))
	if parts == nil {
		return bucket.Location{}, queue.Rule{}, fmt.Errorf(`%q is not the id of an erasure queue, such as "s3://bucket/acme/privacy.requests/queue/user_id"`, id)
	}
	folder, errFolder := ParseFolder(parts[1])
	rule, errRule := queue.ParseID(parts[2], ParseRelation, ParseIdentifier)
	return folder, rule, cmp.Or(errFolder, errRule)
}

// FindQueue reads the queue that is declared with a rule's request table and column.
func (e *Engine) FindQueue(ctx context.Context, folder bucket.Location, rule queue.Rule) (Queue, error) {
	return queueDocument(rule).read(ctx, e, folder)
}

func (e *Engine) queueOpener(client Archive, x Queue, now func() time.Time) queue.Opener {
	return func(ctx context.Context, work func(queue.Pass) error) error {
		if err := client.checkUnchanged(ctx); err != nil {
			return err
		}
		return e.inSession(ctx, client, func(s *session) error {
			site, err := s.openQueue(ctx, x)
			if err != nil {
				return err
			}
			return work(queue.Pass{Rule: x.Rule, Site: site, Progress: site.progress, Now: now()})
		})
	}
}

// QueueBound gives how far a plan that is made now sees.
func (e *Engine) QueueBound(ctx context.Context, client Archive, x Queue) (bound queue.Bound, err error) {
	err = e.queueOpener(client, x, e.Now)(ctx, func(p queue.Pass) (err error) {
		bound, err = p.ReadBound(ctx)
		return err
	})
	return bound, err
}

// InspectQueue counts the subjects' rows.
func (e *Engine) InspectQueue(ctx context.Context, client Archive, x Queue, now time.Time) (report.Report, error) {
	var f report.Report
	x.Database = client.Database.Identity()
	isStored, err := queueDocument(x.Rule).isStored(ctx, e, client.Folder(), x)
	if err != nil {
		return f, err
	}
	describeDeclaration(&f, client.Folder(), isStored)
	if x.Suspended {
		return f, nil
	}
	err = e.queueOpener(client, x, func() time.Time { return now })(ctx, func(p queue.Pass) error { return p.Inspect(ctx, &f) })
	return f.WithProblem(err)
}

// ApplyQueue erases the subjects that a plan has counted.
func (e *Engine) ApplyQueue(ctx context.Context, client Archive, x Queue, planned queue.Bound) error {
	client.CatalogID = e.catalogOf(client)
	x.Database = client.Database.Identity()
	doc := queueDocument(x.Rule)
	if x.Suspended {
		return doc.write(ctx, e, client, x)
	}
	return declareAndRun(ctx, e, client, doc, x, func(following Archive) error {
		return e.queueOpener(following, x, e.Now)(ctx, func(p queue.Pass) error { return p.Apply(ctx, planned) })
	})
}

func (x Queue) whileStarting(stored Queue) Queue {
	x.Suspended = stored.Suspended || stored.Database != x.Database
	return x
}

// DropQueue stops the erasing, and forgets the subjects, since nothing would do so later.
// A database that is out of reach must not stop a destroy, as it may be gone for good.
func (e *Engine) DropQueue(ctx context.Context, folder bucket.Location, rule queue.Rule) error {
	if err := queueDocument(rule).withdraw(ctx, e, folder); err != nil {
		return err
	}
	warn := func(client Archive, cause error) {
		report.Notify(ctx, report.Notice{
			Summary: "could not forget its subjects",
			Detail:  fmt.Sprintf("The queue has stopped. If the database still exists, drop %s there. The cause: %s.", report.Brief(client.QueueTables(rule).All()), cause),
		})
	}
	client, err := e.FindArchive(ctx, folder)
	if err != nil {
		warn(client, err)
		return ctx.Err()
	}
	if err := e.clearProgress(ctx, client, rule); err != nil {
		warn(client, err)
	}
	return ctx.Err()
}

// QueueTables names the tables that a queue keeps in the client's database.
func (c Archive) QueueTables(rule queue.Rule) queue.OwnTables {
	if c.Database.Engine == MySQL {
		return rule.OwnTables().Beside(rule.Requests)
	}
	return rule.OwnTables()
}

func (e *Engine) clearProgress(ctx context.Context, client Archive, rule queue.Rule) error {
	return e.inSession(ctx, client, func(s *session) error {
		return s.source.Progress(Requests{Place: queue.Place{Table: rule.Requests}, OwnTables: client.QueueTables(rule)}, client.checkUnchanged).Clear(ctx)
	})
}

// DeclaredQueues lists the queues that were applied for the client's database.
func (e *Engine) DeclaredQueues(ctx context.Context, client Archive) ([]Queue, error) {
	all, err := documentsIn(ctx, e, client.Folder(), queueFolder, func(x Queue) document[Queue] { return queueDocument(x.Rule) })
	return lists.Filter(all, func(x Queue) bool { return x.Database == client.Database.Identity() }), err
}

func (e *Engine) queueTasks(ctx context.Context, client Archive, scope runner.Scope) (tasks []runner.Task, err error) {
	declared, err := e.DeclaredQueues(ctx, client)
	for _, x := range declared {
		following := queueDocument(x.Rule).follow(e, client, x)
		asOf := func() time.Time { return scope.AsOf }
		tasks = append(tasks, queue.Tasks(x.Rule, scope, e.queueOpener(following, x, asOf), e.queueOpener(following, x, e.Now))...)
	}
	return tasks, err
}

// queuesAt gives the client's queues, for a status.
func (e *Engine) queuesAt(ctx context.Context, client Archive, now time.Time) ([]status.Queue, error) {
	declared, err := e.DeclaredQueues(ctx, client)
	return lists.Map(declared, func(x Queue) status.Queue {
		return status.Queue{Rule: x.Rule, Open: e.queueOpener(client, x, func() time.Time { return now })}
	}), err
}
