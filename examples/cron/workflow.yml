# A GitHub Actions job that does what is due every night. The runner needs the binary and AWS credentials, and no Terraform.
name: retention

on:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: retention

jobs:
  run:
    runs-on: self-hosted
    timeout-minutes: 60
    steps:
      - name: Do what is due
        run: terraform-provider-retention run --cluster-identifier core --database dev --db-user archiver --stop-after 50m
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          terraform-provider-retention status --cluster-identifier core --database dev --db-user archiver \
            --format markdown >>"$GITHUB_STEP_SUMMARY"
