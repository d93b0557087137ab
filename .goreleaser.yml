# What the Terraform and OpenTofu registries require. A release needs a tag such as v1.2.3, GITHUB_TOKEN,
# and an RSA or DSA key in GPG_FINGERPRINT: the Terraform registry refuses ECC.
version: 2
project_name: terraform-provider-retention

builds:
  - id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows, freebsd]
    goarch: [amd64, arm64]

  - id: sandbox
    main: ./internal/sandbox/cmd/retention-sandbox
    binary: retention-sandbox
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin]
    goarch: [amd64, arm64]

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

  - id: sandbox
    ids: [sandbox]
    formats: [tar.gz]
    name_template: "retention-sandbox_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

# The registries read this file, so it lists only what they know.
checksum:
  ids: [provider]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: internal/terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  prerelease: auto
  extra_files: *manifest

# terraform init passes over a pre-release version unless it is pinned.
snapshot:
  version_template: "0.0.{{ .Timestamp }}"

changelog:
  disable: true
