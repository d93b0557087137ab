package rds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/feature/rds/auth"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// CloneSuffix makes the name of the second user of a secret that is rotated with alternating users.
const CloneSuffix = "_clone"

// Login is what one connection needs: a Database, completed by its secret. A source fills what is empty from its own defaults.
type Login struct {
	Host, Port, Name string
	User, Password   string
	SSLMode          SSLMode
	RootCerts        string
	ReplicaHosts     []string
	// FromSecret is set if the password is a secret's, which may be rotated at any moment.
	FromSecret bool
	// SignToken is set for IAM authentication. Its token takes the password's place.
	SignToken func(ctx context.Context, host string, port int, user string) (string, error)
}

// LoginFunc is called afresh for each connection, as secrets are rotated and tokens expire.
type LoginFunc func(context.Context) (Login, error)

// Login reads the database's secret, if it has one.
func (d Database) Login(ctx context.Context, config aws.Config) (Login, error) {
	s, err := readSecret(ctx, config, d.SecretARN)
	if err != nil {
		return Login{}, err
	}
	if d.Host != "" && s.Host != "" && !strings.EqualFold(d.Host, s.Host) {
		return Login{}, report.InputErrorf("database.host", "the secret is for %s, and its password is sent to no other host: remove host, or use a secret that is for %s", s.Host, d.Host)
	}
	if other, found := lists.Find(d.ReplicaHosts, func(host string) bool { return s.Host != "" && !isInSameAccount(host, s.Host) }); found {
		return Login{}, report.InputErrorf("database.replica_hosts", "the secret is for %s, and its password is sent only to RDS endpoints of the same account and region: "+
			"remove %s, or use iam_auth or a secret that names no host", s.Host, other)
	}
	login := Login{
		Host: cmp.Or(d.Host, s.Host), Port: s.Port.String(), Name: cmp.Or(d.Name, s.Name),
		User: cmp.Or(d.User, s.User), Password: s.Password, FromSecret: d.SecretARN != "",
		SSLMode: d.SSLMode, RootCerts: d.RootCerts, ReplicaHosts: d.ReplicaHosts,
	}
	if s.User == d.User+CloneSuffix || d.User == s.User+CloneSuffix {
		login.User = s.User // The password is for whichever of the two the rotation has come to.
	}
	if d.Port != 0 {
		login.Port = strconv.Itoa(d.Port)
	}
	if d.IAMAuth {
		login.SignToken = func(ctx context.Context, host string, port int, user string) (string, error) {
			return signToken(ctx, config, host, port, user)
		}
	}
	return login, nil
}

// secret is the JSON that RDS and its rotation functions keep in Secrets Manager.
type secret struct {
	User     string      `json:"username"`
	Password string      `json:"password"`
	Host     string      `json:"host"`
	Port     json.Number `json:"port"`
	Name     string      `json:"dbname"`
}

func readSecret(ctx context.Context, config aws.Config, id string) (secret, error) {
	if id == "" {
		return secret{}, nil
	}
	inItsRegion := func(o *secretsmanager.Options) {
		if parsed, err := arn.Parse(id); err == nil {
			o.Region = parsed.Region
		}
	}
	out, err := secretsmanager.NewFromConfig(config).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id}, inItsRegion)
	if err != nil {
		return secret{}, fmt.Errorf("reading secret %s: %w", id, err)
	}
	var s secret
	err = json.Unmarshal([]byte(aws.ToString(out.SecretString)), &s)
	if err != nil || s.Password == "" {
		// The decoder's error is dropped, as it may quote the secret.
		return secret{}, report.InputErrorf("database.secret_arn", `secret %s is not JSON with a password: store it as {"username": "...", "password": "..."}`, id)
	}
	return s, nil
}

func signToken(ctx context.Context, config aws.Config, host string, port int, user string) (string, error) {
	endpoint := net.JoinHostPort(host, strconv.Itoa(port))
	token, err := auth.BuildAuthToken(ctx, endpoint, cmp.Or(regionOf(host), config.Region), user, config.Credentials)
	if err != nil {
		return "", fmt.Errorf("signing an IAM token for %s: %w", endpoint, err)
	}
	return token, nil
}

// In China the region comes after "rds".
var endpointRegion = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)(?:\.rds)?\.amazonaws\.com(?:\.cn)?$`)

// regionOf reads the region from the name of an RDS endpoint. A token that is signed for another is refused.
func regionOf(host string) string {
	if match := endpointRegion.FindStringSubmatch(strings.ToLower(host)); match != nil {
		return match[1]
	}
	return ""
}

// endpointDomain matches the part of an RDS endpoint that is fixed for one account in one region.
var endpointDomain = regexp.MustCompile(`^[a-z0-9-]+\.([a-z0-9]+\.(?:[a-z0-9-]+\.rds|rds\.[a-z0-9-]+)\.amazonaws\.com(?:\.cn)?)(?::\d+)?$`)

func isInSameAccount(host, other string) bool {
	ours, theirs := endpointDomain.FindStringSubmatch(strings.ToLower(host)), endpointDomain.FindStringSubmatch(strings.ToLower(other))
	return ours != nil && theirs != nil && ours[1] == theirs[1]
}
