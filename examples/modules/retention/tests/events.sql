CREATE SCHEMA analytics;

CREATE TABLE analytics.fact_events (event_id BIGINT, event_ts TIMESTAMP, amount DECIMAL(18,2));

INSERT INTO analytics.fact_events VALUES
  (1, '2024-01-15', 10.50),
  (2, '2024-04-30 23:59:59', 4.00),
  (3, '2024-05-01', 7.25);
