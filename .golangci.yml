version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    rules:
      - {linters: [revive], text: "error-naming|error-strings", path: "events/"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/weft/weft]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
