# The sandbox makes this cluster and this bucket on first use.
region             = "us-east-1"
cluster_identifier = "core"
db_user            = "admin"
bucket             = "acme-warehouse-archive"
iam_role           = "arn:aws:iam::111111111111:role/RedshiftArchive"
