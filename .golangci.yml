version: "2"

run:
  build-tags: [interop]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        no-wire:
          files: ["**/fsm/**", "**/schedule/**", "**/raftnode/**", "**/transport/*.go", "**/transport/record/**", "**/broker/internal/core/**"]
          deny:
            - {pkg: github.com/tminusmq/tminus/transport/remoting, desc: the state and the rules know no protocol}
            - {pkg: github.com/tminusmq/tminus/transport/grpcwire, desc: the state and the rules know no protocol}
            - {pkg: github.com/tminusmq/tminus/broker/internal/server, desc: the state and the rules know no protocol}
        thin-servers:
          files: ["**/broker/internal/server/**", "**/broker/internal/forward/**"]
          deny:
            - {pkg: github.com/tminusmq/tminus/fsm, desc: only the core reads or changes the state}
        no-test-code:
          files: ["!$test", "!**/jepsen/**", "!**/e2e/**", "!**/bench/**", "!**/internal/{rig,rocketmq,sandbox,stock,variant}/**"]
          deny:
            - {pkg: github.com/tminusmq/tminus/jepsen, desc: the binary links no test code}
            - {pkg: github.com/tminusmq/tminus/e2e, desc: the binary links no test code}
            - {pkg: github.com/tminusmq/tminus/bench, desc: the binary links no test code}
            - {pkg: github.com/tminusmq/tminus/internal/rig, desc: the binary links no test code}
            - {pkg: github.com/tminusmq/tminus/internal/openapi, desc: the binary links no test code}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
