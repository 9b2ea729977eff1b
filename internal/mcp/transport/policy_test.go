package transport_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
)

// fakeNetwork resolves from a table and opens no socket.
type fakeNetwork struct {
	mu          sync.Mutex
	names       map[string]string // addresses, with spaces between them
	whenDialled map[string]string // what the dialer's own look-up gives, where that differs
	dialled     []string
}

func (n *fakeNetwork) resolve(_ context.Context, host string) ([]netip.Addr, error) {
	return addresses(host, n.names[host])
}

func addresses(host, list string) (addrs []netip.Addr, err error) {
	literal, err := netip.ParseAddr(host)
	if err == nil {
		return []netip.Addr{literal}, nil
	}
	if list == "" {
		return nil, &net.DNSError{Name: host, IsNotFound: true}
	}
	for address := range strings.FieldsSeq(list) {
		addrs = append(addrs, netip.MustParseAddr(address))
	}
	return addrs, nil
}

// dial tries each address and returns the first error, as net.Dialer does.
func (n *fakeNetwork) dial(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	host, port, _ := net.SplitHostPort(address)
	addrs, first := addresses(host, cmp.Or(n.whenDialled[host], n.names[host]))
	for _, addr := range addrs {
		var err error
		resolved := net.JoinHostPort(addr.String(), port)
		if dialer.ControlContext != nil {
			err = dialer.ControlContext(ctx, "tcp", resolved, nil)
		}
		if err == nil {
			n.dialled, err = append(n.dialled, resolved), errors.New("the fake network has no hosts")
		}
		first = cmp.Or(first, err)
	}
	return nil, &net.OpError{Op: "dial", Err: first}
}

func (n *fakeNetwork) client(t *testing.T, home string, policy transport.Policy, proxy *url.URL) *transport.Client {
	client, err := transport.NewClient(transport.ClientOptions{Home: home, Policy: policy, Limits: limit.Default(),
		Proxy: http.ProxyURL(proxy), Network: transport.Network{Resolve: n.resolve, Dial: n.dial}})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func newNetwork() *fakeNetwork {
	return &fakeNetwork{names: map[string]string{"public.test": "203.0.113.7", "intranet.test": "10.0.0.5", "metadata.test": "169.254.169.254"}}
}

func get(client *transport.Client, address string) error {
	req, _ := http.NewRequest(http.MethodGet, address, nil)
	resp, err := client.Do(req)
	if err == nil {
		_, err = transport.ReadBody(resp)
	}
	return err
}

func TestAddressPolicy(t *testing.T) {
	shared := transport.Policy{PublicOnly: true}
	for _, c := range []struct {
		name, home, asked string
		policy            transport.Policy
		dials             bool
	}{
		{"the user's own private server", "http://intranet.test", "http://intranet.test", transport.Policy{}, true},
		{"a private server leads to another", "http://127.0.0.1:1", "http://intranet.test", transport.Policy{}, true},
		{"a public server leads to a private name", "http://public.test", "http://intranet.test", transport.Policy{}, false},
		{"a public server leads to loopback", "http://public.test", "http://[::ffff:127.0.0.1]", transport.Policy{}, false},
		{"a public server leads to the unspecified address", "http://public.test", "http://0.0.0.0", transport.Policy{}, false},
		{"a public server leads to a listed name", "http://public.test", "http://intranet.test", transport.Policy{Allow: []string{"*.test"}}, true},
		{"link-local, even if typed and listed", "http://metadata.test", "http://metadata.test", transport.Policy{Allow: []string{"0.0.0.0/0"}}, false},
		{"link-local IPv6", "http://127.0.0.1:1", "http://[fe80::1]", transport.Policy{}, false},
		{"link-local through NAT64", "http://127.0.0.1:1", "http://[64:ff9b::a9fe:a9fe]", transport.Policy{}, false},
		{"a visitor names a private server", "http://intranet.test", "http://intranet.test", shared, false},
		{"a visitor names a public server", "http://public.test", "http://public.test", shared, true},
		{"a visitor names a listed range", "http://intranet.test", "http://intranet.test", transport.Policy{PublicOnly: true, Allow: []string{"10.0.0.0/24"}}, true},
	} {
		for _, proxy := range []*url.URL{nil, {Scheme: "http", Host: "10.9.9.9:3128"}} {
			network := newNetwork()
			err := get(network.client(t, c.home, c.policy, proxy), c.asked)
			dialled := len(network.dialled) > 0
			if dialled != c.dials || (transport.KindOf(err) == transport.Blocked) == c.dials {
				t.Errorf("%s (proxy %v): dialled %v: %v", c.name, proxy, network.dialled, err)
			}
		}
	}
}

func TestPublicNameCannotTurnPrivate(t *testing.T) {
	network := newNetwork()
	client := network.client(t, "http://public.test", transport.Policy{}, nil)
	_ = get(client, "http://public.test")
	network.names["public.test"] = "127.0.0.1"
	err := get(client, "http://public.test")
	if transport.KindOf(err) != transport.Blocked || !slices.Equal(network.dialled, []string{"203.0.113.7:80"}) {
		t.Errorf("dialled %v: %v", network.dialled, err)
	}
}

func TestUnknownNameIsNamed(t *testing.T) {
	wantFailure(t, get(newNetwork().client(t, "http://typo.test", transport.Policy{}, nil), "http://typo.test"), transport.DNS, "typo.test does not exist")
}

func TestNameThatIsPrivateOnlyInOneLookUpCountsAsPublic(t *testing.T) {
	network := newNetwork()
	network.names["server.test"] = "10.0.0.9"
	network.whenDialled = map[string]string{"server.test": "10.0.0.9 203.0.113.7"}
	client := network.client(t, "http://server.test", transport.Policy{}, nil)
	_ = get(client, "http://server.test")
	wantFailure(t, get(client, "http://intranet.test"), transport.Blocked, "10.0.0.5")
}

func TestOnlyThePermittedAddressesOfANameAreDialled(t *testing.T) {
	network := newNetwork()
	network.names["mixed.test"] = "10.0.0.5 fe80::1 203.0.113.7"
	err := get(network.client(t, "http://mixed.test", transport.Policy{}, nil), "http://mixed.test")
	wantFailure(t, err, transport.Unreachable, "at its permitted addresses", "(10.0.0.5) is a private address")
	if !slices.Equal(network.dialled, []string{"203.0.113.7:80"}) {
		t.Errorf("dialled %v", network.dialled)
	}
}

func TestSharedConsoleSendsAnUnknownNameToTheProxyOnlyIfItIsListed(t *testing.T) {
	for listed, dials := range map[string]bool{"unknown.test": true, "other.test": false} {
		network, policy := newNetwork(), transport.Policy{PublicOnly: true, Allow: []string{listed}}
		err := get(network.client(t, "http://unknown.test", policy, &url.URL{Scheme: "http", Host: "10.9.9.9:3128"}), "http://unknown.test")
		if (len(network.dialled) > 0) != dials {
			t.Errorf("with %s listed: dialled %v: %v", listed, network.dialled, err)
		}
	}
}

func TestRealDialerMakesNoConnectionToARefusedAddress(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		connections.Add(1)
		return ctx
	}
	server.Start()
	defer server.Close()
	fetch := func(allow ...string) error {
		client, _ := transport.NewClient(transport.ClientOptions{Home: server.URL, Limits: limit.Default(),
			Policy: transport.Policy{PublicOnly: true, Allow: allow}})
		defer client.Close()
		return get(client, server.URL)
	}
	wantFailure(t, fetch(), transport.Blocked, "127.0.0.1 is a private address")
	// Connections are accepted in order, so a first one would have been counted by now.
	if err := fetch("127.0.0.1"); err != nil || connections.Load() != 1 {
		t.Errorf("%d connections: %v", connections.Load(), err)
	}
}
