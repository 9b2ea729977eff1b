package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// jqFlag is --jq. A blank expression is ".", so it differs from no flag.
type jqFlag struct{ expr *string }

func (f *jqFlag) register(cmd *cobra.Command) {
	cmd.Flags().Func("jq", "filter the JSON with this jq `EXPR`; a string prints bare", func(expr string) error {
		f.expr = &expr
		return nil
	})
}

// compile returns nil if the flag was not given.
func (f *jqFlag) compile() (*jq.Filter, error) {
	if f.expr == nil {
		return nil, nil
	}
	filter, err := jq.Compile(*f.expr)
	if wrong, ok := errors.AsType[*jq.SyntaxError](err); ok {
		return nil, fmt.Errorf("--jq: %w\n%s", err, pointAt(wrong))
	}
	return filter, err
}

// pointAt shows the line of a fault, with a mark under it.
func pointAt(e *jq.SyntaxError) string {
	const around = 36 // characters on each side
	before := []rune(e.Expr[strings.LastIndexByte(e.Expr[:e.Offset], '\n')+1 : e.Offset])
	after, _, _ := strings.Cut(e.Expr[e.Offset:], "\n")
	if len(before) > around {
		before = append([]rune("…"), before[len(before)-around:]...)
	}
	start := "  " + terminal.Visible(string(before))
	return start + terminal.Truncate(terminal.Visible(after), around) + "\n" + strings.Repeat(" ", terminal.Width(start)) + "^"
}

// filterError is the failure of --jq on a result. The command's own failure decides the exit code before it does.
type filterError struct{ error }

// writeFiltered writes what the filter gives, also if it then fails.
func (a *app) writeFiltered(ctx context.Context, o output, input rawjson.Value) error {
	var results []rawjson.Value
	var failed error
	for result, err := range o.filter.Run(ctx, input) {
		switch {
		case err == nil:
			results = append(results, result)
		case ctx.Err() != nil:
			return transport.Interrupted(ctx)
		default:
			failed = filterError{flagged("--jq", err)}
		}
	}
	switch {
	case o.path == "":
		return cmp.Or(a.writeText(o, present.Filtered(results, a.printer().Terminal)), failed)
	case failed != nil:
		return failed // a part of the output must not replace the file
	}
	return a.save(o.path, present.Filtered(results, false))
}
