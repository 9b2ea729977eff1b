package finding

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// FormatVersion is the version of a report's JSON form.
const FormatVersion = 1

// MarshalJSON writes entries as an array even when there are none.
func (f Finding) MarshalJSON() ([]byte, error) {
	type fields Finding
	if f.Entries == nil {
		f.Entries = []string{}
	}
	return rawjson.Marshal(fields(f))
}

type reportFields Report

type reportJSON struct {
	Version int `json:"version"`
	reportFields
	RootCause json.RawMessage `json:"rootCause,omitempty"`
}

// MarshalJSON adds the format's version and, to a diagnosis, rootCause.
func (r Report) MarshalJSON() ([]byte, error) {
	if r.Findings == nil {
		r.Findings = []Finding{}
	}
	out := reportJSON{Version: FormatVersion, reportFields: reportFields(r)}
	if r.RootCause != "" {
		out.RootCause = json.RawMessage(rawjson.String(r.RootCause))
	} else if r.Steps != nil {
		out.RootCause = json.RawMessage("null")
	}
	text, err := rawjson.Marshal(out)
	return r.Figures.addTo(text), err
}

// UnmarshalJSON refuses JSON that is not a report, or is one of a newer format.
func (r *Report) UnmarshalJSON(text []byte) error {
	var in reportJSON
	switch err := json.Unmarshal(text, &in); {
	case in.Version > FormatVersion:
		return fmt.Errorf("the report has format version %d, and this mcpscope reads up to %d: upgrade mcpscope", in.Version, FormatVersion)
	case in.Findings == nil:
		return errors.New(`this is not a report: it has no "findings" array`)
	case err != nil:
		return fmt.Errorf("this is not a report: %w", err)
	}
	*r = Report(in.reportFields)
	if in.RootCause != nil {
		return json.Unmarshal(in.RootCause, &r.RootCause)
	}
	return nil
}

// Read reads a report in its JSON form.
func Read(from io.Reader) (*Report, error) {
	data, err := textfile.ReadAll(from)
	if err != nil {
		return nil, err
	}
	// PowerShell's > writes UTF-16.
	text, _, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	r := new(Report)
	if err := json.Unmarshal(text, r); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("this is not a JSON report (write one with --format json): %w", err)
		}
		return nil, err
	}
	return r, nil
}

func ReadFile(path string) (*Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}
