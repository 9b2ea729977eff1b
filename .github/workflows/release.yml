name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archives:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: make dist
      - name: Try an archive
        run: |
          tar -xzf dist/mcpscope_*_linux_amd64.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          "$RUNNER_TEMP/mcpscope" check --command 'mcpscope demo'
      - name: Compare the version with the tag
        if: github.ref_type == 'tag'
        run: test -f "dist/mcpscope_${GITHUB_REF_NAME#v}_linux_amd64.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: archives
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: archives
          path: dist
      - name: Make a draft of the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
