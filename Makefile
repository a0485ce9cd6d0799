.PHONY: build demo test test-race test-system bench fuzz lint clean

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
FUZZ_TIME ?= 20s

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

# Needs root and cgroups.
test-system:
	go test -count=1 -tags system ./internal/supervisor
	go test -count=1 -tags system -run System ./e2e

bench:
	go test -run '^$$' -bench . -benchtime 9x -timeout 30m ./e2e
	go test -run '^$$' -bench . -benchtime 300x ./scheduler

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package; \
		done; \
	done

lint:
	go vet -tags system ./...
	$(GOLANGCI_LINT) run --build-tags system ./...

clean:
	rm -rf bin
