version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nilerr, unconvert, usestdlibvars]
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
          files: ["**/internal/mcp/**", "**/internal/oauth/**", "**/internal/config/**", "**/internal/connect/**", "!$test"]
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
          deny:
            - {pkg: mcpscope/, desc: it is in a later layer}
        tools:
          list-mode: lax
          files: ["**/internal/check/**", "**/internal/tap/**", "**/internal/mock/**", "**/internal/bugreport/**", "!$test"]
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
            - mcpscope/internal/check
            - mcpscope/internal/tap
            - mcpscope/internal/mock
            - mcpscope/internal/bugreport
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
        web:
          files: ["**/web/**", "!$test"]
          deny:
            - {pkg: mcpscope/internal/transcript/store, desc: handlers read and write through console/history}
        views:
          files: ["**/views/**"]
          deny:
            - {pkg: mcpscope/web, desc: views are rendered by web}
    forbidigo:
      # Connections are opened, and shared mode is decided, in internal/connect. The exclusions below
      # name the few other owners.
      analyze-types: true
      forbid:
        - {pattern: '^mcp\.Connect$', msg: open clients with connect.Connection.Open}
        - {pattern: '^(transport\.NewClient|signin\.NewAccount|vault\.Open)$', msg: get it from connect.Policy}
        - {pattern: '^config\.Config\.(Save|Values)$', msg: 'use connect.Policy, which applies shared mode'}
        - {pattern: '^config\.(Settings|Config)\.(Servers|ServersWith|SavedServers)$', msg: 'use connect.Policy.Servers, which hides the saved servers from visitors'}
        - {pattern: '^transport\.Start(Stdio|Raw)$', msg: start processes with connect.Connection.Open}
        - {pattern: '^mcp\.Client\.Raw$', msg: use connect.Connection.Raw}
        - {pattern: '^signin\.Account\.(Begin|SignIn)$', msg: use connect.Connection.BeginSignIn}
        - {pattern: '^config\.(Settings|Config)\.Shared$', msg: ask connect.Policy what is allowed}
        - {pattern: '^connect\.ForCommandLine$', msg: only cmd may act as the person who started the program}
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '_test\.go|^internal/(connect|mcp|e2e)/'}
      # These are below connect, and use only the HTTP client and the account that it gave them.
      - {linters: [forbidigo], path: ^internal/oauth/, text: 'mcp\.Connect|\.Begin'}
      # A probe sends broken bytes, and starts the process of a prepared connection without a handshake.
      - {linters: [forbidigo], path: ^internal/check/conformance/, text: 'StartStdio|\.Raw'}
      # config defines shared mode, and serve tells the operator how the console has started.
      - {linters: [forbidigo], path: '^internal/config/|^cmd/mcpscope/serve\.go', text: '\.Shared'}
      - {linters: [forbidigo], path: ^cmd/mcpscope/, text: 'ForCommandLine|\.SignIn|\.Servers'}
      - {linters: [forbidigo], path: ^internal/cli/keeper/, text: 'ForCommandLine'}
      - {linters: [forbidigo], path: ^internal/config/, text: 'Servers'}
      # The linter cannot follow a response that is handed to transport.ReadBody or its kin, which close it.
      - path: _test\.go|internal/mcp/transport/|internal/console/icon/
        linters: [bodyclose]
      # The SDK marks logging, roots and sampling as deprecated; servers still use them, so we must.
      - text: "SA1019.*SEP-2577"
        linters: [staticcheck]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
