version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errorlint:
      comparison: false # a bare io.EOF is a clean end; a wrapped one is a stream that was cut
    gocritic:
      disabled-checks: [appendAssign] # append-style functions hand buffers on under other names
    misspell:
      ignore-rules: [mosquitto]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: unreachable-code
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
