version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        framework:
          files:
            - "**/internal/**"
            - "!**/internal/provider/**"
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-framework
              desc: only internal/provider and main.go know about Terraform
        # Imports point down the package map in CONTRIBUTING.md.
        pure:
          list-mode: lax
          files: ["**/internal/{condition,coverage,family,lists,memo,pasted,period,report,retry,sqlname,strictjson}/*.go", "!$test"]
          deny: [{ pkg: terraform-provider-retention/internal/, desc: "pure packages know no service" }]
          allow:
            - terraform-provider-retention/internal/lists
            - terraform-provider-retention/internal/period
            - terraform-provider-retention/internal/report
            - terraform-provider-retention/internal/sqlname
            - terraform-provider-retention/internal/strictjson
        services:
          list-mode: lax
          files: ["**/internal/{awsconfig,bucket,catalog}/*.go", "!$test"]
          deny: [{ pkg: terraform-provider-retention/internal/, desc: "clients know no protocol" }]
          allow:
            - terraform-provider-retention/internal/awsconfig
            - terraform-provider-retention/internal/lists
            - terraform-provider-retention/internal/memo
            - terraform-provider-retention/internal/period
            - terraform-provider-retention/internal/report
            - terraform-provider-retention/internal/retry
            - terraform-provider-retention/internal/strictjson
        ledger:
          list-mode: lax
          files: ["**/internal/ledger/*.go", "!$test"]
          deny: [{ pkg: terraform-provider-retention/internal/, desc: "the ledger is a model, which each engine stores" }]
          allow:
            - terraform-provider-retention/internal/bucket
            - terraform-provider-retention/internal/lists
            - terraform-provider-retention/internal/period
            - terraform-provider-retention/internal/report
            - terraform-provider-retention/internal/strictjson
        archive:
          list-mode: lax
          files: ["**/internal/{archive,erasure,field,iceberg,queue,runner,status,trail,ttl}/*.go", "!$test"]
          deny: [{ pkg: terraform-provider-retention/internal/, desc: "what every archive does knows no engine" }]
          allow:
            - terraform-provider-retention/internal/archive
            - terraform-provider-retention/internal/bucket
            - terraform-provider-retention/internal/catalog
            - terraform-provider-retention/internal/condition
            - terraform-provider-retention/internal/erasure
            - terraform-provider-retention/internal/family
            - terraform-provider-retention/internal/field
            - terraform-provider-retention/internal/iceberg
            - terraform-provider-retention/internal/ledger
            - terraform-provider-retention/internal/lists
            - terraform-provider-retention/internal/pasted
            - terraform-provider-retention/internal/period
            - terraform-provider-retention/internal/queue
            - terraform-provider-retention/internal/report
            - terraform-provider-retention/internal/retry
            - terraform-provider-retention/internal/runner
            - terraform-provider-retention/internal/sqlname
            - terraform-provider-retention/internal/strictjson
            - terraform-provider-retention/internal/trail
            - terraform-provider-retention/internal/ttl
        rds:
          files: ["**/internal/rds/**", "!$test"]
          deny:
            - { pkg: terraform-provider-retention/internal/provider, desc: an engine knows no front end and no other engine }
            - { pkg: terraform-provider-retention/internal/cli, desc: an engine knows no front end and no other engine }
            - { pkg: terraform-provider-retention/internal/redshift, desc: an engine knows no front end and no other engine }
        rds-engine:
          files: ["**/internal/rds/*.go", "!$test"]
          deny:
            - { pkg: github.com/jackc/pgx, desc: the driver and the SQL belong to a source }
            - { pkg: github.com/go-sql-driver/mysql, desc: the driver and the SQL belong to a source }
            - { pkg: database/sql, desc: the driver and the SQL belong to a source }
        redshift:
          files: ["**/internal/redshift/**", "!$test"]
          deny:
            - { pkg: terraform-provider-retention/internal/provider, desc: an engine knows no front end and no other engine }
            - { pkg: terraform-provider-retention/internal/cli, desc: an engine knows no front end and no other engine }
            - { pkg: terraform-provider-retention/internal/rds, desc: an engine knows no front end and no other engine }
        redshift-parts:
          files: ["**/internal/redshift/*/*.go", "!$test"]
          deny:
            - { pkg: terraform-provider-retention/internal/redshift$, desc: the engine uses its parts }
        cli:
          files: ["**/internal/{cli,doctor}/*.go", "!$test"]
          deny:
            - { pkg: terraform-provider-retention/internal/provider, desc: the commands work without Terraform }
        sandbox:
          files:
            - $all
            - "!$test"
            - "!**/internal/sandbox/**"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: terraform-provider-retention/internal/sandbox
              desc: the shipped binary has no sandbox branch
    exhaustive:
      default-signifies-exhaustive: true
    revive:
      enable-default-rules: true
      rules:
        - name: exported
          disabled: true
        - name: package-comments
          disabled: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - terraform-provider-retention

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
