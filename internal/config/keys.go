package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/target"
	"mcpscope/internal/wire/revision"
)

type trait uint8

const (
	guarded  trait = 1 << iota // a file found in the current folder may not set it
	editable                   // the Settings page may save it
	secret
	isPath // in a file, relative to that file
)

// key is one setting. Every source gives its value as text.
type key struct {
	name, help string
	traits     trait
	set        func(*Settings, string) error
	get        func(*Settings) string
}

func (k key) is(t trait) bool { return k.traits&t != 0 }

func (k key) variable() string {
	return "MCPSCOPE_" + strings.ToUpper(strings.ReplaceAll(k.name, ".", "_"))
}

type codec[T any] struct {
	parse  func(string) (T, error)
	format func(T) string
}

func define[T any](name string, traits trait, c codec[T], field func(*Settings) *T, help string) key {
	return key{
		name: name, help: help, traits: traits,
		get: func(s *Settings) string { return c.format(*field(s)) },
		set: func(s *Settings, text string) error {
			value, err := c.parse(strings.TrimSpace(text))
			if err == nil {
				*field(s) = value
			}
			return err
		},
	}
}

func text(parse func(string) (string, error)) codec[string] {
	return codec[string]{parse, func(s string) string { return s }}
}

// orAuto is text for a setting whose empty value is spelled "auto".
func orAuto(parse func(string) (string, error)) codec[string] {
	return codec[string]{parse, func(s string) string { return cmp.Or(s, "auto") }}
}

func count(least, most int) codec[int] {
	return codec[int]{func(text string) (int, error) {
		n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}, strconv.Itoa}
}

var keys = sync.OnceValue(func() []key {
	var (
		path     = text(parsePath)
		flag     = codec[bool]{parseBool, strconv.FormatBool}
		size     = codec[int64]{ParseSize, formatSize}
		duration = codec[time.Duration]{ParseDuration, FormatDuration}
		headers  = codec[http.Header]{target.ParseHeaders, formatHeaders}
		hosts    = codec[[]string]{parseHosts, func(hosts []string) string { return strings.Join(hosts, ", ") }}
		names    = codec[[]string]{parseNames, hosts.format}
		level    = codec[slog.Level]{parseLevel, func(l slog.Level) string { return strings.ToLower(l.String()) }}
	)
	const many = 1_000_000_000
	type S = Settings
	return []key{
		define("server_url", editable, text(target.ParseURL), func(s *S) *string { return &s.ServerURL }, "The server that the connect page offers first"),
		define("protocol_version", editable, orAuto(revision.Pin), func(s *S) *string { return &s.ProtocolVersion }, "The MCP revision to speak, or auto"),
		define("transport", 0, orAuto(target.ParseTransport), func(s *S) *string { return &s.Transport }, "auto, http, sse or stdio"),
		define("headers", editable|secret, headers, func(s *S) *http.Header { return &s.Headers }, "Headers for the origin of server_url, and no other"),
		define("verify_tls", editable|guarded, flag, func(s *S) *bool { return &s.VerifyTLS }, "Check the certificate at the origin of server_url"),
		define("ca_cert", editable|guarded|isPath, path, func(s *S) *string { return &s.CACert }, "A PEM file of further certificate authorities to trust"),
		define("client_cert", guarded|isPath, path, func(s *S) *string { return &s.ClientCert }, "A PEM certificate for mutual TLS"),
		define("client_key", guarded|isPath, path, func(s *S) *string { return &s.ClientKey }, "The PEM key of client_cert"),
		define("secret_names", editable, names, func(s *S) *[]string { return &s.SecretNames }, "Further headers, variables, flags and parameters whose values are masked"),
		define("listen", guarded, text(parseListen), func(s *S) *string { return &s.Listen }, "The console's address"),
		define("public_url", guarded, text(parsePublicURL), func(s *S) *string { return &s.PublicURL }, "The URL at which other people open the console"),
		define("apps_url", guarded, text(parseAppsURL), func(s *S) *string { return &s.AppsURL }, "A second public origin, on which a shared console runs MCP Apps"),
		define("allow_hosts", guarded, hosts, func(s *S) *[]string { return &s.AllowHosts }, "Private names and CIDRs that a shared console may reach"),
		define("token", guarded|secret, text(parseToken), func(s *S) *string { return &s.Token }, "The console's access token, in place of a random one"),
		define("data_dir", guarded|isPath, path, func(s *S) *string { return &s.DataDir }, "The folder for all that mcpscope keeps"),
		define("share_taps", guarded, flag, func(s *S) *bool { return &s.ShareTaps }, "Show tapped traffic to the visitors of a shared console"),
		define("share_run_calls", guarded, count(0, many), func(s *S) *int { return &s.ShareRunCalls }, "Calls in one load test or fuzz run of a shared console's visitor; 0 keeps both off"),
		define("log_level", 0, level, func(s *S) *slog.Level { return &s.LogLevel }, "debug, info, warn or error, for mcpscope's own log"),

		define("limits.message_bytes", editable, size, func(s *S) *int64 { return &s.Limits.MessageBytes }, "One message or event, after decompression"),
		define("limits.json_depth", editable, count(1, 10_000), func(s *S) *int { return &s.Limits.JSONDepth }, "Nesting of JSON"),
		define("limits.list_pages", editable, count(1, many), func(s *S) *int { return &s.Limits.ListPages }, "Pages in one list"),
		define("limits.list_items", editable, count(1, many), func(s *S) *int { return &s.Limits.ListItems }, "Tools, resources or prompts in one list"),
		define("limits.metadata_bytes", editable, size, func(s *S) *int64 { return &s.Limits.MetadataBytes }, "One OAuth document"),
		define("limits.redirects", editable, count(0, many), func(s *S) *int { return &s.Limits.Redirects }, "Redirects of one request"),
		define("limits.validation_time", editable, duration, func(s *S) *time.Duration { return &s.Limits.Validation }, "One schema validation"),
		define("limits.import_bytes", editable, size, func(s *S) *int64 { return &s.Limits.ImportBytes }, "One imported HAR file"),
		// A small value in an untrusted file would delete the user's transcripts.
		define("limits.store_bytes", editable|guarded, size, func(s *S) *int64 { return &s.Limits.StoreBytes }, "All stored transcripts"),
		define("limits.store_age", editable|guarded, duration, func(s *S) *time.Duration { return &s.Limits.StoreAge }, "How long a transcript is kept"),
		define("limits.request_timeout", editable, duration, func(s *S) *time.Duration { return &s.Limits.RequestTimeout }, "How long a request waits for a reply or progress"),
		define("limits.request_maximum", editable, duration, func(s *S) *time.Duration { return &s.Limits.RequestMaximum }, "How far progress can extend a request"),
		define("limits.start_timeout", editable, duration, func(s *S) *time.Duration { return &s.Limits.StartTimeout }, "The wait for a process's first answer"),
		define("limits.question_timeout", editable, duration, func(s *S) *time.Duration { return &s.Limits.QuestionTimeout }, "The wait for your answer to a server's question"),
		define("limits.input_rounds", editable, count(1, many), func(s *S) *int { return &s.Limits.InputRounds }, "Questions from the server in one call"),
		define("limits.resumptions", editable, count(0, many), func(s *S) *int { return &s.Limits.Resumptions }, "Times in a row that a silent stream is reopened"),
		define("limits.connections", editable, count(1, many), func(s *S) *int { return &s.Limits.Connections }, "Open connections in one browser"),
		define("limits.idle_life", editable, duration, func(s *S) *time.Duration { return &s.Limits.IdleLife }, "How long a connection stays open with no open tab, call or command"),
		define("limits.app_bytes", editable, size, func(s *S) *int64 { return &s.Limits.AppBytes }, "The HTML of one MCP App"),
		define("limits.app_message_bytes", editable, size, func(s *S) *int64 { return &s.Limits.AppMessageBytes }, "One message from an app"),
		define("limits.app_rate", editable, count(1, 100_000), func(s *S) *int { return &s.Limits.AppRate }, "An app's messages in a second, on average"),
	}
})

func findKey(name string) (key, bool) {
	if i := slices.IndexFunc(keys(), func(k key) bool { return k.name == name }); i >= 0 {
		return keys()[i], true
	}
	return key{}, false
}

// keyNames returns every key that a file may hold.
func keyNames() []string {
	names := []string{"servers", "limits", "version"}
	for _, k := range keys() {
		names = append(names, k.name)
	}
	return names
}
