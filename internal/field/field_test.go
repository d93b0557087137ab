package field_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/sandbox/check"
)

// columns reads "name type" or "name type continues".
func columns(specs ...string) []field.Column {
	return lists.Map(specs, func(spec string) field.Column {
		words := append(strings.Fields(spec), "")
		return field.Column{Name: words[0], Type: field.Type(words[1]), Continues: words[2]}
	})
}

func asStored(f field.Field) string { return f.Name }

func spelt(s field.Schema) []string {
	return lists.Map(s.Fields, func(f field.Field) string { return fmt.Sprint(f.ID, " ", f.Name, " ", f.Type) })
}

func TestAnIDIsKeptOnlyWhereIcebergReadsBothTypes(t *testing.T) {
	for name, c := range map[string]struct {
		eras [][]string
		want []string
	}{
		"added and dropped": {[][]string{{"a int", "b int"}, {"c int", "a int"}}, []string{"1 a int", "2 b int", "3 c int"}},
		"widened": {
			[][]string{{"a int", "b float", "c decimal(9,2)"}, {"a long", "b double", "c decimal(10,2)"}},
			[]string{"1 a long", "2 b double", "3 c decimal(10,2)"},
		},
		"narrowed":       {[][]string{{"a long", "c decimal(38,2)"}, {"a int", "c decimal(9,2)"}}, []string{"1 a long", "2 c decimal(38,2)"}},
		"another scale":  {[][]string{{"c decimal(9,2)"}, {"c decimal(12,3)"}}, []string{"1 c_1 decimal(9,2)", "2 c decimal(12,3)"}},
		"given a zone":   {[][]string{{"t timestamp"}, {"t timestamptz"}}, []string{"1 t_1 timestamp", "2 t timestamptz"}},
		"and back again": {[][]string{{"a int"}, {"a string"}, {"a int"}}, []string{"1 a int", "2 a_2 string"}},
		"a name is taken": {
			[][]string{{"a int"}, {"a string", "A_1 int"}},
			[]string{"1 a_1_1 int", "2 a string", "3 A_1 int"},
		},
		"another case":             {[][]string{{"Note string"}, {"Note string", "note string"}}, []string{"1 Note_1 string", "2 note string"}},
		"stored apart":             {[][]string{{"a int"}, {"b long a"}}, []string{"1 b long"}},
		"stored apart, with scale": {[][]string{{"a int"}, {"b decimal(12,2) a"}}, []string{"1 a int", "2 b decimal(12,2)"}},
	} {
		t.Run(name, func(t *testing.T) {
			var list field.List
			var runs []ledger.RunID
			for _, era := range c.eras {
				grown := list.With(columns(era...))
				check.Equal(t, true, slices.Equal(list, grown[:len(list)]), "whether the list only grew")
				list = grown
				runs = append(runs, check.Must(list.Labels(columns(era...), "")).Mark("20250101t000000-abc"))
			}
			schema := list.Schema(field.Naming{Current: columns(c.eras[len(c.eras)-1]...), Shown: asStored})
			check.Equal(t, c.want, spelt(schema))
			for _, run := range runs {
				_, isRead := schema.Reads(run)
				check.Equal(t, true, isRead, string(run))
			}
		})
	}
}

func TestAColumnThatGoesBackToAnEarlierTypeStays(t *testing.T) {
	list := field.List{}.With(columns("a long")).With(columns("a int"))
	onlyLong := func(f field.Field) string { return map[field.Type]string{field.Long: f.Name}[f.Type] }
	check.Equal(t, []string{"1 a long"}, spelt(list.Schema(field.Naming{Current: columns("a long"), Shown: onlyLong})))
}

func TestARunIsReadOnlyByTheListThatLabelledIt(t *testing.T) {
	first := field.List{}.With(columns("id int", "at date"))
	second := first.With(columns("x int"))
	plain := ledger.RunID("20250101t000000-abc")
	run := check.Must(second.Labels(columns("at date", "x int"), "at")).Mark(plain)
	reads := func(l field.List, run ledger.RunID) string {
		return fmt.Sprint(l.Schema(field.Naming{Current: columns("x int"), Shown: asStored}).Reads(run))
	}
	check.Equal(t, "2 true", reads(second, run))
	check.Equal(t, "2 true", reads(second.With(columns("y int")), run), "a longer list")
	check.Equal(t, "0 false", reads(second, plain), "a run with no ids")
	check.Equal(t, "0 false", reads(first, run), "a list that has gone back")
	check.Equal(t, "0 false", reads(first.With(columns("y int", "x int")), run), "a list that has given the id to another column")
	check.Equal(t, plain.Began(), run.Began())
}

func TestLabelsNeedAStoredIDForEachColumn(t *testing.T) {
	list := field.List{}.With(columns("a int", "b long a"))
	_, err := list.Labels(columns("a long"), "")
	check.Error(t, err, "column a has no field id as a long")
	_, err = list.Labels(columns("a int", "b long"), "")
	check.Error(t, err, "one file has both")
}

func fileOf[T any](t *testing.T, rows ...T) []byte {
	var out bytes.Buffer
	check.NoError(t, parquet.Write(&out, rows))
	return out.Bytes()
}

func labelsOf(specs ...string) field.Labels {
	return check.Must(field.List{}.With(columns("other int")).With(columns(specs...)).Labels(columns(specs...), ""))
}

type draftRow struct {
	Local int64  `parquet:"local"`
	UTC   int64  `parquet:"utc"`
	Note  string `parquet:"note"`
}

func TestApplyChangesOnlyTheSchema(t *testing.T) {
	row := draftRow{Local: 253402300799999999, UTC: -1, Note: "n"}
	draft := fileOf(t, row)
	labels := labelsOf("local timestamp", "utc timestamptz", "note string")
	file := check.Must(labels.Apply(draft))

	opened := check.Must(parquet.OpenFile(bytes.NewReader(file), int64(len(file))))
	check.Equal(t, []string{
		"2 local TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)", "3 utc TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)", "4 note STRING",
	}, lists.Map(opened.Root().Columns(), func(c *parquet.Column) string { return fmt.Sprint(c.ID(), " ", c.Name(), " ", c.Type()) }))
	check.Equal(t, []draftRow{row}, check.Must(parquet.Read[draftRow](bytes.NewReader(file), int64(len(file)))))

	pages := len(draft) - int(check.Must(field.FooterBytes(draft)))
	check.Equal(t, file, slices.Concat(draft[:pages], check.Must(labels.Apply(draft[pages:]))), "the pages and a new footer")
	afterSchema := func(of []byte) []byte { return of[bytes.LastIndex(of, []byte("local")) : len(of)-field.TrailerBytes] }
	check.Equal(t, afterSchema(draft), afterSchema(file), "the row groups' metadata")
}

func TestApplyRefusesAnotherFile(t *testing.T) {
	type int96Row struct {
		At deprecated.Int96 `parquet:"at"`
	}
	draft := fileOf(t, draftRow{})
	for want, c := range map[string]struct {
		file   []byte
		labels field.Labels
	}{
		"is INT96, and should be INT64": {fileOf(t, int96Row{}), labelsOf("at timestamp")},
		"has 3 columns":                 {draft, labelsOf("local long")},
		"local in the place of utc":     {draft, labelsOf("utc long", "local long", "note string")},
		"does not end as a Parquet":     {draft[len(draft)-20:], labelsOf("local long")},
		"does not begin with a version": {[]byte("\x00\x00\x02\x00\x00\x00PAR1"), labelsOf("local long")},
	} {
		_, err := c.labels.Apply(c.file)
		check.Error(t, err, want)
	}
}
