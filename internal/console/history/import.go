package history

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/system/memory"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

// File is what was noted of a HAR file as it was opened.
type File struct {
	Version  int      `json:"version"`
	Creator  string   `json:"creator"`
	MCP      int      `json:"mcp"`
	OAuth    int      `json:"oauth"`
	Warnings []string `json:"warnings"`
}

const (
	fileVersion = 1
	// MaxLabel is the longest label of a connection.
	MaxLabel = 80
)

// Import stores a HAR file as a recording of this browser's, with the rules run over it, and returns
// its id. It sends nothing. With an error, nothing is kept.
func (h *History) Import(ctx context.Context, name string, in io.Reader, limits limit.Limits) (string, error) {
	defer memory.Release()
	reader := har.NewReader(in, limits)
	reader.Secrets().AddAll(h.Secrets())
	entries := func(yield func(*transcript.Entry, error) bool) {
		for e, err := range reader.Entries() {
			if !yield(e, err) || err != nil {
				return
			}
		}
		if reader.Summary().Entries == 0 {
			yield(nil, errors.New("the file has no entries. A browser records only while its network panel is open"))
		}
	}
	review := transcript.NewReview(transcript.RecorderOptions{Inspector: conformance.NewInspector(), Limits: limits, Secrets: reader.Secrets()})
	record, _, err := h.store.Import(ctx, store.Connection{Owner: h.scope.Owner, Label: limit.Text(name, MaxLabel)}, entries, review)
	if err != nil {
		return "", err
	}
	defer h.feed.Changed(feed.Transcript)
	s := reader.Summary()
	record.Spec, _ = json.Marshal(File{fileVersion, s.Creator, s.MCP, s.OAuth, s.Warnings})
	// The store has noted the first server's endpoint, which must not stand for the others.
	if servers, _ := h.Traffic(record.ID).Servers(ctx); len(servers) > 1 {
		record.Endpoint = strconv.Itoa(len(servers)) + " servers"
	}
	h.PutConnection(record)
	return record.ID, nil
}

// FileOf returns nil for a record that was not imported from a file, and for notes that a newer version wrote.
func FileOf(record store.Connection) *File {
	var f File
	if record.Source != transcript.Import || json.Unmarshal(record.Spec, &f) != nil || f.Version > fileVersion {
		return nil
	}
	return &f
}
