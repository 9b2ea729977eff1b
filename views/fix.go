package views

import (
	"strings"
	"sync"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
)

// flagsInConsole has what stands for a flag of the commands in the console. Of two that begin alike, the longer comes first.
var flagsInConsole = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		"--ca-cert", "the field “Private CA”",
		"--insecure", "“Do not check” under “TLS”",
		"--client-cert and --client-key", "the fields “Client certificate” and “Its key”",
		"--timeout", "the time-outs in Settings",
		"--answer (cap-set in the REPL)", "the field “Fixed answers”",
		"--answer, or cap-set in the REPL", "the field “Fixed answers”",
		", or add --yes", "",
		"--hang-after", "“Time for a call”",
		"--runs", "“Cases for each tool”",
		"the transcript or --har", "the transcript",
		"--client-credentials", "the box “Client credentials”",
		"--client-auth", "the field “Authentication at the token endpoint”",
		"--client-metadata-url", "the field “Client metadata document”",
		"--client-id", "the field “Client id”",
		"--client-secret", "the field “Client secret”",
		"--assertion-audience", "the field “Assertion audience”",
		"--key-id", "the field “Key id”",
		"--cert-thumbprint", "the field “Certificate thumbprint”",
		"--redirect", "the field “Redirect host and port”",
		"--resource-metadata", "the field “Protected-resource metadata”",
		"--scope", "the field “Scope”",
		"--param", "the field “Extra parameters”:",
		"--no-resource", "the box “Leave out the resource parameter”",
		"--assume-pkce", "the box “Go on although PKCE is not advertised”",
	)
})

// inConsole words advice of ours for the console: it names fields where the terminal's names flags.
func inConsole(advice string) string { return flagsInConsole().Replace(advice) }

// adviceOf is inConsole for the fix or a note of a finding. The doctor's own name no flag of ours, and may name one of the server's.
func adviceOf(f finding.Finding, advice string) string {
	if doctor.Owns(f.Code) {
		return advice
	}
	return inConsole(advice)
}

// advisesReconnect reports whether advice of ours tells the user to connect again.
func advisesReconnect(advice string) bool {
	advice = strings.ToLower(advice)
	return strings.Contains(advice, "reconnect.") || strings.Contains(advice, "reconnect first") || strings.Contains(advice, "connect again.")
}

// remedyField is the field of the connect form in which a choice is made.
type remedyField struct{ id, label string }

func fieldFor(choice finding.Choice) remedyField {
	return map[finding.Choice]remedyField{
		finding.ChooseURL:        {"target", "Change the URL"},
		finding.ChooseCommand:    {"target", "Change the command"},
		finding.ChooseFolder:     {"cwd", "Set the working folder"},
		finding.ChooseVariable:   {"env", "Set the variable"},
		finding.ChooseHeader:     {"headers", "Set the header"},
		finding.ChooseTransport:  {"transport", "Choose the transport"},
		finding.ChooseRevision:   {"protocol", "Choose the revision"},
		finding.ChooseCA:         {"ca_cert", "Trust a private CA"},
		finding.ChooseClientCert: {"client_cert", "Give a client certificate"},
	}[choice]
}

// remedyButton returns the words on the button that applies a remedy.
func remedyButton(r finding.Remedy) string {
	verb := map[finding.Choice]string{finding.ChooseURL: "Connect to ", finding.ChooseCommand: "Start ", finding.ChooseFolder: "Start it in ",
		finding.ChooseVariable: "Start it with ", finding.ChooseHeader: "Connect with ", finding.ChooseTransport: "Connect with the transport ",
		finding.ChooseRevision: "Connect with the revision "}[r.Choice]
	return verb + clip(r.Value, 300)
}

// lineStart returns the start of the line that a remedy adds to its field, or "".
func lineStart(r finding.Remedy) string {
	separator := map[finding.Choice]string{finding.ChooseVariable: "=", finding.ChooseHeader: ": "}[r.Choice]
	if r.Value == "" || separator == "" || strings.ContainsAny(r.Value, "=:") {
		return ""
	}
	return r.Value + separator
}
