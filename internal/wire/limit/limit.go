// Package limit holds the bounds on the memory and time that a server or a file may take, the error for
// exceeding one, and the ways to cut a text or a line at one.
package limit

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Limits are the bounds. Each has a setting under "limits", named in its comment.
type Limits struct {
	MessageBytes    int64         // message_bytes: one message or SSE event, after decompression
	JSONDepth       int           // json_depth
	ListPages       int           // list_pages
	ListItems       int           // list_items
	MetadataBytes   int64         // metadata_bytes: one OAuth document
	Redirects       int           // redirects
	Validation      time.Duration // validation_time: one schema validation
	ImportBytes     int64         // import_bytes: one HAR file
	StoreBytes      int64         // store_bytes
	StoreAge        time.Duration // store_age
	RequestTimeout  time.Duration // request_timeout: how long a request waits for a reply or progress
	RequestMaximum  time.Duration // request_maximum: how far progress can extend a request
	StartTimeout    time.Duration // start_timeout: a process's first answer
	QuestionTimeout time.Duration // question_timeout: a server's question that nobody answers
	InputRounds     int           // input_rounds: questions or input_required results in one call
	Resumptions     int           // resumptions: a stream reopened in a row with no message
	Connections     int           // connections: open at once in one browser
	IdleLife        time.Duration // idle_life: a connection with no open tab and no call
	AppBytes        int64         // app_bytes: the HTML of one MCP App
	AppMessageBytes int64         // app_message_bytes: one message from an app
	AppRate         int           // app_rate: an app's messages in a second, on average
}

// Default returns the limits that hold when nothing is set.
func Default() Limits {
	return Limits{
		MessageBytes:    64 << 20,
		JSONDepth:       512,
		ListPages:       10000,
		ListItems:       250000,
		MetadataBytes:   1 << 20,
		Redirects:       10,
		Validation:      time.Second,
		ImportBytes:     512 << 20,
		StoreBytes:      2 << 30,
		StoreAge:        30 * 24 * time.Hour,
		RequestTimeout:  time.Minute,
		RequestMaximum:  10 * time.Minute,
		StartTimeout:    time.Minute,
		QuestionTimeout: 5 * time.Minute,
		InputRounds:     20,
		Resumptions:     10,
		Connections:     16,
		IdleLife:        30 * time.Minute,
		AppBytes:        16 << 20,
		AppMessageBytes: 4 << 20,
		AppRate:         200,
	}
}

type Error struct {
	What    string // what exceeded it, as a clause: "a message is larger"
	Limit   string // the limit with its unit: "64 MiB"
	Setting string // the key under "limits"; "" for a limit that has no setting
}

func (e *Error) Error() string {
	if e.Setting == "" {
		return fmt.Sprintf("%s than the limit of %s", e.What, e.Limit)
	}
	return fmt.Sprintf("%s than the limit of %s (setting limits.%s)", e.What, e.Limit, e.Setting)
}

// Message is the error for a message or event of more than n bytes.
func Message(n int64) *Error {
	return &Error{What: "a message is larger", Limit: Bytes(n), Setting: "message_bytes"}
}

// Depth is the error for JSON nested more than n deep.
func Depth(n int) *Error {
	return &Error{What: "the JSON is nested deeper", Limit: strconv.Itoa(n) + " levels", Setting: "json_depth"}
}

// Bytes formats a size in binary units: "812 B", "1.5 KiB", "15.6 KiB", "64 MiB".
func Bytes(n int64) string {
	text := humanize.IBytes(uint64(max(n, 0)))
	if !strings.Contains(text, ".") {
		text = humanize.IBytesN(uint64(max(n, 0)), 3)
	}
	// Rounding can reach the next unit.
	if strings.HasPrefix(text, "1024 ") {
		return Bytes(n + n/1024)
	}
	return strings.Replace(text, ".0 ", " ", 1)
}

// Start returns up to n bytes of a text, and does not split a character.
func Start[T ~string | ~[]byte](text T, n int) T {
	if len(text) <= n {
		return text
	}
	for back := 1; n > 0 && back < utf8.UTFMax && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}

// Text is Start with an ellipsis where something was cut.
func Text(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Start(text, n) + "…"
}
