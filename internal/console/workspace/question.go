package workspace

import (
	"context"
	"errors"
	"slices"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Question is a request from the server that waits for the user.
type Question struct {
	mcp.Question
	ID     string
	answer chan rawjson.Value
}

// ErrNoQuestion is the error for answering too late.
var ErrNoQuestion = errors.New("that question is no longer open: it was answered, withdrawn or timed out")

func (c *Connection) ask(ctx context.Context, asked mcp.Question) (rawjson.Value, error) {
	q := &Question{Question: asked, ID: transcript.NewID(), answer: make(chan rawjson.Value, 1)}
	c.mu.Lock()
	c.questions = append(slices.Clip(c.questions), q)
	c.mu.Unlock()
	c.ws.Changed(Calls | Connections)
	if k := c.Call(asked.Call); k != nil {
		select {
		case k.asked <- struct{}{}:
		default:
		}
	}
	select {
	case result := <-q.answer:
		if !result.Exists() {
			return nil, mcp.ErrRefused
		}
		return result, nil
	case <-ctx.Done():
		c.take(q.ID)
		return nil, ctx.Err()
	}
}

// Questions returns those that are open, oldest first.
func (c *Connection) Questions() []*Question {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.questions
}

func (c *Connection) take(id string) *Question {
	defer c.ws.Changed(Calls | Connections)
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.questions, func(q *Question) bool { return q.ID == id })
	if i < 0 {
		return nil
	}
	q := c.questions[i]
	c.questions = slices.Delete(slices.Clone(c.questions), i, i+1)
	return q
}

// Answer gives a question its result. An absent one refuses it.
func (c *Connection) Answer(id string, result rawjson.Value) error {
	q := c.take(id)
	if q == nil {
		return ErrNoQuestion
	}
	if k := c.Call(q.Call); k != nil {
		select {
		case <-k.asked:
		default:
		}
	}
	q.answer <- result
	return nil
}
