package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"mcpscope/internal/wire/limit"
)

const trustFix = "To trust a private CA, give its certificate with --ca-cert (setting ca_cert). " +
	"To skip the check, use --insecure (setting verify_tls: false)."

// Windows has its own numbers for socket errors.
const (
	wsaConnectionReset   = syscall.Errno(10054)
	wsaConnectionRefused = syscall.Errno(10061)
)

// explain names the cause of a failure to send a request to u or to read its response.
func explain(ctx context.Context, u *url.URL, err error) *Error {
	if ctx.Err() != nil {
		return Interrupted(ctx)
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*limit.Error](err); ok {
		return LimitError(e)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	e := explainTLS(u, err)
	if e == nil {
		e = explainNetwork(u, err)
	}
	e.Err = err
	return e
}

func explainNetwork(u *url.URL, err error) *Error {
	peer := u.Host
	op, _ := errors.AsType[*net.OpError](err)
	if op != nil && op.Op == "proxyconnect" {
		peer = "the proxy (HTTPS_PROXY or HTTP_PROXY)"
	}
	dns, _ := errors.AsType[*net.DNSError](err)
	netErr, _ := errors.AsType[net.Error](err)
	switch {
	case dns != nil && dns.IsNotFound:
		return &Error{Kind: DNS, Message: fmt.Sprintf("The name %s does not exist in DNS.", dns.Name),
			Fix: "Check its spelling, and whether it needs a VPN."}
	case dns != nil:
		return &Error{Kind: DNS, Message: fmt.Sprintf("The DNS look-up of %s failed: %s.", dns.Name, dns.Err),
			Fix: "Check the name's spelling and this machine's network."}
	case errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wsaConnectionRefused):
		return &Error{Kind: Refused, Message: fmt.Sprintf("Connection refused: nothing is listening at %s.", peer),
			Fix: "Start the server, or check the port. A server in a container must listen on 0.0.0.0 and publish its port."}
	case netErr != nil && netErr.Timeout():
		return &Error{Kind: Timeout, connecting: true, Message: fmt.Sprintf("The connection to %s timed out.", peer),
			Fix: "A firewall may be dropping the packets."}
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, syscall.EPIPE) || errors.Is(err, wsaConnectionReset) ||
		// net/http does not export the last three errors. The last two are how HTTP/2 ends a stream and a connection.
		strings.HasSuffix(err.Error(), "server closed idle connection") || strings.HasSuffix(err.Error(), "received from peer") ||
		strings.Contains(err.Error(), "server sent GOAWAY"):
		return &Error{Kind: Dropped, Message: fmt.Sprintf("The connection to %s was dropped before the reply was complete.", peer),
			Fix: "The server may have crashed, or a proxy closed the connection. Look at the server's log."}
	case op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		return &Error{Kind: Unreachable, Message: fmt.Sprintf("No connection to %s: %v.", peer, op.Err)}
	}
	return &Error{Kind: Unreadable, Message: fmt.Sprintf("The exchange with %s failed: %v.", peer, err)}
}

func explainTLS(u *url.URL, err error) *Error {
	host := u.Hostname()
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain || errors.Is(err, http.ErrSchemeMismatch) {
		e := &Error{Kind: TLS, Message: fmt.Sprintf("%s does not speak TLS, but the URL says https.", u.Host)}
		e.suggest(withScheme(u, "http"))
		return e
	}
	if e, ok := errors.AsType[x509.HostnameError](err); ok {
		names := e.Certificate.DNSNames
		for _, ip := range e.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		if len(names) == 0 {
			names = []string{"no name (a Common Name does not count)"}
		}
		return &Error{Kind: TLS, Fix: "Connect by a name that it lists, or reissue it. " + trustFix,
			Message: fmt.Sprintf("The certificate is for %s, not for %s.", strings.Join(names, ", "), host)}
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		when := "expired on " + e.Cert.NotAfter.Format(time.DateOnly)
		if time.Now().Before(e.Cert.NotBefore) {
			when = "is not valid before " + e.Cert.NotBefore.Format(time.DateOnly)
		}
		return &Error{Kind: TLS, Message: fmt.Sprintf("The certificate of %s %s.", host, when),
			Fix: "Renew it, or correct this machine's clock. " + trustFix}
	}
	if e, ok := errors.AsType[x509.UnknownAuthorityError](err); ok && e.Cert != nil {
		why := fmt.Sprintf("is signed by an unknown authority (%s), or its chain is incomplete", e.Cert.Issuer)
		if e.Cert.Issuer.String() == e.Cert.Subject.String() {
			why = "is self-signed"
		}
		return &Error{Kind: TLS, Message: fmt.Sprintf("The certificate of %s %s.", host, why), Fix: trustFix}
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Kind: TLS, Message: fmt.Sprintf("The certificate of %s is not accepted: %v.", host, e.Err), Fix: trustFix}
	}
	// crypto/tls reports the peer's alerts this way, and has no exported type for them.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return &Error{Kind: TLS, Message: fmt.Sprintf("%s ended the TLS handshake: %v.", host, op.Err),
			Fix: "If it wants a client certificate, give one with --client-cert and --client-key (settings client_cert, client_key)."}
	}
	return nil
}

func withScheme(u *url.URL, scheme string) string {
	other := *u
	other.Scheme = scheme
	return other.String()
}
