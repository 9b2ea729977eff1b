SHELL := bash
.SHELLFLAGS := -o pipefail -ec

PREFIX ?= /usr/local
LOAD_FOR ?= 15s
TOOLS := $(CURDIR)/bin/tools
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' internal/system/buildinfo/buildinfo.go)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X mcpscope/internal/system/buildinfo.commit=$(COMMIT)'

# The race detector needs a C compiler. CI always has one.
RACE ?= $(if $(or $(CI),$(shell command -v $$(go env CC))),-race)

LINTER := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint
TSC := $(TOOLS)/tsc-7.1.2/node_modules/.bin/tsc
NPM := $(TOOLS)/npm/installed
APPS := $(TOOLS)/apps/installed
CONDA := $(TOOLS)/conda/bin/fastmcp
VEGETA := $(TOOLS)/vegeta-v12.13.0/vegeta

.PHONY: build run test e2e clients bench schema-suite lint fmt vet generate generated install dist clean tools

build:
	$(BUILD) -o bin/ ./cmd/...

run: build
	bin/mcpscope $(ARGS)

# Many tests wait for a process or a timer, so one package more than there are cores runs at a time. The slowest package starts first.
# SQLite's translated C is left out of race detection, which only makes it slow: its memory is not Go's.
TEST := go test $(RACE) -gcflags=modernc.org/libc/...=-race=false -gcflags=modernc.org/sqlite/lib=-race=false -count=1 -p $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1)))

test:
	$(TEST) ./web ./...

# The packages that are left out need no tools, so "make test" runs them.
e2e: tools
	$(TEST) -tags e2e -timeout 12m ./internal/e2e/console $$(go list -tags e2e ./internal/e2e/... | grep -vE '/(compat|golden|secrets|stored|verdicts)$$')
	LOAD_FOR=$(LOAD_FOR) $(TEST) -run FiftyBrowsers ./web

# Every generated server against the four SDKs, and a part of them against Codex and Gemini CLI.
clients: tools $(APPS)
	E2E_ALL_SERVERS=1 E2E_APPS='$(dir $(APPS))' go test -tags e2e -count=1 -p 1 -timeout 60m -v ./internal/e2e/apps ./internal/e2e/clients | grep -v '^==='

bench: build tools $(VEGETA)
	E2E_BINARIES='$(CURDIR)/bin' go test -tags e2e -run '^$$' -bench . -benchtime 1x -timeout 20m ./internal/e2e/bench | grep -v -e '^Benchmark' -e 'ns/op$$'
	E2E_BINARIES='$(CURDIR)/bin' go test -tags e2e -p 1 -run '^$$' -bench . $$(go list -tags e2e ./... | grep -v e2e/bench) | grep -v -e '^?' -e '^ok' -e '^PASS' -e '^go' -e '^cpu'

# SUITE is a copy of https://github.com/json-schema-org/JSON-Schema-Test-Suite.
schema-suite:
	JSON_SCHEMA_SUITE='$(abspath $(or $(SUITE),$(error Set SUITE to the folder of the JSON Schema Test Suite)))' \
		go test -count=1 -v -run JSONSchemaTestSuite ./internal/schema | grep -v '^==='

tools: $(NPM) $(CONDA)

# Without cgo they share their compiled packages with the programs that the tests build.
lint vet generate: export CGO_ENABLED = 0

lint: vet generated $(LINTER) $(TSC)
	$(LINTER) run ./...
	$(TSC) --checkJs --noEmit -p static

fmt:
	go tool templ fmt views
	gofmt -w cmd internal web views static

vet:
	go vet -tags e2e ./...

generate:
	go tool templ generate -path views
	go generate ./...

# Fails if generating, or tidying go.mod, changes a file.
generated:
	@sums() { find views docs -type f | sort | xargs cksum; }; before=$$(sums); $(MAKE) --no-print-directory generate; \
	diff <(echo "$$before") <(sums) || { echo 'These generated files were out of date, and are now current.'; exit 1; }
	go mod tidy -diff

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		name=mcpscope_$(VERSION)_$${platform/\//_}; \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o dist/$$name/ ./cmd/...; \
		cp -R README.md config.sample.yaml docs dist/$$name; \
		(cd dist; case $$name in *windows*) zip -qr $$name.zip $$name;; *) tar -czf $$name.tar.gz $$name;; esac; rm -r $$name); \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) mcpscope_* >SHA256SUMS

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/mcpscope bin/cli-catalog-mcp '$(DESTDIR)$(PREFIX)/bin'

clean:
	rm -rf bin dist

$(LINTER):
	GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(VEGETA):
	GOBIN='$(@D)' go install github.com/tsenart/vegeta/v12@v12.13.0

$(TSC):
	npm install --silent --no-save --prefix '$(TOOLS)/tsc-7.1.2' typescript@7.1.2

$(NPM) $(APPS): $(TOOLS)/%/installed: internal/e2e/testdata/%/package-lock.json
	mkdir -p '$(@D)'
	cp $(<D)/package*.json '$(@D)'
	cd '$(@D)' && npm ci --silent --ignore-scripts
	touch '$@'

# Node 22 or later, Python's mcp, FastMCP and actionlint. Without micromamba they are looked for on the PATH.
$(CONDA):
	@if command -v micromamba >/dev/null; then \
		micromamba create -y -q -p '$(TOOLS)/conda' -c conda-forge 'nodejs>=22' mcp=1.28.1 fastmcp=3.1.0 actionlint; \
	else \
		echo 'micromamba is not installed: node, fastmcp and actionlint are taken from the PATH.'; \
	fi
