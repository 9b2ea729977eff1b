package sample

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpscope/internal/wire/rawjson"
)

// No name under .invalid ever resolves (RFC 6761).
const (
	reservedHost = "fuzz.invalid"
	reservedURL  = "https://" + reservedHost + "/"
)

// address is a kind of value that names something outside the server.
type address string

const (
	urlAddress     address = "url"
	hostAddress    address = "host"
	emailAddress   address = "email"
	ipv4Address    address = "ipv4"
	ipv6Address    address = "ipv6"
	pathAddress    address = "path"
	processAddress address = "process"
)

// address tells the kind by the format, or else by the last word of the property's name. It is "" for other strings.
func (c *choice) address() address {
	word := c.node.Keywords["format"].Text()
	if formatTexts(word) != nil {
		return ""
	}
	if kind := addressNamed(word); kind != "" || len(c.words) == 0 {
		return kind
	}
	word = c.words[len(c.words)-1]
	if word == "name" && len(c.words) > 1 {
		word = c.words[len(c.words)-2]
	}
	switch kind := addressNamed(strings.TrimSuffix(word, "s")); {
	case c.readOnly || c.kind != "string" && !c.namesProcess():
		return kind
	case c.namesProcess():
		return processAddress
	case kind != "":
		return kind
	case c.named("path", "dir", "dirname", "basedir", "workdir", "directory", "folder", "root", "workspace", "repo", "repository", "src", "dst", "dest", "destination"):
		return pathAddress
	case c.named("host", "server", "address", "addr"):
		return hostAddress
	}
	return ""
}

func (c *choice) namesProcess() bool {
	return c.named("pid", "pids", "pgid", "ppid") || c.named("process") && c.named("id", "ids")
}

// absentProcesses are above the highest id of Linux, and stay so as an int32. For kill, 0 and -1 mean many processes.
func absentProcesses() []rawjson.Value {
	return []rawjson.Value{rawjson.Int(1<<22 + 1), rawjson.Int(math.MaxInt32)}
}

func addressNamed(word string) address {
	switch word {
	case "uri", "url", "iri", "uri-reference", "iri-reference", "uri-template", "endpoint", "href", "link", "webhook":
		return urlAddress
	case "hostname", "idn-hostname", "host", "domain":
		return hostAddress
	case "email", "idn-email":
		return emailAddress
	case "ipv4", "ip":
		return ipv4Address
	case "ipv6":
		return ipv6Address
	case "path", "file-path", "directory-path", "filepath", "filename", "file", "dir", "directory", "directorie", "folder", "cwd":
		return pathAddress
	}
	return ""
}

// addressTexts returns all the values for a kind of address, an ordinary one first. An empty host or path is not
// among them, since many programs take it for this machine or for the working folder.
func addressTexts(kind address) []string {
	label := strings.Repeat(plainText, 63)
	switch kind {
	case urlAddress:
		return []string{reservedURL, "", "http://" + reservedHost, "https://" + reservedHost + ":65535/x%20x?x=%C3%A9#x", reservedURL + "é東京",
			reservedURL + strings.Repeat(plainText, 3000), "https://[2001:db8::1]/", "not a URL.invalid"}
	case hostAddress:
		return []string{reservedHost, label + "." + reservedHost, "X-1." + strings.ToUpper(reservedHost), "é." + reservedHost, "not a host.invalid"}
	case emailAddress:
		return []string{"x@" + reservedHost, "", "x.x+x@" + reservedHost, label + "@" + reservedHost, "é@" + reservedHost, "@" + reservedHost}
	case ipv4Address:
		return []string{"192.0.2.1", "198.51.100.0", "203.0.113.255", reservedHost}
	case ipv6Address:
		return []string{"2001:db8::1", "2001:db8::", "2001:0DB8:FFFF:FFFF:FFFF:FFFF:FFFF:FFFF", reservedHost}
	case processAddress:
		return []string{absentProcesses()[0].String(), reservedHost}
	case pathAddress:
		return []string{reservedHost, "é東京🙂.invalid", "x x.invalid", strings.Repeat(plainText, longText) + ".invalid", "x\x00x.invalid"}
	}
	return nil
}

// mayHold reports whether a text that was made from a pattern, or cut from another, is harmless in a choice.
func (c *choice) mayHold(text string) bool {
	switch c.address() {
	case "":
		return isHarmless(text)
	case processAddress:
		return false
	case pathAddress:
		return isHarmless(text) && strings.ContainsFunc(text, unicode.IsLetter)
	}
	return isHarmless(text) && isReserved(text)
}

// hostLike finds dotted names, IPv4 addresses, and whatever stands in the place of a host.
var hostLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?://|@)(\[[^\]]*\]|[^/:?#@]*)|((?:[\pL\d-]+\.)+\pL{2,}|\d+(?:\.\d+){3}|[\da-f:]*::[\da-f:]*|(?:[\da-f]+:){7}[\da-f]+|localhost)`)
})

// isHarmless reports whether a text names no host that may exist, no path outside one folder, and has nothing that a shell acts on.
func isHarmless(text string) bool {
	rest := strings.TrimPrefix(text, "/"+reservedHost)
	isPath := strings.IndexAny(rest, `/\~.`) == 0 && rest == text || strings.Contains(rest, "..") || strings.Index(rest, `:\`) == 1 || strings.Index(rest, ":/") == 1
	if isPath || text == "%" || strings.ContainsAny(text, ";|&$<>*`") {
		return false
	}
	for _, match := range hostLike().FindAllStringSubmatch(text, -1) {
		extension := match[2][strings.LastIndexByte(match[2], '.')+1:]
		isFile := slices.Contains([]string{"txt", "json", "csv", "pdf", "png", "jpg", "yaml", "yml", "xml", "html", "log", "js", "ts"}, extension)
		if !isFile && !isReserved(match[1]+match[2]) {
			return false
		}
	}
	return true
}

// isReserved reports whether a text has a name under .invalid, or is an address for documentation (RFC 5737, RFC 3849).
func isReserved(text string) bool {
	host, _, _ := strings.Cut(strings.Trim(text, "[]"), "/")
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.Contains(strings.ToLower(text), ".invalid") && !strings.Contains(strings.ToLower(text), ".invalid.")
	}
	return slices.ContainsFunc([]string{"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32"},
		func(network string) bool { return netip.MustParsePrefix(network).Contains(ip) })
}

const maxExamples = 3

// examples returns the schema's own examples and default, as far as each is one word. They get past checks that
// the schema does not describe. Anything longer could be a path, an address or a command.
func (c *choice) examples() (texts []string) {
	if !c.readOnly || c.named("command", "cmd", "cmdline", "script", "shell", "exec", "program", "arg", "args", "sql", "server", "address", "target", "source", "destination") {
		return nil
	}
	for _, v := range append(slices.Collect(c.node.Keywords["examples"].Elements()), c.node.Keywords["default"]) {
		if len(texts) < maxExamples && isWord(v) {
			texts = append(texts, v.Text())
		}
	}
	return texts
}

func isWord(v rawjson.Value) bool {
	text := v.Text()
	other := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	return text != "" && len(text) <= 64 && text[0] != '-' && !strings.ContainsFunc(text, other) && isHarmless(text)
}
