package target

import (
	"net/url"
	"strings"
)

// Origin returns a URL's scheme, host and port in their normal form.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if port := u.Port(); port == "80" && u.Scheme == "http" || port == "443" && u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return u.Scheme + "://" + host
}

// SameOrigin reports whether two URLs have one origin.
func SameOrigin(a, b *url.URL) bool { return Origin(a) == Origin(b) }
