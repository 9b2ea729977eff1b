package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript/redact"
)

// networkKinds are the causes that a failure's kind shows alone, also in a recording.
var networkKinds = map[transport.Kind]*cause.Kind{transport.DNS: &nameUnknown, transport.Refused: &notListening,
	transport.Unreachable: &unreachable, transport.TLS: &tlsFailed}

// explainNetwork takes a failure to get any response.
func (p *prober) explainNetwork(ctx context.Context, failure transport.Error) (f finding.Finding, found bool) {
	op, _ := errors.AsType[*net.OpError](failure.Err)
	kind := networkKinds[failure.Kind]
	switch {
	case op != nil && op.Op == "proxyconnect":
		kind = &outboundProxy
	case failure.Connecting():
		kind = &unreachable
	case failure.Kind == transport.Unreadable && failure.Status == 0 && strings.Contains(failure.Message, "malformed HTTP"): // net/http has no type for it
		kind = &notHTTP
	case failure.Kind == transport.TLS:
		return p.explainTLS(failure), true
	case failure.Kind == transport.Refused:
		if other := p.otherLoopback(); other != nil && p.handshake(ctx, withoutCredentials(other), nil).reachedServer() {
			f = foundAt(other.String(), failure.Entries, failure.Message)
			f.Title = "The server listens on the other loopback address."
			return f, true
		}
	case kind == nil:
		return f, false
	}
	return kind.Finding(failure.Entries, "%s", failure.Message), true
}

// otherLoopback returns the URL with IPv6 in place of IPv4, or the reverse, or nil.
func (p *prober) otherLoopback() *url.URL {
	host := map[string]string{"127.0.0.1": "::1", "::1": "127.0.0.1"}[p.url.Hostname()]
	if host == "" || p.url.Port() == "" {
		return nil
	}
	other := *p.url
	other.Host = net.JoinHostPort(host, p.url.Port())
	return &other
}

// foundAt is the finding for a server that answers at another URL.
func foundAt(address string, entries []string, said string) finding.Finding {
	address = redact.URL(address)
	f := wrongURL.Finding(entries, "%s", said)
	f.Fix, f.Remedy = "Try "+address+" instead.", finding.Remedy{Choice: finding.ChooseURL, Value: address}
	return f
}

func (p *prober) explainTLS(failure transport.Error) finding.Finding {
	verification, _ := errors.AsType[*tls.CertificateVerificationError](failure.Err)
	invalid, _ := errors.AsType[x509.CertificateInvalidError](failure.Err)
	_, wrongName := errors.AsType[x509.HostnameError](failure.Err)
	kind, remedy := tlsFailed, finding.Remedy{}
	switch {
	case wrongName:
		kind = tlsName
	case invalid.Cert != nil && invalid.Reason == x509.Expired:
		kind = tlsExpired
	case verification != nil && p.lacksIntermediate(verification.UnverifiedCertificates):
		leaf := verification.UnverifiedCertificates[0]
		return tlsChain.Finding(failure.Entries, "It sent one certificate, which %s has signed, and not the certificate of that issuer.", leaf.Issuer)
	case verification != nil:
		kind, remedy.Choice = tlsUntrusted, finding.ChooseCA
	case strings.Contains(failure.Message, "certificate"): // the peer's alert
		kind, remedy.Choice = tlsClientCert, finding.ChooseClientCert
	}
	f := kind.Finding(failure.Entries, "%s", failure.Message)
	f.Remedy = remedy
	return f
}

// lacksIntermediate reports whether a lone certificate says where its issuer's can be fetched, as those of public authorities do.
func (p *prober) lacksIntermediate(sent []*x509.Certificate) bool {
	return len(sent) == 1 && len(sent[0].IssuingCertificateURL) > 0 && sent[0].Issuer.String() != sent[0].Subject.String()
}
