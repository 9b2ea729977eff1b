package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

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
		unit := timeUnit(rest[:len(rest)-len(next)])
		total, ok, rest = total+n*float64(unit), ok && unit > 0, strings.TrimSpace(next)
	}
	if !ok || total < float64(time.Millisecond) || total > float64(100*365*day) {
		return 0, fmt.Errorf("%q is not a time from 1ms to 100 years, such as 30 (seconds), 2m or 30d", text)
	}
	return time.Duration(total).Round(time.Millisecond), nil
}

func timeUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

func formatDuration(d time.Duration) string {
	for _, name := range []string{"d", "h", "m", "s"} {
		if unit := timeUnit(name); d%unit == 0 {
			return fmt.Sprintf("%d%s", int64(d/unit), name)
		}
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}
