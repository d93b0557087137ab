package provider_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-retention/internal/sandbox/check"
)

const callsPage = "templates/guides/aws-calls.md"

var repository = os.DirFS("../..")

// mentions lists, in order and once each, what a pattern's group matches in files of the repository.
func mentions(t *testing.T, pattern string, files ...string) []string {
	t.Helper()
	sought, found := regexp.MustCompile(pattern), map[string]bool{}
	for _, file := range files {
		text, err := fs.ReadFile(repository, file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range sought.FindAllStringSubmatch(string(text), -1) {
			found[match[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func shippedFiles(t *testing.T) (files []string) {
	t.Helper()
	err := fs.WalkDir(repository, "internal", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.HasPrefix(path, "internal/sandbox/") {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTheManualListsEveryCallAndSystemView(t *testing.T) {
	const views = `\b((?:svv|svl|stl|sys)_[a-z_]+)\b`
	shipped := shippedFiles(t)
	services := strings.Join(mentions(t, `aws-sdk-go-v2/service/(\w+)"`, shipped...), "|")
	for what, lists := range map[string][2][]string{
		"operations":   {mentions(t, `\b(?:`+services+`)\.(\w+)Input\{`, shipped...), mentions(t, "(?m)^\\| `(\\w+)` \\| `[a-z3-]+:", callsPage)},
		"system views": {mentions(t, views, shipped...), mentions(t, views, callsPage)},
	} {
		if diff := cmp.Diff(lists[0], lists[1]); diff != "" {
			t.Errorf("%s (-in the code +in %s):\n%s", what, callsPage, diff)
		}
	}
}

func TestTheExamplePolicyGrantsWhatTheCallsNeed(t *testing.T) {
	const actions = `\b((?:s3|glue|redshift-data):[A-Z]\w+)`
	if diff := cmp.Diff(mentions(t, actions, callsPage), mentions(t, actions, "examples/permissions/terraform-role.json")); diff != "" {
		t.Errorf("IAM actions (-needed +granted):\n%s", diff)
	}
}

// A quoted message is a line that starts with ">". An ellipsis in it stands for a value that the code fills in.
func TestTheManualQuotesRealMessages(t *testing.T) {
	const page = "templates/guides/troubleshooting.md"
	concatenation := regexp.MustCompile("[\"`] *\\+\\s*[\"`]")
	var source strings.Builder
	for _, file := range shippedFiles(t) {
		source.Write(concatenation.ReplaceAll(check.Must(fs.ReadFile(repository, file)), nil))
	}
	code := strings.ReplaceAll(source.String(), `\"`, `"`)

	messages := mentions(t, `(?m)^> (.+)$`, page)
	if len(messages) == 0 {
		t.Fatalf("%s quotes no message", page)
	}
	for _, message := range messages {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(message), "…", `%(\[\d+\])?[a-z]`)
		if !regexp.MustCompile(pattern).MatchString(code) {
			t.Errorf("%s quotes a message that the code does not have: %s", page, message)
		}
	}
}
