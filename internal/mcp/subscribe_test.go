package mcp_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"mcpscope/internal/mcp"
)

func acknowledge(x exchange, uris string) {
	x.stream(`data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{"resourceSubscriptions":` + uris +
		`},"_meta":{"io.modelcontextprotocol/subscriptionId":` + x.ID.String() + "}}}\n\n")
}

func TestAResourceThatTheAcknowledgementLeavesOutIsRefused(t *testing.T) {
	s := connect(t, stateless(script{"subscriptions/listen": func(x exchange) {
		acknowledge(x, `["a://kept"]`)
		<-x.Context().Done()
	}}))
	equal(t, "the first", s.Subscribe(t.Context(), "a://kept", true), nil)
	equal(t, "the second", s.Subscribe(t.Context(), "a://other", true), mcp.ErrNotAcknowledged)
	equal(t, "subscriptions", fmt.Sprint(s.Subscriptions()), "[a://kept]")
	equal(t, "refusal", s.SubscriptionRefusal("a://other"), mcp.ErrNotAcknowledged)
}

func TestASubscriptionThatTheServerEndsIsNoLongerLive(t *testing.T) {
	end, warned := make(chan struct{}), make(chan struct{})
	s := connect(t, stateless(script{"subscriptions/listen": func(x exchange) {
		acknowledge(x, `["a://b"]`)
		<-end
		x.stream(`data: {"jsonrpc":"2.0","id":` + x.ID.String() + `,"error":{"code":-32603,"message":"no"}}` + "\n\n")
	}}), func(opts *mcp.Options) {
		opts.OnEvent = func(e mcp.Event) {
			if e.Finding.Code == "listen-lost" {
				close(warned)
			}
		}
	})
	equal(t, "error", s.Subscribe(t.Context(), "a://b", true), nil)
	close(end)
	<-warned
	if len(s.Subscriptions()) > 0 || s.SubscriptionRefusal("a://b") == nil {
		t.Errorf("still subscribed to %v", s.Subscriptions())
	}
}

func TestASubscriptionThatANewSessionRefusesIsNoLongerLive(t *testing.T) {
	s := connect(t, script{
		"resources/subscribe": func(x exchange) {
			if x.Nth == 1 {
				x.result("{}")
			} else {
				x.fail(http.StatusOK, -32602, "null")
			}
		},
		"tools/call": func(x exchange) {
			if x.Nth == 1 {
				x.WriteHeader(http.StatusNotFound)
			} else {
				x.result(callResult)
			}
		},
	})
	equal(t, "error", s.Subscribe(t.Context(), "a://b", true), nil)
	s.mustCall(t)
	if len(s.Subscriptions()) > 0 || s.SubscriptionRefusal("a://b") == nil {
		t.Errorf("still subscribed to %v", s.Subscriptions())
	}
	if err := s.Subscribe(t.Context(), "a://c", true); err == nil || !errors.Is(s.SubscriptionRefusal("a://c"), err) {
		t.Errorf("a refused subscription gave %v", err)
	}
}
