package gateway

const (
	cloudflareBots = "In Cloudflare, add a custom rule that skips the bot and browser checks for the MCP and OAuth paths. Bot Fight Mode cannot be skipped, so turn it off."
	pythonHosts    = "Add the Host that reaches it to allowed_hosts in its TransportSecuritySettings. Behind a proxy, that is the Host which the proxy sends."
)

var forbidden, refused = []int{403}, []int{401, 403}

// signs are tried in order, so a product's own stand before those that many share.
var signs = []Sign{
	{Name: "Cloudflare", Role: BotFilter, header: "cf-mitigated: challenge", Fix: cloudflareBots},
	{Name: "Cloudflare", Role: BotFilter, statuses: []int{403, 503}, body: "<title>just a moment", Fix: cloudflareBots},
	{Name: "Cloudflare", Role: BotFilter, statuses: forbidden, body: "error code: 1010", Fix: cloudflareBots},
	{Name: "Cloudflare", Role: Firewall, statuses: forbidden, body: "error code: 1020"},
	{Name: "Cloudflare", Role: Firewall, statuses: forbidden, body: "attention required! | cloudflare"},
	{Name: "Cloudflare", Role: BotFilter, statuses: forbidden, header: "server: cloudflare", body: "your request was blocked", Fix: `In Cloudflare, turn off "Block AI bots" for this host.`},
	{Name: "Cloudflare Access", Role: Login, header: "location: cloudflareaccess.com", Fix: "Exempt the MCP and OAuth paths with a Bypass policy, or send a service token as CF-Access-Client-Id and CF-Access-Client-Secret."},
	{Name: "Cloudflare", Role: TimedOut, statuses: []int{524}},
	{Name: "Cloudflare", Role: NoUpstream, statuses: []int{525, 526}, Fix: "Cloudflare's TLS connection to the server fails. Give the server a certificate that it accepts, or change the encryption mode."},
	{Name: "Cloudflare", Role: NoUpstream, statuses: []int{520, 521, 522, 523, 530}, Fix: "Check that the server runs, and its tunnel if it has one."},
	{Name: "Cloudflare Workers", Role: Crashed, body: "worker threw exception"},
	{Name: "Cloudflare Workers", Role: Crashed, body: "error code: 110"},

	{Name: "Vercel", Role: BotFilter, header: "x-vercel-mitigated: challenge", Fix: "In Vercel's firewall, add a bypass rule for the MCP and OAuth paths."},
	{Name: "Vercel", Role: Firewall, header: "x-vercel-mitigated"},
	{Name: "Vercel's Deployment Protection", Role: Login, header: "set-cookie: _vercel_sso_nonce", Fix: "Use the production domain, turn the protection off, or send the header x-vercel-protection-bypass."},
	{Name: "Vercel's Deployment Protection", Role: Login, statuses: refused, body: "vercel authentication", Fix: "Use the production domain, turn the protection off, or send the header x-vercel-protection-bypass."},
	{Name: "Vercel", Role: TimedOut, header: "x-vercel-error: timeout", Fix: "Raise the function's maxDuration."},
	{Name: "Vercel", Role: Crashed, header: "x-vercel-error: invocation_failed"},
	{Name: "Vercel", Role: NoRoute, header: "x-vercel-error: deployment_not_found"},

	{Name: "AWS WAF", Role: BotFilter, statuses: []int{202, 405}, header: "x-amzn-waf-action"},
	{Name: "Amazon API Gateway", Role: NoRoute, statuses: forbidden, body: "missing authentication token", Fix: "That message means that no route matches. Check the stage in the URL, and that the route takes POST."},
	{Name: "Amazon API Gateway", Role: TimedOut, body: "endpoint request timed out", Fix: "Raise the integration's time-out, which is 29 seconds by default."},
	{Name: "CloudFront", Role: Firewall, statuses: forbidden, body: "distribution is not configured to allow the http request method", Fix: "Allow all HTTP methods in the cache behaviour for the MCP path."},
	{Name: "CloudFront", Role: Firewall, statuses: forbidden, header: "x-cache: error from cloudfront", body: "request blocked"},
	{Name: "AWS WAF", Role: Firewall, statuses: forbidden, header: "server: awselb"},

	{Name: "Google Cloud IAP", Role: Login, header: "x-goog-iap-generated-response"},
	{Name: "Google Cloud Run", Role: Login, statuses: refused, body: "your client does not have permission", Fix: `Allow unauthenticated calls and let the server authorize, or connect through "gcloud run services proxy".`},
	{Name: "Azure Application Gateway", Role: Firewall, statuses: forbidden, header: "server: azure-application-gateway"},
	{Name: "Azure Front Door", Role: Firewall, statuses: forbidden, header: "x-azure-ref", body: "the request is blocked"},
	{Name: "Azure App Service", Role: Login, header: "location: /.auth/login"},
	{Name: "oauth2-proxy", Role: Login, header: "location: /oauth2/start"},
	{Name: "oauth2-proxy", Role: Login, statuses: refused, body: "oauth2 proxy"},

	{Name: "Akamai", Role: BotFilter, statuses: forbidden, header: "server: akamaighost"},
	{Name: "Imperva", Role: BotFilter, statuses: []int{200, 403}, body: "_incapsula_resource"},
	{Name: "DataDome", Role: BotFilter, statuses: forbidden, header: "x-datadome"},
	{Name: "SiteGround", Role: BotFilter, statuses: []int{200, 202, 403}, body: "sgcaptcha"},
	{Name: "Anubis", Role: BotFilter, statuses: []int{200, 403}, body: "anubis_challenge"},
	{Name: "Sucuri", Role: Firewall, header: "x-sucuri-block"},
	{Name: "ModSecurity", Role: Firewall, statuses: []int{403, 406}, body: "mod_security"},
	{Name: "ModSecurity", Role: Firewall, statuses: []int{403, 406}, body: "modsecurity"},
	{Name: "F5", Role: Firewall, statuses: []int{200, 403}, body: "the requested url was rejected"},

	{Name: "ngrok", Role: BotFilter, statuses: []int{200}, body: "err_ngrok_6024", Fix: "Send the header ngrok-skip-browser-warning."},
	{Name: "ngrok", Role: NoUpstream, header: "ngrok-error-code", Fix: "Check that the tunnel is online, and that it leads to the server's port."},
	{Name: "Render", Role: NoUpstream, header: "x-render-routing"},
	{Name: "Railway", Role: NoUpstream, header: "x-railway-fallback", Fix: "Make the server listen on 0.0.0.0, and on the port in PORT."},
	{Name: "Heroku", Role: NoUpstream, statuses: []int{503}, body: "herokucdn.com/error-pages"},
	{Name: "Envoy", Role: TimedOut, statuses: []int{504}, body: "upstream request timeout", Fix: "Raise the route's timeout, which is 15 seconds by default."},
	{Name: "Envoy", Role: NoUpstream, body: "upstream connect error"},
	{Name: "Envoy", Role: NoUpstream, body: "no healthy upstream"},
	{Name: "Traefik", Role: NoUpstream, statuses: []int{503}, body: "no available server"},
	{Name: "Squid", Role: Outbound, header: "x-squid-error"},
	{Role: Outbound, statuses: []int{407}, Fix: "Put its credentials in HTTPS_PROXY, as in http://name:password@proxy:3128."},

	{Name: "the Python SDK", Role: HostCheck, statuses: []int{421}, body: "invalid host header", Fix: pythonHosts},
	{Name: "Starlette", Role: HostCheck, statuses: []int{400}, header: "server: uvicorn", body: "invalid host header", Fix: "Add the public name to allowed_hosts of TrustedHostMiddleware."},
	{Name: "the Go SDK", Role: HostCheck, statuses: forbidden, body: "forbidden: invalid host header", Fix: "Make the proxy send a loopback Host, or set DisableLocalhostProtection in the handler's options."},
	{Name: "the TypeScript SDK", Role: HostCheck, statuses: forbidden, body: `"message":"invalid host`, Fix: "Add the public name to allowedHosts, in the options of createMcpExpressApp or of the transport."},
	{Name: "the Rust SDK", Role: HostCheck, statuses: forbidden, body: "host header is not allowed", Fix: "Add the public name to allowed_hosts in StreamableHttpServerConfig."},
	{Name: "Vite", Role: HostCheck, statuses: forbidden, body: "server.allowedhosts", Fix: "Add the public name to server.allowedHosts."},
	{Name: "Django", Role: HostCheck, statuses: []int{400}, body: "disallowedhost", Fix: "Add the public name to ALLOWED_HOSTS."},
	{Name: "Rails", Role: HostCheck, statuses: forbidden, body: "blocked host", Fix: "Add the public name to config.hosts."},
	{Role: HostCheck, statuses: []int{400, 403}, body: "invalid host"},
	{Role: HostCheck, statuses: []int{421}},
	{Role: CSRFCheck, statuses: []int{403, 419}, body: "csrf verification failed"},
	{Role: CSRFCheck, statuses: []int{400, 403, 419}, body: "csrf token"},
	{Role: CSRFCheck, statuses: []int{422}, body: "invalidauthenticitytoken"},
}

var proxies = []Proxy{
	{Name: "nginx", header: "server: nginx", Streaming: nginxStreaming, Idle: nginxIdle},
	{Name: "OpenResty", header: "server: openresty", Streaming: nginxStreaming, Idle: nginxIdle},
	{Name: "Cloudflare", header: "cf-ray", Streaming: "A quick tunnel (trycloudflare.com) does not pass event streams on: use a named one."},
	{Name: "CloudFront", header: "x-amz-cf-id", Idle: "In CloudFront, raise the origin's response time-out."},
	{Name: "Amazon API Gateway", header: "x-amz-apigw-id", Streaming: "In API Gateway, set the response transfer mode to STREAM.", Idle: "In API Gateway, raise the integration's time-out."},
	{Name: "an AWS load balancer", header: "server: awselb", Idle: "Raise its idle_timeout.timeout_seconds."},
	{Name: "Apache", header: "server: apache", Streaming: "In Apache, add flushpackets=on to ProxyPass, and SetEnv no-gzip 1.", Idle: "In Apache, raise ProxyTimeout."},
	{Name: "Caddy", header: "via: caddy", Streaming: "In Caddy, set flush_interval -1, and leave the path out of encode."},
	{Name: "Envoy", header: "server: envoy", Idle: "In Envoy, raise the route's timeout and stream_idle_timeout."},
	{Name: "IIS", header: "server: microsoft-iis", Streaming: "In IIS, set responseBufferLimit to 0, and turn off dynamic compression."},
	{Name: "Kong", header: "via: kong", Idle: "In Kong, raise the service's read_timeout."},
	{Name: "Vercel", header: "x-vercel-id", Idle: "Raise the function's maxDuration."},
	{Name: "a proxy", header: "via"},
}

const (
	nginxStreaming = `In nginx, set "proxy_buffering off;" and "gzip off;" for this location.`
	nginxIdle      = "In nginx, raise proxy_read_timeout."
)
