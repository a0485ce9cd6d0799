.PHONY: build demo test test-race bench fuzz lint clean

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
	go vet ./...
	$(GOLANGCI_LINT) run ./...

clean:
	rm -rf bin
