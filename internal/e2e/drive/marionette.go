//go:build e2e

package drive

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"
)

// marionette is a client of Firefox's own protocol for WebDriver. Each message is its length, a colon, and JSON.
type marionette struct {
	conn   net.Conn
	in     *bufio.Reader
	lastID int
}

// params are those of a command.
type params map[string]any

func dialMarionette(address string) (*marionette, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	m := &marionette{conn: conn, in: bufio.NewReader(conn)}
	var greeting struct{}
	return m, m.receive(&greeting)
}

func (m *marionette) receive(message any) error {
	_ = m.conn.SetReadDeadline(time.Now().Add(waitLimit))
	var length int
	if _, err := fmt.Fscanf(m.in, "%d:", &length); err != nil {
		return err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(m.in, text); err != nil {
		return err
	}
	return json.Unmarshal(text, message)
}

// send runs a command, and stores the value of its result in value, which may be nil.
func (m *marionette) send(command string, with params, value any) error {
	m.lastID++
	text, err := json.Marshal([]any{0, m.lastID, command, with})
	if err == nil {
		_, err = fmt.Fprintf(m.conn, "%d:%s", len(text), text)
	}
	if err != nil {
		return err
	}
	var kind, id int
	var failure struct{ Error, Message string }
	result := struct{ Value any }{value}
	if err := m.receive(&[]any{&kind, &id, &failure, &result}); err != nil {
		return err
	}
	if failure.Error != "" {
		return fmt.Errorf("%s: %s", failure.Error, failure.Message)
	}
	return nil
}
