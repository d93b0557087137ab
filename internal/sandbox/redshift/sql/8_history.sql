-- The views of past statements. They hold nothing: the engine hands its log to each query that names one.
SET search_path = pg_redshift;

CREATE FUNCTION handed(name text) RETURNS json STABLE LANGUAGE sql
RETURN coalesce(nullif(pg_catalog.current_setting('redshift.' || name, true), ''), '[]')::json;

CREATE OR REPLACE FUNCTION getdate() RETURNS timestamp STABLE PARALLEL SAFE LANGUAGE sql
RETURN date_trunc('second', statement_timestamp()::timestamp + coalesce(nullif(pg_catalog.current_setting('redshift.clock_shift', true), ''), '0')::interval);

CREATE FUNCTION is_unrestricted(who name) RETURNS bool STABLE LANGUAGE sql RETURN handed('unrestricted')::jsonb ? who;

CREATE VIEW svv_user_info AS
SELECT rolname::text AS user_name, oid::int AS user_id, rolcreatedb AS createdb, rolsuper AS superuser, rolsuper AS catalog_update,
  'UNLIMITED' AS connection_limit, CASE WHEN is_unrestricted(rolname) THEN 'UNRESTRICTED' ELSE 'RESTRICTED' END AS syslog_access,
  NULL::timestamp AS last_ddl_timestamp, 0 AS session_timeout, NULL::text AS external_user_id
FROM pg_roles WHERE rolcanlogin AND (is_superuser() OR rolname = current_user);

-- A system view's CHAR column holds text that a user's would refuse. Only a type's input function skips that check.
CREATE FUNCTION logged()
RETURNS TABLE (id int, userid int, username name, pid int, database text, kind text, status text, error text, sql text,
  starttime timestamp, endtime timestamp, elapsed int8, rows int8, tables json) STABLE LANGUAGE sql
BEGIN ATOMIC
  SELECT id, r.oid::int, "user", pid, database, kind, status, error, sql, started, ended,
    (extract(epoch FROM ended - started) * 1000000)::int8, rows, tables
  FROM json_to_recordset(handed('statements')) AS s (id int, "user" name, pid int, database text, kind text, status text, error text, sql text,
    started timestamp, ended timestamp, rows int8, tables json)
  LEFT JOIN pg_roles r ON rolname = "user"
  WHERE "user" = current_user OR (SELECT is_monitor() OR is_unrestricted(current_user));
END;

CREATE FUNCTION chunks(whole text, bytes int) RETURNS TABLE (sequence int, chunk json) IMMUTABLE LANGUAGE plpgsql AS $$
DECLARE piece text;
BEGIN
  sequence := 0;
  WHILE whole <> '' LOOP
    piece := pg_redshift.cut(left(whole, bytes), bytes, true);
    chunk := json_build_object('text', piece);
    RETURN NEXT;
    whole := substr(whole, length(piece) + 1);
    sequence := sequence + 1;
  END LOOP;
END $$;

CREATE FUNCTION is_query(kind text) RETURNS bool IMMUTABLE LANGUAGE sql RETURN kind NOT IN ('DDL', 'UTILITY');

-- A plan is a scan of each table that a statement names, and a last step with no table.
CREATE FUNCTION steps(database text, tables json) RETURNS TABLE (step int, table_id int, schema text, name text) STABLE LANGUAGE sql
BEGIN ATOMIC
  SELECT position::int - 1, coalesce((SELECT c.oid::int FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE nspname = t ->> 0 AND relname = t ->> 1 AND database = pg_redshift.current_database()), 0), t ->> 0, t ->> 1
  FROM json_array_elements(tables) WITH ORDINALITY AS scanned (t, position)
  UNION ALL SELECT json_array_length(tables), -1, NULL, NULL;
END;

CREATE VIEW stl_query AS
SELECT userid, id AS query, 'default'::char(320) AS label, id::int8 AS xid, pid, database::char(32), t.text AS querytxt, starttime, endtime,
  (status <> 'success')::int AS aborted, 0 AS insert_pristine, 0 AS concurrency_scaling_status
FROM logged(), json_to_record(json_build_object('text', sql::varchar(4000))) AS t (text char(4000)) WHERE is_query(kind) AND status <> 'running';

CREATE VIEW stl_querytext AS
SELECT userid, id::int8 AS xid, pid, id AS query, sequence, text, id::int8 AS user_query_id, 1 AS child_query_sequence, md5(id::text)::uuid::char(36) AS query_uuid
FROM logged(), chunks(sql, 200), json_to_record(chunk) AS t (text char(200)) WHERE is_query(kind);

CREATE VIEW stl_ddltext AS
SELECT userid, id::int8 AS xid, pid, 'default'::char(320) AS label, starttime, endtime, sequence, text
FROM logged(), chunks(sql, 200), json_to_record(chunk) AS t (text char(200)) WHERE kind = 'DDL' AND status <> 'running';

CREATE VIEW stl_utilitytext AS
SELECT userid, id::int8 AS xid, pid, 'default'::char(320) AS label, starttime, endtime, sequence, text
FROM logged(), chunks(sql, 200), json_to_record(chunk) AS t (text char(200)) WHERE kind = 'UTILITY' AND status <> 'running';

CREATE VIEW stl_explain AS
SELECT userid, id AS query, step + 1 AS nodeid, 0 AS parentid, t.plannode, ''::char(400) AS info, id::int8 AS user_query_id,
  1 AS child_query_sequence, md5(id::text)::uuid::char(36) AS query_uuid
FROM logged(), steps(database, tables), json_to_record(json_build_object('plannode', coalesce('XN Seq Scan on ' || name, 'XN Result'))) AS t (plannode char(400))
WHERE is_query(kind);

-- No table here has statistics, so each scan raises the same alert.
CREATE VIEW stl_alert_event_log AS
SELECT userid, id AS query, 0 AS slice, 0 AS segment, 0 AS step, pid, id::int8 AS xid, 'Missing query planner statistics'::char(1024) AS event,
  'Run the ANALYZE command'::char(1024) AS solution, starttime AS event_time
FROM logged(), json_array_elements(tables) WHERE is_query(kind);

CREATE VIEW stl_query_metrics AS
SELECT userid, 100 AS service_class, id AS query, -1 AS segment, -1 AS step_type, starttime, 1 AS slices, rows AS max_rows, rows,
  elapsed AS max_cpu_time, elapsed AS cpu_time, 0 AS max_blocks_read, 0::int8 AS blocks_read, elapsed AS max_run_time, elapsed AS run_time,
  0::int8 AS max_blocks_to_disk, 0::int8 AS blocks_to_disk, -1 AS step, 0::int8 AS max_query_scan_size, 0::int8 AS query_scan_size,
  2 AS query_priority, 0::int8 AS query_queue_time, 'Default queue'::char(64) AS service_class_name
FROM logged() WHERE is_query(kind) AND status <> 'running';

CREATE VIEW stl_wlm_query AS
SELECT userid, id AS xid, id AS task, id AS query, 100 AS service_class, 1 AS slot_count, starttime AS service_class_start_time,
  starttime AS queue_start_time, starttime AS queue_end_time, 0::int8 AS total_queue_time, starttime AS exec_start_time, endtime AS exec_end_time,
  elapsed AS total_exec_time, endtime AS service_class_end_time, 'Completed'::char(16) AS final_state, 0::int8 AS est_peak_mem,
  'Normal'::char(20) AS query_priority, 'Default queue'::char(64) AS service_class_name
FROM logged() WHERE is_query(kind) AND status <> 'running';

CREATE VIEW svl_query_summary AS
SELECT userid, id AS query, 0 AS stm, 0 AS seg, step, elapsed AS maxtime, elapsed AS avgtime, rows, 0::int8 AS bytes, 0::float8 AS rate_row,
  0::float8 AS rate_byte, coalesce('scan   tbl=' || table_id || ' name=' || name, 'return') AS label, 'f'::char(1) AS is_diskbased,
  0::int8 AS workmem, 'f'::char(1) AS is_rrscan, 'f'::char(1) AS is_delayed_scan, rows AS rows_pre_filter
FROM logged(), steps(database, tables) WHERE is_query(kind);

CREATE VIEW stl_vacuum AS
SELECT userid, id::int8 AS xid, table_id, event.status::char(30), 0::int8 AS rows, 0 AS sortedrows, 0 AS blocks, 0 AS max_merge_partitions, eventtime,
  0::int8 AS reclaimable_rows, 0::int8 AS reclaimable_space_mb, id::int8 AS cutoff_xid, 0 AS is_recluster
FROM logged() l, steps(database, tables), LATERAL (VALUES ('Started', starttime), ('Finished', endtime)) AS event (status, eventtime)
WHERE kind = 'UTILITY' AND l.status = 'success' AND name IS NOT NULL;
REVOKE SELECT ON stl_vacuum FROM PUBLIC;
GRANT SELECT ON stl_vacuum TO "role:sys:monitor";

-- A running statement already has an end_time here.
CREATE VIEW sys_query_history AS
SELECT userid AS user_id, id::int8 AS query_id, 'default'::char(320) AS query_label, id::int8 AS transaction_id, pid AS session_id,
  database::char(128) AS database_name, kind::char(32) AS query_type, status::char(10), false AS result_cache_hit, starttime AS start_time,
  endtime AS end_time, elapsed AS elapsed_time, 0::int8 AS queue_time, elapsed AS execution_time, t.error_message, rows AS returned_rows,
  0::int8 AS returned_bytes, t.query_text, 'sandbox'::char(256) AS redshift_version, ''::char(150) AS usage_limit, 'primary'::varchar(32) AS compute_type,
  0::int8 AS compile_time, 0::int8 AS planning_time, 0::int8 AS lock_wait_time, 100 AS service_class_id, 'Default queue'::char(64) AS service_class_name,
  'Normal'::char(20) AS query_priority, 'false'::char(10) AS short_query_accelerated, md5(sql)::char(40) AS user_query_hash,
  md5(sql)::char(40) AS generic_query_hash, 1 AS query_hash_version, 0 AS result_cache_query_id, t.username
FROM logged() l, json_to_record(json_build_object('error_message', error::varchar(512), 'query_text', sql::varchar(4000), 'username', l.username))
  AS t (error_message char(512), query_text char(4000), username char(128));

CREATE VIEW sys_query_text AS
SELECT userid AS user_id, id::int8 AS query_id, id::int8 AS transaction_id, pid AS session_id, starttime AS start_time, sequence, text,
  md5(id::text)::uuid::char(36) AS query_uuid
FROM logged(), chunks(sql, 4000), json_to_record(chunk) AS t (text char(4000));

CREATE VIEW sys_query_explain AS
SELECT userid, query::int8 AS query_id, child_query_sequence, nodeid AS plan_node_id, parentid AS plan_parent_id, plannode AS plan_node,
  info AS plan_info, query_uuid FROM stl_explain;

CREATE VIEW sys_query_detail AS
SELECT userid AS user_id, id::int8 AS query_id, 1 AS child_query_sequence, 0 AS stream_id, 0 AS segment_id, step AS step_id,
  CASE WHEN name IS NULL THEN 'return' ELSE 'scan' END AS step_name, table_id, t.table_name, 'f'::char(1) AS is_rrscan, starttime AS start_time,
  endtime AS end_time, elapsed AS duration, '' AS alert, 0::int8 AS input_bytes, rows AS input_rows, 0::int8 AS output_bytes, rows AS output_rows,
  0::int8 AS blocks_read, 0::int8 AS blocks_write, 0::int8 AS local_read_io, 0::int8 AS remote_read_io, 'Redshift(local)' AS source,
  0 AS data_skewness, 0 AS time_skewness, CASE status WHEN 'running' THEN 't' ELSE 'f' END::char(1) AS is_active, 0::int8 AS spilled_block_local_disk,
  0::int8 AS spilled_block_remote_disk, ''::char(64) AS step_attribute, 'step'::char(64) AS metrics_level, 0 AS plan_parent_id, step + 1 AS plan_node_id
FROM logged(), steps(database, tables),
  json_to_record(json_build_object('table_name', coalesce(database || '.' || schema || '.' || name, '')::varchar(136))) AS t (table_name char(136))
WHERE is_query(kind);

CREATE VIEW sys_vacuum_history AS
SELECT userid AS user_id, id::int8 AS transaction_id, id::int8 AS query_id, database::varchar(128) AS database_name, schema::varchar(128) AS schema_name,
  name::varchar(128) AS table_name, table_id, 'Delete'::char(32) AS vacuum_type, false AS is_automatic, 'Finished'::char(128) AS status,
  starttime AS start_time, endtime AS end_time, endtime AS record_time, elapsed AS duration, 0::int8 AS rows_before_vacuum, 0::int8 AS size_before_vacuum,
  0::int8 AS reclaimable_rows, 0::int8 AS reclaimed_rows, 0::int8 AS reclaimed_blocks, 0::int8 AS sortedrows_before_vacuum, 0::int8 AS sortedrows_after_vacuum
FROM logged() l, steps(database, tables) WHERE kind = 'UTILITY' AND l.status = 'success' AND name IS NOT NULL;
