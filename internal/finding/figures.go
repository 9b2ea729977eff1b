package finding

import (
	"mcpscope/internal/wire/rawjson"
)

// Figures are what a run has measured. A report shows them above its findings.
type Figures struct {
	// Lines are for text and Markdown, and are the properties of JUnit.
	Lines []Figure
	// Chart is lines that need a font of fixed width. It holds no text from a server.
	Chart string
	// JSON is an object whose members join the report's own.
	JSON rawjson.Value
}

// Figure is a measurement in words.
type Figure struct{ Label, Value string }

func (f Figures) facts() (facts []fact) {
	for _, line := range f.Lines {
		facts = append(facts, fact{line.Label, line.Value})
	}
	return nonEmpty(facts...)
}

// addTo returns a report's JSON with the figures in front of its findings.
func (f Figures) addTo(report rawjson.Value) rawjson.Value {
	if !f.JSON.Exists() {
		return report
	}
	var members []rawjson.Member
	for key, value := range report.Members() {
		if key == "findings" {
			for name, figure := range f.JSON.Members() {
				members = append(members, rawjson.M(name, figure))
			}
		}
		members = append(members, rawjson.M(key, value))
	}
	return rawjson.Object(members...)
}
