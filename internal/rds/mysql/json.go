package mysql

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-retention/internal/rds/rowfile"
)

// A document that MySQL has built, as with JSON_OBJECT, may hold decimals, dates, times and bytes. Its text shows them in full, but parses back
// into doubles and strings. Such a document gets a note with the paths and types of those values, from which a restore builds it again.

// jsonType is what JSON_TYPE gives.
type jsonType string

const (
	jsonDecimal  jsonType = "DECIMAL"
	jsonDate     jsonType = "DATE"
	jsonDatetime jsonType = "DATETIME"
	jsonTime     jsonType = "TIME"
	jsonBlob     jsonType = "BLOB"
)

// blobPrefix starts the text of a VARBINARY inside a document. No expression makes the bytes of any other type.
const blobPrefix = "base64:type15:"

// typedValuesSQL gives the types that a text lacks, by their place in inServerOrder, from 1. A TIME of more than a day is printed wrongly.
const typedValuesSQL = `COALESCE((SELECT JSON_OBJECTAGG(retention_place, IF(JSON_TYPE(retention_node) = 'TIME'
		AND retention_node <> CAST(CAST(JSON_UNQUOTE(retention_node) AS TIME(6)) AS JSON), 'long TIME', JSON_TYPE(retention_node)))
	FROM JSON_TABLE(JSON_EXTRACT(%s, '$', '$**.*', '$**[*]'), '$[*]' COLUMNS (retention_place FOR ORDINALITY, retention_node JSON PATH '$')) AS retention_nodes
	WHERE JSON_TYPE(retention_node) NOT IN ('OBJECT', 'ARRAY', 'STRING', 'BOOLEAN', 'NULL', 'INTEGER', 'UNSIGNED INTEGER', 'DOUBLE')), JSON_OBJECT())`

// jsonSQL gives a document's text, with a note unless the text parses into an equal document that has the same text.
func jsonSQL(name string) string {
	again := fmt.Sprintf("CAST(CAST(%s AS CHAR) AS JSON)", name)
	return fmt.Sprintf("IF(%s = %s AND %[3]s = %[4]s, %[3]s, %[5]s)", name, again, inUTF8(name), inUTF8(again), noted(inUTF8(name), jsonNote, fmt.Sprintf(typedValuesSQL, name)))
}

func errInexactJSON(kind jsonType) error {
	return fmt.Errorf("has a JSON document with a %s value that no restore could build again: "+
		"replace each such document by CAST(CAST(… AS CHAR) AS JSON), which makes the value a string, or add the column to exclude_columns", kind)
}

// encodeJSON turns the places in the server's note into paths.
func encodeJSON(to, value []byte) ([]byte, error) {
	text, note, isNoted := cutServerNote(value)
	if !isNoted {
		return encodeText(to, value)
	}
	var byPlace map[int]jsonType
	root, err := parseJSON(text)
	if err := errors.Join(err, json.Unmarshal(bytes.TrimPrefix(note, []byte(jsonNote)), &byPlace)); err != nil {
		return nil, errOtherType
	}
	nodes := root.inServerOrder()
	byPath := map[string]jsonType{}
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		kind := byPlace[place]
		if place < 1 || place > len(nodes) || nodes[place-1].as(kind).sql == "" {
			return nil, errInexactJSON(kind)
		}
		byPath[nodes[place-1].path] = kind
	}
	paths, err := json.Marshal(byPath)
	return slices.Concat(to, text, []byte{rowfile.NoteMark}, []byte(jsonNote), paths), err
}

// jsonParameter builds a document again. Some releases parse a double inexactly, so it sets those too.
func jsonParameter(text, note []byte) (parameter, error) {
	var byPath map[string]jsonType
	root, err := parseJSON(text)
	if err := errors.Join(err, json.Unmarshal(note, &byPath)); err != nil {
		return parameter{}, errBadNote
	}
	built := parameter{"CAST(? AS JSON)", []any{string(text)}}
	var replacements []string
	for _, node := range root.inServerOrder() {
		value := node.as(byPath[node.path])
		if value.sql != "" {
			replacements = append(replacements, "?, "+value.sql)
			built.args = append(append(built.args, node.path), value.args...)
		}
	}
	if len(replacements) > 0 {
		built.sql = "JSON_REPLACE(" + built.sql + ", " + strings.Join(replacements, ", ") + ")"
	}
	return built, nil
}

// jsonNode is a value of a document.
type jsonNode struct {
	path string
	// token is the opening bracket of an object or an array.
	token    json.Token
	children []jsonNode
}

func parseJSON(text []byte) (jsonNode, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return parseNode(decoder, "$")
}

func parseNode(decoder *json.Decoder, path string) (node jsonNode, err error) {
	node.path = path
	node.token, err = decoder.Token()
	if _, hasChildren := node.token.(json.Delim); err != nil || !hasChildren {
		return node, err
	}
	for decoder.More() {
		step := fmt.Sprintf("[%d]", len(node.children))
		if node.token == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return node, err
			}
			quoted, _ := json.Marshal(key) // It is a string.
			step = "." + string(quoted)
		}
		child, err := parseNode(decoder, path+step)
		if err != nil {
			return node, err
		}
		node.children = append(node.children, child)
	}
	_, err = decoder.Token()
	return node, err
}

// inServerOrder lists the document, then the members of each object, and then the elements of each array, as the paths of typedValuesSQL do.
func (n jsonNode) inServerOrder() []jsonNode {
	return n.appendChildren(n.appendChildren([]jsonNode{n}, '{'), '[')
}

func (n jsonNode) appendChildren(to []jsonNode, of json.Delim) []jsonNode {
	if n.token == of {
		to = append(to, n.children...)
	}
	for _, child := range n.children {
		to = child.appendChildren(to, of)
	}
	return to
}

// as gives a value in a type, or a double if it has none. It gives nothing for any other value, or one that cannot have the type.
func (n jsonNode) as(kind jsonType) parameter {
	if number, isNumber := n.token.(json.Number); isNumber {
		_, fraction, _ := strings.Cut(string(number), ".")
		double, err := number.Float64()
		switch {
		case kind == jsonDecimal && len(fraction) <= maxDecimalScale:
			return parameter{fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", maxDecimalDigits, len(fraction)), []any{string(number)}}
		case kind == "" && err == nil && strings.ContainsAny(string(number), ".e"):
			return parameter{"CAST(? AS DOUBLE)", []any{double}}
		}
	}
	text, isString := n.token.(string)
	switch {
	case !isString:
	case kind == jsonDate:
		return parameter{"CAST(? AS DATE)", []any{text}}
	case kind == jsonDatetime:
		return parameter{"CAST(? AS DATETIME(6))", []any{text}}
	case kind == jsonTime: // A bare parameter would be read as a date.
		return parameter{"CAST(CONCAT(?) AS TIME(6))", []any{text}}
	case kind == jsonBlob && strings.HasPrefix(text, blobPrefix):
		return parameter{"CAST(FROM_BASE64(?) AS BINARY)", []any{strings.TrimPrefix(text, blobPrefix)}}
	}
	return parameter{}
}
