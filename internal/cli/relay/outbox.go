package relay

import (
	"fmt"
	"net"
	"sync"
)

const (
	chunkBytes = 256 << 10
	// How much may wait for a reader that is slow or suspended. Past pipeRoom a write to stdout waits, and past stderrRoom
	// one to stderr is dropped. The REPL's prompt is redrawn at each notification, so that must not wait before stderr is full.
	pipeRoom     = 1 << 20
	stderrRoom   = 64 << 20
	terminalRoom = 2 * stderrRoom
)

// outbox writes frames in their order, from a goroutine of its own.
type outbox struct {
	done chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	frames  net.Buffers
	bytes   int // of those that wait or are being written
	dropped int // bytes of stderr
	closed  bool
}

func newOutbox(conn net.Conn) *outbox {
	o := &outbox{done: make(chan struct{})}
	o.changed = sync.NewCond(&o.mu)
	go o.write(conn)
	return o
}

func (o *outbox) write(conn net.Conn) {
	defer close(o.done)
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.frames) > 0 || !o.closed {
		if len(o.frames) == 0 {
			o.changed.Wait()
			continue
		}
		frames := o.frames
		o.frames = nil
		o.mu.Unlock()
		written, err := frames.WriteTo(conn)
		o.mu.Lock()
		o.bytes -= int(written)
		if err != nil {
			o.frames, o.closed = nil, true
		}
		o.changed.Broadcast()
	}
}

func (o *outbox) add(frame []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.addLocked(frame)
}

func (o *outbox) addLocked(frame []byte) {
	if o.closed {
		return
	}
	if o.dropped > 0 {
		warning := fmt.Appendf(nil, "\nwarning: %d bytes of stderr were left out, since nothing was reading it\n", o.dropped)
		frame, o.dropped = append(appendFrame(nil, stderrFrame, warning), frame...), 0
	}
	o.frames, o.bytes = append(o.frames, frame), o.bytes+len(frame)
	o.changed.Broadcast()
}

// addWhenRoom waits until less than room is unwritten. It reports false if the frame will never be written.
func (o *outbox) addWhenRoom(frame []byte, room int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.bytes > room && !o.closed {
		o.changed.Wait()
	}
	o.addLocked(frame)
	return !o.closed
}

func (o *outbox) addOrDrop(stderr []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes > stderrRoom {
		o.dropped += len(stderr)
	} else {
		o.addLocked(appendFrame(nil, stderrFrame, stderr))
	}
}

// close returns when all has been written, or the reader is gone.
func (o *outbox) close() {
	o.mu.Lock()
	o.closed = true
	o.changed.Broadcast()
	o.mu.Unlock()
	<-o.done
}
