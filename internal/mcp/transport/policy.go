package transport

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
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
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address string) (net.Conn, error)
}

// guard applies a Policy at the moment of dialling, so that no DNS answer can change after the check.
type guard struct {
	policy  Policy
	network Network
	home    string // the host that the user named

	mu          sync.Mutex
	homeKnown   bool
	homePrivate bool
}

func (g *guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if g.network.Resolve != nil {
		return g.network.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// privateAllowed reports whether the user's own server is private. The first answer stands, so a
// public name that later resolves to a private address gains nothing.
func (g *guard) privateAllowed(ctx context.Context, host string, addrs []netip.Addr) bool {
	if g.policy.PublicOnly {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.homeKnown {
		if !strings.EqualFold(host, g.home) {
			addrs, _ = g.resolve(ctx, g.home)
		}
		g.homeKnown = len(addrs) > 0
		g.homePrivate = g.homeKnown && !slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !isPrivate(a) && !isLinkLocal(a) })
	}
	return g.homePrivate
}

// permitted returns the addresses of host that may be dialled, or why there are none.
func (g *guard) permitted(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	private := g.privateAllowed(ctx, host, addrs)
	var permitted []netip.Addr
	refusal := &Error{Kind: DNS, Message: "The name " + host + " has no address."}
	for _, addr := range addrs {
		switch addr = addr.Unmap(); {
		case isLinkLocal(addr):
			refusal = blocked(host, addr, "link-local", "Such addresses, cloud metadata services among them, are never dialled.")
		case !isPrivate(addr) || private || g.listed(host, addr):
			permitted = append(permitted, addr)
		case g.policy.PublicOnly:
			refusal = blocked(host, addr, "private", "This console is shared. Its operator can permit the address in allow_hosts.")
		default:
			refusal = blocked(host, addr, "private",
				"A public server may not steer a request to a private address. If this one is meant, list it in allow_hosts.")
		}
	}
	if len(permitted) == 0 {
		return nil, refusal
	}
	return permitted, nil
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

// checkProxied judges a target that a proxy will dial for us. Only the proxy may be able to resolve
// its name; a shared console cannot take that on trust.
func (g *guard) checkProxied(ctx context.Context, host string) error {
	_, err := g.permitted(ctx, host)
	if KindOf(err) == Blocked || g.policy.PublicOnly && !g.listed(host, netip.Addr{}) {
		return err
	}
	return nil
}

// nextAddressAfter is how long one address has before the next is tried beside it (RFC 8305).
const nextAddressAfter = 250 * time.Millisecond

func (g *guard) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.permitted(ctx, host)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	var firstErr error
	for running := 0; running > 0 || len(addrs) > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			address := net.JoinHostPort(addrs[0].String(), port)
			addrs, running, next = addrs[1:], running+1, time.After(nextAddressAfter)
			go func() {
				conn, err := g.dialUnchecked(ctx, address)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					if conn != nil {
						conn.Close()
					}
				}
			}()
		}
		select {
		case a := <-attempts:
			if running--; a.err == nil {
				return a.conn, nil
			}
			// A refusal says more than "no route" from an address family that the machine lacks.
			if firstErr == nil || isRefusal(a.err) {
				firstErr = a.err
			}
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, firstErr
}

func (g *guard) dialUnchecked(ctx context.Context, address string) (net.Conn, error) {
	if g.network.Dial != nil {
		return g.network.Dial(ctx, address)
	}
	return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
}

func within(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
}

// plain returns the IPv4 address that an IPv6 one stands for, if it does.
func plain(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	if b := addr.As16(); within(addr, "64:ff9b::/96") {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

func isLinkLocal(addr netip.Addr) bool {
	addr = plain(addr)
	// Two clouds keep their metadata service outside the link-local ranges.
	return addr.IsLinkLocalUnicast() || addr.IsMulticast() || within(addr, "fd00:ec2::254/128", "100.100.100.200/32")
}

func isPrivate(addr netip.Addr) bool {
	addr = plain(addr)
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified() ||
		within(addr, "0.0.0.0/8", "100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10")
}
