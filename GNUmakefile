# Each target gets the programs that it lacks: see .ci/with.

PROVIDER := terraform-provider-retention
SOURCE   := terraform.local/retention/retention
PLUGINS  ?= $(HOME)/.terraform.d/plugins
VERSION  ?= dev
TESTS    ?= ./...
# Each test makes a database of some 300 files, which costs far less in memory. They are kept there if 8 GiB are free.
RETENTION_POSTGRES_DIR ?= $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 8 * 1024 * 1024 { print "/dev/shm" }')
# The tests start thousands of short processes, which then need not collect garbage. make lint runs go vet.
# Some wait for a lease or a lock to run out, so more of them run at once than a small machine has cores.
GO_TEST  := env GOGC=400 RETENTION_POSTGRES_DIR="$(RETENTION_POSTGRES_DIR)" go test -vet=off -parallel 4 -timeout 60m $(TESTFLAGS)

export CGO_ENABLED ?= 0
export CHECKPOINT_DISABLE := 1

.PHONY: help build install demo test test-mysql test-mariadb test-iceberg test-trino test-query test-oldest test-tofu test-moto test-syntax test-schedule test-release bench bench-rds soak testacc-aws lint docs docs-check

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' GNUmakefile

build: ## Build the provider and the sandbox into bin/
	.ci/with go -- go build -ldflags "-X main.version=$(VERSION)" -o bin/ . ./internal/sandbox/cmd/retention-sandbox

# A lock file rejects a changed binary under a version that it has seen, so each install is a new version.
install: VERSION := 0.0.$(shell date -u +%Y%m%d%H%M%S)
install: ## Install the provider where terraform init and tofu init find it
	.ci/with go -- sh -c 'go build -ldflags "-X main.version=$(VERSION)" \
		-o "$(PLUGINS)/$(SOURCE)/$(VERSION)/$$(go env GOOS)_$$(go env GOARCH)/$(PROVIDER)_v$(VERSION)$$(go env GOEXE)" .'
	@echo 'Installed $(SOURCE) $(VERSION). Where an earlier version is locked, run "terraform init -upgrade".'

demo: build ## Archive a million rows in the sandbox with examples/quickstart
	@.ci/with go postgres terraform -- sh -c \
		'go run ./internal/sandbox/cmd/retention-demo "$$TF_ACC_TERRAFORM_PATH" bin/$(PROVIDER) examples/quickstart'

test: ## Run the unit and acceptance tests; narrow with TESTS=./internal/x and TESTFLAGS="-run X"
	TF_ACC=1 .ci/with go postgres mysql terraform -- $(GO_TEST) $(TESTS)

# The suites that every engine shares, and the source's own tests.
test-mysql test-mariadb: TESTS = ./internal/rds ./internal/rds/mysql ./internal/archive ./internal/lifetest

test-mysql: ## Run the tests of database archives on MySQL, of which make test has only a sample
	RETENTION_TEST_ENGINE=mysql .ci/with go postgres mysql -- $(GO_TEST) $(TESTS)

test-mariadb: ## Run the same on MariaDB
	RETENTION_TEST_ENGINE=mysql .ci/with go postgres mariadb -- $(GO_TEST) $(TESTS)

test-iceberg: ## Compare the values that PyIceberg and Polars read from an Iceberg table
	.ci/with go postgres mysql pyiceberg -- $(GO_TEST) -count 1 -run TestPyIceberg ./internal/archive

test-trino: ## Do the same with Trino, which also deletes from the table and drops it
	.ci/with go postgres trino -- $(GO_TEST) -count 1 -run TestTrino ./internal/archive

test-query: ## Rebuild lost configurations with terraform query, on Terraform 1.14 or later
	RETENTION_TEST_QUERY=1 .ci/with go postgres terraform-query -- $(GO_TEST) -count 1 -run TestQuery ./internal/provider

test-oldest: ## Run the main job on Terraform 1.5, the oldest that is supported
	.ci/with go postgres terraform-oldest -- $(GO_TEST) -count 1 -run 'TestArchiveJob|TestEveryResourceImports' ./internal/provider

test-tofu: ## Run the acceptance tests with OpenTofu
	TF_ACC=1 .ci/with go postgres mysql tofu -- $(GO_TEST) ./internal/provider

test-moto: ## Run the main acceptance test with moto as S3 and Glue
	TF_ACC=1 .ci/with go postgres terraform moto -- .ci/moto $(GO_TEST) -count 1 -run TestArchiveJob ./internal/provider

test-syntax: ## Parse each shape of statement that the tests send with sqlfluff's Redshift dialect
	TF_ACC=1 .ci/with go postgres mysql terraform sqlfluff -- .ci/syntax $(GO_TEST) -count 1 $(TESTS)

test-schedule: build ## Check the scheduling module, and other examples that need it, against the AWS provider's schema
	.ci/with go terraform aws-provider -- .ci/examples

test-release: ## Run the main job from a snapshot's zip and from make install, outside the checkout
	.ci/with go postgres terraform goreleaser -- .ci/release

bench: build ## Measure beside the AWS provider; takes ROWS, LATENCY, SCALE, FULL and LIST
	.ci/with go postgres terraform aws-provider -- go test -C internal/bench -timeout 12h -run '$(ROWS)' \
		-bin "$(CURDIR)/bin" -latency $(or $(LATENCY),0) -scale $(or $(SCALE),1) $(if $(FULL),-full) $(if $(LIST),-calls)

bench-rds: build ## Measure PostgreSQL beside psql and MySQL beside pt-archiver; takes ROWS, ROUNDS, and ONLY=PostgreSQL or MySQL
	RETENTION_BENCH_ROWS=$(ROWS) RETENTION_BENCH_ROUNDS=$(ROUNDS) RETENTION_BENCH_BINARY="$(CURDIR)/bin/$(PROVIDER)" .ci/with go postgres mysql pt-archiver -- \
		go test -timeout 12h $(TESTFLAGS) -run '^$$' -bench '$(or $(ONLY),.)' -benchtime 1x ./internal/rds

soak: ## Run every fault of every call, and hundreds of random races and life histories; fuzz the conditions. PART=2/10 runs a tenth of the faults
	RETENTION_SOAK=1 RETENTION_SOAK_PART=$(PART) TF_ACC=1 .ci/with go postgres mysql terraform -- $(GO_TEST) -timeout 24h -count 1 -v -run 'Soak|Sweep|Random|IsTheIdentity' ./internal/...
	.ci/with go -- go test -run '^$$' -fuzz FuzzCondition -fuzztime 5m -fuzzminimizetime 1s ./internal/condition

testacc-aws: ## Run the probes and the acceptance tests on your own Redshift
	.ci/with go terraform -- .ci/aws

# The linter's cache holds paths, so one that is shared gives the findings of another checkout.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: ## Run go vet, golangci-lint and actionlint
	.ci/with go -- go vet ./...
	.ci/with go golangci-lint -- golangci-lint run --allow-serial-runners ./...
	.ci/with actionlint -- actionlint .github/workflows/*.yml examples/*/workflow.yml

docs: build ## Generate docs/ from the schema, templates/ and examples/
	.ci/with go terraform-query -- .ci/docs write

docs-check: build ## Fail if docs/ is stale
	.ci/with go terraform-query -- .ci/docs check
