package workspace

import (
	"fmt"
	"strings"

	"mcpscope/internal/connect"
)

// MissingError says what must be typed again before a connection can be made.
type MissingError struct{ What []string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("secrets are never stored: type again what is shown as *** in %s", strings.Join(e.What, ", "))
}

// complete fills in what a stored profile lacks.
func (w *Workspace) complete(p *connect.Profile) (err error) {
	switch t := p.Target; {
	case p.Demo != "":
		p.Target.URL, err = w.demoURL(p.Demo)
	case t.Name != "" && t.URL == "" && len(t.Command) == 0:
		err = w.Policy().UseServer(p, t.Name, nil)
	}
	if missing := p.Missing(); err == nil && len(missing) > 0 && p.Target.Name == "" {
		return &MissingError{What: missing}
	}
	return err
}
