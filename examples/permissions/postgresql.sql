CREATE USER archiver;
GRANT rds_iam TO archiver; -- With iam_auth. Otherwise give it a password.

-- The ledger. The master user of RDS is no superuser, and cannot give a schema away with AUTHORIZATION.
CREATE SCHEMA retention;
GRANT USAGE, CREATE ON SCHEMA retention TO archiver;

-- Each table that is archived, granted by its owner. DELETE is needed only to purge, and INSERT only to restore.
GRANT USAGE ON SCHEMA public TO archiver;
GRANT SELECT, DELETE, INSERT ON public.issuance TO archiver;
