// Package question holds the requests from a server that wait for the user's answer.
package question

import (
	"context"
	"errors"
	"slices"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Question is an elicitation or a sampling request that is open.
type Question struct {
	mcp.Question
	ID     string
	answer chan rawjson.Value
	resume func()
}

// HasForm reports whether the answer is a filled-in form. Other elicitations send the user to a URL.
func (q *Question) HasForm() bool {
	return q.Method == mcp.MethodElicit && q.Params.Get("mode").Text() != "url"
}

// Schema returns the schema of the form.
func (q *Question) Schema() rawjson.Value { return q.Params.Get("requestedSchema") }

// ErrClosed is the error for answering too late.
var ErrClosed = errors.New("that question is no longer open: it was answered, withdrawn or timed out")

// Queue is the open questions of one connection.
type Queue struct {
	changed func()
	pause   func(call string) (resume func())

	mu   sync.Mutex
	open []*Question
}

// NewQueue returns an empty queue. pause is given the id of the call that a question interrupts, and
// what it returns is called when that question closes.
func NewQueue(changed func(), pause func(call string) (resume func())) *Queue {
	return &Queue{changed: changed, pause: pause}
}

// Ask opens a question, and waits for its answer. It suits mcp.Options.Ask.
func (l *Queue) Ask(ctx context.Context, asked mcp.Question) (rawjson.Value, error) {
	q := &Question{Question: asked, ID: transcript.NewID(), answer: make(chan rawjson.Value, 1)}
	l.mu.Lock()
	l.open, q.resume = append(l.open, q), l.pause(asked.Call)
	l.mu.Unlock()
	l.changed()
	select {
	case result := <-q.answer:
		if !result.Exists() {
			return nil, mcp.ErrRefused
		}
		return result, nil
	case <-ctx.Done():
		l.remove(q)
		return nil, ctx.Err()
	}
}

// Open returns the open questions, oldest first.
func (l *Queue) Open() []*Question {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.open)
}

// Get returns an open question, or ErrClosed.
func (l *Queue) Get(id string) (*Question, error) {
	for _, q := range l.Open() {
		if q.ID == id {
			return q, nil
		}
	}
	return nil, ErrClosed
}

// Answer gives a question its result. An absent one refuses it.
func (l *Queue) Answer(q *Question, result rawjson.Value) error {
	if !l.remove(q) {
		return ErrClosed
	}
	q.answer <- result
	return nil
}

// remove reports whether the question was open.
func (l *Queue) remove(q *Question) bool {
	defer l.changed()
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.open, q)
	if i >= 0 {
		l.open = slices.Delete(l.open, i, i+1)
		q.resume()
	}
	return i >= 0
}
