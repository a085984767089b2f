GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)

# The race detector needs a C compiler. Without one, the tests run without it.
RACE ?= $(if $(filter 1,$(shell env -u CGO_ENABLED go env CGO_ENABLED)),-race)
RACE_TEST = $(if $(RACE),CGO_ENABLED=1) go test $(RACE) -count=1

# All else is compiled alike, so what is tested is what is shipped, and each step
# finds the others' packages in the build cache.
export CGO_ENABLED = 0

SEED ?= 1
DURATION ?= 10m
NODES ?= 0
FAULTS ?=
SHORT ?=
TESTS ?= .

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo dev)
COMMIT ?= $(shell git describe --always --dirty --abbrev=40 --exclude '*' 2>/dev/null)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

BUILD = go build -buildvcs=false
CLI := github.com/tminusmq/tminus/cmd/tminus/internal/cli
STAMP = -X $(CLI).linkedVersion=$(VERSION) -X $(CLI).linkedCommit=$(COMMIT)

.PHONY: build run test lint interop jepsen bench lateness clean

build: ## Build bin/tminus
	$(BUILD) -ldflags '$(STAMP)' -o bin/tminus ./cmd/tminus

run: build ## Start a three-node cluster on loopback
	bin/tminus dev

# Code that is built with the race detector is several times slower, so the tests
# that put nodes under load or faults run those without it. PLAIN_TESTS do without
# it altogether: they only run programs, or have the stock Go client, whose own races
# would be reported. So does fsm, but for its readers: Apply has one goroutine.
# -count=1 is needed because go's test cache cannot see the binary that a test runs.
LOAD_TESTS := $(addprefix ./e2e/,usertest groups)
PLAIN_TESTS := $(addprefix ./e2e/,deploy interop release scale security console) ./jepsen/replication ./fsm ./cmd/tminus/internal/benchcmd ./bench
FAULT_TESTS := ./jepsen
OTHER_TESTS = $(filter-out $(shell go list $(LOAD_TESTS) $(PLAIN_TESTS) $(FAULT_TESTS)),$(shell go list ./...))

test: build ## Run all tests that need only Go
	@$(RACE_TEST) $(OTHER_TESTS)
	$(RACE_TEST) -run Read ./fsm
	TMINUS_BINARY=$(CURDIR)/bin/tminus $(RACE_TEST) $(LOAD_TESTS)
	TMINUS_BINARY=$(CURDIR)/bin/tminus go test -count=1 -p 3 $(PLAIN_TESTS)
	TMINUS_BINARY=$(CURDIR)/bin/tminus go -C bench/compare test -count=1 ./...
	go test -count=1 -timeout 20m $(FAULT_TESTS)

# The linter's cache names files by their full path, so two clones cannot share one.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: $(GOLANGCI_LINT) ## Type-check and lint all code, tests included; the linters include go vet
	go build -tags interop ./...
	$(GOLANGCI_LINT) run ./...
	cd bench/compare && go build -o /dev/null ./... && $(CURDIR)/$(GOLANGCI_LINT) run ./...

interop: ## Run the Java, Python and Node clients, and compare with RocketMQ itself (needs Java 17, Maven, pip and npm)
	go test -tags interop $(SHORT) -run '$(TESTS)' -count=1 -timeout 60m ./e2e/interop/...

jepsen: ## Run random faults for DURATION, and write a report under out/jepsen
	go test ./jepsen -count=1 -v -timeout 0 -run TestLongRun -seed $(SEED) -duration $(DURATION) -nodes $(NODES) -faults "$(FAULTS)"

bench: ## Compare with RocketMQ and NATS, and write a report under out/bench (needs Java 17 and Maven)
	go -C bench/compare run . peers

lateness: ## Measure how late delayed messages reach a consumer
	go test ./bench -run '^$$' -bench Lateness -benchtime 15000x

ARCHIVES = $(addprefix archive/,$(PLATFORMS))
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
AS_ROOT = $(if $(findstring GNU,$(shell tar --version)),--owner=0 --group=0,--uid 0 --gid 0)

.PHONY: dist $(ARCHIVES)

dist: $(ARCHIVES) ## Write an archive for each of PLATFORMS, and SHA256SUMS, under out/dist
	cd out/dist && $(SHA256SUM) tminus-$(VERSION)-*.tar.gz > SHA256SUMS

# An archive is laid out as a clone is, so the README's commands work in it. It
# carries the licences of all that is linked into the program.
$(ARCHIVES): NAME = tminus-$(VERSION)-$(subst /,-,$*)
$(ARCHIVES): TARGET = GOOS=$(*D) GOARCH=$(*F)
$(ARCHIVES): archive/%:
	rm -rf out/dist/$(NAME)
	$(TARGET) $(BUILD) -ldflags '-s -w $(STAMP)' -o out/dist/$(NAME)/bin/tminus ./cmd/tminus
	cp -R README.md CHANGELOG.md LICENSE docs deploy out/dist/$(NAME)
	{ echo "go $$(go env GOROOT)"; $(TARGET) go list -buildvcs=false -deps \
		-f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/tminus; } | sort -u | \
	while read -r module dir; do \
		printf '\n======== %s\n\n' "$$module"; \
		find "$$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +; \
	done > out/dist/$(NAME)/THIRD-PARTY-LICENSES
	tar -czf out/dist/$(NAME).tar.gz $(AS_ROOT) -C out/dist $(NAME)
	rm -rf out/dist/$(NAME)

clean: ## Remove what was built, but no data
	rm -rf bin out

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	cp bin/golangci-lint $@
