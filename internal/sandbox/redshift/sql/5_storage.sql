-- What tables occupy. Live rows are counted; deleted ones are remembered until they are vacuumed.
SET search_path = pg_redshift;

CREATE FUNCTION contents(id regclass, OUT live int8, OUT row_bytes float8, OUT ghosts int8) STABLE SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT count(*), coalesce(pg_catalog.avg(pg_column_size(whole.*)), 0) FROM %s AS whole', id) INTO live, row_bytes;
  SELECT coalesce(pg_catalog.sum(row_count), 0) INTO ghosts FROM pg_redshift.ghost WHERE file = pg_relation_filenode(id);
EXCEPTION WHEN undefined_table OR syntax_error THEN -- It has just been dropped.
END $$;

-- Each column, and three hidden ones, takes a block of 1 MB at least. Nothing is compressed and nothing is unsorted.
CREATE VIEW svv_table_info AS
SELECT pg_redshift.current_database()::text AS database, nspname::text AS schema, reloid AS table_id, relname::text AS "table", 'Y' AS encoded,
  CASE releffectivediststyle WHEN 0 THEN 'EVEN' WHEN 1 THEN 'KEY(' || distkey || ')' WHEN 8 THEN 'ALL'
    WHEN 10 THEN 'AUTO(ALL)' WHEN 11 THEN 'AUTO(EVEN)' ELSE 'AUTO(KEY(' || distkey || '))' END AS diststyle,
  CASE WHEN interleaved THEN 'INTERLEAVED' ELSE coalesce(sortkey1, 'AUTO(SORTKEY)') END AS sortkey1, max_varchar, sortkey1_enc::char(32), sortkey_num,
  (columns + 3 + floor((live + ghosts) * row_bytes / 1048576))::int8 AS size, 0::numeric(10,4) AS pct_used, 0::int8 AS empty,
  CASE WHEN sortkey_num > 0 THEN 0 END::numeric(5,2) AS unsorted, 0::numeric(5,2) AS stats_off, (live + ghosts)::numeric(38,0) AS tbl_rows,
  NULL::numeric(19,2) AS skew_sortkey1, NULL::numeric(19,2) AS skew_rows, live::numeric(38,0) AS estimated_visible_rows,
  NULL::text AS risk_event, NULL::numeric(12,2) AS vacuum_sort_benefit, NULL::timestamp AS create_time
FROM pg_class_info JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace AND relkind = 'r' AND nspname !~ '^(pg_|information_schema$)',
  LATERAL (
    SELECT count(*) AS columns, min(attname::text COLLATE "default") FILTER (WHERE attisdistkey) AS distkey,
      min(attname::text COLLATE "default") FILTER (WHERE attsortkeyord = 1) AS sortkey1, bool_or(attsortkeyord < 0) AS interleaved,
      min(format_encoding(attencodingtype)) FILTER (WHERE attsortkeyord = 1) AS sortkey1_enc, count(*) FILTER (WHERE attsortkeyord <> 0)::int AS sortkey_num,
      coalesce(max(atttypmod - 4) FILTER (WHERE atttypid = 'varchar'::regtype), 0) AS max_varchar
    FROM pg_redshift.pg_attribute WHERE attrelid = reloid AND attnum > 0 AND NOT attisdropped) AS layout,
  -- Naming the schema here has it filtered before any table is counted.
  LATERAL contents(CASE WHEN nspname IS NOT NULL THEN reloid END)
WHERE live + ghosts > 0;
REVOKE SELECT ON svv_table_info FROM PUBLIC;

-- A table is passed over if enough of its rows are live. Rows stay while a transaction that can see them is open.
CREATE FUNCTION reclaim(id regclass, percent int) RETURNS void SECURITY DEFINER LANGUAGE sql BEGIN ATOMIC
  DELETE FROM ghost USING contents(id)
  WHERE file = pg_relation_filenode(id) AND live * 100 < (live + ghosts) * percent AND NOT EXISTS (
    SELECT FROM pg_stat_activity WHERE datname = pg_catalog.current_database() AND backend_type = 'client backend'
      AND backend_xmin IS NOT NULL AND xact_start < deleted_at);
END;
