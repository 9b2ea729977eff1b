package transcript

import (
	"slices"
	"strings"

	"mcpscope/internal/transcript/redact"
)

// Mask replaces the secrets that are known by their names. MCP messages stay verbatim. The entry's
// slices and Response may be shared, so it swaps them for new ones and never writes into them.
func (e *Entry) Mask() {
	e.Request.Header = maskHeader(e.Request.Header)
	if e.Transport == Stdio {
		e.Request.URL = redact.Command(e.Request.URL)
		return
	}
	e.Request.URL = redact.URL(e.Request.URL)
	verbatim := (e.Method != "" || e.Sent() != nil) && e.IsMCP()
	if !verbatim {
		e.Request.Body = redact.Body(e.Request.Body, true)
	}
	if e.Response != nil {
		response := *e.Response
		response.Header = maskHeader(response.Header)
		if !verbatim {
			response.Body = redact.Body(response.Body, false)
		}
		e.Response = &response
	}
	if e.Failure != nil {
		e.Failure = &Failure{Kind: e.Failure.Kind, Message: redact.URLs(e.Failure.Message)}
	}
}

func maskHeader(h Header) Header {
	h = slices.Clone(h)
	for i, f := range h {
		h[i].Value = redact.HeaderValue(f.Name, f.Value)
		// A line that was sent with no colon is all name.
		name, rest, _ := strings.Cut(f.Name, " ")
		if strings.TrimSpace(rest) != "" && redact.IsSecretName(name) {
			h[i].Name = name + " " + redact.Masked
		}
	}
	return h
}

// masked returns a copy of an entry with all its secrets masked. Beyond Mask, it replaces the known
// secrets where a server or an error message repeats them. The body of a successful MCP response stays verbatim.
func (r *Recorder) masked(e Entry) *Entry {
	e.Mask() // gives the entry slices of its own
	e.Request.URL = r.secrets.Mask(e.Request.URL)
	for i, f := range e.Request.Header {
		e.Request.Header[i].Value = r.secrets.Mask(f.Value)
		if r.hides(f.Name) && !redact.IsSecretName(f.Name) {
			e.Request.Header[i].Value = redact.Masked
		}
	}
	if e.Failure != nil {
		e.Failure = &Failure{Kind: e.Failure.Kind, Message: r.secrets.Mask(e.Failure.Message)}
	}
	if response := e.Response; response != nil && e.Transport != Stdio {
		for i, f := range response.Header {
			response.Header[i].Value = r.secrets.Mask(f.Value)
		}
		if len(response.Body) > 0 && (e.Purpose == OAuth || response.Status >= 300) {
			response.Body = []byte(r.secrets.Mask(string(response.Body)))
		}
	}
	return &e
}
