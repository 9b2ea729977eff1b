// Package har writes transcripts as HAR 1.2 or as JSON, and reads HAR files: ours, and those of
// browsers and proxies. All of it streams, holding one entry at a time.
//
// What HAR has no field for is under "_mcpscope" in each entry. What Entry has no field for is in
// Entry.Extra, an object of:
//
//	har      the imported entry, less what Entry holds, with secrets masked
//	log      on a file's last entry, the fields around the entries
//	partial  true if the file lacks some or all of the response's body
//
// transcript.Export adds secretInMessage, which is also written as the entry's comment.
//
// Other members of Extra pass through unchanged.
package har

import (
	"errors"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Version is the version of our extension to HAR.
const Version = 1

const extensionKey = "_mcpscope"

// extension is what an entry holds under extensionKey, but for its events.
type extension struct {
	Version    int                  `json:"version"`
	ID         string               `json:"id"`
	Source     transcript.Source    `json:"source"`
	Connection string               `json:"connection"`
	Call       string               `json:"call,omitempty"`
	Transport  transcript.Transport `json:"transport"`
	Revision   string               `json:"revision,omitempty"`
	Purpose    transcript.Purpose   `json:"purpose,omitempty"`
	FromServer bool                 `json:"fromServer,omitempty"`
	Method     string               `json:"method,omitempty"`
	Name       string               `json:"name,omitempty"`
	Outcome    transcript.Outcome   `json:"outcome"`
	ReplyAt    *transcript.Place    `json:"replyAt,omitempty"`
	URL        *string              `json:"url,omitempty"` // where it is no valid URI
	NoResponse bool                 `json:"noResponse,omitempty"`
	Address    string               `json:"address,omitempty"`
	Timings    transcript.Timings   `json:"timings"`
	Failure    *transcript.Failure  `json:"failure,omitempty"`
	Findings   []finding.Finding    `json:"findings,omitempty"`
	Trimmed    int                  `json:"trimmedEvents,omitempty"`
	Stderr     rawjson.Value        `json:"stderr,omitempty"`  // of transcript.StderrLine; read apart, so that damage costs only it
	Bytes      map[string][]byte    `json:"bytes,omitempty"`   // those of byteStrings that are not UTF-8
	Foreign    bool                 `json:"foreign,omitempty"` // another program recorded it
	Extra      rawjson.Value        `json:"extra,omitempty"`
}

// byteStrings returns the strings of an entry that may hold any bytes.
func byteStrings(e *transcript.Entry) map[string]*string {
	texts := map[string]*string{"url": &e.Request.URL, "name": &e.Name}
	if e.Response != nil {
		texts["statusText"] = &e.Response.StatusText
	}
	if e.Failure != nil {
		texts["failure"] = &e.Failure.Message
	}
	return texts
}

func formatError(cause string) error { return errors.New("not a usable HAR file: " + cause) }

// object is a JSON object taken apart once, since each Get on a Value scans all of it.
type object []rawjson.Member

func split(v rawjson.Value) object {
	if !v.IsObject() {
		return nil
	}
	var room [16]rawjson.Member
	members := room[:0]
	for key, value := range v.Members() {
		members = append(members, rawjson.M(key, value))
	}
	return slices.Clone(members)
}

func (o object) get(key string) rawjson.Value {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Key == key {
			return o[i].Value
		}
	}
	return nil
}

// value is absent for an object with no members.
func (o object) value() rawjson.Value {
	if !slices.ContainsFunc(o, func(m rawjson.Member) bool { return m.Value.Exists() }) {
		return nil
	}
	return rawjson.Object(o...)
}
