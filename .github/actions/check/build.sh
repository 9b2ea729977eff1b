#!/usr/bin/env bash
# Builds mcpscope from the checkout that holds this action, whatever Go settings the job has for itself.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../../.."
unset GOOS GOARCH GOFLAGS
export CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off
go build -buildvcs=false -o "$RUNNER_TEMP/mcpscope-action/" ./cmd/mcpscope
