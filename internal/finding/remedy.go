package finding

import (
	"cmp"
	"strings"

	"mcpscope/internal/target"
)

// Choice is something that the user chooses when connecting or signing in.
type Choice string

// The choices that a Remedy can name.
const (
	ChooseURL        Choice = "url"
	ChooseCommand    Choice = "command" // the whole command line
	ChooseFolder     Choice = "folder"
	ChooseVariable   Choice = "variable" // the Value is a name, or NAME=VALUE
	ChooseHeader     Choice = "header"   // the Value is a name, or "Name: value"
	ChooseTransport  Choice = "transport"
	ChooseRevision   Choice = "revision"
	ChooseCA         Choice = "ca-cert"
	ChooseClientCert Choice = "client-cert"
	ChooseTimeout    Choice = "timeout"
	ChooseSignIn     Choice = "sign-in"
)

// Remedy is the part of a fix that the user can apply in mcpscope. Each face shows it in its own way: the
// terminal as a flag, and the console as a button or a link to the field.
type Remedy struct {
	Choice Choice `json:"choice"`
	Value  string `json:"value,omitempty"` // empty if only the user knows it
}

// Flag returns the remedy as a flag of the commands, or "" if they have none for it.
func (r Remedy) Flag() string {
	value := target.ShellQuote(r.Value)
	switch r.Choice {
	case ChooseURL, ChooseCommand, ChooseTransport:
		if r.Value != "" {
			return "--" + string(r.Choice) + " " + value
		}
	case ChooseRevision:
		return "--protocol " + cmp.Or(r.Value, "auto")
	case ChooseVariable:
		if !strings.Contains(r.Value, "=") {
			value = target.ShellQuote(cmp.Or(r.Value, "NAME") + "=VALUE")
		}
		return "-e " + value
	case ChooseHeader:
		if !strings.Contains(r.Value, ":") {
			value = target.ShellQuote(cmp.Or(r.Value, "Name") + ": VALUE")
		}
		return "-H " + value
	case ChooseCA:
		return "--ca-cert FILE, or --insecure to skip the check"
	case ChooseClientCert:
		return "--client-cert FILE --client-key FILE"
	case ChooseTimeout:
		return "--timeout " + cmp.Or(r.Value, "TIME")
	case ChooseSignIn:
		return "--login"
	}
	return ""
}
