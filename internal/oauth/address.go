package oauth

import (
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

const (
	resourceSuffix = "/.well-known/oauth-protected-resource"
	serverSuffix   = "/.well-known/oauth-authorization-server"
	openIDSuffix   = "/.well-known/openid-configuration"
)

// maxListed bounds the pointers and authorization servers that one server can make us request.
const maxListed = 8

// webURL parses an absolute http or https URL, or returns nil.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}

// IsSafe reports whether credentials may go to a URL, and a browser be sent to it: it is https, or
// http on loopback.
func IsSafe(text string) bool {
	u := webURL(text)
	return u != nil && (u.Scheme == "https" || target.IsLoopback(u.Hostname()))
}

// Canonical returns a server's URL as a resource indicator: without user, query and fragment, and
// without a slash that is its whole path.
func Canonical(text string) string {
	u := webURL(text)
	if u == nil {
		return text
	}
	if u.Path == "/" {
		return target.Origin(u)
	}
	return target.Origin(u) + u.EscapedPath()
}

func split(u *url.URL) (origin, path string) {
	return target.Origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
}

// resourceURLs are the places where clients look for an endpoint's metadata without a pointer.
func resourceURLs(endpoint *url.URL) []string {
	origin, path := split(endpoint)
	// RFC 9728 keeps a slash that ends a path, and some clients drop it.
	exact := path
	if path != "" {
		exact = endpoint.EscapedPath()
	}
	// RFC 9728 keeps the query too, and some clients drop it.
	return slices.Compact([]string{origin + resourceSuffix + exact + redact.PublicQuery(endpoint), origin + resourceSuffix + exact, origin + resourceSuffix + path, origin + resourceSuffix})
}

// IsWellKnown reports whether clients find the metadata at address without a pointer to it.
func IsWellKnown(address, endpoint string) bool {
	u := webURL(endpoint)
	return u != nil && slices.Contains(resourceURLs(u), address)
}

// Union returns the distinct scopes of all the lists, in order.
func Union(lists ...[]string) []string { return except(nil, slices.Concat(lists...)...) }

// resourceGuesses are the places where people put that document by mistake.
func resourceGuesses(endpoint *url.URL) []string {
	origin, path := split(endpoint)
	parent := path[:max(strings.LastIndexByte(path, '/'), 0)]
	return except(resourceURLs(endpoint), origin+path+resourceSuffix, origin+parent+resourceSuffix,
		origin+parent+resourceSuffix+path[len(parent):], origin+parent+resourceSuffix+path, origin+resourceSuffix+path[len(parent):], origin+resourceSuffix+path+"/")
}

// serverURLs are the places where clients look for an issuer's metadata, in order.
func serverURLs(issuer *url.URL) []string {
	origin, path := split(issuer)
	return slices.Compact([]string{origin + serverSuffix + path, origin + openIDSuffix + path, origin + path + openIDSuffix})
}

func serverGuesses(issuer *url.URL) []string {
	origin, path := split(issuer)
	guesses := []string{origin + path + serverSuffix, origin + serverSuffix, origin + openIDSuffix}
	if strings.Contains(path, "/.well-known/") {
		guesses = []string{origin + path}
	}
	return except(serverURLs(issuer), guesses...)
}

// except returns the distinct items that are not in known.
func except(known []string, items ...string) []string {
	var rest []string
	seen := map[string]bool{}
	for _, item := range known {
		seen[item] = true
	}
	for _, item := range items {
		if !seen[item] {
			rest, seen[item] = append(rest, item), true
		}
	}
	return rest
}

// differingParts names the parts in which a resource is not the endpoint.
func differingParts(endpoint, resource *url.URL) []string {
	var parts []string
	if endpoint.Scheme != resource.Scheme {
		parts = append(parts, "scheme")
	}
	if !strings.EqualFold(endpoint.Hostname(), resource.Hostname()) {
		parts = append(parts, "host")
	}
	if unusualPort(endpoint) != unusualPort(resource) {
		parts = append(parts, "port")
	}
	if strings.TrimPrefix(endpoint.Path, "/") != strings.TrimPrefix(resource.Path, "/") {
		parts = append(parts, "path")
	}
	if resource.RawQuery != "" && resource.RawQuery != endpoint.RawQuery && "?"+resource.RawQuery != redact.PublicQuery(endpoint) {
		parts = append(parts, "query")
	}
	if resource.Fragment != "" {
		parts = append(parts, "fragment")
	}
	return parts
}

func unusualPort(u *url.URL) string {
	if port := u.Port(); (port != "80" || u.Scheme != "http") && (port != "443" || u.Scheme != "https") {
		return port
	}
	return ""
}

func isParent(resource, endpoint *url.URL) bool {
	return slices.Equal(differingParts(endpoint, resource), []string{"path"}) &&
		strings.HasPrefix(endpoint.Path, strings.TrimSuffix(resource.Path, "/")+"/")
}
