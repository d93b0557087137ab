package s3

import (
	"encoding/xml"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxTags = 10

var (
	tagKey   = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]+$`)
	tagValue = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]*$`)
)

type tag struct{ Key, Value string }

type tagging struct {
	XMLName xml.Name `xml:"Tagging"`
	TagSet  struct{ Tag []tag }
}

func getTags(c *call) error {
	v, err := c.target()
	if err != nil {
		return err
	}
	var document tagging
	document.TagSet.Tag = v.tags
	return c.reply(document)
}

// putTags replaces the whole set, and leaves the object's age alone.
func putTags(c *call) error {
	v, err := c.target()
	if err != nil {
		return err
	}
	var document tagging
	if err := c.decode(&document); err != nil {
		return err
	}
	if err := checkTags(document.TagSet.Tag); err != nil {
		return err
	}
	v.tags = document.TagSet.Tag
	return nil
}

func deleteTags(c *call) error {
	v, err := c.target()
	if err != nil {
		return err
	}
	v.tags, c.status = nil, http.StatusNoContent
	return nil
}

func parseTags(header string) ([]tag, error) {
	values, err := url.ParseQuery(header)
	if err != nil {
		return nil, invalidArgument("The header 'x-amz-tagging' shall be encoded as UTF-8 then URLEncoded URL query parameters without tag name duplicates.")
	}
	var tags []tag
	for _, key := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[key] {
			tags = append(tags, tag{key, value})
		}
	}
	return tags, checkTags(tags)
}

func checkTags(tags []tag) error {
	if len(tags) > maxTags {
		return refuse(http.StatusBadRequest, "BadRequest", "Object tags cannot be greater than 10")
	}
	if repeatsKey(tags) {
		return refuse(http.StatusBadRequest, "InvalidTag", "Cannot provide multiple Tags with the same key")
	}
	for _, t := range tags {
		if !tagKey.MatchString(t.Key) || utf8.RuneCountInString(t.Key) > 128 || strings.HasPrefix(t.Key, "aws:") {
			return refuse(http.StatusBadRequest, "InvalidTag", "The TagKey you have provided is invalid")
		}
		if !tagValue.MatchString(t.Value) || utf8.RuneCountInString(t.Value) > 256 {
			return refuse(http.StatusBadRequest, "InvalidTag", "The TagValue you have provided is invalid")
		}
	}
	return nil
}

func repeatsKey(tags []tag) bool {
	keys := map[string]bool{}
	for _, t := range tags {
		keys[t.Key] = true
	}
	return len(keys) < len(tags)
}
