CREATE SCHEMA retention;
CREATE TABLE public.issuance (
    id integer,
    created_at timestamp with time zone,
    note text,
    amount numeric(12,2),
    wide numeric(30,4),
    account uuid,
    attributes jsonb,
    tags text[],
    due date,
    paid boolean,
    ratio double precision,
    raw bytea
);
CREATE TABLE retention.archives (
    source text NOT NULL,
    format_version integer NOT NULL,
    token text NOT NULL,
    head jsonb NOT NULL
);
CREATE TABLE retention.slices (
    source text NOT NULL,
    day date NOT NULL,
    run text NOT NULL,
    state text NOT NULL,
    row_count bigint NOT NULL,
    row_sum text NOT NULL,
    bytes bigint NOT NULL,
    files_digest text NOT NULL,
    columns_digest text NOT NULL,
    storage_class text NOT NULL,
    verified_at timestamp with time zone NOT NULL,
    partition_oid bigint NOT NULL,
    first_address bigint NOT NULL,
    last_address bigint NOT NULL
);
INSERT INTO retention.archives VALUES ('public.issuance', 1, 'J3HKDPPICNCMG55KXPQSVSGQCM', '{"marks": ["WCM7SN3BI5DGEONTBPLFVGPCAT", "MPQK7U2NSGM7NZUFQQZPRREPF5", "GLV5ARCJM5HRC2XYE3AG5X4CKI", "J2CTO7VRUZVVSRYK65JYP3M3S5"], "columns": [{"form": "integer", "name": "id", "type": "integer"}, {"form": "timestamptz", "name": "created_at", "type": "timestamp with time zone"}, {"form": "text", "name": "note", "type": "text"}, {"form": "numeric", "name": "amount", "type": "numeric(12,2)", "scale": 2, "precision": 12}, {"form": "numeric", "name": "wide", "type": "numeric(30,4)", "scale": 4, "precision": 30}, {"form": "uuid", "name": "account", "type": "uuid"}, {"form": "jsonb", "name": "attributes", "type": "jsonb"}, {"form": "printed", "name": "tags", "type": "text[]"}, {"form": "date", "name": "due", "type": "date"}, {"form": "boolean", "name": "paid", "type": "boolean"}, {"form": "double precision", "name": "ratio", "type": "double precision"}, {"form": "bytea", "name": "raw", "type": "bytea"}], "location": "s3://bucket/acme/public.issuance/", "restores": [{"days": {"from": "2025-05-31", "through": "2025-05-31"}, "table": {"name": "issuance", "schema": "public"}, "retrieval": {"days": 7, "tier": "standard"}}], "time_column": "created_at"}');
INSERT INTO retention.slices VALUES ('public.issuance', '2025-05-01', '20250615t120000-xvbs2teulv', 'purged', 2, '10517768027426489056', 3216, 'c51b9fc379d8f5d3a676a56665e648c2', 'ffa0617d7efa8d69049c359973a78532', '', '2025-06-15 12:00:00+00', 16385, 1, 2);
ALTER TABLE ONLY retention.archives
    ADD CONSTRAINT archives_pkey PRIMARY KEY (source);
ALTER TABLE ONLY retention.slices
    ADD CONSTRAINT slices_pkey PRIMARY KEY (source, day, run);
