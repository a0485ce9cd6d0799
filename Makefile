.PHONY: build demo test test-race test-system bench bench-tls fuzz generate lint release clean

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
MODULE = github.com/weft/weft
MASTERS ?= 10
BUF ?= go run github.com/bufbuild/buf/cmd/buf@v1.66.0
FUZZ_TIME ?= 20s
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || git log -1 --format=v0.0.%cd+%h --date=format:%Y%m%d%H%M%S)

build:
	go build -o bin/ ./cmd/...

demo: build
	go run ./e2e/demo bin

# The end-to-end tests build the programs themselves, which Go's test cache cannot see.
test:
	go test -count=1 ./...

# Needs a C compiler.
test-race:
	go test -count=1 -race -timeout 30m ./...

# Needs root, cgroups, iproute2, dpkg and systemd-nspawn.
test-system:
	go test -count=1 -tags system ./internal/supervisor
	go test -count=1 -tags system -run System ./e2e

bench:
	go test -run '^$$' -bench . -benchtime 9x -timeout 30m ./e2e
	go test -run '^$$' -bench . -benchtime 300x ./scheduler

# Alternates, since the machine's speed drifts.
bench-tls:
	@set -e; for round in 1 2 3; do for way in env e2e/without-tls; do \
		echo "== $$way"; $$way go test -run '^$$' -bench 'GrantBurst/^$(MASTERS)-masters-in-1-' -benchtime 45x ./e2e; \
	done; done

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

generate:
	cd internal/hadoop/pb && $(BUF) generate

lint:
	cd internal/hadoop/pb && $(BUF) lint
	go vet -tags system ./...
	$(GOLANGCI_LINT) run --build-tags system ./...
	shellcheck .ci/run deploy/deb/build deploy/deb/postinst deploy/deb/prerm e2e/without-tls

# Needs dpkg-deb.
release:
	rm -rf dist
	@set -e; for target in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do \
		name=weft-$(VERSION)-$$target; programs=./cmd/...; \
		case $$target in darwin-*) programs=./cmd/weft;; esac; \
		CGO_ENABLED=0 GOOS=$${target%-*} GOARCH=$${target#*-} go build -trimpath -ldflags="-s -X $(MODULE)/internal/program.release=$(VERSION)" -o dist/$$name/ $$programs; \
		cp -r README.md LICENSE docs deploy dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz --owner=0 --group=0 $$name; \
		case $$target in linux-*) deploy/deb/build dist/$$name/weft $(VERSION:v%=%) $${target#*-} dist/weft_$(VERSION:v%=%)_$${target#*-}.deb;; esac; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz *.deb > SHA256SUMS

clean:
	rm -rf bin dist
