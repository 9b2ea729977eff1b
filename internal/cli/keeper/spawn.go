package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/system/process"
)

// What a new background process writes to its stdout before it closes that. Anything else is an error's text.
const (
	listening = "listening"
	inUse     = "in use"
)

// Spawn starts this program in the background with args, and returns when that process has called Announce.
func Spawn(args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, args...)
	answers, err := cmd.StdoutPipe()
	if err == nil {
		err = process.StartDetached(cmd)
	}
	if err != nil {
		return fmt.Errorf("the background process cannot be started: %w", err)
	}
	answer, _ := io.ReadAll(answers) // a failure shows as no answer
	if string(answer) == listening {
		return cmd.Process.Release()
	}
	ended := cmd.Wait()
	switch string(answer) {
	case inUse:
		return relay.ErrInUse
	case "":
		return fmt.Errorf("the background process has ended at its start: %w", ended)
	}
	return fmt.Errorf("the background process cannot make its socket: %s", answer)
}

// Announce tells Spawn how taking the name has ended.
func Announce(err error) {
	switch {
	case err == nil:
		fmt.Print(listening)
	case errors.Is(err, relay.ErrInUse):
		fmt.Print(inUse)
	default:
		fmt.Print(err)
	}
	os.Stdout.Close()
	// The next file would get its number, and with it whatever a library prints.
	nowhere, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
}

// nowhere keeps that file from being closed as garbage.
var nowhere *os.File //nolint:unused
