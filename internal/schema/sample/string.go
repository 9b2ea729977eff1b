package sample

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/wire/rawjson"
)

const (
	plainText = "x"
	longText  = 300    // past a file name and a column of 255
	hugeText  = 70_000 // past a line buffer of 64 KiB
)

// edgeTexts hold no character with which a shell starts a command or writes a file, and no part of a path.
func edgeTexts() []string {
	return []string{"", "é東京🙂", " ", strings.Repeat(plainText, longText), "x\nx", `x'x"x\x`, "12", " X x ", "x\x00x", "%zz([{", "e\u0301\u05d0\u200d",
		strings.Repeat(plainText, hugeText)}
}

// formatTexts returns values at the edges of a format that is no address, an ordinary one first.
func formatTexts(format string) []string {
	switch format {
	case "date":
		return []string{"2026-01-15", "2024-02-29", "0001-01-01", "9999-12-31", "1969-12-31", "2026-02-30"}
	case "date-time":
		return []string{"2026-01-15T12:00:00Z", "2026-01-15T12:00:00.000Z", "2024-02-29T23:59:59+14:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z",
			"1969-12-31T23:59:59.999999999-12:00", "2026-02-30T12:00:00Z"}
	case "time":
		return []string{"12:00:00Z", "00:00:00Z", "23:59:59.999+14:00", "25:00:00Z"}
	case "duration":
		return []string{"PT1S", "PT0S", "P1W", "P1Y2M3DT4H5M6S"}
	case "uuid":
		return []string{"00000000-0000-4000-8000-000000000001", "00000000-0000-0000-0000-000000000000", "ABCDEF00-0000-4000-A000-00000000000F"}
	case "json-pointer":
		return []string{"/" + reservedHost}
	case "relative-json-pointer":
		return []string{"0"}
	case "byte", "base64":
		return []string{"eA==", "/w=="}
	}
	return nil
}

func (g *Generator) strings(c *choice) []rawjson.Value {
	least, most := c.counts("Length")
	texts := addressTexts(c.address())
	if texts == nil {
		format := formatTexts(c.node.Keywords["format"].Text())
		texts = slices.Concat(c.examples(), format, []string{plainText, repeat(plainText, max(least, 1))})
		// The bounds come before the other edges, of which only the first few that are invalid are sent.
		texts = append(texts, repeat(plainText, least-1), repeat(plainText, most), repeat(plainText, most+1), repeat("🙂", most), repeat("é", least))
		for _, text := range edgeTexts() {
			texts = append(texts, text, fitLength(text, least, most))
		}
	}
	if pattern := c.node.Keywords["pattern"]; pattern.IsString() {
		texts = append(texts, g.patternTexts(c, pattern.Text())...)
	}
	values := make([]rawjson.Value, len(texts))
	for i, text := range texts {
		values[i] = rawjson.String(text)
	}
	// The first valid value is the plain one, which should not be an edge.
	values = distinct(values)
	ordinary := slices.IndexFunc(values, func(v rawjson.Value) bool { return isOrdinary(v.Text()) && g.fits(c, v) })
	if ordinary > 0 {
		values = slices.Concat(values[ordinary:ordinary+1], values[:ordinary], values[ordinary+1:])
	}
	return values
}

func isOrdinary(text string) bool {
	return text != "" && len(text) < longText && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`'%`, r) })
}

// repeat returns "" for a count that is negative or too large to send.
func repeat(text string, count int) string {
	if count < 0 || count*len(text) > maxValueBytes/2 {
		return ""
	}
	return strings.Repeat(text, count)
}

// fitLength fills or cuts a text, so that its characters are tried within the bounds too.
func fitLength(text string, least, most int) string {
	length := utf8.RuneCountInString(text)
	if most >= 0 && length > most {
		return string([]rune(text)[:most])
	}
	return text + repeat(plainText, least-length)
}

// patternTexts returns harmless texts that match a choice's pattern, and some that nearly do.
func (g *Generator) patternTexts(c *choice, pattern string) (texts []string) {
	const wanted = 8
	least, most := c.counts("Length")
	candidates := slices.Concat([]string{g.reader.Example(c.node)}, matching(pattern, least, most),
		[]string{reservedURL, "http://" + reservedHost, reservedHost, "x@" + reservedHost, "/" + reservedHost, "192.0.2.1", "192.0.2.0/24"})
	for _, text := range candidates {
		if len(texts) < wanted && text != "" && c.mayHold(text) && !slices.Contains(texts, text) && g.fits(c, rawjson.String(text)) {
			texts = append(texts, text)
		}
	}
	if len(texts) > 0 && c.mayHold(texts[0]+"é") {
		texts = append(texts, texts[0]+"é")
	}
	return texts
}
