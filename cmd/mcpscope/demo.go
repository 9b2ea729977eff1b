package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/wire/stdioguard"
)

func (a *app) demoCommand() *cobra.Command {
	var (
		address   string
		protected bool
		auth      demoauth.Options
	)
	cmd := &cobra.Command{
		Use:         "demo",
		Annotations: map[string]string{serving: "yes"},
		Short:       "Run the demo server, on stdio or HTTP",
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := demoServer(&auth, protected)
			if err != nil {
				return fmt.Errorf("--break: %w", err)
			}
			protected = protected || auth.Break != ""
			switch {
			case address == "" && protected:
				return errors.New("--oauth and --break need HTTP: add --listen 127.0.0.1:3000")
			case address == "":
				return stdioguard.Run(cmd.Context(), server, a.stdin, a.stdout)
			}
			handler, err := demoHandler(server, protected, auth)
			if err != nil {
				return fmt.Errorf("--break: %w", err)
			}
			listener, err := listen(address)
			if err != nil {
				return err
			}
			a.status("The demo server is at http://%s/mcp", listener.Addr())
			if protected {
				a.status("It needs a token. Try: mcpscope diagnose http://%[1]s/mcp, or mcpscope login http://%[1]s/mcp", listener.Addr())
			}
			return serveHTTP(cmd.Context(), listener, handler)
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "serve HTTP on this `ADDRESS`, with the endpoint /mcp")
	cmd.Flags().BoolVar(&protected, "oauth", false, "ask for a token, from a small authorization server of its own")
	cmd.Flags().StringVar(&auth.Break, "break", "", "break the link of the OAuth chain, or the MCP App, in the way that this finding's `CODE` names")
	cmd.Flags().DurationVar(&auth.Lifetime, "token-lifetime", 5*time.Minute, "let access tokens expire after this `TIME`")
	return cmd
}

// demoServer takes the code of an app's fault out of auth, since --break has both kinds.
func demoServer(auth *demoauth.Options, protected bool) (*mcp.Server, error) {
	code := auth.Break
	switch {
	case !strings.HasPrefix(code, "app-"):
		return demo.NewServer(), nil
	case protected:
		return nil, errors.New("the protected demo has no broken app: leave out --oauth")
	}
	auth.Break = ""
	return demo.NewBrokenServer(code)
}

func demoHandler(server *mcp.Server, protected bool, auth demoauth.Options) (http.Handler, error) {
	if protected {
		return demoauth.Handler(auth)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", demo.HandlerFor(server))
	return mux, nil
}
