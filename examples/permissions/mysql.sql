-- With iam_auth. Otherwise: IDENTIFIED BY 'a password' REQUIRE SSL.
CREATE USER archiver IDENTIFIED WITH AWSAuthenticationPlugin AS 'RDS';

-- The ledger and the audit trail, which the first apply creates.
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON shop.retention_archives TO archiver;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON shop.retention_slices TO archiver;
GRANT CREATE, SELECT, INSERT, DELETE ON shop.retention_records TO archiver;
GRANT CREATE, SELECT, INSERT, DELETE ON shop.retention_private_records TO archiver;
GRANT CREATE, SELECT, INSERT ON shop.retention_trail TO archiver;

-- Each table that is archived. A copy needs only SELECT, a purge DELETE, and a restore INSERT.
-- Without TRIGGER the server hides the table's triggers.
GRANT SELECT, DELETE, INSERT, TRIGGER ON shop.orders TO archiver;

-- To delete. Without PROCESS the server hides the foreign keys of other tables, which may cascade.
GRANT PROCESS ON *.* TO archiver;

-- For restores, erasures, TTLs that reach an archive, and holds by condition.
GRANT CREATE TEMPORARY TABLES ON shop.* TO archiver;

-- For a restore that makes its into table:
--   GRANT CREATE, SELECT, INSERT, TRIGGER ON shop.orders_2023 TO archiver;
-- For an erasure queue: SELECT on the requests, and this on each of the three tables that its first plan names:
--   GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON shop.retention_queue_requests_user_id_0123456789ab TO archiver;
