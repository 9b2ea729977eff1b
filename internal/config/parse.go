package config

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
