package dataapi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata"
	"github.com/aws/aws-sdk-go-v2/service/redshiftdata/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const secret = "arn:aws:secretsmanager:us-east-1:111111111111:secret:redshift-AbCdEf"

func parameters(name, value string) []types.SqlParameter {
	return []types.SqlParameter{{Name: &name, Value: &value}}
}

func TestRefusedSubmissions(t *testing.T) {
	c := newClient(t)
	for fragment, change := range map[string]func(*executeInput){
		"Exactly one of":          func(in *executeInput) { in.WorkgroupName = new("serverless") },
		"clusterIdentifier must":  func(in *executeInput) { in.ClusterIdentifier = new("Core") },
		"Database must":           func(in *executeInput) { in.Database = nil },
		"with WorkgroupName":      func(in *executeInput) { in.ClusterIdentifier, in.WorkgroupName = nil, new("serverless") },
		"with SecretArn":          func(in *executeInput) { in.SecretArn = new(secret) },
		"SessionId cannot":        func(in *executeInput) { in.SessionId = new("00000000-0000-0000-0000-000000000000") },
		"must not be empty":       func(in *executeInput) { in.Sql = new(" ") },
		"larger than 200kB":       func(in *executeInput) { in.Sql = new("SELECT 1" + strings.Repeat(" ", 200<<10)) },
		"ClientToken":             func(in *executeInput) { in.ClientToken = new(strings.Repeat("t", 65)) },
		"StatementName":           func(in *executeInput) { in.StatementName = new(strings.Repeat("n", 2049)) },
		"SessionKeepAliveSeconds": func(in *executeInput) { in.SessionKeepAliveSeconds = aws.Int32(86401) },
		"WaitTimeSeconds":         func(in *executeInput) { in.WaitTimeSeconds = aws.Int32(31) },
		"at least 1 member":       func(in *executeInput) { in.Parameters = []types.SqlParameter{} },
		"at least 1 character":    func(in *executeInput) { in.Sql, in.Parameters = new("SELECT :a"), parameters("a", "") },
		"unused parameters":       func(in *executeInput) { in.Sql, in.Parameters = new("SELECT ':a'"), parameters("a", "1") },
		"missing a parameter":     func(in *executeInput) { in.Sql, in.Parameters = new("SELECT :a, :b"), parameters("a", "1") },
	} {
		in := c.input("SELECT 1")
		change(in)
		_, err := c.api.ExecuteStatement(t.Context(), in)
		wantFault(t, err, "ValidationException", fragment)
	}

	_, err := c.api.BatchExecuteStatement(t.Context(), c.batchInput(slices.Repeat([]string{"SELECT 1"}, 41)...))
	wantFault(t, err, "ValidationException", "between 1 and 40")
	half := "SELECT 1" + strings.Repeat(" ", 100<<10)
	_, err = c.api.BatchExecuteStatement(t.Context(), c.batchInput(half, half))
	wantFault(t, err, "ValidationException", "larger than 200kB")
	equal(t, c.Statements(), nil)
}

func TestEachWayToLogIn(t *testing.T) {
	c := newClient(t)
	userOf := func(c client, in executeInput) string {
		in.Sql, in.Database = new("SELECT current_user"), &c.Database
		return c.result(c.submit(&in).Id).Records[0][0].(*types.FieldMemberStringValue).Value
	}
	equal(t, userOf(c, executeInput{ClusterIdentifier: &c.Cluster, DbUser: new("admin")}), "admin")
	equal(t, userOf(c, executeInput{ClusterIdentifier: &c.Cluster, SecretArn: new(secret)}), "admin")
	equal(t, userOf(c, executeInput{ClusterIdentifier: &c.Cluster}), "IAM:"+c.AccessKey)
	equal(t, userOf(c, executeInput{WorkgroupName: &c.Name}), "IAM:"+c.AccessKey)

	cfg := c.AWS
	cfg.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(c.AWS), "arn:aws:iam::111111111111:role/ci/Deployer")
	c.api = redshiftdata.NewFromConfig(cfg)
	equal(t, userOf(c, executeInput{ClusterIdentifier: &c.Cluster}), "IAMR:Deployer")
}

func TestOnlyTheSubmitterSeesAStatement(t *testing.T) {
	c := newClient(t)
	_, err := c.DataAPI.DescribeStatement(t.Context(), &redshiftdata.DescribeStatementInput{Id: c.run(c.input("SELECT 1")).Id})
	wantFault(t, err, "AccessDeniedException", "did not submit")
}

func TestSQLErrorsArriveOnlyByDescribing(t *testing.T) {
	c := newClient(t)
	d := c.run(c.input("SELECT * FROM missing"))
	equal(t, statuses(d), "FAILED")
	contains(t, d.Error, "ERROR: ")
	contains(t, d.Error, "does not exist")
}

func TestClientTokenRepeatsTheFirstOutcome(t *testing.T) {
	c := newClient(t)
	in := c.input("INSERT INTO t VALUES (1)")
	in.ClientToken = new("first")
	failed := c.run(in)
	c.Exec("CREATE TABLE t (n INT)")
	again := c.run(in)
	equal(t, again.Id, failed.Id)
	equal(t, statuses(again), "FAILED")

	in.ClientToken = new("second")
	c.run(in)
	c.run(in)
	equal(t, c.Value("SELECT COUNT(*) FROM t"), "1")
}

func TestLongPolling(t *testing.T) {
	c := newClient(t)
	in := c.input("SELECT 1")
	equal(t, c.submit(in).Status, "")
	in = c.input("SELECT 2")
	in.WaitTimeSeconds = aws.Int32(30)
	equal(t, c.submit(in).Status, "FINISHED")

	reached, release := c.hold("SELECT 3")
	id := c.submit(c.input("SELECT 3")).Id
	<-reached
	_, err := c.api.GetStatementResult(t.Context(), &redshiftdata.GetStatementResultInput{Id: id, WaitTimeSeconds: aws.Int32(1)})
	wantFault(t, err, "ResourceNotFoundException", "does not have result")

	enable := c.DisableLongPolling()
	equal(t, statuses(c.wait(id)), "STARTED")
	enable()
	release()
	equal(t, statuses(c.wait(id)), "FINISHED")
}

func TestUnknownAndExpiredIDs(t *testing.T) {
	c := newClient(t)
	describe := func(id string) error {
		_, err := c.api.DescribeStatement(t.Context(), &redshiftdata.DescribeStatementInput{Id: &id})
		return err
	}
	id := *c.run(c.input("SELECT 1")).Id
	wantFault(t, describe("nonsense"), "ValidationException", "id must satisfy regex pattern")
	wantFault(t, describe(id+":1"), "ResourceNotFoundException", "Query does not exist.")
	c.ExpireStatements()
	wantFault(t, describe(id), "ResourceNotFoundException", "Query does not exist.")
}

func TestEchoedSQLHasNoRole(t *testing.T) {
	c := newClient(t)
	d := c.run(c.input("UNLOAD ('SELECT * FROM missing') TO 's3://b/p/' iam_role '" + c.Role + "' PARQUET"))
	equal(t, *d.QueryString, "UNLOAD ('SELECT * FROM missing') TO 's3://b/p/' iam_role '' PARQUET")
}

func TestPausedCluster(t *testing.T) {
	c := newClient(t)
	resume := c.Pause()
	_, err := c.api.ExecuteStatement(t.Context(), c.input("SELECT 1"))
	wantFault(t, err, "ValidationException", "not available")
	resume()
	equal(t, statuses(c.run(c.input("SELECT 1"))), "FINISHED")
}

func TestQuotas(t *testing.T) {
	c := newClient(t)
	c.EnforceQuotas()
	var err error
	for calls := 0; err == nil && calls < 1000; calls++ {
		_, err = c.api.ListStatements(t.Context(), &redshiftdata.ListStatementsInput{})
	}
	wantFault(t, err, "ThrottlingException", "Rate exceeded")
}

func TestListStatements(t *testing.T) {
	c := newClient(t)
	named := func(name, sql string) *executeInput {
		in := c.input(sql)
		in.StatementName = &name
		return in
	}
	c.run(named("job-done", "SELECT 1"))
	c.run(named("other", "SELECT 1"))
	reached, _ := c.hold("SELECT 2")
	c.submit(named("job-running", "SELECT 2"))
	<-reached

	names := func(in redshiftdata.ListStatementsInput) (names []string) {
		for pages := redshiftdata.NewListStatementsPaginator(c.api, &in); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			must(t, err)
			for _, statement := range page.Statements {
				names = append(names, *statement.StatementName)
			}
		}
		return names
	}
	equal(t, names(redshiftdata.ListStatementsInput{MaxResults: 1}), []string{"other", "job-done"})
	equal(t, names(redshiftdata.ListStatementsInput{Status: "ALL", StatementName: new("job")}), []string{"job-running", "job-done"})
	equal(t, names(redshiftdata.ListStatementsInput{Status: "ALL", StatementName: new("JOB")}), nil)
	equal(t, names(redshiftdata.ListStatementsInput{Status: "ALL", ClusterIdentifier: new("elsewhere")}), nil)
}
