package suite

import _ "embed"

//go:generate cp schema.json ../../../docs/test-file.schema.json

//go:embed schema.json
var fileSchema []byte

// Schema returns the JSON Schema of a test file. Do not change it.
func Schema() []byte { return fileSchema }
