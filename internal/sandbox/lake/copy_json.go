package lake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var pathStep = regexp.MustCompile(`\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+)\]`)

// jsonSplitter reads a stream of JSON values, each of which is a row. What a row lacks is NULL, without a word.
func (l *Lake) jsonSplitter(ctx context.Context, mapping string, columns []Column) (func([]byte) ([][]field, error), error) {
	paths, err := l.jsonPaths(ctx, mapping, columns)
	return func(content []byte) (records [][]field, err error) {
		for stream := json.NewDecoder(bytes.NewReader(content)); stream.More(); {
			var document json.RawMessage
			if err := stream.Decode(&document); err != nil {
				return nil, fmt.Errorf("invalid JSON: %w", err)
			}
			if strings.HasPrefix(mapping, "auto") && document[0] != '{' {
				return nil, errors.New("invalid JSONPath format: member is not an object")
			}
			record := make([]field, len(columns))
			for i, path := range paths {
				value := document
				for _, step := range path {
					value = member(value, step, mapping == "auto ignorecase")
				}
				record[i] = jsonField(value, columns[i].Type)
			}
			records = append(records, record)
		}
		return records, nil
	}, err
}

// jsonPaths gives the steps from a document to each column's value.
func (l *Lake) jsonPaths(ctx context.Context, mapping string, columns []Column) ([][]string, error) {
	paths := make([][]string, len(columns))
	switch mapping {
	case "noshred":
		return paths, nil
	case "auto", "auto ignorecase":
		for i, column := range columns {
			paths[i] = []string{column.Name}
		}
		return paths, nil
	}
	content, err := l.getText(ctx, mapping, "")
	if err != nil {
		return nil, err
	}
	var file struct{ JSONPaths []string }
	if err := json.Unmarshal(content, &file); err != nil || len(file.JSONPaths) != len(columns) {
		return nil, fmt.Errorf("number of jsonpaths and the number of columns should match. JSONPath size: %d, Number of columns in table or column list: %d",
			len(file.JSONPaths), len(columns))
	}
	for i, path := range file.JSONPaths {
		for _, match := range pathStep.FindAllStringSubmatch(path, -1) {
			paths[i] = append(paths[i], strings.Join(match[1:], ""))
		}
	}
	return paths, nil
}

func member(value json.RawMessage, step string, ignoreCase bool) json.RawMessage {
	var array []json.RawMessage
	if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &array) == nil && i >= 0 && i < len(array) {
		return array[i]
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(value, &object) // Anything else has no members.
	for key, found := range object {
		if key == step || ignoreCase && strings.EqualFold(key, step) {
			return found
		}
	}
	return nil
}

func jsonField(value json.RawMessage, t Type) field {
	if value == nil || string(value) == "null" {
		return nil
	}
	var text string
	if t.Kind == Super || json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return &text
}
