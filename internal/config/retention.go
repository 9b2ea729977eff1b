package config

import (
	"fmt"
	"strings"
)

// The keys whose values decide what is deleted from the store.
const (
	storeAge   = "limits.store_age"
	storeBytes = "limits.store_bytes"
)

// Retention returns the limits on the store, each as "key: value".
func (s Settings) Retention() []string {
	return []string{storeAge + ": " + FormatDuration(s.Limits.StoreAge), storeBytes + ": " + formatSize(s.Limits.StoreBytes)}
}

// RequireUnits returns an *Error if a change gives a limit on the store as a bare number. A file reads that
// as seconds or bytes, but a person who types 60 often means days, and would lose the transcript.
func RequireUnits(changes map[string]string) error {
	for _, k := range []struct{ name, examples string }{
		{storeAge, "%[1]sd for days, %[1]sh for hours or %[1]ss for seconds"},
		{storeBytes, "%[1]sGiB, %[1]sMiB or %[1]sB"},
	} {
		text := strings.TrimSpace(changes[k.name])
		if _, unit, isNumber := cutNumber(text); isNumber && unit == "" {
			return &Error{Key: k.name, Err: fmt.Errorf("%[1]s needs a unit: write "+k.examples, text)}
		}
	}
	return nil
}
