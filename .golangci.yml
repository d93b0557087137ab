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
