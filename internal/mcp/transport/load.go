package transport

import (
	"context"
	"sync/atomic"
	"time"
)

type underLoadKey struct{}

// UnderLoad is for the many requests of a load test. None is sent a second time: not with a new token, and not by
// net/http. The token is looked up once in a while, and not for each of them.
func UnderLoad(ctx context.Context) context.Context {
	return context.WithValue(ctx, underLoadKey{}, true)
}

func isUnderLoad(ctx context.Context) bool { return ctx.Value(underLoadKey{}) != nil }

// KeepIdle lets the Client keep up to n unused connections to the server, so that n callers need not dial again
// and again. Call it before the first request.
func (c *Client) KeepIdle(n int) {
	c.toHome.MaxIdleConnsPerHost = max(n, c.toHome.MaxIdleConnsPerHost)
	c.toOthers.MaxIdleConnsPerHost = c.toHome.MaxIdleConnsPerHost
	c.direct.keepIdle(n)
}

// authorizationLife is far shorter than the time before its end at which a token is renewed.
const authorizationLife = time.Second

// authorizationCache holds an Authorizer's latest value, since asking for it reads a file. The zero value is empty.
type authorizationCache struct {
	latest atomic.Pointer[cachedAuthorization]
}

type cachedAuthorization struct {
	value string
	read  time.Time
}

func (c *authorizationCache) get(ctx context.Context, auth Authorizer) string {
	if cached := c.latest.Load(); cached != nil && time.Since(cached.read) < authorizationLife {
		return cached.value
	}
	value := auth.Authorization(ctx)
	c.latest.Store(&cachedAuthorization{value, time.Now()})
	return value
}

func (c *authorizationCache) clear() { c.latest.Store(nil) }
