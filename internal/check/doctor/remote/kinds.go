package remote

import (
	"slices"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/mcp/transport"
)

const (
	httpSpec    = cause.Spec + "basic/transports/streamable-http"
	sessionSpec = "https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#session-management"
)

// fromHere makes a kind that may hold only for this machine, or only for this client.
func fromHere(code, title, fix string) cause.Kind {
	return cause.Kind{Code: code, Step: cause.Reach, Title: title, Fix: fix, Spec: httpSpec}
}

func forAll(code, title, fix string) cause.Kind {
	k := fromHere(code, title, fix)
	k.StopsAll = true
	return k
}

func ofSession(code, title, fix string) cause.Kind {
	return cause.Kind{Code: code, Step: cause.Connect, Title: title, Fix: fix, Spec: sessionSpec}
}

func vague(k cause.Kind) cause.Kind {
	k.Vague = true
	return k
}

func warning(k cause.Kind) cause.Kind {
	k.Warning = true
	return k
}

var (
	nameUnknown   = fromHere("dns-failed", "The server's name cannot be looked up.", "Check its spelling, and whether it needs a VPN.")
	notListening  = forAll("connection-refused", "Nothing listens at that address.", "Start the server, or check the port. A server in a container must listen on 0.0.0.0 and publish its port.")
	unreachable   = fromHere("host-unreachable", "No connection to the server can be made.", "Check the address, the firewall and the VPN.")
	outboundProxy = fromHere("outbound-proxy", "This machine's proxy does not pass the request on.", "Correct HTTPS_PROXY and HTTP_PROXY, or add the server's host to NO_PROXY.")
	closedAtOnce  = forAll("connection-closed", "Something accepts each connection, and closes it without an answer.",
		"A guess: it is a forwarded port with no server behind it. In a container, the server must listen on 0.0.0.0, and on the port that is published.")
	notHTTP = forAll("not-http", "The program at that port does not speak HTTP.", "Check the port.")

	tlsUntrusted = fromHere("tls-untrusted", "The server's certificate is not signed by an authority that this machine trusts.",
		"Get a certificate from a public authority, or give each client the CA's file: NODE_EXTRA_CA_CERTS for Node, and SSL_CERT_FILE for Python.")
	tlsChain = fromHere("tls-chain-incomplete", "The server sends its certificate without the intermediate one.",
		"Serve the full chain, such as fullchain.pem. Browsers fetch what is missing, and MCP clients do not.")
	tlsExpired    = forAll("tls-expired", "The server's certificate is not valid today.", "Renew it, or correct this machine's clock.")
	tlsName       = forAll("tls-wrong-name", "The server's certificate is for another name.", "Connect by a name that it lists, or reissue it.")
	tlsClientCert = fromHere("tls-client-certificate", "The server wants a client certificate that it trusts.", "Give one. Most MCP clients cannot, so they need a bridge or a proxy.")
	tlsFailed     = vague(fromHere("tls-failed", "The TLS handshake fails.", "Check that the server has a certificate for this name, and allows TLS 1.2 or later."))

	wrongURL       = forAll("wrong-url", "The server is at another URL.", "Use that URL.")
	noEndpoint     = vague(forAll("no-endpoint", "There is no MCP endpoint at this URL, or at the usual ones near it.", "Check the path; most servers use /mcp. Behind a proxy, check which path that passes on."))
	wrongTransport = forAll("wrong-transport", "The server uses another transport than the one that was chosen.", `Change the transport, or the "type" of the server's entry.`)
	badEndpoint    = forAll("sse-endpoint-wrong", "The event stream names a wrong URL for the requests.", "Make the server name a relative URL, or tell it its public base URL.")
	losesPost      = forAll("redirect-loses-post", "The URL redirects with a status that turns a POST into a GET.", "Use the final URL, or make the server redirect with 307 or 308.")
	leavesOrigin   = forAll("redirect-leaves-origin", "The server redirects to an origin that is not its public one.", transport.ForwardedFix)
	redirectLoop   = forAll("redirect-loop", "The URL redirects without end.", "Let only one of the proxy and the server add or remove the final slash, or redirect to https. "+transport.ForwardedFix)

	botFilter = fromHere("bot-filter", "A bot filter in front of the server refuses the client.",
		"Exempt the MCP endpoint and the OAuth paths from the filter. No MCP client can solve its challenge.")
	botFilterOthers = warning(fromHere("bot-filter-for-some", "A filter refuses requests that carry the name of a hosted client.",
		"Exempt the MCP endpoint and the OAuth paths from the rule against AI bots. If the filter also checks the sender's address, the real client may pass."))
	firewall  = fromHere("firewall-refused", "A firewall in front of the server refuses the request.", "Find the rule in the firewall's log, and exempt the MCP endpoint from it.")
	loginPage = cause.Kind{Code: "gateway-login", Step: cause.Authorize, StopsAll: true, Spec: cause.Spec + "basic/authorization", Title: "A login that is made for browsers stands in front of the server.",
		Fix: "Exempt the MCP endpoint and the OAuth paths from it, and answer 401 with WWW-Authenticate. An MCP client cannot use a login page."}
	hostRefused    = forAll("host-refused", "The server does not accept the name by which it is reached.", "Add that name to the server's allowed hosts, or make the proxy in front of it send the Host that it expects.")
	originRefused  = fromHere("origin-refused", "The server's check of Origin refuses the request.", "Accept a request without Origin, which only browsers send. Add the origins of your web pages to the allowed ones.")
	csrfCheck      = forAll("csrf-check", "The web framework's CSRF check refuses the request.", "Exempt the MCP endpoint from it. A client has no form token.")
	headerChanged  = forAll("header-changed", "A header of the request does not reach the server as it was sent.", "Make the proxy or the middleware in front of the server pass it on unchanged.")
	acceptRefused  = forAll("accept-refused", "The server refuses the Accept header that every client must send.", `Accept "application/json, text/event-stream". Read it as a list, and do not compare it as one string.`)
	bodyLost       = forAll("body-not-passed", "The request's body does not reach the MCP transport.", "A middleware has read it first. In Express, pass req.body as the third argument of handleRequest or handlePostMessage.")
	upstreamDown   = forAll("upstream-down", "A proxy answers, but cannot reach the server behind it.", "Check that the server runs, that it listens on an address which the proxy can reach, and the proxy's upstream address.")
	bodyTooLarge   = fromHere("request-too-large", "The request is larger than the server, or a proxy in front of it, allows.", "Raise the limit: client_max_body_size in nginx, and the limit of express.json() in Express.")
	rateLimited    = fromHere("rate-limited", "The server limits the rate of requests.", "Wait, or raise the limit. A client sends about five requests to connect.")
	serverError    = vague(fromHere("server-error", "The server fails while it handles the request.", "Look at the server's log."))
	serverEnded    = fromHere("server-ended", "The server ends while it handles the request.", "Look at the server's log for the exception, or for a limit on its memory.")
	postUnanswered = vague(fromHere("handshake-unanswered", "The server does not answer the handshake.", "Look at the server's log."))

	streamHeld = forAll("stream-buffered", "The event stream is held back by buffering.",
		"Turn off buffering and compression for this path in the proxy. Make the server send X-Accel-Buffering: no and Cache-Control: no-cache, no-transform.")
	streamCompressed = fromHere("stream-compressed", "Compression holds the event stream back.",
		"Do not compress text/event-stream. Make the server send Cache-Control: no-cache, no-transform and X-Accel-Buffering: no.")
	eventsDelayed = warning(fromHere("events-delayed", "Events may reach the client only with the reply.", streamHeld.Fix))
	idleCut       = fromHere("idle-timeout", "A proxy cuts a request that has been silent for a fixed time.",
		"Raise the proxy's idle time-out, or make the server send progress or a keep-alive comment more often than that.")

	notShared = ofSession("sessions-not-shared", "The server's instances do not share their sessions.",
		"Use sticky routing by Mcp-Session-Id, or a shared session store, or make the server stateless: stateless_http=True in Python, and sessionIdGenerator: undefined in TypeScript.")
	notKept = ofSession("session-not-kept", "The server gives out a session, and does not know it at the next request.",
		"Keep the transport of each session between requests. In a short-lived function, make the server stateless: stateless_http=True in Python, and sessionIdGenerator: undefined in TypeScript.")
	sessionHeaderLost = ofSession("session-header-dropped", "Mcp-Session-Id is lost between the client and the server.", "Make the proxy or the gateway pass that header on, in both directions.")
	headerRepeated    = ofSession("session-header-repeated", "Mcp-Session-Id is sent more than once.", "Send it once. A proxy or a middleware probably adds it to the server's own.")
	sessionEnded      = ofSession(CodeSessionEnded, "The server no longer knows the session.",
		"It was started again, or the session has expired. Connect again. Not every client does that by itself, so keep sessions in a store, or make the server stateless.")
	oneSession = ofSession("single-session", "The server can serve only one connection.",
		"Make a new transport and a new server object for each session, or without sessions for each request.")
)

// Kinds returns the kinds of root cause that this package finds.
func Kinds() []cause.Kind {
	return []cause.Kind{nameUnknown, notListening, unreachable, outboundProxy, closedAtOnce, notHTTP,
		tlsUntrusted, tlsChain, tlsExpired, tlsName, tlsClientCert, tlsFailed,
		wrongURL, noEndpoint, wrongTransport, badEndpoint, losesPost, leavesOrigin, redirectLoop,
		botFilter, botFilterOthers, firewall, loginPage, hostRefused, originRefused, csrfCheck, headerChanged, acceptRefused, bodyLost,
		upstreamDown, bodyTooLarge, rateLimited, serverError, serverEnded, postUnanswered,
		streamHeld, streamCompressed, eventsDelayed, idleCut, notShared, notKept, sessionHeaderLost, headerRepeated, sessionEnded, oneSession}
}

// Owns reports whether a code is that of one of Kinds.
func Owns(code string) bool {
	return slices.ContainsFunc(Kinds(), func(k cause.Kind) bool { return k.Code == code })
}

// CodeSessionEnded is the code for a server that has forgotten a session, and keeps a new one.
const CodeSessionEnded = "session-ended"
