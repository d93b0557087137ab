package dataapi

import (
	"context"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"terraform-provider-retention/internal/sandbox/redshift"
)

const noResult = "Query does not have result. Please check query status with DescribeStatement."

type resultInput struct {
	describeInput
	NextToken string
}

type columnMetadata struct {
	Name      string `json:"name"`
	Label     string `json:"label"`
	TypeName  string `json:"typeName"`
	Precision int    `json:"precision"`
	Scale     int    `json:"scale"`
	Length    int    `json:"length"`
	Nullable  int    `json:"nullable"`
}

// A field is a union: exactly one member is set.
type field struct {
	IsNull       bool            `json:"isNull,omitempty"`
	BooleanValue *bool           `json:"booleanValue,omitempty"`
	LongValue    json.Number     `json:"longValue,omitempty"`
	DoubleValue  json.RawMessage `json:"doubleValue,omitempty"`
	StringValue  *string         `json:"stringValue,omitempty"`
}

// page is one page of a result. Only the first carries the column metadata.
type page struct {
	ColumnMetadata []columnMetadata `json:",omitempty"`
	TotalNumRows   int
	NextToken      string `json:",omitempty"`

	columns []redshift.Column
	rows    [][]*string
}

type jsonOutput struct {
	page
	Records [][]field
}

type csvRecord struct{ CSVRecords string }

type csvOutput struct {
	page
	Records      []csvRecord
	ResultFormat string
}

func (s *Server) getStatementResult(ctx context.Context, in resultInput) (jsonOutput, error) {
	p, err := s.readPage(ctx, in, formatJSON)
	if err != nil {
		return jsonOutput{}, err
	}
	records := make([][]field, len(p.rows))
	for i, row := range p.rows {
		for j, value := range row {
			records[i] = append(records[i], newField(p.columns[j].TypeName, value))
		}
	}
	return jsonOutput{page: p, Records: records}, nil
}

func (s *Server) getStatementResultV2(ctx context.Context, in resultInput) (csvOutput, error) {
	p, err := s.readPage(ctx, in, formatCSV)
	if err != nil {
		return csvOutput{}, err
	}
	var lines [][]string
	if in.NextToken == "" {
		var header []string
		for _, c := range p.columns {
			header = append(header, c.Name)
		}
		lines = append(lines, header)
	}
	for _, row := range p.rows {
		lines = append(lines, aws.ToStringSlice(row))
	}
	var chunk strings.Builder
	w := csv.NewWriter(&chunk)
	w.UseCRLF = true
	if err := w.WriteAll(lines); err != nil {
		return csvOutput{}, err
	}
	return csvOutput{page: p, Records: []csvRecord{{chunk.String()}}, ResultFormat: formatCSV}, nil
}

func (s *Server) readPage(ctx context.Context, in resultInput, format string) (page, error) {
	if err := in.validate(); err != nil {
		return page{}, err
	}
	st, position, err := s.find(ctx, in.ID)
	if err != nil {
		return page{}, err
	}
	if st.isBatch() && position == 0 {
		return page{}, invalid("BatchExecuteStatement result can only be retrieved with a sub-statement id, such as %s:1.", st.id)
	}
	if st.format != format {
		return page{}, invalid("The result is in %s format: use GetStatementResult for JSON and GetStatementResultV2 for CSV.", st.format)
	}
	s.await(ctx, st, in.longPoll)

	s.mu.Lock()
	result := st.elements[max(position, 1)-1].result
	s.mu.Unlock()
	if !result.HasResultSet {
		return page{}, notFound(noResult) // also what a wait that ran out gives
	}
	p := page{TotalNumRows: len(result.Rows), columns: result.Columns}
	if p.rows, p.NextToken, err = paginate(result.Rows, in.NextToken, rowsPerPage); err != nil {
		return page{}, err
	}
	if in.NextToken == "" {
		for _, c := range result.Columns {
			p.ColumnMetadata = append(p.ColumnMetadata, columnMetadata{
				Name: c.Name, Label: c.Name, TypeName: c.TypeName, Precision: c.Precision, Scale: c.Scale, Length: c.Length, Nullable: 1,
			})
		}
	}
	return p, nil
}

func newField(typeName string, value *string) field {
	if value == nil {
		return field{IsNull: true}
	}
	switch typeName {
	case "bool":
		return field{BooleanValue: new(*value == "t")}
	case "int2", "int4", "int8", "oid":
		return field{LongValue: json.Number(*value)}
	case "float4", "float8":
		if !json.Valid([]byte(*value)) { // NaN and the infinities travel as strings
			return field{DoubleValue: json.RawMessage(strconv.Quote(*value))}
		}
		return field{DoubleValue: json.RawMessage(*value)}
	default:
		return field{StringValue: value}
	}
}

func paginate[T any](all []T, token string, size int) (items []T, next string, err error) {
	start := 0
	if token != "" {
		offset, _ := base64.StdEncoding.DecodeString(token) // what does not decode is not a number either
		if start, err = strconv.Atoi(string(offset)); err != nil || start < 0 || start > len(all) {
			return nil, "", invalid("NextToken is not valid.")
		}
	}
	end := min(start+size, len(all))
	if end < len(all) {
		next = base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(end)))
	}
	return all[start:end], next, nil
}
