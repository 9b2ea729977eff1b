package main

import (
	"fmt"
	"os"
	"strings"

	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/recording"
)

const fromUsage = "if the file has several servers, use the one with this `TEXT` in its URL or command line"

// readRecording reads a HAR file, and says on stderr what is wrong with it or left out.
func (a *app) readRecording(path, from string) (*recording.Recording, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := har.NewReader(file, settings.Limits)
	recorded, err := recording.Read(reader.Entries(), from)
	a.warn(reader.Summary().Warnings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(recorded.Others) > 0 && from == "" {
		a.notes().Warn("%s holds several servers. This uses %s; --from chooses another: %s", path, recorded.Server, strings.Join(recorded.Others, ", "))
	}
	return recorded, nil
}
