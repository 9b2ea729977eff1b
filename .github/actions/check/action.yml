name: MCP conformance check
description: Grade an MCP server against the specification with mcpscope, or run its test files.
branding:
  icon: check-circle
  color: blue

inputs:
  transport:
    description: stdio, http, sse or auto. With only a server-url, stdio counts as auto.
    default: stdio
  server-command:
    description: The command line that starts a stdio server. It is split into words, and no shell runs it.
    default: ""
  server-url:
    description: The URL of a server that an earlier step has started. It may still be starting.
    default: ""
  test-tools:
    description: Whether to judge the tools.
    default: "true"
  test-resources:
    description: Whether to judge the resources.
    default: "true"
  test-prompts:
    description: Whether to judge the prompts.
    default: "true"
  fail-on:
    description: Fail the step on errors, warnings or none.
    default: errors
  timeout:
    description: The seconds that the check, or all tests together, may take. An HTTP server gets as long again to start.
    default: "30"
  output-file:
    description: Where to save the report, as JSON or as the extension (.md, .xml, .txt) says.
    default: ""
  headers:
    description: "HTTP headers to send, one a line, as Name: value."
    default: ""
  protocol:
    description: The revision to pin, or auto.
    default: auto
  ignore:
    description: The codes of findings to accept, apart by commas or white space.
    default: ""
  clients:
    description: The clients that must work, such as cursor or all, apart by commas or white space.
    default: ""
  baseline:
    description: An earlier JSON report, whose findings are accepted.
    default: ""
  test-files:
    description: Test files to run in place of the check, as one path or pattern a line. A failure is shown at its line.
    default: ""

outputs:
  passed:
    description: The number of rules or tests that passed.
    value: ${{ steps.check.outputs.passed }}
  failed:
    description: The number of failures.
    value: ${{ steps.check.outputs.failed }}
  warnings:
    description: The number of warnings.
    value: ${{ steps.check.outputs.warnings }}
  report-path:
    description: The output-file, or else a JSON report in the runner's temporary folder.
    value: ${{ steps.check.outputs.report-path }}

runs:
  using: composite
  steps:
    # A Go that is there already fetches the toolchain that it needs, and stays the job's Go.
    - id: go
      shell: bash
      run: if ! command -v go >/dev/null; then echo "missing=true" >>"$GITHUB_OUTPUT"; fi
    - if: steps.go.outputs.missing == 'true'
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    - name: Build mcpscope
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/build.sh"
    - id: check
      name: Check the server
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/check.sh"
      env:
        INPUT_TRANSPORT: ${{ inputs.transport }}
        INPUT_SERVER_COMMAND: ${{ inputs.server-command }}
        INPUT_SERVER_URL: ${{ inputs.server-url }}
        INPUT_TEST_TOOLS: ${{ inputs.test-tools }}
        INPUT_TEST_RESOURCES: ${{ inputs.test-resources }}
        INPUT_TEST_PROMPTS: ${{ inputs.test-prompts }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
        INPUT_HEADERS: ${{ inputs.headers }}
        INPUT_PROTOCOL: ${{ inputs.protocol }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_CLIENTS: ${{ inputs.clients }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_TEST_FILES: ${{ inputs.test-files }}
