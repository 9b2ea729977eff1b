package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Policy says which addresses a client may dial. Link-local addresses are always refused.
type Policy struct {
	// PublicOnly refuses private addresses even for the server that the user named.
	PublicOnly bool
	// Allow lists names, "*.suffix" patterns, addresses and CIDRs that may be private.
	Allow []string
}

// Network is how a client reaches addresses. The zero value is the machine's own network.
type Network struct {
	// Resolve stands in for the look-ups that the policy makes itself.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dial stands in for dialer.DialContext. The policy is in dialer.ControlContext, where that is set.
	Dial func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error)
}

const dialTimeout = 30 * time.Second

// guard applies a Policy to each address as it is dialled, so that no DNS answer can change after the check.
type guard struct {
	policy  Policy
	network Network
	home    string // the host that the user named

	homeResolved atomic.Bool
	// homePublic is never cleared, so a public name gains nothing by also resolving to a private address.
	homePublic atomic.Bool
}

func (g *guard) dial(ctx context.Context, address string) (net.Conn, error) {
	// A proxy is the operator's choice, and the target behind it has been checked.
	if ctx.Value(proxyKey{}) != nil {
		return g.dialWith(ctx, &net.Dialer{Timeout: dialTimeout}, address)
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	var tried atomic.Bool
	control := func(ctx context.Context, _, resolved string, _ syscall.RawConn) error {
		peer, err := netip.ParseAddrPort(resolved)
		if err == nil {
			err = g.check(ctx, host, peer.Addr())
		}
		if err == nil {
			tried.Store(true)
		}
		return err
	}
	conn, err := g.dialWith(ctx, &net.Dialer{Timeout: dialTimeout, ControlContext: control}, address)
	// The dialer returns only the error of the first address, which need not be the one that matters.
	if refusal, ok := errors.AsType[*Error](err); ok && tried.Load() {
		return nil, &Error{Kind: Unreachable, Fix: "Check that the server is running, and its port.",
			Message: fmt.Sprintf("No connection to %s at its permitted addresses. %s", address, refusal.Message)}
	}
	return conn, err
}

func (g *guard) dialWith(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	if g.network.Dial != nil {
		return g.network.Dial(ctx, dialer, address)
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// check returns why an address of host may not be dialled, or nil.
func (g *guard) check(ctx context.Context, host string, addr netip.Addr) error {
	addr = addr.Unmap()
	g.noteAddress(host, addr)
	switch {
	case isLinkLocal(addr):
		return blocked(host, addr, "link-local", "Such addresses, cloud metadata services among them, are never dialled.")
	case !isPrivate(addr) || g.listed(host, addr):
		return nil
	case g.policy.PublicOnly:
		return blocked(host, addr, "private", "This console is shared. Its operator can permit the address in allow_hosts.")
	case g.homeIsPrivate(ctx):
		return nil
	}
	return blocked(host, addr, "private",
		"A public server may not send a request on to a private address. To permit this one, list it in allow_hosts.")
}

// checkProxied checks a target that a proxy will dial for us. It may be that only the proxy can resolve
// its name. A shared console then permits it only if it is listed.
func (g *guard) checkProxied(ctx context.Context, host string) error {
	addrs, err := g.resolve(ctx, host)
	if len(addrs) == 0 && g.policy.PublicOnly && !g.listed(host, netip.Addr{}) {
		return cmp.Or[error](err, &Error{Kind: DNS, Message: "The name " + host + " has no address."})
	}
	var refusal error
	for _, addr := range addrs {
		refusal = g.check(ctx, host, addr)
		if refusal == nil {
			break
		}
	}
	return refusal
}

// homeIsPrivate reports whether the server that the user named has only private addresses.
func (g *guard) homeIsPrivate(ctx context.Context) bool {
	if !g.homeResolved.Load() && !g.homePublic.Load() {
		_, _ = g.resolve(ctx, g.home)
	}
	return g.homeResolved.Load() && !g.homePublic.Load()
}

// resolve looks a host up, and notes what that shows about the user's own server.
func (g *guard) resolve(ctx context.Context, host string) (addrs []netip.Addr, err error) {
	literal, notLiteral := netip.ParseAddr(host)
	switch {
	case notLiteral == nil:
		addrs = []netip.Addr{literal}
	case g.network.Resolve != nil:
		addrs, err = g.network.Resolve(ctx, host)
	default:
		addrs, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	for _, addr := range addrs {
		g.noteAddress(host, addr)
	}
	if len(addrs) > 0 && strings.EqualFold(host, g.home) {
		g.homeResolved.Store(true)
	}
	return addrs, err
}

func (g *guard) noteAddress(host string, addr netip.Addr) {
	if strings.EqualFold(host, g.home) && !isPrivate(addr) && !isLinkLocal(addr) {
		g.homePublic.Store(true)
	}
}

func blocked(host string, addr netip.Addr, class, fix string) *Error {
	if host != addr.String() {
		host = fmt.Sprintf("%s (%s)", host, addr)
	}
	return &Error{Kind: Blocked, Message: fmt.Sprintf("Refused: %s is a %s address.", host, class), Fix: fix}
}

func (g *guard) listed(host string, addr netip.Addr) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return slices.ContainsFunc(g.policy.Allow, func(entry string) bool {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			return prefix.Contains(addr)
		}
		entry = strings.ToLower(entry)
		return entry == host || entry == addr.String() || strings.HasPrefix(entry, "*.") && strings.HasSuffix(host, entry[1:])
	})
}

func within(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
}

// embeddedIPv4 returns the IPv4 address that an IPv6 one stands for, or else the address itself.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if within(addr, "64:ff9b::/96") { // NAT64
		b := addr.As16()
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

func isLinkLocal(addr netip.Addr) bool {
	addr = embeddedIPv4(addr)
	// Two clouds keep their metadata service outside the link-local ranges.
	return addr.IsLinkLocalUnicast() || addr.IsMulticast() || within(addr, "fd00:ec2::254/128", "100.100.100.200/32")
}

func isPrivate(addr netip.Addr) bool {
	addr = embeddedIPv4(addr)
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified() ||
		within(addr, "0.0.0.0/8", "100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10")
}
