package oauth

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// topic is something that a server's error text can be about.
type topic int

const (
	aboutMissingToken topic = iota
	aboutBadToken
	aboutAudience
	aboutSignature
	aboutExpiry
	aboutAPIKey
	aboutUnknownClient
	aboutClient
	aboutRedirect
	aboutUnreadForm
	aboutDeadRefresh
)

var topicPatterns = sync.OnceValue(func() map[topic]*regexp.Regexp {
	const credential = `(authorization|auth header|(bearer |access |auth |authentication )?token|bearer|credentials?)`
	const dead = `(invalid|bad|expired|revoked|unknown|not (valid|found|active)|already (been )?used)`
	patterns := map[topic]*regexp.Regexp{}
	for t, pattern := range map[topic]string{
		aboutMissingToken: `\b(missing|no)( required| an?)? ["'` + "`" + `]?` + credential + `\b|\b` + credential +
			`["']?( header)?( is| are| was| were)? (missing|not (provided|present|sent))|authorization header( is)? required`,
		aboutBadToken:      `invalid|expired|malformed|incorrect|wrong|\bvalid\b|\bbad\b`,
		aboutAudience:      `audience|\baud\b|not issued for this resource|resource (mismatch|does not match)`,
		aboutSignature:     `signature|signing key|\bkid\b|jwks`,
		aboutExpiry:        `(token|jwt|signature)( has| is)? expired|expired (token|jwt)`,
		aboutAPIKey:        `api[ _-]?key|subscription[ -]key`,
		aboutUnknownClient: `(unknown|unregistered|no such) client|invalid client.?id|client\b[^.]{0,80}\b(not found|unknown|not registered)|AADSTS700016`,
		aboutClient:        `(invalid|unauthorized).client|client.?(id|secret|auth|credentials)`,
		aboutRedirect:      `redirect.?ur[il]|callback url|AADSTS50011`,
		aboutUnreadForm:    `json|content.type|media type|grant.type|\bbody\b`,
		aboutDeadRefresh:   `refresh.?token\b[^.]{0,40}\b` + dead + `|\b` + dead + `[^.]{0,20}refresh.?token`,
	} {
		patterns[t] = regexp.MustCompile("(?i)" + pattern)
	}
	return patterns
})

func (t topic) in(text string) bool { return topicPatterns()[t].MatchString(text) }

// words returns a server's own explanation of a refusal. An error code counts only if there is nothing else.
func (a *Answer) words() string {
	body := a.JSON()
	explanation := cmp.Or(body.Get("error_description").Text(), body.Get("errorSummary").Text(), body.Get("message").Text(),
		body.Get("detail").Text(), body.Get("error").Get("message").Text(), ReadDemand(a.Header).Description, body.Get("error").Text())
	if explanation == "" && !body.Exists() && !a.isPage() {
		explanation = strings.TrimSpace(string(a.Body))
	}
	return Quote(explanation)
}

// saysOnly reports whether the explanation is about a topic, and is not a list of possible causes.
func (a *Answer) saysOnly(t topic) bool {
	words := a.words()
	return t.in(words) && !strings.Contains(words, " or ")
}

// sameAs reports whether two refusals are alike in all that a client can read.
func (a *Answer) sameAs(other *Answer) bool {
	return other != nil && a.Status != 0 && a.Status == other.Status && a.words() == other.words() &&
		a.Header.Get("WWW-Authenticate") == other.Header.Get("WWW-Authenticate")
}
