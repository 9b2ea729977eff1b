# Every setting of mcpscope, with its default. None is needed. Copy what you change to
# ./mcpscope.yaml, to mcpscope/config.yaml in your config folder, or to a file for --config.
# Each key but "servers" is also a variable: MCPSCOPE_SERVER_URL, MCPSCOPE_LIMITS_STORE_AGE.
#
# [guarded] keys are ignored in a ./mcpscope.yaml that was found, since the current folder may be an
# untrusted repository. Naming the file with --config trusts it.

# The format of this file.
version: 1

# The server that the connect page offers first, such as http://localhost:3000/mcp.
server_url: ""

# auto, or a revision to pin: 2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25 or 2026-07-28.
protocol_version: auto

# auto, http (Streamable HTTP), sse (HTTP+SSE) or stdio.
transport: auto

# Headers for the origin of server_url, and no other. A token here is plain text.
headers:
  # Authorization: Bearer abc123

# [guarded] false skips the certificate check at the origin of server_url. Anyone on the network
# path can then read and change that traffic, tokens included. Prefer ca_cert.
verify_tls: true

# [guarded] PEM files: further authorities to trust, and a certificate and key for mutual TLS.
# A relative path starts at this file.
ca_cert: ""
client_cert: ""
client_key: ""

# Further headers, variables, flags and parameters whose values are masked, such as [X-Tenant, LICENSE].
secret_names: []

# [guarded] The console's address. One that is not loopback turns on shared mode, and 0.0.0.0
# needs public_url.
listen: 127.0.0.1:9100

# [guarded] The URL at which other people open the console. It turns on shared mode.
public_url: ""

# [guarded] A second origin that leads to the same console, such as https://mcpscope-apps.example.com.
# A shared console runs MCP Apps there, and none without it. On loopback it is not needed.
apps_url: ""

# [guarded] The private names and CIDRs that a shared console may connect to, such as
# [mcp.internal, 10.0.0.0/8].
allow_hosts: []

# [guarded] The console's access token. By default a random one is kept in the data folder.
token: ""

# [guarded] The folder for the database, keys, tokens and history. By default the platform's usual place.
data_dir: ""

# [guarded] Show tapped traffic to the visitors of a shared console.
share_taps: false

# [guarded] How many calls one load test or fuzz run may send for a visitor of a shared console. With 0 both are off.
share_run_calls: 0

# debug, info, warn or error, for mcpscope's own log.
log_level: info

# Named servers, written as in mcp.json and merged with it.
servers:
  # files:
  #   command: npx
  #   args: [-y, "@modelcontextprotocol/server-filesystem", .]
  # staging:
  #   url: https://staging.example.com/mcp
  #   headers:
  #     Authorization: Bearer ${STAGING_TOKEN}

# Sizes are bytes, or have a unit: 64MiB, 2GB. Times are seconds, or have units: 500ms, 2m, 30d.
limits:
  message_bytes: 64MiB # one message or event, after decompression
  json_depth: 512      # nesting of JSON
  list_pages: 10000    # pages in one list
  list_items: 250000   # tools, resources or prompts in one list
  metadata_bytes: 1MiB # one OAuth document
  redirects: 10        # of one request
  validation_time: 1s  # one schema validation
  import_bytes: 512MiB # one imported HAR file
  store_bytes: 2GiB    # [guarded] all stored transcripts
  store_age: 30d       # [guarded] how long a transcript is kept
  request_timeout: 1m  # how long a request waits for a reply or progress
  request_maximum: 10m # how far progress can extend a request
  start_timeout: 1m    # the wait for a process's first answer
  question_timeout: 5m # the wait for your answer to a server's question
  input_rounds: 20     # questions from the server in one call
  resumptions: 10      # times in a row that a silent stream is reopened
  connections: 16      # open at once in one browser
  idle_life: 30m       # how long a connection stays open with no open tab, call or command
  app_bytes: 16MiB     # the HTML of one MCP App
  app_message_bytes: 4MiB # one message from an app
  app_rate: 200        # an app's messages in a second, on average over five seconds
