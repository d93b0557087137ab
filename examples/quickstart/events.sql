-- Sample data: 1,000,000 events over the last four years, one every 126 seconds.

CREATE SCHEMA analytics;

CREATE TABLE analytics.fact_events (
  event_id   BIGINT,
  event_ts   TIMESTAMP,
  account_id BIGINT,
  event_type VARCHAR(32),
  amount     DECIMAL(18,2)
) DISTKEY (account_id) SORTKEY (event_ts);

-- Redshift cannot insert from generate_series, so the numbers come from a cross join.
INSERT INTO analytics.fact_events
WITH digit AS (
  SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4
  UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9
), thousand AS (
  SELECT a.d * 100 + b.d * 10 + c.d AS n FROM digit a, digit b, digit c
), million AS (
  SELECT a.n * 1000 + b.n AS n FROM thousand a, thousand b
)
SELECT
  n + 1,
  DATEADD(second, (n - 1000000) * 126, GETDATE()),
  n * 31 % 5000 + 1,
  CASE n % 4 WHEN 0 THEN 'purchase' WHEN 1 THEN 'refund' WHEN 2 THEN 'renewal' ELSE 'upgrade' END,
  (n * 37 % 49999) * 0.01
FROM million;
