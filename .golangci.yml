version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gochecknoinits, misspell, nolintlint, unconvert, revive]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
        - name: unreachable-code
    # Data moves one way, so imports do too: see docs/architecture.md.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/delays/**", "${base-path}/features/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/latelab/latelab/delays, desc: this package may import only internal/}
            - {pkg: github.com/latelab/latelab/policies, desc: this package may import only internal/}
            - {pkg: github.com/latelab/latelab/features, desc: this package may import only internal/}
            - {pkg: github.com/latelab/latelab/results, desc: this package may import only internal/}
            - {pkg: github.com/latelab/latelab/lab, desc: this package may import only internal/}
            - {pkg: github.com/latelab/latelab/report, desc: this package may import only internal/}
        results:
          files: ["${base-path}/policies/**", "${base-path}/results/**", "!$test"]
          deny:
            - {pkg: github.com/latelab/latelab/lab, desc: lab runs jobs and makes results}
            - {pkg: github.com/latelab/latelab/report, desc: report shows them}
        eventlog:
          files: ["${base-path}/lab/eventlog/**", "!$test"]
          deny:
            - {pkg: github.com/latelab/latelab/lab/internal, desc: the rest of lab reads logs through eventlog}
        lab:
          files: ["${base-path}/lab/**"]
          deny:
            - {pkg: github.com/latelab/latelab/report, desc: lab makes results and never shows them}
        report:
          files: ["${base-path}/report/**"]
          deny:
            - {pkg: github.com/latelab/latelab/lab, desc: report shows results and never makes them}
            - {pkg: github.com/latelab/latelab/features, desc: report shows results and never makes them}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
