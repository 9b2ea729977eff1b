package catalog

import "mcpscope/internal/catalog/manual"

// Answer is the reply to a Request.
type Answer struct {
	Results    []Result `json:"results"`
	NextCursor string   `json:"nextCursor,omitempty"`
	Hints      []string `json:"hints"`
}

// Status says whether a command is installed.
type Status string

const (
	Found    Status = "found"
	NotFound Status = "not-found"
)

// Result is what is known of one command. What is not known, or was not asked, is left out.
type Result struct {
	Name     string   `json:"name"`
	Status   Status   `json:"status"`
	Path     string   `json:"path,omitempty"`
	Kind     string   `json:"kind,omitempty"`   // binary, script, shim or other
	Target   string   `json:"target,omitempty"` // the real file, if Path is a link
	Shadowed []string `json:"shadowed,omitzero"`

	Version      *Field[string] `json:"version,omitempty"`
	SHA256       *Field[string] `json:"sha256,omitempty"`
	Architecture *Field[string] `json:"architecture,omitempty"`
	Interpreter  *Field[string] `json:"interpreter,omitempty"`
	Package      *Field[string] `json:"package,omitempty"`

	Description *Field[string]   `json:"description,omitempty"`
	Subcommands *Field[[]string] `json:"subcommands,omitempty"`
	Flags       *Field[[]string] `json:"flags,omitempty"`

	DidYouMean []Suggestion `json:"didYouMean,omitzero"`
	Install    []Advice     `json:"install,omitzero"`
}

// Field is a value with where it came from.
type Field[T any] struct {
	Value      T       `json:"value"`
	Source     string  `json:"source"`
	Confidence float64 `json:"confidence,omitempty"` // between 0 and 1; left out where nothing was inferred
}

// certain is the confidence of a value that was read, not inferred.
const certain = 0

// Suggestion is a command whose name, or whose package's name, is close to one that was not found.
type Suggestion struct {
	Name      string `json:"name"`
	Package   string `json:"package,omitempty"`
	Distance  int    `json:"distance"`
	Installed bool   `json:"installed"`
}

// Advice is a way to install a command. It is never acted on.
type Advice struct {
	Manager     string  `json:"manager"`
	ID          string  `json:"id"`
	Command     string  `json:"command"`
	Source      string  `json:"source"` // catalog or online
	Confidence  float64 `json:"confidence,omitempty"`
	Provides    string  `json:"provides,omitempty"` // the command, if not the one asked for
	Description string  `json:"description,omitempty"`
}

// setIfEmpty fills a field, unless a better source has already done so.
func setIfEmpty(field **Field[string], value, source string, confidence float64) {
	if *field == nil {
		value = manual.Line(value)
		if value != "" {
			*field = &Field[string]{value, source, confidence}
		}
	}
}

func setListIfEmpty(field **Field[[]string], values []string, source string, confidence float64) {
	if *field == nil && len(values) > 0 {
		*field = &Field[[]string]{values, source, confidence}
	}
}
