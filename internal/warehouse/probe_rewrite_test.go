package warehouse_test

import (
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/rewrite"
)

func (p *probe) swap() {
	p.compact(rewrite.ByDeepCopy)
}

func (p *probe) truncateAndAppend() {
	p.compact(rewrite.ByTruncateAppend)
}

// compact rewrites a table that has a key, a comment, a grant and one deleted row of two.
func (p *probe) compact(method rewrite.Method) {
	p.Exec("CREATE TABLE public.bloated (id INT PRIMARY KEY, note VARCHAR(8) DEFAULT 'none') DISTKEY (id) SORTKEY (id)",
		"COMMENT ON COLUMN public.bloated.note IS 'kept'", "GRANT TRUNCATE ON public.bloated TO PUBLIC",
		"INSERT INTO public.bloated (id) VALUES (1), (2)", "DELETE FROM public.bloated WHERE id = 2")
	const identity = "SELECT oid FROM pg_class WHERE relname = 'bloated'"
	before := p.Value(identity)

	compaction := rewrite.Compaction{Table: redshiftsql.Relation{Schema: "public", Name: "bloated"}, Method: method}
	if err := rewrite.New(p.client, ledger.NewStore(p.client), nil).ApplyCompaction(p.t.Context(), compaction); err != nil {
		p.t.Fatal(err)
	}
	if replaced := p.Value(identity) != before; replaced != (method == rewrite.ByDeepCopy) {
		p.t.Errorf("whether the relation is a new one: %t", replaced)
	}
	for query, want := range map[string]string{
		"SELECT id FROM public.bloated":                                 "1",
		`SELECT tbl_rows FROM svv_table_info WHERE "table" = 'bloated'`: "1",
		"SELECT privilege_type FROM svv_relation_privileges WHERE relation_name = 'bloated' AND identity_type = 'public'": "TRUNCATE",
	} {
		if got := p.Value(query); got != want {
			p.t.Errorf("%s gave %s, want %s", query, got, want)
		}
	}
}
