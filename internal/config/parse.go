package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
)

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parsePath(text string) (string, error) { return filepath.Abs(shellwords.ExpandHome(text)) }

func parseLevel(text string) (slog.Level, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(strings.Replace(strings.ToLower(text), "warning", "warn", 1))) != nil {
		return 0, fmt.Errorf("%q is not a level: use debug, info, warn or error", text)
	}
	return level, nil
}

func parseToken(text string) (string, error) {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", errors.New("a token cannot be empty or contain spaces or control characters")
	}
	return text, nil
}

// parseListen reads host:port. A port alone stays on loopback.
func parseListen(text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || host != "" && !isHost(host) {
		return "", fmt.Errorf("%q is not a host and a port from 0 to 65535, such as 127.0.0.1:9100", text)
	}
	return address, nil
}

func parsePublicURL(text string) (string, error) {
	address, err := target.ParseURL(text)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(address)
	if err != nil || u.User != nil || strings.ContainsAny(address, "?#") {
		return "", errors.New("the URL cannot have a user, a query or a fragment")
	}
	return strings.TrimRight(address, "/"), nil
}

func parseAppsURL(text string) (string, error) {
	address, err := parsePublicURL(text)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(address)
	if err != nil || u.Path != "" || strings.ContainsAny(u.Host, "*[") {
		return "", errors.New("give one origin, such as https://apps.example.com, with no path, wildcard or IPv6 address")
	}
	return target.Origin(u), nil
}

func parseNames(text string) ([]string, error) {
	names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, name := range names {
		if strings.ContainsAny(name, ":=") {
			return nil, fmt.Errorf("name number %d has a value after it: give only names, such as X-Tenant or LICENSE", i+1)
		}
	}
	return names, nil
}

func parseHosts(text string) ([]string, error) {
	hosts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, host := range hosts {
		if _, err := netip.ParsePrefix(host); err != nil && !isHost(strings.TrimPrefix(host, "*.")) {
			return nil, fmt.Errorf("%q is not a host name, an address or a CIDR such as 10.0.0.0/8; leave out any scheme and port", host)
		}
	}
	return hosts, nil
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	})
}

func formatHeaders(header http.Header) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			lines = append(lines, name+": "+value)
		}
	}
	return strings.Join(lines, "\n")
}

// cutNumber splits text into the decimal number that it starts with and the rest.
func cutNumber(text string) (n float64, rest string, ok bool) {
	rest = strings.TrimLeft(text, "0123456789._")
	n, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
	return n, rest, err == nil
}

// ParseSize reads a size above zero: plain bytes, or with a unit. KiB and K are 1024; KB is 1000.
func ParseSize(text string) (int64, error) {
	n, unit, ok := cutNumber(strings.TrimSpace(text))
	unit = strings.ToLower(strings.TrimSpace(unit))
	if len(unit) == 1 && unit != "b" {
		unit += "ib" // humanize takes K for 1000
	}
	// It gets only the unit, since it would read 1,5 as 15, and 2.01KB as 2009.
	factor, err := humanize.ParseBytes("1 " + unit)
	n *= float64(factor)
	if !ok || err != nil || factor > humanize.TiByte || n < 1 || n > 1<<60 {
		return 0, fmt.Errorf("%q is not a size above zero, such as 64MiB or 51200", text)
	}
	return int64(math.Round(n)), nil
}

// formatSize is exact, unlike limit.Bytes, because its text is saved and read again.
func formatSize(n int64) string {
	unit := ""
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return strconv.FormatInt(n, 10) + unit
}

const day = 24 * time.Hour

// ParseDuration reads a time above zero: plain seconds, or parts with units, such as 2m, 1h30m or 30d.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if _, unit, _ := cutNumber(rest); unit == "" {
		rest += "s"
	}
	total, ok := 0.0, true
	for ok && rest != "" {
		var n float64
		n, rest, ok = cutNumber(rest)
		rest = strings.TrimSpace(rest)
		next := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz")
		unit := timeUnits[rest[:len(rest)-len(next)]]
		total, ok, rest = total+n*float64(unit), ok && unit > 0, strings.TrimSpace(next)
	}
	if !ok || total < float64(time.Millisecond) || total > float64(100*365*day) {
		return 0, fmt.Errorf("%q is not a time from 1ms to 100 years, such as 30 (seconds), 2m or 30d", text)
	}
	return time.Duration(total).Round(time.Millisecond), nil
}

var timeUnits = map[string]time.Duration{
	"ms": time.Millisecond,
	"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

// FormatDuration is the reverse of ParseDuration.
func FormatDuration(d time.Duration) string {
	for _, name := range []string{"d", "h", "m", "s"} {
		if unit := timeUnits[name]; d%unit == 0 {
			return fmt.Sprintf("%d%s", int64(d/unit), name)
		}
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}
