version: 1
server_url: http://settings.test/mcp
protocol_version: 2025-06-18
headers:
  X-Station: gull-rock
verify_tls: false
limits:
  message_bytes: 48MiB
  store_age: 36500d
  request_timeout: 95s
  input_rounds: 17
