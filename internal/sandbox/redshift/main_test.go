package redshift_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"terraform-provider-retention/internal/sandbox/glue"
	"terraform-provider-retention/internal/sandbox/redshift"
	"terraform-provider-retention/internal/sandbox/s3"
)

var (
	engine  *redshift.Engine
	storage aws.Config
)

func TestMain(m *testing.M) {
	if err := withEngine(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withEngine(m *testing.M) (err error) {
	objects, catalog := s3.New(time.Now, s3.WithBucketsOnFirstUse()), glue.New()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "" {
			catalog.ServeHTTP(w, r)
		} else {
			objects.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	storage = aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	if engine, err = redshift.Start(context.Background(), redshift.Config{AWS: storage}); err != nil {
		return err
	}
	m.Run()
	return engine.Close()
}

// target names a cluster of the test's own.
func target(t *testing.T, user string) redshift.Target {
	return redshift.Target{Cluster: t.Name(), Database: "dev", User: user}
}

func connect(t *testing.T, to redshift.Target) *redshift.Session {
	t.Helper()
	session, err := engine.Connect(t.Context(), to)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

// run returns the last statement's rows.
func run(t *testing.T, session *redshift.Session, statements ...string) (rows string) {
	t.Helper()
	for _, sql := range statements {
		result, err := session.Exec(t.Context(), sql, nil)
		if err != nil {
			t.Fatalf("%.200s\n%v", sql, err)
		}
		rows = strings.Join(render(result), "\n")
	}
	return rows
}

func render(result redshift.Result) []string {
	var lines []string
	for _, row := range result.Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = *cmp.Or(value, new("NULL"))
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}
