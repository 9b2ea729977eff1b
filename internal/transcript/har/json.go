package har

import (
	"fmt"
	"io"
	"iter"

	"mcpscope/internal/transcript"
)

// JSONVersion is the version of what WriteJSON writes.
const JSONVersion = 1

const jsonFormat = "mcpscope-transcript"

// WriteJSON writes entries in their own JSON form, with each "body" and each event's "text" as a
// verbatim string. Bytes that are not UTF-8 are in base64, and "encoding" beside them says so.
func WriteJSON(w io.Writer, entries iter.Seq2[*transcript.Entry, error]) error {
	o := newOutput(w)
	o.raw(fmt.Sprintf(`{"format":%q,"version":%d,"creator":%s,"entries":`, jsonFormat, JSONVersion, creator()))
	err := o.entries(entries, func(e *transcript.Entry) {
		fields := o.fields(e)
		for i, f := range fields {
			var body []byte
			switch f.key {
			case "request":
				body = e.Request.Body
			case "response":
				body = e.Response.Body
			}
			if len(body) > 0 {
				fields[i].write = func() { o.object(nil, append(fieldsOf(split(f.value)), o.body("body", "encoding", body)...)...) }
			}
		}
		o.object(nil, append(fields, o.events(e.Events, true))...)
	})
	if err != nil {
		return err
	}
	o.raw("}\n")
	return o.Flush()
}
