package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"terraform-provider-retention/internal/awsconfig"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/console"
	"terraform-provider-retention/internal/sandbox/dataapi"
)

// World is one test's warehouse, bucket and credentials.
//
// The code under test calls AWS with AWS, Env or Profile. Hooks and call counts apply to those calls only,
// never to the world's own methods and clients, so a hook may use them freely.
type World struct {
	*SQL // as User

	Name               string // unique; lower-case letters and digits
	Cluster, Workgroup string // one is empty
	Database           string
	User               string // empty when the IAM identity logs in
	Secret             string // set in place of User on a workgroup of the sandbox
	Bucket             string
	Prefix             string // of every key that the test may use; empty in the sandbox
	GlueDatabase       string // a name to use, as all worlds share one catalog; it does not exist yet
	Role               string // for IAM_ROLE clauses

	AWS       aws.Config
	AccessKey string // also the IAM user's name; empty on a real account
	Profile   string // gives a provider in this process the world's credentials; may be empty on a real account

	S3      *s3.Client
	Glue    *glue.Client
	DataAPI *redshiftdata.Client

	sandbox *sandbox.Sandbox // nil on a real account
	mu      sync.Mutex
	calls   []sandbox.Call
	ran     []string
}

// New returns a world with an empty database and an empty bucket.
func New(t testing.TB) *World {
	t.Helper()
	w := &World{Name: "test" + strings.ToLower(rand.Text()[:10])}
	w.GlueDatabase = w.Name
	if OnAWS() {
		w.settleOnAWS(t)
		return w
	}

	w.sandbox = Shared(t)
	w.Cluster, w.Database, w.User, w.Bucket, w.Role = w.Name, "dev", sandbox.Superuser, w.Name, sandbox.Role
	w.AccessKey, w.Profile, w.AWS = w.Name, w.Name, w.sandbox.AWS(w.Name)
	w.connect(t, w.sandbox.AWS(w.observerKey()))
	w.AWS.Retryer = awsconfig.NewRetryer
	w.record()
	if folder := os.Getenv("RETENTION_SHAPES"); folder != "" {
		w.BeforeSQL(func(_ context.Context, sql dataapi.SQL) error { return keepShape(folder, sql.Text) })
	}
	t.Cleanup(w.free)
	check.NoError(t, addProfile(w.AccessKey))
	_, err := w.S3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &w.Bucket})
	check.NoError(t, err)
	return w
}

// observerKey is the access key of the world's own clients.
func (w *World) observerKey() string { return w.Name + "observer" }

// free gives back the world's disk and memory, since a soak makes thousands of worlds in one sandbox.
func (w *World) free() {
	_ = w.sandbox.Warehouse.Drop(context.Background(), w.target(w.Cluster)) // What is left goes with the sandbox.
	w.sandbox.DataAPI.ExpireStatements(w.Name)
	w.sandbox.DataAPI.ExpireStatements(w.observerKey())
}

func (w *World) connect(t testing.TB, cfg aws.Config) {
	w.S3, w.Glue, w.DataAPI = s3.NewFromConfig(cfg), glue.NewFromConfig(cfg), redshiftdata.NewFromConfig(cfg)
	w.SQL = &SQL{t: t, console: console.Console{API: w.DataAPI, Cluster: w.Cluster, Workgroup: w.Workgroup, Database: w.Database, User: w.User}}
}

// Env is the whole environment for a child process that is to use the world's credentials.
func (w *World) Env() []string {
	if w.sandbox == nil {
		return append(os.Environ(), "CHECKPOINT_DISABLE=1")
	}
	return append(os.Environ(), w.sandbox.Env(w.AccessKey)...)
}

// Location returns the s3:// URL of a path in the world's bucket.
func (w *World) Location(path string) string { return "s3://" + w.Bucket + "/" + w.Prefix + path }

// Objects lists the paths that begin with a prefix, in order.
func (w *World) Objects(prefix string) []string {
	w.t.Helper()
	var paths []string
	pages := s3.NewListObjectsV2Paginator(w.S3, &s3.ListObjectsV2Input{Bucket: &w.Bucket, Prefix: w.key(prefix)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		check.NoError(w.t, err)
		for _, object := range page.Contents {
			paths = append(paths, strings.TrimPrefix(*object.Key, w.Prefix))
		}
	}
	return paths
}

func (w *World) ReadObject(path string) []byte {
	w.t.Helper()
	object, err := w.S3.GetObject(context.Background(), &s3.GetObjectInput{Bucket: &w.Bucket, Key: w.key(path)})
	check.NoError(w.t, err)
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	check.NoError(w.t, err)
	return content
}

func (w *World) WriteObject(path string, content []byte) {
	w.t.Helper()
	_, err := w.S3.PutObject(context.Background(), &s3.PutObjectInput{Bucket: &w.Bucket, Key: w.key(path), Body: bytes.NewReader(content)})
	check.NoError(w.t, err)
}

func (w *World) DeleteObject(path string) {
	w.t.Helper()
	_, err := w.S3.DeleteObject(context.Background(), &s3.DeleteObjectInput{Bucket: &w.Bucket, Key: w.key(path)})
	check.NoError(w.t, err)
}

func (w *World) key(path string) *string { return aws.String(w.Prefix + path) }
