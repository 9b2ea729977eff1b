package oauth

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

// framework is a library that writes a server's challenge and metadata, so that its user can change only its settings.
type framework struct {
	name  string
	signs []string // the starts of the error_description in its challenges
	// fix returns the setting that cures a finding, or "".
	fix func(w *walk, f *finding.Finding) string
}

func frameworks() []framework {
	return []framework{
		{"FastMCP", []string{"Authentication failed. The provided bearer token is invalid, expired, or no longer recognized"}, fixFastMCP},
		{"the TypeScript SDK", []string{"Missing Authorization header"}, fixTypeScript},
	}
}

// adviseFramework words the fixes in the settings of the server's framework, if one of its answers shows which that is.
func (w *walk) adviseFramework(answers ...*Answer) {
	for _, known := range frameworks() {
		shows := func(a *Answer) bool {
			return a != nil && slices.ContainsFunc(known.signs, func(sign string) bool { return strings.HasPrefix(ReadDemand(a.Header).Description, sign) })
		}
		if !slices.ContainsFunc(answers, shows) {
			continue
		}
		for _, f := range w.findings {
			if fix := known.fix(w, f); fix != "" {
				f.Fix, f.Notes = fix, append(f.Notes, "The wording of the server's challenge is that of "+known.name+".")
			}
		}
		return
	}
}

func fixFastMCP(w *walk, f *finding.Finding) string {
	switch f.Code {
	case "prm-pointer-dead", "prm-not-json", "prm-resource-mismatch", "prm-resource-parent":
		return w.fixBaseURL()
	case "prm-not-found":
		return fmt.Sprintf("A token verifier alone publishes no metadata. In FastMCP, wrap it: "+
			"RemoteAuthProvider(token_verifier=…, authorization_servers=[ISSUER], base_url=%q).", target.Origin(w.endpoint))
	case "as-issuer-trailing-slash":
		return fixIssuerSlash(w.endpoint, f.Expected, f.Found)
	case "token-refused":
		if f.Case == soundClaims {
			return fmt.Sprintf("In FastMCP, compare the verifier with the token: JWTVerifier(audience=%q, issuer=%q), with that issuer's jwks_uri. "+
				"The server's log says which differs; another audience is the most common cause.", w.resourceName(), Quote(w.claims.Get("iss").Text()))
		}
	}
	return ""
}

// fixBaseURL reads FastMCP's base_url from its pointer, which is that setting joined with the endpoint's own path.
func (w *walk) fixBaseURL() string {
	if len(w.pointers) == 0 {
		return ""
	}
	origin, path := split(w.endpoint)
	pointer := webURL(w.pointers[0])
	ownOrigin, ownPath := split(pointer)
	ownPath = strings.TrimPrefix(ownPath, resourceSuffix)
	var mount string
	if w.resource != nil {
		mount, _, _ = strings.Cut(webURL(w.resource.URL).EscapedPath(), "/.well-known/")
	}
	prefix, isLonger := strings.CutSuffix(path, ownPath)
	switch {
	case mount != "" && strings.HasPrefix(path, mount+"/"):
		return fmt.Sprintf("The FastMCP app is mounted under %s, and its well-known routes with it. Give the auth provider base_url=%q, "+
			"and add auth.get_well_known_routes(mcp_path=%q) to the routes of the outer app.", mount, origin+mount, strings.TrimPrefix(path, mount))
	case isLonger && prefix != "":
		return fmt.Sprintf("In FastMCP, give the auth provider base_url=%q, and have the proxy or the outer app pass on /.well-known/.", origin+prefix)
	case ownOrigin != origin:
		return fmt.Sprintf("In FastMCP, change %s to %s in the auth provider's base_url.", Quote(ownOrigin), origin)
	case path != "" && ownPath != path && strings.HasSuffix(ownPath, path):
		return fmt.Sprintf("In FastMCP, give the auth provider base_url=%q. FastMCP adds the endpoint's path itself.", origin)
	}
	return ""
}

func fixIssuerSlash(endpoint *url.URL, listed, issuer string) string {
	u := webURL(issuer)
	switch {
	case u == nil:
		return ""
	case target.SameOrigin(u, endpoint):
		return fmt.Sprintf("In FastMCP, the auth provider lists its issuer_url and publishes its base_url. Give both as %q, or leave issuer_url out.", Quote(issuer))
	case u.Path == "" && strings.HasSuffix(listed, "/"):
		return fmt.Sprintf("Pydantic adds the slash to a URL without a path, also to a plain string. In FastMCP, give RemoteAuthProvider "+
			`authorization_servers=[TypeAdapter(AnyHttpUrl, config={"url_preserve_empty_path": True}).validate_python(%q)]. That needs pydantic 2.12 or later.`, Quote(issuer))
	}
	return fmt.Sprintf("In FastMCP, give RemoteAuthProvider authorization_servers=[AnyHttpUrl(%q)].", Quote(issuer))
}

func fixTypeScript(w *walk, f *finding.Finding) string {
	endpoint := fmt.Sprintf("new URL(%q)", Canonical(w.endpoint.String()))
	switch f.Code {
	case "prm-pointer-dead", "prm-not-found", "prm-resource-mismatch", "prm-resource-parent":
		return "In the TypeScript SDK, give mcpAuthRouter or mcpAuthMetadataRouter resourceServerUrl: " + endpoint + ", and mount it at the app's root. " +
			"Give requireBearerAuth resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(" + endpoint + ")."
	case "bad-token-wrong-status":
		return "In the TypeScript SDK, throw InvalidTokenError from verifyAccessToken. requireBearerAuth answers 401 only for that class, and 500 for a plain Error."
	}
	return ""
}
