# A GitHub Actions job that runs drift.sh every morning. The runner needs Terraform, this provider and AWS credentials.
name: retention drift

on:
  schedule:
    - cron: "0 6 * * *"
  pull_request:

jobs:
  plan:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: ./drift.sh
