# A GitHub Actions job that does what is due every night. The runner needs the binary and AWS credentials, and no Terraform.
name: retention

on:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:

concurrency: retention

jobs:
  run:
    runs-on: self-hosted
    timeout-minutes: 60
    env:
      WAREHOUSE: --cluster-identifier core --database dev --db-user archiver
    steps:
      - run: terraform-provider-retention run $WAREHOUSE --stop-after 50m
      - run: terraform-provider-retention status $WAREHOUSE --format markdown >>"$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
