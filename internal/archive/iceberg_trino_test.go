package archive_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// trino is a server of one node, whose only catalog is the sandbox's Glue.
type trino struct{ url string }

func startTrino(t *testing.T, prefix string) trino {
	listener := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	port := listener.Addr().(*net.TCPAddr).Port
	check.NoError(t, listener.Close())
	server := trino{url: fmt.Sprint("http://127.0.0.1:", port)}
	box := sandboxtest.Shared(t)
	home := filepath.Join(prefix, "opt", "trino-server")

	dir := t.TempDir()
	for name, lines := range map[string][]string{
		"etc/config.properties": {
			"coordinator=true", fmt.Sprint("http-server.http.port=", port), "discovery.uri=" + server.url, "plugin.dir=plugin",
			"node.environment=test", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1", "query.max-memory-per-node=512MB",
		},
		"etc/catalog/lake.properties": {
			"connector.name=iceberg", "iceberg.catalog.type=glue",
			"hive.metastore.glue.endpoint-url=" + box.URL, "hive.metastore.glue.region=" + sandbox.Region,
			"hive.metastore.glue.aws-access-key=trino", "hive.metastore.glue.aws-secret-key=trino",
			"hive.s3.endpoint=" + box.URL, "hive.s3.path-style-access=true", "hive.s3.aws-access-key=trino", "hive.s3.aws-secret-key=trino",
			"hive.s3.upload-acl-type=BUCKET_OWNER_FULL_CONTROL",
		},
		"plugin/.keep": nil,
	} {
		check.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")), 0o600))
	}
	check.NoError(t, os.Symlink(filepath.Join(home, "plugin", "iceberg"), filepath.Join(dir, "plugin", "iceberg")))

	java := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin", "java"), "-Xmx1G", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true",
		"-Dconfig=etc/config.properties", "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	java.Dir = dir
	java.Env = append(os.Environ(), box.Env("trino")...)
	var log strings.Builder
	java.Stdout = &log
	java.Stderr = &log
	check.NoError(t, java.Start())
	t.Cleanup(func() {
		_ = java.Wait() // The end of the test has killed it.
		if text := log.String(); t.Failed() {
			t.Log(text[max(0, len(text)-4000):])
		}
	})
	_, err := backoff.Retry(t.Context(), func() ([][]*string, error) {
		return server.query("SELECT CAST(count(*) AS varchar) FROM system.runtime.nodes")
	},
		backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(5*time.Minute))
	check.NoError(t, err)
	return server
}

// query gives only the values that are text.
func (s trino) query(sql string) (rows [][]*string, err error) {
	request := check.Must(http.NewRequest(http.MethodPost, s.url+"/v1/statement", strings.NewReader(sql)))
	for {
		request.Header.Set("X-Trino-User", "test")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		var page struct {
			NextURI string
			Data    [][]json.RawMessage
			Error   *struct{ Message string }
		}
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&page), response.Body.Close()); err != nil {
			return nil, err
		}
		if page.Error != nil {
			return nil, fmt.Errorf("%.200s: %s", sql, page.Error.Message)
		}
		for _, values := range page.Data {
			row := make([]*string, len(values))
			for i, value := range values {
				_ = json.Unmarshal(value, &row[i])
			}
			rows = append(rows, row)
		}
		if page.NextURI == "" {
			return rows, nil
		}
		request = check.Must(http.NewRequest(http.MethodGet, page.NextURI, nil))
	}
}

// trinoReader spells values as testdata/read_iceberg.py does.
type trinoReader struct {
	trino
	w *world
}

func (r trinoReader) table() string { return "lake." + r.w.GlueDatabase + "." + lakeName }

func (r trinoReader) run(sql string) [][]*string {
	r.w.t.Helper()
	rows, err := r.query(sql)
	check.NoError(r.w.t, err)
	return rows
}

func (r trinoReader) rows() (rows []lakeRow) {
	columns := r.run("DESCRIBE " + r.table())
	var selected []string
	for _, column := range columns {
		form := map[string]string{
			"date":      "CAST(date_diff('day', DATE '1970-01-01', %s) AS varchar)",
			"real":      "CAST(CAST(%s AS double) AS varchar)",
			"varbinary": "lower(to_hex(%s))",
		}[*column[1]]
		selected = append(selected, fmt.Sprintf(cmp.Or(form, "CAST(%s AS varchar)"), *column[0]))
	}
	for _, values := range r.run("SELECT " + strings.Join(selected, ", ") + " FROM " + r.table()) {
		row := lakeRow{}
		for i, column := range columns {
			row[*column[0]] = fromTrino(values[i], *column[1])
		}
		rows = append(rows, row)
	}
	return rows
}

// trinoTimestamp has a year that time.Parse may not take.
var trinoTimestamp = regexp.MustCompile(`^([+-]?\d+)(-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6})(?: UTC)?$`)

func fromTrino(text *string, columnType string) string {
	switch {
	case text == nil:
		return "NULL"
	case columnType == "real" || columnType == "double":
		return floatBits(check.Must(strconv.ParseFloat(*text, 64)))
	case strings.HasPrefix(columnType, "timestamp"):
		const leapYear = 2000
		parts := trinoTimestamp.FindStringSubmatch(*text)
		instant := check.Must(time.Parse(time.DateTime, fmt.Sprint(leapYear, parts[2])))
		return fmt.Sprint(instant.AddDate(check.Must(strconv.Atoi(parts[1]))-leapYear, 0, 0).UnixMicro())
	}
	return *text
}

func TestTrinoReadsEveryValueAndCannotDestroyTheArchive(t *testing.T) {
	prefix := os.Getenv("RETENTION_TRINO")
	if prefix == "" {
		t.Skip("make test-trino runs it")
	}
	server := startTrino(t, prefix)
	forEachEngine(t, func(w *world) {
		reader := trinoReader{server, w}
		m := newLakeModel(w, map[string]lakeReader{"Trino": reader})
		m.live()
		count := func() string { return *reader.run("SELECT CAST(count(*) AS varchar) FROM " + reader.table())[0][0] }
		check.Equal(w.t, fmt.Sprint(len(m.rows)), count())
		files := w.Objects(folder)

		reader.run("DELETE FROM " + reader.table() + " WHERE id = 7")
		w.wantProblem("Another engine has written")
		check.Equal(w.t, fmt.Sprint(len(m.rows)-1), count(), "the rows of Trino's own snapshot")

		reader.run("DROP TABLE " + reader.table())
		check.Equal(w.t, files, w.Objects(folder), "the archive after a DROP TABLE")
		m.applyAndCompare("a DROP TABLE and an apply")
	})
}
