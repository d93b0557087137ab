package rowfile

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
)

func metadataOf(t *testing.T, body []byte) (*File, string) {
	t.Helper()
	file, err := Open(bytes.NewReader(body), int64(len(body)))
	check.NoError(t, err)
	described, _ := file.parquet.Lookup(metadataKey)
	return file, described
}

func TestNotesComeBackInEveryRowGroup(t *testing.T) {
	day := Column{Name: "day", Type: "date", Form: Date, Dialect: MySQL}
	columns := []Column{day, {Name: "body", Type: "text", Form: Text, Dialect: MySQL}}
	padding := strings.Repeat("x", groupBytes/3)
	days := [][]byte{[]byte("0000-00-00"), []byte("0000-00-00"), nil, day.AppendTime(nil, time.Unix(0, 0)), []byte("2020-02-31"), []byte("0000-00-00")}
	bodies := []string{padding, "\xFFnumber:0", padding, padding + "\xFFstored:00", padding, "\xFFnumber:0"}
	var rows []Row
	var written, read Fingerprint
	for i := range days {
		rows = append(rows, Row{}.Append(days[i]).Append([]byte(bodies[i])))
		_ = written.Add(rows[i])
	}
	file, described := metadataOf(t, write(t, columns, rows))
	check.Equal(t, 2, len(file.parquet.RowGroups()))
	check.NoError(t, file.Each(read.Add))
	check.Equal(t, written, read)
	check.Contains(t, described, `"format_version":2`, `"day":{"0000-00-00":{"runs":[0,2,3,1]},"2020-02-31":{"runs":[4,1]}}`)
}

func TestAFileOfPostgreSQLKeepsTheFirstFormat(t *testing.T) {
	_, described := metadataOf(t, write(t, []Column{{Name: "body", Type: "text", Form: Text}}, []Row{Row{}.Append([]byte("a\xFFb"))}))
	check.Equal(t, `{"format_version":1,"columns":[{"name":"body","type":"text","form":"text"}]}`, described)
}

func TestNotesCountInAFilesSize(t *testing.T) {
	w := check.Must(NewWriter([]Column{{Name: "body", Type: "text", Form: Text, Dialect: MySQL}}))
	w.Begin(new(bytes.Buffer))
	check.NoError(t, w.Add(Row{}.Append([]byte("\xFFstored:"+strings.Repeat("00", batchBytes)))))
	check.Equal(t, true, w.Size() > 2*batchBytes)
}
