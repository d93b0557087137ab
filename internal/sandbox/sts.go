package sandbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"terraform-provider-retention/internal/sandbox/caller"
)

var (
	rolePattern        = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/(?:\S*/)?([\w+=,.@-]{1,64})$`)
	roleSessionPattern = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

// stsServer lets anyone assume any role.
type stsServer struct {
	assumed sync.Map // temporary access key to caller.Identity
}

func (s *stsServer) identify(accessKey string) caller.Identity {
	if who, ok := s.assumed.Load(accessKey); ok {
		return who.(caller.Identity)
	}
	return caller.Identity{AccessKey: accessKey}
}

func (s *stsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	who := caller.FromContext(r.Context())
	switch action := r.FormValue("Action"); action {
	case "AssumeRole":
		s.assumeRole(w, r, who)
	case "GetCallerIdentity":
		writeXML(w, http.StatusOK, "GetCallerIdentityResponse", struct {
			Account string `xml:"GetCallerIdentityResult>Account"`
			ARN     string `xml:"GetCallerIdentityResult>Arn"`
			UserID  string `xml:"GetCallerIdentityResult>UserId"`
		}{caller.Account, who.ARN(), who.AccessKey})
	default:
		writeError(w, STS, http.StatusBadRequest, "InvalidAction", fmt.Sprintf("The sandbox's STS has no action %q.", action))
	}
}

func (s *stsServer) assumeRole(w http.ResponseWriter, r *http.Request, who caller.Identity) {
	role := rolePattern.FindStringSubmatch(r.FormValue("RoleArn"))
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("DurationSeconds"), "3600"))
	var problem string
	switch {
	case role == nil:
		problem = "RoleArn is not the ARN of a role."
	case !roleSessionPattern.MatchString(r.FormValue("RoleSessionName")):
		problem = "RoleSessionName must satisfy regular expression pattern: " + roleSessionPattern.String()
	case err != nil || seconds < 900 || seconds > 43200:
		problem = "DurationSeconds must be between 900 and 43200."
	}
	if problem != "" {
		writeError(w, STS, http.StatusBadRequest, "ValidationError", problem)
		return
	}

	who.Role, who.Session = role[1], r.FormValue("RoleSessionName")
	accessKey := "ASIA" + rand.Text()[:16]
	s.assumed.Store(accessKey, who)
	writeXML(w, http.StatusOK, "AssumeRoleResponse", struct {
		AccessKey  string    `xml:"AssumeRoleResult>Credentials>AccessKeyId"`
		SecretKey  string    `xml:"AssumeRoleResult>Credentials>SecretAccessKey"`
		Token      string    `xml:"AssumeRoleResult>Credentials>SessionToken"`
		Expiration time.Time `xml:"AssumeRoleResult>Credentials>Expiration"`
		ARN        string    `xml:"AssumeRoleResult>AssumedRoleUser>Arn"`
	}{accessKey, secretKey, rand.Text(), time.Now().UTC().Add(time.Duration(seconds) * time.Second).Truncate(time.Second), who.ARN()})
}
