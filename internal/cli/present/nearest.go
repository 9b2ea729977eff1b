package present

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/jsonrpc"
)

// hintPatience bounds the wait for a list that only serves a hint.
const hintPatience = 2 * time.Second

// Nearest adds to a server's refusal of a name the listed one that was probably meant. It returns
// any other error as it is.
func Nearest(ctx context.Context, client *mcp.Client, kind mcp.Kind, key string, err error) error {
	if _, refused := errors.AsType[*jsonrpc.Error](err); !refused || !client.Info().Offers(kind.Capability) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	list, _ := client.List(ctx, kind) // a part of the list is as good
	if _, listed := list.Find(key); listed {
		return err
	}
	if hint := suggest.Hint(key, list.Keys()); hint != "" {
		return fmt.Errorf("%w\n%q is not among the server's %s%s", err, key, kind.Noun, hint)
	}
	return err
}
