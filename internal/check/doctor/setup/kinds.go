// Package setup names the root causes in the clients' own config files, and starts a process as a client would.
package setup

import "mcpscope/internal/check/doctor/cause"

func inConfig(code, title, fix string) cause.Kind {
	return cause.Kind{Code: code, Step: cause.Config, Title: title, Fix: fix, Spec: cause.Spec + "basic/transports"}
}

func warning(k cause.Kind) cause.Kind {
	k.Warning = true
	return k
}

var (
	fileUnreadable = inConfig("config-unreadable", "The client cannot read its config file, so it has none of the servers in it.", "Correct the file at that place.")
	misplaced      = inConfig("entry-misplaced", "The entry is in a place where the client does not look.", "Move it.")
	noEntries      = warning(inConfig("no-entries", "No server was found, so nothing was checked.", "Add the server to the file. If you have, check that it is the right file, and that it was saved."))
	nameRepeated   = inConfig("name-repeated", "A name is used twice, so one of its entries is lost.", "Rename or remove one of them.")
	nameHidden     = warning(inConfig("name-hidden", "An entry is hidden by another of the same name.", "Rename or remove one of them."))
	entryInvalid   = inConfig("entry-invalid", "The entry does not have the form that the client reads.", "Correct it.")
	typeMissing    = inConfig("type-missing", `The entry has a URL and no "type", so the client takes it for a command.`, `Add "type": "http".`)
	urlNotRead     = inConfig("url-not-supported", "This client's config file is only for servers that it starts.",
		`Add the URL as a custom connector in the client's settings. Or start a bridge: "command": "npx", "args": ["-y", "mcp-remote", URL].`)
	keyIgnored     = warning(inConfig("key-ignored", "The client ignores a key of the entry.", "Remove it, or use the key that the client reads."))
	notSubstituted = inConfig("variable-not-substituted", "The client does not substitute this variable, and passes its name on as text.", "Write the value itself.")
	variableUnset  = warning(inConfig("variable-unset-here", "The entry uses a variable that is not set in this shell.", "Set it where the client is started, or give it a default."))
	exampleValue   = warning(inConfig("example-value", "The entry still has a value from an example.", "Put in your own."))

	needsShell = cause.Kind{Code: "needs-your-shell", Step: cause.Start, Title: "The server works only with what your shell gives it.",
		Fix: `Set that in the server's entry.`, Spec: cause.Spec + "basic/transports/stdio"}
)

// Kinds returns the kinds of root cause that this package adds to those of package local.
func Kinds() []cause.Kind {
	return []cause.Kind{fileUnreadable, misplaced, noEntries, nameRepeated, nameHidden, entryInvalid, typeMissing, urlNotRead, keyIgnored,
		notSubstituted, variableUnset, exampleValue, needsShell}
}
