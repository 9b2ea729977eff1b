// Package content reads the blocks out of a tool's, a resource's or a prompt's result, or a sampling request.
package content

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"

	"mcpscope/internal/wire/rawjson"
)

// Block is one piece of content. One that is none of the known kinds has only Type and Raw.
type Block struct {
	Type     string // text, image, audio, resource or resource_link, or whatever the server said
	Role     string // of the message that it is in, if it is in one
	URI      string
	Name     string
	MIMEType string
	Text     rawjson.Value // a string
	Data     rawjson.Value // a string in Base64
	Raw      rawjson.Value
}

// IsLink reports whether the block points to a resource without holding it.
func (b Block) IsLink() bool { return b.Type == "resource_link" }

// Bytes returns the block's text, its decoded data, or else its JSON.
func (b Block) Bytes() ([]byte, error) {
	switch {
	case b.Text.Exists():
		return b.Text.TextBytes(), nil
	case !b.Data.Exists():
		return b.Raw, nil
	}
	data, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(b.Data.TextBytes(), "=\r\n"))
	if err != nil {
		return nil, fmt.Errorf("the server's %s is not valid Base64: %w", b.Type, err)
	}
	return data, nil
}

// DataSize returns how many bytes the block's Base64 stands for, without decoding it.
func (b Block) DataSize() int {
	text := b.Data.TextBytes()
	digits := len(text) - bytes.Count(text, []byte("=")) - bytes.Count(text, []byte("\n")) - bytes.Count(text, []byte("\r"))
	return base64.RawStdEncoding.DecodedLen(digits)
}

// Of iterates over the blocks of a result, which may have millions. It is false if the result has no array
// where one is expected.
func Of(method string, result rawjson.Value) (iter.Seq[Block], bool) {
	field, each := "messages", yieldMessage
	switch method {
	case "tools/call":
		field, each = "content", func(raw rawjson.Value, yield func(Block) bool) bool { return yield(read(raw)) }
	case "resources/read":
		field, each = "contents", func(raw rawjson.Value, yield func(Block) bool) bool { return yield(resource(raw, raw)) }
	}
	list := result.Get(field)
	return func(yield func(Block) bool) {
		for raw := range list.Elements() {
			if !each(raw, yield) {
				return
			}
		}
	}, list.IsArray()
}

// At returns the block of a result that has an index.
func At(method string, result rawjson.Value, index int) (Block, bool) {
	blocks, _ := Of(method, result)
	for b := range blocks {
		if index == 0 {
			return b, true
		}
		index--
	}
	return Block{}, false
}

func yieldMessage(message rawjson.Value, yield func(Block) bool) bool {
	role, body := cmp.Or(message.Get("role").Text(), "no role"), message.Get("content")
	withRole := func(b Block) bool {
		b.Role = role
		return yield(b)
	}
	if body.IsObject() {
		return withRole(read(body))
	}
	empty := true
	for raw := range body.Elements() {
		empty = false
		if !withRole(read(raw)) {
			return false
		}
	}
	return !empty || withRole(Block{Raw: message})
}

func ifString(v rawjson.Value) rawjson.Value {
	if v.IsString() {
		return v
	}
	return nil
}

func read(raw rawjson.Value) Block {
	b := Block{Type: raw.Get("type").Text(), Raw: raw}
	switch b.Type {
	case "text":
		b.Text = ifString(raw.Get("text"))
	case "image", "audio":
		b.Data, b.MIMEType = ifString(raw.Get("data")), raw.Get("mimeType").Text()
	case "resource":
		return resource(raw.Get("resource"), raw)
	case "resource_link":
		b.URI, b.Name, b.MIMEType = raw.Get("uri").Text(), raw.Get("name").Text(), raw.Get("mimeType").Text()
	}
	return b
}

func resource(contents, raw rawjson.Value) Block {
	b := Block{Type: "resource", URI: contents.Get("uri").Text(), MIMEType: contents.Get("mimeType").Text(), Raw: raw}
	b.Data = ifString(contents.Get("blob"))
	if !b.Data.Exists() {
		b.Text = ifString(contents.Get("text"))
	}
	return b
}

// Media returns the type of an image or a sound that is safe to show. It uses the first bytes, and
// not the type that the server gives. For anything else, SVG included, it is "".
func Media(data []byte) string {
	has := func(at int, magic string) bool { return len(data) >= at && bytes.HasPrefix(data[at:], []byte(magic)) }
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case has(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case has(0, "GIF8"):
		return "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		return "image/webp"
	case has(4, "ftypavif"):
		return "image/avif"
	case has(0, "RIFF") && has(8, "WAVE"):
		return "audio/wav"
	case has(0, "ID3") || len(data) > 1 && data[0] == 0xff && data[1]&0xe6 == 0xe2:
		return "audio/mpeg"
	case has(0, "OggS"):
		return "audio/ogg"
	case has(0, "fLaC"):
		return "audio/flac"
	case has(4, "ftypM4A"):
		return "audio/mp4"
	case has(0, "\x1a\x45\xdf\xa3"):
		return "audio/webm"
	}
	return ""
}
