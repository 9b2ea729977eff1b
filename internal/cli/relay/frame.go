// Package relay carries a command to the background process of a lasting connection, over a socket that only this
// user can open. The command runs there. Its streams, its terminal and Ctrl-C stay with the process that the user started.
//
// It imports little, so that package shortcut can use it before the rest of the program is initialized.
package relay

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"mcpscope/internal/text/terminal"
)

// A frame is its kind, its length in four bytes, and its content. Every version must keep this form, Request.Action,
// Request.Version and Status, so that it can list and close the connections of any other.
type kind byte

// From the command.
const (
	requestFrame kind = 'Q' // Request, first and once
	noticeFrame  kind = 'N' // notice
)

// From the background process.
const (
	statusFrame   kind = 'S' // Status, in answer to all but a command of its own version
	stdoutFrame   kind = '1'
	stderrFrame   kind = '2'
	questionFrame kind = '?' // question
	acceptedFrame kind = 'A' // the command has been read
	endFrame      kind = 'E' // ending
)

// maxFrame is more than a command line can be.
const maxFrame = 16 << 20

// Action is what a Request asks for.
type Action string

const (
	RunCommand Action = "run"
	Describe   Action = "status"
	ListTools  Action = "tools" // Describe, with the tools
	Close      Action = "close"
)

type Request struct {
	Action  Action `json:"action"`
	Version string `json:"version"`
	// The rest is for RunCommand. Args are bytes, since a file's name need not be UTF-8.
	Args    [][]byte       `json:"args,omitempty"`
	Dir     []byte         `json:"dir,omitempty"`
	PID     int            `json:"pid,omitempty"`
	Streams *[3]streamInfo `json:"streams,omitempty"`
}

// streamInfo describes stdin, stdout or stderr.
type streamInfo struct {
	Pipe     bool
	Terminal bool
	Style    terminal.Style
}

// State is that of a lasting connection.
type State string

const (
	Starting     State = "starting"
	Open         State = "open"
	Dead         State = "dead" // the server's process or session has ended
	NotAnswering State = "not-answering"
	Closed       State = "closed"
)

// Status describes a lasting connection. It has no secret, and "connection list" prints it.
type Status struct {
	Name            string    `json:"name"`
	Transport       string    `json:"transport"`
	Endpoint        string    `json:"endpoint"`
	State           State     `json:"state"`
	Problem         string    `json:"problem,omitempty"` // why it is dead
	ProtocolVersion string    `json:"protocolVersion,omitempty"`
	Opened          time.Time `json:"opened,omitzero"` // or last restarted
	AgeSeconds      float64   `json:"ageSeconds"`
	// ClosesAt is when the idle time runs out. It is zero while a command runs, and if there is no such time.
	ClosesAt  time.Time `json:"closesAt,omitzero"`
	Commands  int       `json:"commands"` // those that are running
	PID       int       `json:"pid"`      // of the background process
	ServerPID int       `json:"serverPid,omitempty"`
	Version   string    `json:"version"`
	Tools     []Tool    `json:"tools,omitempty"` // only for ListTools
}

// Tool is what completion needs of one.
type Tool struct{ Name, Description string }

// question is something that only the user's process can do or know.
type question struct {
	ID    int
	What  topic
	Name  string // of a variable
	Bytes int    // to read at most
}

type topic string

const (
	readStdin      topic = "read"
	rawMode        topic = "raw"
	normalMode     topic = "normal"
	variable       topic = "variable"
	flushed        topic = "flushed"    // answered once all before it is written
	keepInterrupts topic = "interrupts" // Ctrl-C will not end the command
)

// notice is the answer to the question with its ID, or with none something that has happened.
type notice struct {
	ID     int    `json:",omitempty"`
	Data   []byte `json:",omitempty"`
	EOF    bool   `json:",omitempty"`
	Error  string `json:",omitempty"`
	Signal string `json:",omitempty"` // interrupted or terminated
	// StdoutErrno is why stdout cannot be written.
	StdoutErrno uintptr        `json:",omitempty"`
	Resized     *[3]streamInfo `json:",omitempty"`
}

const (
	interrupted = "interrupted"
	terminated  = "terminated"
)

// ending is the last frame of a command.
type ending struct {
	Code     int
	Declined bool // it is not one for the background process, and has done nothing
}

func appendFrame(to []byte, k kind, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(to, byte(k)), uint32(len(content))), content...)
}

func jsonFrame(k kind, value any) []byte {
	content, _ := json.Marshal(value) // the types of this file cannot fail
	return appendFrame(nil, k, content)
}

// send is safe for concurrent use, as one Write on a socket is.
func send(conn net.Conn, k kind, value any) error {
	_, err := conn.Write(jsonFrame(k, value))
	return err
}

func readFrame(from io.Reader) (kind, []byte, error) {
	var head [5]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame {
		return 0, nil, fmt.Errorf("a frame of %d bytes is too large", size)
	}
	content := make([]byte, size)
	_, err := io.ReadFull(from, content)
	return kind(head[0]), content, err
}

// receive reads a frame that must be of one kind.
func receive(from io.Reader, expected kind, value any) error {
	k, content, err := readFrame(from)
	if err != nil {
		return err
	}
	if k != expected {
		return fmt.Errorf("expected the frame %q, got %q", expected, k)
	}
	return json.Unmarshal(content, value)
}
