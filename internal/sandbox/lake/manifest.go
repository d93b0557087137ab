package lake

import "encoding/json"

// A manifest lists files. UNLOAD writes one; Spectrum and COPY read its entries.
type manifest struct {
	Entries []manifestEntry `json:"entries"`
	Schema  manifestSchema  `json:"schema,omitzero"`
	Meta    manifestMeta    `json:"meta,omitzero"`
	Author  manifestAuthor  `json:"author,omitzero"`
}

type manifestEntry struct {
	URL       string       `json:"url"`
	Mandatory bool         `json:"mandatory,omitzero"`
	Meta      manifestMeta `json:"meta"`
}

type manifestMeta struct {
	ContentLength int64 `json:"content_length"`
	RecordCount   int64 `json:"record_count,omitzero"`
}

type manifestSchema struct {
	Elements []manifestColumn `json:"elements"`
}

type manifestColumn struct {
	Name string `json:"name"`
	Type struct {
		Base      Kind `json:"base"`
		MaxLength int  `json:"max_length,omitzero"`
		Precision int  `json:"precision,omitzero"`
		Scale     *int `json:"scale,omitzero"`
	} `json:"type"`
}

type manifestAuthor struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// manifest marks no entry mandatory, and its schema names partition columns that the files lack.
func (p *unloadPlan) manifest(files []UnloadedFile) ([]byte, error) {
	var m manifest
	var total manifestMeta
	for _, f := range files {
		entry := manifestEntry{URL: f.URL, Meta: manifestMeta{ContentLength: f.Size}}
		if p.Verbose {
			entry.Meta.RecordCount = f.Rows
		}
		m.Entries = append(m.Entries, entry)
		total = manifestMeta{total.ContentLength + f.Size, total.RecordCount + f.Rows}
	}
	if p.Verbose {
		m.Schema, m.Author = schemaOf(p.columns), manifestAuthor{"Amazon Redshift", "1.0.0"}
		if len(p.keys) == 0 { // a partitioned UNLOAD gives no totals
			m.Meta = total
		}
	}
	return json.MarshalIndent(m, "", "  ")
}

func schemaOf(columns []Column) manifestSchema {
	elements := make([]manifestColumn, len(columns))
	for i, c := range columns {
		e := &elements[i]
		e.Name, e.Type.Base, e.Type.MaxLength = c.Name, c.Type.Kind, c.Type.Length
		if c.Type.Kind == Decimal {
			e.Type.Precision, e.Type.Scale = c.Type.Precision, &c.Type.Scale
		}
	}
	return manifestSchema{elements}
}
