version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    depguard:
      rules:
        # The layers of docs/architecture.md. Each may import itself and those before it. A path that
        # neither list names is allowed, and the longer match wins.
        basics:
          list-mode: lax
          files: ["**/internal/wire/**", "**/internal/text/**", "**/internal/system/**", "!$test"]
          allow:
            - mcpscope/internal/wire
            - mcpscope/internal/text
            - mcpscope/internal/system
          deny:
            - {pkg: mcpscope/, desc: it is in a later layer}
        model:
          list-mode: lax
          files: ["**/internal/target/**", "**/internal/finding/**", "**/internal/schema/**", "**/internal/transcript/**", "!$test"]
          allow:
            - mcpscope/internal/wire
            - mcpscope/internal/text
            - mcpscope/internal/system
            - mcpscope/internal/target
            - mcpscope/internal/finding
            - mcpscope/internal/schema
            - mcpscope/internal/transcript
          deny:
            - {pkg: mcpscope/, desc: it is in a later layer}
        client:
          list-mode: lax
          files: ["**/internal/mcp/**", "**/internal/oauth/**", "**/internal/config/**", "**/internal/connect/**", "**/internal/profile/**", "!$test"]
          allow:
            - mcpscope/internal/wire
            - mcpscope/internal/text
            - mcpscope/internal/system
            - mcpscope/internal/target
            - mcpscope/internal/finding
            - mcpscope/internal/schema
            - mcpscope/internal/transcript
            - mcpscope/internal/mcp
            - mcpscope/internal/oauth
            - mcpscope/internal/config
            - mcpscope/internal/connect
            - mcpscope/internal/profile
          deny:
            - {pkg: mcpscope/, desc: it is in a later layer}
        tools:
          list-mode: lax
          files: ["**/internal/check/**", "**/internal/tap/**", "**/internal/mock/**", "!$test"]
          allow:
            - mcpscope/internal/wire
            - mcpscope/internal/text
            - mcpscope/internal/system
            - mcpscope/internal/target
            - mcpscope/internal/finding
            - mcpscope/internal/schema
            - mcpscope/internal/transcript
            - mcpscope/internal/mcp
            - mcpscope/internal/oauth
            - mcpscope/internal/config
            - mcpscope/internal/connect
            - mcpscope/internal/profile
            - mcpscope/internal/check
            - mcpscope/internal/tap
            - mcpscope/internal/mock
          deny:
            - {pkg: mcpscope/, desc: it is in a later layer}
        console:
          files: ["**/internal/console/**", "**/web/**", "**/views/**", "!$test"]
          deny:
            - {pkg: mcpscope/internal/cli, desc: the faces do not use each other}
            - {pkg: mcpscope/internal/catalog, desc: the catalog stays apart}
            - {pkg: mcpscope/internal/e2e, desc: it is for tests}
            - {pkg: mcpscope/cmd, desc: only cmd wires things together}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: mcpscope/internal/console, desc: the faces do not use each other}
            - {pkg: mcpscope/internal/demo, desc: only cmd and the console start the demo}
            - {pkg: mcpscope/internal/catalog, desc: the catalog stays apart}
            - {pkg: mcpscope/internal/e2e, desc: it is for tests}
        demo:
          files: ["**/internal/demo/**", "!$test"]
          deny:
            - {pkg: mcpscope/internal/console, desc: the demo is a server and knows no face or tool}
            - {pkg: mcpscope/internal/cli, desc: the demo is a server and knows no face or tool}
            - {pkg: mcpscope/internal/check, desc: the demo is a server and knows no face or tool}
            - {pkg: mcpscope/internal/tap, desc: the demo is a server and knows no face or tool}
            - {pkg: mcpscope/internal/mock, desc: the demo is a server and knows no face or tool}
        catalog:
          list-mode: lax
          files: ["**/internal/catalog/**", "**/cmd/cli-catalog-mcp/**", "!$test"]
          allow:
            - mcpscope/internal/wire
            - mcpscope/internal/text
            - mcpscope/internal/system
            - mcpscope/internal/catalog
          deny:
            - {pkg: mcpscope/, desc: the catalog uses only the basics}
        internal:
          files: ["**/internal/**"]
          deny:
            - {pkg: mcpscope/cmd, desc: internal packages do not know the pages or the commands}
            - {pkg: mcpscope/web, desc: internal packages do not know the pages or the commands}
            - {pkg: mcpscope/views, desc: internal packages do not know the pages or the commands}
        views:
          files: ["**/views/**"]
          deny:
            - {pkg: mcpscope/web, desc: views are rendered by web}
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      # The linter cannot follow a response that is handed to transport.ReadBody or its kin, which close it.
      - path: _test\.go|internal/mcp/transport/|internal/console/workspace/icon\.go
        linters: [bodyclose]
      # The SDK marks logging, roots and sampling as deprecated; servers still use them, so we must.
      - text: "SA1019.*SEP-2577"
        linters: [staticcheck]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
