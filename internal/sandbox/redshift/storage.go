package redshift

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-retention/internal/sandbox/redshift/dialect"
)

const (
	// largeWrite is how many rows, in one statement, take an AUTO table from ALL to EVEN. Redshift does not publish its rule.
	largeWrite           = 1_000_000
	defaultVacuumPercent = 95
)

func outgrow(table dialect.Name, rows int64) []string {
	if rows < largeWrite {
		return nil
	}
	return []string{fmt.Sprintf("INSERT INTO pg_redshift.distribution AS d VALUES (%s, %d, %[3]d) ON CONFLICT (relation) DO UPDATE SET effective = %[3]d WHERE d.effective = %d",
		regclass(table), distAuto, distAutoEven, distAutoAll)}
}

func leaveGhosts(table dialect.Name, rows int64) []string {
	if rows == 0 {
		return nil
	}
	return []string{fmt.Sprintf("INSERT INTO pg_redshift.ghost VALUES (pg_relation_filenode(%s), %d)", regclass(table), rows)}
}

// vacuum, like Redshift's, succeeds and does nothing for a user who does not own the table.
func (st *statement) vacuum(ctx context.Context) error {
	st.refuseInTransaction("VACUUM")
	mode := st.AcceptAny("full", "sort only", "delete only", "reindex", "recluster")
	table, percent := st.optionalTable(), defaultVacuumPercent
	if st.Accept("to") {
		percent = st.Int()
		st.Expect("percent")
		if mode == "reindex" || mode == "recluster" || percent < 0 || percent > 100 {
			st.Fail(errors.New("TO PERCENT takes 0 to 100, and goes with neither REINDEX nor RECLUSTER"))
		}
	}
	st.Accept("boost")
	if err := st.exec(ctx, "VACUUM "+table); err != nil || mode == "sort only" {
		return err
	}
	reclaim := fmt.Sprintf("SELECT pg_redshift.reclaim(oid, %d) FROM pg_class WHERE pg_has_role(relowner, 'USAGE') AND relfilenode IN (SELECT file FROM pg_redshift.ghost)", percent)
	if table != "" {
		reclaim += " AND oid = " + dialect.Literal(table) + "::regclass"
	}
	return st.exec(ctx, reclaim)
}

// appendedColumnsSQL gives each column name, whether target and source have it, whether it is an IDENTITY, and whether the two agree.
const appendedColumnsSQL = `WITH columns AS (
	SELECT r.*, attidentity = 'a' AS is_identity FROM pg_redshift.pg_attribute r JOIN pg_attribute USING (attrelid, attnum) WHERE attnum > 0 AND NOT r.attisdropped)
SELECT attname, t.attnum IS NOT NULL, s.attnum IS NOT NULL, t.is_identity OR s.is_identity,
	(t.atttypid, t.atttypmod, t.attnotnull, t.attencodingtype, t.attisdistkey, t.attsortkeyord) =
	(s.atttypid, s.atttypmod, s.attnotnull, s.attencodingtype, s.attisdistkey, s.attsortkeyord)
FROM (SELECT * FROM columns WHERE attrelid = $1::regclass) t FULL JOIN (SELECT * FROM columns WHERE attrelid = $2::regclass) s USING (attname)`

// appendFrom moves every row, the deleted ones too, between two tables that are stored alike.
func (st *statement) appendFrom(ctx context.Context, target dialect.Name) error {
	source := st.ownRelation()
	option := st.AcceptAny("ignoreextra", "filltarget")
	st.refuseInTransaction("ALTER TABLE APPEND")
	st.requireOwner(ctx, target)
	st.require(ctx, "ALTER TABLE APPEND needs two permanent tables",
		"(SELECT count(*) FROM pg_class WHERE oid IN ($1::regclass, $2::regclass) AND relkind = 'r' AND relpersistence = 'p') = 2", target.SQL(), source.SQL())
	if !st.holds(ctx, "(SELECT count(DISTINCT releffectivediststyle) FROM pg_redshift.pg_class_info WHERE reloid IN ($1::regclass, $2::regclass)) = 1", target.SQL(), source.SQL()) {
		st.Fail(refusal("The source table and the target table have different distribution styles"))
	}
	var shared []string
	for _, row := range st.readCatalog(ctx, appendedColumnsSQL, target.SQL(), source.SQL()) {
		switch name, inTarget, inSource := row[0], row[1] == "t", row[2] == "t"; {
		case !inTarget && option == "ignoreextra", !inSource && option == "filltarget":
		case row[3] == "t" && inTarget && inSource:
			st.Fail(fmt.Errorf("cannot append identity column %q", name))
		case row[4] != "t":
			st.Fail(refusal(fmt.Sprintf("Columns don't match: column %q differs in the source table and the target table, or one lacks it", name)))
		default:
			shared = append(shared, name)
		}
	}
	columns := dialect.QuoteAll(shared)
	return st.exec(ctx, "LOCK "+target.SQL()+", "+source.SQL(),
		fmt.Sprintf("INSERT INTO %s %s SELECT %s FROM %s", target.SQL(), columns, strings.TrimSuffix(strings.TrimPrefix(columns, "("), ")"), source.SQL()),
		fmt.Sprintf("UPDATE pg_redshift.ghost SET file = pg_relation_filenode(%s) WHERE file = pg_relation_filenode(%s)", regclass(target), regclass(source)),
		"TRUNCATE "+source.SQL())
}
