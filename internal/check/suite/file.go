// Package suite reads test files, runs them against a server, and writes them.
package suite

// Version is that of the file format.
const Version = 1

// Action is what a test asks of the server, named as the key in the file.
type Action string

const (
	Call   Action = "call"
	Read   Action = "read"
	Prompt Action = "prompt"
)

// Server is the server that a file names. At most one field is set.
type Server struct{ Name, URL, Command string }
