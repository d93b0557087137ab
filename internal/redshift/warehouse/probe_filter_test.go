package warehouse_test

import (
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func (p *probe) filters() {
	id := p.column("id", "varchar(8)")
	s := p.source("hot", []redshiftsql.Column{id}, "'a'", "'b'", "'c'")
	p.createExternalSchema()
	p.unload(s)
	p.register(s)
	p.Exec("CREATE TABLE kept (id VARCHAR(8))", "INSERT INTO kept VALUES ('a'), ('a')")
	written := check.Must(redshiftsql.ParseCondition("id NOT IN (SELECT id FROM public.kept)"))
	where := check.Must(p.client.CheckCondition(p.t.Context(), "where", written, check.Must(p.client.FindTable(p.t.Context(), s.Table))))
	filter := redshiftsql.Filter{Written: s, Where: where.ForDeletion(), Columns: map[sqlname.Identifier]redshiftsql.Column{"id": id}, Before: p.january()[0].Next()}

	p.want(filter.CountArchived("r", p.january()), "2024", "1", "3", "2")
	stage := s.Stage([]string{p.januaryURL(s)}, redshiftsql.Role(p.Role))
	check.NoError(p.t, p.client.Transact(p.t.Context(), slices.Concat(stage, filter.DeleteStaged(2), []redshiftsql.Statement{redshiftsql.GuardRows(s.Staged().Table, 1)})...))
	check.Equal(p.t, "1", p.Query(string(redshiftsql.DigestSubquery(where)))[0][0], "the subquery's different values")

	digest := p.Query(string(redshiftsql.DigestSubquery(where)))[0]
	s.Holds = []redshiftsql.Hold{{Where: where, Columns: filter.Columns, IsInFiles: true}}
	free := redshiftsql.Filter{Written: s}
	p.want(free.CountArchived("r", p.january()), "2024", "1", "3", "1")
	p.want(s.CountArchivedHeld("r", p.january()), "2024", "1", "3", "2")
	guards := []redshiftsql.Statement{redshiftsql.GuardRows(s.Staged().Table, 2), redshiftsql.GuardSubquery(where, digest[0], digest[1])}
	check.NoError(p.t, p.client.Transact(p.t.Context(), slices.Concat(stage, free.DeleteStaged(1), guards)...))
}

func (p *probe) subjects() {
	s := p.source("hot", []redshiftsql.Column{p.column("id", "varchar(8)")}, "'7 '", "'70'", "''")
	p.createExternalSchema()
	p.unload(s)
	p.register(s)
	p.Exec("CREATE TABLE requests (id CHAR(4))", "INSERT INTO requests VALUES ('7'), ('7'), (' '), (NULL)")
	q := redshiftsql.Queue{Requests: sqlname.Relation{Schema: "public", Name: "requests"}, Column: "id", IsText: true, MaxBytes: 16}
	m := redshiftsql.SubjectMatch{Source: s, Column: "id", IsText: true, Subjects: q.Requested()}

	p.want(redshiftsql.CountSubjectRows([]redshiftsql.SubjectMatch{m}), "1", "1", "1")
	p.want(m.CountArchived("r", p.january()), "2024", "1", "3", "1")
	census := check.Must(p.client.Query(p.t.Context(), q.Census(false)))[0]
	check.Equal(p.t, []string{"1", "2"}, []string{census[0], census[7]}, "the new subjects, and the ignored requests")
}
