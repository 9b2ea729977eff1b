//go:build e2e

package console_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/drive"
)

func TestARefusedSubscriptionIsShownAsRefused(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "Closed", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return errors.New("nobody may watch the vault") },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.AddResource(&mcp.Resource{URI: "a://vault", Name: "vault"}, nil)
	listener := httptest.NewServer(demo.HandlerFor(server))
	t.Cleanup(func() { listener.CloseClientConnections(); listener.Close() })
	b := drive.StartConsole(t).Browser(t)
	b.Open(b.Connect(listener.URL) + "/resources?name=a://vault")
	b.Follow("button", "Subscribe")
	b.See("#refusal", "No updates will come")
	if b.Has("button", "Unsubscribe") {
		t.Error("the subscription is shown as live")
	}
	b.Look("subscription-refused")
}
