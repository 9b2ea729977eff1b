package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/oauth/signin"
)

// choiceFields pairs the sign-in form's fields with the choices. The secrets are not among them,
// since they are never sent back to the page.
func choiceFields(c *signin.Choices) (texts map[string]*string, ticks map[string]*bool) {
	texts = map[string]*string{"client_id": &c.ClientID, "auth_method": &c.AuthMethod, "document_url": &c.DocumentURL,
		"scope": &c.Scope, "redirect": &c.Redirect, "issuer": &c.Issuer, "pointer": &c.Pointer,
		"authorization": &c.Authorization, "token": &c.Token, "registration": &c.Registration}
	return texts, map[string]*bool{"machine": &c.Machine, "no_resource": &c.NoResource, "assume_pkce": &c.AssumePKCE}
}

func choiceValues(c signin.Choices) url.Values {
	values := url.Values{}
	texts, ticks := choiceFields(&c)
	for name, text := range texts {
		values.Set(name, *text)
	}
	for name, on := range ticks {
		if *on {
			values.Set(name, "true")
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		for _, value := range c.Params[name] {
			lines = append(lines, name+"="+value)
		}
	}
	values.Set("params", strings.Join(lines, "\n"))
	return values
}

func (r *request) readChoices() (c signin.Choices, err error) {
	texts, ticks := choiceFields(&c)
	for name, text := range texts {
		*text = strings.TrimSpace(r.field(name))
	}
	for name, on := range ticks {
		*on = r.field(name) != ""
	}
	c.ClientSecret, c.PrivateKey = strings.TrimSpace(r.field("client_secret")), strings.TrimSpace(r.field("private_key"))
	if old := r.conn.Auth.Choices(); cmp.Or(c.ClientID, c.DocumentURL) == cmp.Or(old.ClientID, old.DocumentURL) && c.ClientSecret+c.PrivateKey == "" {
		c.ClientSecret, c.PrivateKey = old.ClientSecret, old.PrivateKey
	}
	c.Params, err = signin.ParseParams(strings.Split(r.field("params"), "\n"))
	return c, err
}
