package setup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
)

// Launch is the start of a process as some clients make it.
type Launch struct {
	Target  target.Target
	clients []*client
}

// Launches returns the ways in which the named clients start a target. With none named, it is the way of the client
// whose file the target is from, if that is known. file may be "".
func Launches(t target.Target, file string, named clients.Selection) (launches []Launch) {
	starters, project := selected(named), ""
	var asked []string
	if f, err := chosen(file, named); file != "" && err == nil {
		project, asked = f.project, f.Root.Get("mcp_servers").Get(t.Name).Get("env_vars").Texts()
		if named.Empty() && !f.guessed {
			starters = f.readers
		}
	}
	for _, c := range starters {
		as := t
		as.Inherited = c.inherited(asked)
		// An SDK's caller can choose the folder.
		if t.Dir == "" || !c.readsCwd && c.files != nil && t.Name != "" {
			as.Dir = c.startFolder(project)
		}
		i := slices.IndexFunc(launches, func(l Launch) bool { return l.Target.Dir == as.Dir && slices.Equal(l.Target.Inherited, as.Inherited) })
		if i < 0 {
			i, launches = len(launches), append(launches, Launch{Target: as})
		}
		launches[i].clients = append(launches[i].clients, c)
	}
	return launches
}

// String says how the process is started.
func (l Launch) String() string {
	c := l.clients[0]
	if how := c.describeLaunch(); how != "" {
		return fmt.Sprintf("It was started as %s does, with %s.", c.title(), how)
	}
	return fmt.Sprintf("It was started as %s does, with the variables of this shell.", c.title())
}

func (l Launch) breaks() (breaks []finding.Break) {
	for _, c := range l.clients {
		breaks = append(breaks, c.breaks())
	}
	return breaks
}

// starts reports whether a process answers the handshake.
func starts(ctx context.Context, a cause.Attempt, t target.Target) bool {
	_, works := a.Works(ctx, cause.StartWait, func(o *connect.ClientOptions) { o.Process = &t })
	return works
}

// namesDifference are the causes that already say what the client's start lacks.
var namesDifference = []string{local.CommandOffPath.Code, local.RuntimeMissing.Code, local.VariableMissing.Code, local.WrongFolder.Code, "runtime-too-old"}

// Explain takes the root cause of a start in this way. If the process starts in our own, it finds the difference that matters.
func (l Launch) Explain(ctx context.Context, a cause.Attempt, root finding.Finding) finding.Finding {
	own, c := a.Conn.Options().Target, l.clients[0]
	a.Progress.Say("Starting it with the variables and the folder of this shell")
	if !starts(ctx, a, own) {
		return root
	}
	root = inWordsOf(c, root)
	if !slices.Contains(namesDifference, root.Code) {
		symptom := root
		root = l.isolate(ctx, a, own)
		root.Entries, root.Excerpt = symptom.Entries, symptom.Excerpt
		root.Detail += " Without that: " + symptom.Title
	}
	root.Notes, root.Breaks = append(root.Notes, "It starts from this shell. "+strings.Replace(l.String(), "It was started", "It fails when it is started", 1)), l.breaks()
	return root
}

// isolate gives the client's start one thing of ours at a time.
func (l Launch) isolate(ctx context.Context, a cause.Attempt, own target.Target) finding.Finding {
	c, changed := l.clients[0], l.Target
	changed.Dir = own.Dir
	a.Progress.Say("Starting it as %s does, but in this folder", c.title())
	if l.Target.Dir != own.Dir && starts(ctx, a, changed) {
		f := local.WrongFolder.Finding(nil, "It starts in %s, and not in %s.", process.In(own.Dir, "."), l.Target.Dir)
		f.Fix = "Make the server find its files by their full paths, or from its own file's folder. A .env file is read from the working folder too."
		return f
	}
	// Halve the variables that only we have, for as long as one half is enough.
	lacking := slices.DeleteFunc(os.Environ(), func(pair string) bool { return slices.Contains(l.Target.Inherited, pair) })
	with := func(pairs []string) bool {
		a.Progress.Say("Starting it as %s does, with %d more of this shell's variables", c.title(), len(pairs))
		changed.Inherited = slices.Concat(l.Target.Inherited, pairs)
		return starts(ctx, a, changed)
	}
	for len(lacking) > 1 && ctx.Err() == nil {
		if half := len(lacking) / 2; with(lacking[:half]) {
			lacking = lacking[:half]
		} else {
			lacking = lacking[half:]
		}
	}
	if len(lacking) == 0 || !with(lacking) {
		return needsShell.Finding(nil, "No single variable, and not the folder alone, makes the difference.")
	}
	name, value, _ := strings.Cut(lacking[0], "=")
	f := needsShell.Finding(nil, "It starts if it is given %s as it is in this shell.", name)
	f.Title, f.Fix = fmt.Sprintf("The server needs the variable %s of your shell, which %s does not pass on.", name, c.title()), fmt.Sprintf(`Set %s in the "env" of the server's entry.`, name)
	if name == "PATH" {
		f.Fix += " Here it is " + value
	}
	return f
}

// Try starts the process in this way, beside a walk in ours. It reports whether that fails.
func (l Launch) Try(ctx context.Context, a cause.Attempt) (root finding.Finding, failed bool) {
	a.Progress.Say("Starting it as %s does", l.clients[0].title())
	a.Options.Process, a.Options.OnProcess = &l.Target, nil
	client, err := local.Open(ctx, a)
	if err == nil {
		client.Close()
		return root, false
	}
	root, found := cause.Of(err)
	if !found {
		root = local.Explain(ctx, cause.Failure{Attempt: a, Err: err})
	}
	return l.Explain(ctx, a, root), ctx.Err() == nil
}

// Foresee returns a note for each client whose start of a working target cannot succeed. It starts nothing.
func Foresee(t target.Target, except clients.Selection) (notes []finding.Finding) {
	for _, c := range all() {
		if c.path == nil || except.Has(c.name) {
			continue
		}
		env := process.NewEnvironment(c.inherited(nil)).With(t.Env).Pairs
		if f, found := local.Foresee(local.Launch{Command: t.Command, Dir: c.startFolder(""), Env: env}); found {
			f = inWordsOf(c, f)
			f.Status, f.ClientOnly, f.Breaks, f.Remedy = finding.Pass, true, []finding.Break{c.breaks()}, finding.Remedy{}
			notes = append(notes, f)
		}
	}
	return notes
}
