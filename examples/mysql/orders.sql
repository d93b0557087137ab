-- Sample data: 10 orders for each of the last 95 days, and a user who may archive them.

CREATE DATABASE shop;

CREATE TABLE shop.orders (
  id          BIGINT PRIMARY KEY,
  created_at  DATETIME NOT NULL,
  customer_id BIGINT NOT NULL,
  total       DECIMAL(10,2) NOT NULL,
  INDEX (created_at)
);

INSERT INTO shop.orders
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 949)
SELECT n + 1, UTC_DATE() - INTERVAL (950 - n) * 144 MINUTE, n % 50 + 1, n * 37 % 9999 / 100
FROM numbers;

CREATE USER archiver IDENTIFIED BY 'tutorial';
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE, TRIGGER, CREATE TEMPORARY TABLES ON shop.* TO archiver;
GRANT PROCESS ON *.* TO archiver;
