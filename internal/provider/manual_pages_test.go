package provider_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingText = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	guideGroup  = regexp.MustCompile(`(?m)^subcategory: "(Start|How-to|Reference)"$`)
)

func readText(file string) string { return string(check.Must(fs.ReadFile(repository, file))) }

func guideTemplates() []string { return check.Must(fs.Glob(repository, "templates/guides/*.md*")) }

func publishedPath(template string) string {
	return "docs/" + strings.TrimSuffix(strings.TrimPrefix(template, "templates/"), ".tmpl")
}

// manualPages gives the prose of each page by its published path. Guides are read from their templates, so docs/ need not be fresh.
func manualPages() map[string]string {
	pages := map[string]string{}
	for _, page := range slices.Concat(check.Must(fs.Glob(repository, "*.md")), check.Must(fs.Glob(repository, "docs/*/*.md"))) {
		if path.Dir(page) != "docs/guides" {
			pages[page] = fencedCode.ReplaceAllString(readText(page), "")
		}
	}
	for _, template := range append(guideTemplates(), "templates/index.md.tmpl") {
		pages[publishedPath(template)] = fencedCode.ReplaceAllString(readText(template), "")
	}
	return pages
}

func hasAnchor(page, anchor string) bool {
	for _, heading := range headingText.FindAllStringSubmatch(page, -1) {
		if anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") {
			return true
		}
	}
	return strings.Contains(page, `<a id="`+anchor+`">`)
}

func resolves(pages map[string]string, from, link string) bool {
	file, anchor, _ := strings.Cut(link, "#")
	target := from
	if file != "" {
		target = path.Join(path.Dir(from), file)
	}
	if path.Ext(target) != ".md" {
		_, err := fs.Stat(repository, target)
		return err == nil
	}
	page, exists := pages[target]
	return exists && (anchor == "" || hasAnchor(page, anchor))
}

func TestTheManualHasNoBrokenLink(t *testing.T) {
	pages := manualPages()
	for name, page := range pages {
		for _, link := range linkTarget.FindAllStringSubmatch(page, -1) {
			if !strings.Contains(link[1], "://") && !resolves(pages, name, link[1]) {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	}
}

func TestTheManualGroupsAndListsEveryGuide(t *testing.T) {
	readme := readText("README.md")
	for _, template := range guideTemplates() {
		if !guideGroup.MatchString(readText(template)) {
			t.Errorf(`%s needs the subcategory "Start", "How-to" or "Reference"`, template)
		}
		if !strings.Contains(readme, "("+publishedPath(template)+")") {
			t.Errorf("README.md does not list %s", publishedPath(template))
		}
	}
}
