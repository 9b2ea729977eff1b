package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"mcpscope/internal/check/conformance"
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

const fileVersion = 1

// Import stores a HAR file as a recording of this browser's, with the rules run over it, and returns
// its id. It sends nothing. With an error, nothing is kept.
func (w *Workspace) Import(ctx context.Context, name string, in io.Reader) (string, error) {
	reader := har.NewReader(in, har.Options{Limits: w.Settings().Limits})
	inspected := func(yield func(*transcript.Entry, error) bool) {
		for e, err := range reader.Entries() {
			if err == nil {
				conformance.Inspect(e)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if reader.Summary().Entries == 0 {
			yield(nil, errors.New("the file has no entries. A browser records only while its network panel is open"))
		}
	}
	record, _, err := w.Store.Import(ctx, store.Connection{Owner: w.Owner, Label: limit.Text(name, maxLabel)}, inspected)
	if err != nil {
		return "", err
	}
	defer w.Changed(Transcript | Connections)
	s := reader.Summary()
	record.Spec, _ = json.Marshal(File{fileVersion, s.Creator, s.MCP, s.OAuth, s.Warnings})
	if err := w.Store.PutConnection(context.WithoutCancel(ctx), record); err != nil {
		w.Log.Warn("the notes on an imported file were not stored", "error", err)
	}
	return record.ID, nil
}

// file returns nil for a tap, and for notes that a newer version wrote.
func (c *Connection) file() *File {
	var f File
	if c.Source != transcript.Import || json.Unmarshal(c.record.Spec, &f) != nil || f.Version > fileVersion {
		return nil
	}
	return &f
}
