-- Sample data: 100 rows for each of the last 20 days, and a user who may archive them.

CREATE TABLE public.issuance (
  id         bigint PRIMARY KEY,
  created_at timestamptz NOT NULL,
  account_id bigint NOT NULL,
  status     text NOT NULL
);
CREATE INDEX ON public.issuance (created_at);

INSERT INTO public.issuance
SELECT
  n + 1,
  date_trunc('day', now(), 'UTC') + (n - 2000) * interval '864 seconds',
  n % 50 + 1,
  CASE n % 10 WHEN 0 THEN 'void' ELSE 'issued' END
FROM generate_series(0, 1999) AS n;

CREATE USER archiver PASSWORD 'tutorial';
CREATE SCHEMA retention;
GRANT USAGE, CREATE ON SCHEMA retention TO archiver;
GRANT SELECT, DELETE, INSERT ON public.issuance TO archiver;
