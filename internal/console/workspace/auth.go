package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/transcript"
)

// authState is what a connection remembers about authorization. Connection.mu guards it.
type authState struct {
	diagnosis *Diagnosis
	link      *link         // for which the diagnosis was made
	refusal   *oauth.Answer // that it knew of
	stale     bool          // the token has changed since
	choices   *signin.Choices
	fault     *finding.Finding // that ended the last sign-in
}

// Diagnosis is a connection's OAuth chain at one moment.
type Diagnosis struct {
	*oauth.Diagnosis
	At   time.Time
	Took time.Duration
	// Before is the report of the run before, or nil.
	Before *finding.Report
}

// FaultChange is a warning or failure that has come or gone.
type FaultChange struct {
	finding.Finding
	Gone bool
}

// Changes compares the faults with those of the run before.
func (d *Diagnosis) Changes() []FaultChange {
	if d.Before == nil {
		return nil
	}
	var changes []FaultChange
	compare := func(these, those *finding.Report, gone bool) {
		for _, f := range these.Findings {
			if f.Faulty() && !holds(those, f) {
				changes = append(changes, FaultChange{f, gone})
			}
		}
	}
	compare(d.Before, d.Report, true)
	compare(d.Report, d.Before, false)
	return changes
}

func holds(report *finding.Report, f finding.Finding) bool {
	return slices.ContainsFunc(report.Findings, func(other finding.Finding) bool {
		return other.Code == f.Code && other.Status == f.Status && other.Subject == f.Subject
	})
}

// account returns a connection of its own for an OAuth action. Close it after use.
func (c *Connection) account() (*signin.Account, *connect.Connection, error) {
	conn, err := c.Prepare()
	if err != nil {
		return nil, nil, err
	}
	if conn.Account() == nil {
		return nil, nil, connect.ErrNoOAuth
	}
	return conn.Account(), conn, nil
}

// Refusal returns the last 401 or 403 that the open connection could not get past, or nil.
func (c *Connection) Refusal() *oauth.Answer {
	if account := c.linkAccount(); account != nil {
		return account.Refusal()
	}
	return nil
}

func (c *Connection) linkAccount() *signin.Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	return c.link.conn.Account()
}

// Grant returns this browser's token for the connection's server, or nil.
func (c *Connection) Grant() (*signin.Grant, error) {
	if account := c.linkAccount(); account != nil {
		return account.Grant()
	}
	account, client, err := c.account()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return account.Grant()
}

// Diagnosis returns the last diagnosis. It makes one if there is none, or if the connection has
// been made anew or met another refusal since. For a recording it sends nothing, and is nil if
// that holds no refusal.
func (c *Connection) Diagnosis(ctx context.Context) (*Diagnosis, error) {
	// A page's live regions load it again, and must not each start a run.
	c.diagnosing.Lock()
	defer c.diagnosing.Unlock()
	refusal := c.Refusal()
	c.mu.Lock()
	last, current := c.auth.diagnosis, !c.auth.stale && c.auth.link == c.link && c.auth.refusal == refusal
	c.mu.Unlock()
	if last != nil && current {
		return last, nil
	}
	return c.diagnose(ctx, "", false)
}

// Diagnose walks the chain again. With a redirect URI, it also tries to register a client for that.
func (c *Connection) Diagnose(ctx context.Context, registerAt string) (*Diagnosis, error) {
	return c.diagnose(ctx, registerAt, true)
}

func (c *Connection) diagnose(ctx context.Context, registerAt string, asked bool) (*Diagnosis, error) {
	if c.Source != transcript.Live {
		return c.diagnoseRecording(ctx)
	}
	account, client, err := c.account()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	d, refusal := &Diagnosis{At: time.Now()}, c.Refusal()
	d.Diagnosis = account.Examine(ctx, oauth.Options{Refusal: refusal, Register: registerAt != "", RedirectURI: registerAt})
	d.Took = time.Since(d.At)
	// The findings link to the exchanges.
	if _ = c.ws.Store.Flush(ctx); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.auth.fault; f != nil && !holds(d.Report, *f) {
		oauth.Extend(d.Report, *f)
	}
	if last := c.auth.diagnosis; last != nil {
		// An open page can start a run in the middle of a reconnect. The user may never have seen
		// that one, so a run of our own that finds the same keeps what it had to tell.
		if d.Before = last.Report; !asked && len(d.Changes()) == 0 {
			d.Before = last.Before
		}
	}
	c.auth = authState{diagnosis: d, link: c.link, refusal: refusal, choices: c.auth.choices}
	return d, nil
}

// maxRecorded bounds the entries of a recording that a diagnosis reads, from its start.
const maxRecorded = 2000

func (c *Connection) diagnoseRecording(ctx context.Context) (*Diagnosis, error) {
	filter := c.ws.Filter()
	filter.Connection = c.ID
	var entries []*transcript.Entry
	for e, err := range c.ws.Store.Entries(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if e.Events = nil; e.Method != "" && e.Response != nil {
			// Of an MCP response only the status and the header count, and the body may be huge.
			e.Response.Body = nil
		}
		if entries = append(entries, e); len(entries) == maxRecorded {
			break
		}
	}
	report := oauth.DiagnoseRecorded(entries)
	if report == nil {
		return nil, nil
	}
	return &Diagnosis{Diagnosis: &oauth.Diagnosis{Report: report}, At: time.Now()}, nil
}

// afterAuth notes how an action on the token ended. A fault shows in the next diagnosis, which is
// then due; any other error is returned.
func (c *Connection) afterAuth(err error) error {
	fault, isFault := errors.AsType[*oauth.Fault](err)
	if err != nil && !isFault {
		return err
	}
	if account := c.linkAccount(); account != nil && err == nil {
		account.Reset()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.state == Open {
		for _, k := range c.link.lists {
			if transport.KindOf(k.err) == transport.Unauthorized {
				k.want()
			}
		}
	}
	if c.auth.stale, c.auth.fault = true, nil; isFault {
		c.auth.fault = &fault.Finding
	}
	return err
}

// RenewToken gets a new token now.
func (c *Connection) RenewToken(ctx context.Context) error {
	account, client, err := c.account()
	if err != nil {
		return err
	}
	defer client.Close()
	return c.afterAuth(account.Renew(ctx))
}

// ForgetToken revokes and deletes the token, and says what became of it.
func (c *Connection) ForgetToken(ctx context.Context) (outcome string, err error) {
	account, client, err := c.account()
	if err != nil {
		return "", err
	}
	defer client.Close()
	outcome, err = account.Forget(ctx)
	return outcome, c.afterAuth(err)
}
