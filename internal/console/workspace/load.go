package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mcpscope/internal/check/load"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/mcp"
)

// ErrUnconfirmed is the refusal to call a tool many times that is not marked read-only, until the user has agreed.
var ErrUnconfirmed = errors.New("the tool is not marked read-only")

// StartLoad begins a load test on connections of its own, within the policy's cap. name is as for load.Choices.Plan.
func (c *Connection) StartLoad(ctx context.Context, form runs.LoadForm, confirmed bool, name func(load.Choice) string) error {
	request, err := c.readLoad(form, name)
	if err != nil {
		return err
	}
	status := c.Status()
	if status.State != Open {
		return ErrNotOpen
	}
	tools, err := status.Lists.Get(ctx, mcp.Tools)
	if err != nil {
		return err
	}
	tool, found := cmp.Or(tools, &mcp.List{}).Find(form.Tool)
	switch {
	case !found:
		return fmt.Errorf("the server lists no tool %q", form.Tool)
	case c.ws.loads.Latest().Running():
		return runs.ErrLoading
	case !confirmed && !tool.Hints().ReadOnly:
		return ErrUnconfirmed
	}
	request.Confirmed = confirmed
	if request.Plan.Duration == 0 && request.Plan.Requests != load.DefaultRequests && form.Choices[load.Requests] == "" {
		form.Choices[load.Requests] = strconv.Itoa(request.Plan.Requests) // the cap has lowered it, which the command must say
	}
	return c.startRun(func(conn *connect.Connection) error {
		request.Command = load.Command(c.ws.Policy().WithSecrets(status.Profile), conn.Options().Recorder.Secrets(), form.Tool, request.Sets, form.Choices, confirmed)
		return c.Load.Start(conn, request)
	})
}

func (c *Connection) readLoad(form runs.LoadForm, name func(load.Choice) string) (request runs.LoadRequest, err error) {
	most, err := c.ws.Policy().RunCap()
	if err != nil {
		return request, err
	}
	request.LoadForm = form
	request.Plan, err = form.Choices.Plan(most, name)
	if err != nil {
		return request, err
	}
	if most.Calls > 0 {
		// At a very low rate, a visitor's few calls could hold the operator's processes for days.
		request.MaxTime = c.ws.limits().RequestMaximum
		if request.Plan.Length() >= request.MaxTime {
			return request, fmt.Errorf("this console is shared, so a run must take less than %s (the setting limits.request_maximum)", request.MaxTime)
		}
	}
	if strings.TrimSpace(form.Arguments) == "" {
		return request, nil
	}
	request.Sets, err = load.ParseArguments([]byte(form.Arguments))
	if err != nil {
		return request, fmt.Errorf("the arguments: %w", err)
	}
	return request, nil
}
