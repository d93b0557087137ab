package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/console"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func newWorld(t *testing.T) *sandboxtest.World {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sandbox()
	w.AWS.RetryMaxAttempts = 1
	return w
}

func put(ctx context.Context, w *sandboxtest.World, key string) error {
	_, err := s3.NewFromConfig(w.AWS).PutObject(ctx, &s3.PutObjectInput{Bucket: &w.Bucket, Key: &key, Body: strings.NewReader("x")})
	return err
}

func TestTheSDKUnderstandsEachRefusal(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	for service, call := range map[sandbox.Service]func() error{
		sandbox.S3: func() error { return put(ctx, w, "refused") },
		sandbox.Glue: func() error {
			_, err := glue.NewFromConfig(w.AWS).GetDatabases(ctx, &glue.GetDatabasesInput{})
			return err
		},
		sandbox.DataAPI: func() error {
			_, err := redshiftdata.NewFromConfig(w.AWS).ListStatements(ctx, &redshiftdata.ListStatementsInput{})
			return err
		},
		sandbox.STS: func() error {
			_, err := sts.NewFromConfig(w.AWS).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
			return err
		},
	} {
		for _, fault := range []sandbox.Fault{sandbox.Fail, sandbox.Throttle, sandbox.Deny} {
			remove := w.Inject(fault, service, "")
			err := call()
			remove()
			refusal, ok := errors.AsType[smithy.APIError](err)
			if !ok {
				t.Fatalf("%s %s: got %v, want the service's error", fault, service, err)
			}
			retried := retry.NewStandard().IsErrorRetryable(err)
			throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
			denied := strings.HasPrefix(refusal.ErrorCode(), "AccessDenied")
			if retried == denied || denied != (fault == sandbox.Deny) || throttled != (fault == sandbox.Throttle) {
				t.Errorf("%s %s: got %v (retried %t, throttled %t)", fault, service, err, retried, throttled)
			}
		}
	}
	if got := w.Objects(""); got != nil {
		t.Errorf("refused calls wrote %q", got)
	}
}

func TestDroppedReplyStillTakesEffect(t *testing.T) {
	w := newWorld(t)
	w.Inject(sandbox.DropReply, sandbox.S3, "PutObject")
	if put(t.Context(), w, "a/b") == nil {
		t.Error("the reply arrived")
	}
	if got := string(w.ReadObject("a/b")); got != "x" {
		t.Errorf("the object holds %q", got)
	}
}

func TestHeldCallTakesEffectOnRelease(t *testing.T) {
	w := newWorld(t)
	arrived, release, done := make(chan sandbox.Call), make(chan struct{}), make(chan error)
	w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		arrived <- call
		<-release
		return sandbox.Proceed
	})
	go func() { done <- put(t.Context(), w, "a b/c=1") }()
	if call := <-arrived; call.String() != "s3:PutObject" || call.Bucket != w.Bucket || call.Key != "a b/c=1" {
		t.Errorf("intercepted %s of %q in %q", call, call.Key, call.Bucket)
	}
	whileHeld := w.Objects("")
	close(release)
	if err := <-done; err != nil || len(whileHeld) != 0 || len(w.Objects("")) != 1 {
		t.Errorf("got %v, with %q while held and %q after", err, whileHeld, w.Objects(""))
	}
}

func TestFaultsStayInTheirWorld(t *testing.T) {
	w, other := newWorld(t), sandboxtest.New(t)
	w.Inject(sandbox.Deny, sandbox.S3, "")
	if err := put(t.Context(), other, "key"); err != nil {
		t.Error(err)
	}
	if got := [2]int{w.Count(sandbox.S3, ""), other.Count(sandbox.S3, "PutObject")}; got != [2]int{0, 1} {
		t.Errorf("counted %v calls, want none and one", got)
	}
}

func TestWarehouseCallsBelongToTheSubmitter(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
	w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if call.FromWarehouse && call.Operation == "PutObject" {
			return sandbox.Deny
		}
		return sandbox.Proceed
	})
	sql := console.Console{API: redshiftdata.NewFromConfig(w.AWS), Cluster: w.Cluster, Database: w.Database, User: w.User}
	_, err := sql.Query(t.Context(), fmt.Sprintf("UNLOAD ('SELECT n FROM t') TO '%s' IAM_ROLE '%s' PARQUET", w.Location("t/"), w.Role))
	if err == nil || !strings.Contains(err.Error(), "AccessDenied") {
		t.Errorf("got %v, want the UNLOAD to be denied", err)
	}
}

func TestProfileAndAssumedRoleKeepTheWorldsIdentity(t *testing.T) {
	w := newWorld(t)
	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithSharedConfigProfile(w.Profile))
	if err != nil {
		t.Fatal(err)
	}
	cfg.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), w.Role, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "ci" })
	who, err := sts.NewFromConfig(cfg).GetCallerIdentity(t.Context(), &sts.GetCallerIdentityInput{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := aws.ToString(who.Arn), "arn:aws:sts::111111111111:assumed-role/RedshiftArchive/ci"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var got []string
	for _, call := range w.Calls() {
		got = append(got, call.String()+" "+call.Role)
	}
	if want := []string{"sts:AssumeRole ", "sts:GetCallerIdentity RedshiftArchive"}; !slices.Equal(got, want) {
		t.Errorf("got calls %q, want %q", got, want)
	}
}

func TestStorageEndpoint(t *testing.T) {
	w := newWorld(t)
	if _, err := sandbox.Start(t.Context(), sandbox.Options{StorageEndpoint: "localhost:5000"}); err == nil || !strings.Contains(err.Error(), "not a URL") {
		t.Errorf("got %v, want an endpoint without a scheme to be refused", err)
	}

	front, err := sandbox.Start(t.Context(), sandbox.Options{StorageEndpoint: w.Sandbox().URL})
	if err != nil {
		t.Fatal(err)
	}
	defer front.Close()
	w.AWS = front.AWS(w.AccessKey)
	if err := put(t.Context(), w, "passed on"); err != nil {
		t.Fatal(err)
	}
	if got := w.Objects(""); !slices.Equal(got, []string{"passed on"}) {
		t.Errorf("the other S3 holds %q", got)
	}
}
