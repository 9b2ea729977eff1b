package web

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/views"
)

func (r *request) showServerForm(values url.Values) error {
	form := views.ServerForm{Values: values}
	return r.show(views.ServerFormPage(r.page(form.Title(), "/servers"), form))
}

// takenNames returns the names of all configured servers. A list that cannot be read has none.
func (r *request) takenNames() []string {
	list, err := r.ws.Policy().Servers()
	if err != nil {
		return nil
	}
	return list.AllNames()
}

// newServer shows the form: as a POST left it, with the server that ?from= names, or empty.
func (r *request) newServer() error {
	if values := r.draft().Values; values != nil {
		return r.showServerForm(values)
	}
	if r.query("from") == "" {
		return r.showServerForm(joinServerForms(url.Values{"name": {""}}))
	}
	from, err := r.ws.Policy().SavedServer(r.query("from"))
	if c := r.configuredByName(r.query("from")); c != nil && r.query("saved") == "" {
		from, err = c.Server, nil
	}
	if err != nil {
		return err
	}
	d := from.Definition()
	d.Name = serverlist.FreeName(serverlist.NameFrom(d.Name)+"-copy", r.takenNames())
	if !from.Saved {
		d.Notes = append([]string{"This is a copy. " + from.File + " stays as it is."}, d.Notes...)
	}
	return r.showServerForm(joinServerForms(serverFields(d)))
}

// newServerFromConnection shows the form with a connection's typed target.
func (r *request) newServerFromConnection() error {
	status := r.conn.Status()
	p := status.Reached()
	if r.conn.Source != transcript.Live || p.Target.Name != "" || p.Demo != "" {
		return errors.New("only a connection to a URL or a command that you typed can be saved as a server")
	}
	d := p.Definition(strings.ToLower(status.Label))
	if status.Label == status.Endpoint {
		d.Name = serverlist.GuessName(p.Target)
	}
	d.Name = serverlist.FreeName(d.Name, r.takenNames())
	if p.Insecure || p.CACert+p.ClientCert+p.Revision != "" || len(p.Answers)+len(p.Roots)+len(p.Without) > 0 {
		d.Notes = append(d.Notes, "The connection's other choices, such as its revision, TLS and roots, are not part of a saved server.")
	}
	fields := serverFields(d)
	marks := slices.DeleteFunc(slices.Concat(p.SecretNames, p.SecretValues), func(mark string) bool { return mark == redact.Masked })
	fields.Set("secrets", strings.Join(marks, "\n"))
	r.conn = nil
	return r.showServerForm(joinServerForms(fields))
}

func (r *request) editServer() error {
	s, err := r.ws.Policy().SavedServer(r.query("name"))
	if err != nil {
		return err
	}
	fields := serverFields(s.Definition())
	fields.Set("replaces", s.Name)
	fields.Set("revision", s.Revision())
	return r.showServerForm(joinServerForms(fields))
}

func (r *request) readSnippet() error { return r.pasteServers(r.field("snippet")) }

// pasteServers leads to the form, filled in from a snippet. It saves nothing.
func (r *request) pasteServers(text string) error {
	snippet, err := serverlist.ParseSnippet(text)
	if err != nil {
		r.req.PostForm = url.Values{"snippet": {text}}
		return r.report(r.link("/servers"), fmt.Errorf("the text cannot be read: %w", err), "")
	}
	taken := r.takenNames()
	var all []url.Values
	var chosen []string
	for i, offered := range snippet.Servers {
		d := offered.Definition
		if !offered.Alternative {
			chosen = append(chosen, strconv.Itoa(i))
		}
		if free := serverlist.FreeName(d.Name, taken); free != d.Name {
			d.Name, d.Notes = free, append(d.Notes, fmt.Sprintf("A server is already named %q, so this one is %q.", d.Name, free))
		}
		all, taken = append(all, serverFields(d)), append(taken, d.Name)
	}
	values := joinServerForms(all...)
	values["skipped"], values[views.ChosenServerField] = snippet.Skipped, chosen
	return r.redirect(r.link("/servers/new", "draft", r.ws.Drafts.Add(workspace.Draft{Values: values})))
}

func (r *request) saveServers() error {
	changes, err := r.readServers()
	if err == nil {
		err = r.ws.SaveServers(r.ctx, changes)
	}
	if stale, ok := errors.AsType[*serverlist.StaleError](err); ok {
		err = r.offerToOverwrite(stale)
	}
	if err != nil {
		return r.report(r.link("/servers/new"), fmt.Errorf("nothing was saved: %w", err), "")
	}
	var names, notes []string
	for _, c := range changes {
		names = append(names, c.Name)
		for _, note := range c.Notes {
			if len(changes) > 1 {
				note = c.Name + ": " + note
			}
			notes = append(notes, note)
		}
	}
	draft := workspace.Draft{Notice: "Saved " + english.OxfordWordSeries(names, "and") + ".", Values: url.Values{"note": notes, "saved": names}}
	return r.redirect(r.link("/servers", "draft", r.ws.Drafts.Add(draft)))
}

func (r *request) readServers() ([]connect.ServerChange, error) {
	var changes []connect.ServerChange
	count := views.ServerForm{Values: r.req.PostForm}.Len()
	for i := range count {
		if count > 1 && !slices.Contains(r.req.PostForm[views.ChosenServerField], strconv.Itoa(i)) {
			continue
		}
		c, err := r.readServer(i)
		if err != nil && count > 1 {
			err = fmt.Errorf("server %d, %q: %w", i+1, r.field(views.ServerField(i, "name")), err)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	if changes == nil {
		return nil, errors.New("no server is chosen")
	}
	return changes, nil
}

// offerToOverwrite changes the form that goes back to the user, so that sending it again succeeds.
func (r *request) offerToOverwrite(stale *serverlist.StaleError) error {
	r.req.PostForm.Set(views.ServerField(0, "revision"), stale.Revision)
	if stale.Revision == "" {
		r.req.PostForm.Del(views.ServerField(0, "replaces"))
		return fmt.Errorf("%w. Save again to add it anew", stale)
	}
	return fmt.Errorf("%w. Save again to replace that change with yours", stale)
}
