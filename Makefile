# Variables are described in docs/development.md.
SCENARIO ?= examples/services
PACKAGES ?= ./...
BENCH ?= .
SCENARIOS ?= examples
TENFOLD ?= services
CHART ?= docs/compare.svg
# Unlike abspath, this keeps a path with spaces in one piece.
absolute = $(if $(1),$(if $(filter /%,$(firstword $(1))),,$(CURDIR)/)$(1))
export KUBE_VERSION ARCHSCALER_TOOLS

.PHONY: help build test lint bench demo bill bill-shrink control-plane

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/archscaler
	go build -o bin/archscaler ./cmd/archscaler

# Go's test cache cannot see the programs that the live tests run, hence -count=1.
test: control-plane browser ## Run all tests, the live ones included
	AWS_EC2_METADATA_DISABLED=true go test -count=1 -timeout=30m $(TESTFLAGS) $(PACKAGES)

.PHONY: test-cluster-api
POOL_TESTS = $(wildcard $(patsubst %,e2e/%_test.go,controller growing failing shrinking removal violations))
test-cluster-api: control-plane ## Run all tests of growing, failing and shrinking on Cluster API pools
	POOL_API=$(or $(POOL_API),cluster-api) AWS_EC2_METADATA_DISABLED=true go test -count=1 -timeout=30m $(TESTFLAGS) ./e2e \
		-run="^($$(sed -n 's/^func \(Test[A-Za-z0-9]*\)(.*/\1/p' $(POOL_TESTS) | paste -sd '|' -))$$"

lint: ## Check formatting, then run go vet and golangci-lint
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}/*.go' $(PACKAGES))) && test -z "$$unformatted" || \
		{ echo "Run gofmt -w on:" $$unformatted; exit 1; }
	go vet -tags=soak $(PACKAGES)
	go vet -C benchmarks/peers ./...
	dir=$$(hack/tools.sh golangci-lint) && "$$dir/golangci-lint" run $(PACKAGES)

bench: ## Run the benchmarks that match BENCH
	go test -run='^$$' -bench='$(BENCH)' -benchmem -timeout=60m $(TESTFLAGS) $(PACKAGES)

.PHONY: compare
compare: ## Plan the SCENARIOS with archscaler and with Karpenter, and draw the CHART
	go run -C benchmarks/peers . -scenarios="$(call absolute,$(SCENARIOS))" -tenfold="$(TENFOLD)" \
		-json="$(call absolute,$(JSON))" -chart="$(call absolute,$(CHART))" $(COMPAREFLAGS)

demo: ## Watch archscaler grow a test cluster, then shrink it
	go run ./e2e/demo -progress -shrink -min-boot=3s -max-boot=6s -quiet=20s "$(SCENARIO)"

bill: ## Measure the bill for SCENARIO on the test cluster
	go run ./e2e/demo $(BILLFLAGS) "$(SCENARIO)"

bill-shrink: ## The same, then again with half of the Deployments gone
	go run ./e2e/demo -shrink $(BILLFLAGS) "$(SCENARIO)"

.PHONY: rate-card
rate-card: ## Rewrite the built-in rate card from AWS, adding any FAMILIES
	go run ./pricing/aws/internal/ratecard $(or $(CARD),pricing/ratecard.txt) $(FAMILIES)

.PHONY: deletions schema
deletions: control-plane ## Delete a ClusterAutoscaler 20 times in each way, each within 10 s
	AWS_EC2_METADATA_DISABLED=true go test -count=1 -timeout=30m -v -run='^TestOperator$$' ./operator -deletions=20 -deletion-limit=10s

schema: ## Regenerate docs/config.schema.json from the config's types
	go test -count=1 -run='^TestPublishedSchemaIsCurrent$$' ./core/config -update-schema

DIST ?= dist
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-arm64
# Only the command line sets this: an IMAGE in the environment may name something else's image.
IMAGE =

.PHONY: dist image manifests test-release always
$(DIST)/archscaler-%: always
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $@ ./cmd/archscaler

dist: $(PLATFORMS:%=$(DIST)/archscaler-%) ## Build binaries for PLATFORMS in dist/, with checksums
	cd $(DIST) && $$(command -v sha256sum || echo shasum -a 256) $(^F) >SHA256SUMS

image: $(DIST)/archscaler-linux-amd64 $(DIST)/archscaler-linux-arm64 ## Write dist/image.tar, or push to IMAGE
	go run ./hack/image -version='$(VERSION)' $(if $(IMAGE),-push='$(IMAGE)',-file=$(DIST)/image.tar) $^

manifests: ## Render deploy/manifests from the chart
	go test -count=1 -run='^TestManifestsAreCurrent$$' ./deploy -update

test-release: ## Try the binaries, the image and `go install` outside the checkout
	AWS_EC2_METADATA_DISABLED=true go test -count=1 -timeout=60m -tags=release $(TESTFLAGS) ./hack/image

.PHONY: picture browser
picture: browser ## Renew docs/report.png, the picture of plan -o html
	go test -count=1 -run='^TestPageOfARunningCluster$$' ./cmd/archscaler -picture="$(CURDIR)/docs/report.png"

browser: ## Install Chromium for the tests of the page, if it is missing
	@hack/chromium.sh

.PHONY: differential fuzz soak
differential: control-plane ## Compare our verdicts with the real scheduler's on SCENES random clusters
	go test -count=1 -timeout=0 -v ./cluster/fit/differential -scenes=$(or $(SCENES),50) -seed=$(or $(SEED),1)

# Only our own packages are instrumented: `go test -fuzz` would compile all of Kubernetes again.
fuzz: ## Run each fuzz test for FUZZTIME
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' $(or $(FUZZ),.) | while IFS=': ' read -r file _ name; do \
		echo "$$name in $${file%/*}"; \
		go test -c -o bin/fuzz -gcflags='./...=-d=libfuzzer' "./$${file%/*}" && (cd "$${file%/*}" && "$(CURDIR)/bin/fuzz" -test.run='^$$' \
			-test.fuzz="^$$name\$$" -test.fuzztime=$(or $(FUZZTIME),10s) -test.fuzzminimizetime=1s -test.fuzzcachedir="$(CURDIR)/bin/corpus") || exit; \
	done

soak: control-plane ## Run the controller under changing load and faults for DURATION
	AWS_EC2_METADATA_DISABLED=true go test -tags=soak -count=1 -timeout=0 -v ./e2e/soak -duration=$(or $(DURATION),20m) -seed=$(or $(SEED),1)

control-plane: ## Install the test cluster's programs and print their folder
	@hack/tools.sh control-plane
