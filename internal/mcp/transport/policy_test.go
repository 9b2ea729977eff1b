package transport_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
)

// fakeNetwork resolves from a table and dials nothing.
type fakeNetwork struct {
	mu      sync.Mutex
	names   map[string]string
	dialled []string
}

func (n *fakeNetwork) client(t *testing.T, home string, policy transport.Policy, proxy *url.URL) *transport.Client {
	client, err := transport.NewClient(transport.ClientOptions{Home: home, Policy: policy, Limits: limit.Default(),
		Proxy: http.ProxyURL(proxy),
		Network: transport.Network{
			Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
				n.mu.Lock()
				defer n.mu.Unlock()
				if n.names[host] == "" {
					return nil, &net.DNSError{Name: host, IsNotFound: true}
				}
				return []netip.Addr{netip.MustParseAddr(n.names[host])}, nil
			},
			Dial: func(_ context.Context, address string) (net.Conn, error) {
				n.mu.Lock()
				defer n.mu.Unlock()
				n.dialled = append(n.dialled, address)
				return nil, errors.New("the fake network has no hosts")
			},
		}})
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
			if dialled := len(network.dialled) > 0; dialled != c.dials || (transport.KindOf(err) == transport.Blocked) == c.dials {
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
	if err := get(client, "http://public.test"); transport.KindOf(err) != transport.Blocked || !slices.Equal(network.dialled, []string{"203.0.113.7:80"}) {
		t.Errorf("dialled %v: %v", network.dialled, err)
	}
}

func TestUnknownNameIsNamed(t *testing.T) {
	wantFailure(t, get(newNetwork().client(t, "http://typo.test", transport.Policy{}, nil), "http://typo.test"), transport.DNS, "typo.test does not exist")
}
