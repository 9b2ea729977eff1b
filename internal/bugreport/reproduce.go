package bugreport

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/shellscript"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Reproduction is the shell commands that send a report's calls again.
type Reproduction struct {
	// Commands can be pasted: they have no comment. It is "" if there is nothing to send.
	Commands  string
	Variables shellscript.Variables

	cautions []string
	leftOut  []string
}

// Advice says in sentences what to know before the commands are run.
func (r Reproduction) Advice() []string {
	unchanged := func(text string) string { return text }
	return r.advice(unchanged, unchanged)
}

// advice passes each text, and each name of a variable, through a function.
func (r Reproduction) advice(text, name func(string) string) (advice []string) {
	for _, caution := range r.cautions {
		advice = append(advice, text(caution))
	}
	for _, v := range r.Variables[:min(len(r.Variables), maxVariablesListed)] {
		advice = append(advice, fmt.Sprintf("Set %s to the secret in %s.", name(v.Name), text(limit.Text(v.Place, maxFact/2))))
	}
	if more := len(r.Variables) - maxVariablesListed; more > 0 {
		advice = append(advice, fmt.Sprintf("Set the %d other variables that the commands name.", more))
	}
	return advice
}

const (
	// maxRequests bounds the parameters of all steps.
	maxRequests = 1 << 20
	// maxWord is the longest JSON on a command line. Linux allows an argument 128 KiB. It bounds a server's flags too.
	maxWord            = 64 << 10
	maxVariablesListed = 20
	maxVariables       = 200
)

// reproducer writes the commands of one report.
type reproducer struct {
	masker
	Reproduction
	room  int
	names map[string]string // of the secrets that have one somewhere
}

func (m masker) reproduce(servers []*server) Reproduction {
	r := &reproducer{masker: m, room: maxRequests, names: map[string]string{}}
	var commands []string
	for _, s := range servers {
		if command := r.commandFor(s); command != "" {
			commands = append(commands, command+"\n")
		}
	}
	r.Commands = strings.Join(commands, "\n")
	for i := range r.Variables {
		r.Variables[i].Place = m.line(r.Variables[i].Place)
	}
	return r.Reproduction
}

func note(to *[]string, sentence string) {
	if !slices.Contains(*to, sentence) {
		*to = append(*to, sentence)
	}
}

func (r *reproducer) commandFor(s *server) string {
	profile, known := s.profile()
	if !known || len(profile.Encode()) > maxWord {
		note(&r.leftOut, "The commands for a server whose address or command line cannot be used.")
		return ""
	}
	var steps []step
	for _, step := range s.steps() {
		size := len(step.Params) + len(step.meta())
		if size > r.room {
			note(&r.leftOut, "The commands for the calls whose arguments would take them past "+limit.Bytes(maxRequests)+". Replay a HAR export instead.")
			continue
		}
		steps, r.room = append(steps, step), r.room-size
		r.learnNames(step.Params)
	}
	if len(steps) == 0 && len(s.steps()) > 0 {
		return ""
	}
	r.caution(s, profile)
	dir, flags := profile.CommandFlags(&r.Variables)
	flags = append(flags, r.answers(steps, profile.Roots, s.handshake.ClientCapabilities)...)
	var command string
	switch {
	case len(steps) == 0:
		command = joinLines("mcpscope describe", flags)
	case len(steps) == 1 && steps[0].fitsOneCommand():
		command = r.oneCommand(steps[0], flags)
	default:
		command = r.replCommand(steps, flags)
	}
	if strings.HasPrefix(command, "printf") && len(r.Variables) > 0 {
		command = requireAll(r.Variables) + " &&\n" + command
	}
	if dir != "" {
		// The subshell leaves the user's own folder as it is.
		return "(cd " + shellscript.Quote(r.text(dir)) + " &&\n" + command + ")"
	}
	return command
}

// requireAll returns a command that fails if a variable is not set. Within a pipeline, that would stop only a part of it.
func requireAll(variables shellscript.Variables) string {
	command := ":"
	for _, v := range variables {
		command += " " + shellscript.Word(shellscript.Part{Variable: v.Name})
	}
	return command
}

// learnNames lets a secret have the name of its key, also where it first comes without that.
func (r *reproducer) learnNames(params rawjson.Value) {
	text := params.String()
	for start, end := range r.known.Places(params) {
		r.names[text[start:end]] = cmp.Or(r.names[text[start:end]], shellscript.NameBefore(text[:start]))
	}
}

func (r *reproducer) caution(s *server, p connect.Profile) {
	t := p.Target
	switch {
	case s.last != nil && s.last.Source == transcript.Import:
		note(&r.cautions, "The server's address or command comes from an imported file. Read it before you run this.")
	case s.Profile == nil && t.URL == "":
		note(&r.cautions, "A tap does not record the values of variables. Set those that the server needs.")
	case t.Name != "":
		note(&r.cautions, "This needs the server list that defines "+r.line(t.Name)+".")
	}
	if t.Dir == "" && dependsOnFolder(t.Command) {
		note(&r.cautions, "The server's command may depend on its folder. Run this in the folder in which the server was started.")
	}
	if s.Profile == nil || t.Name != "" || p.Demo != "" {
		return
	}
	unquoted := strings.NewReplacer("'", "").Replace // a mask needs quotes where its secret may not
	current := unquoted(r.line(p.Endpoint()))
	// The profile is today's, and an entry may be from before it was edited.
	for _, e := range s.Entries {
		if sent := r.line(e.Request.URL); e.Transport != transcript.SSE && unquoted(sent) != current {
			note(&r.cautions, "An exchange was with "+sent+". The command has the server as the connection has it now.")
		}
	}
}

func dependsOnFolder(command []string) bool {
	// These run a module or a script of the current project.
	runsProject := slices.ContainsFunc(command, func(word string) bool { return slices.Contains([]string{"-m", "run", "start", "exec"}, word) })
	isElsewhere := len(command) > 0 && slices.Contains([]string{"docker", "podman"}, filepath.Base(command[0])) || slices.Contains(command, "--directory")
	return runsProject && !isElsewhere || slices.ContainsFunc(command, isRelativeFile)
}

func isRelativeFile(word string) bool {
	return strings.Contains(word, ".") && !filepath.IsAbs(word) && !strings.ContainsAny(word, "@:= ") && word[0] != '-'
}

// joinLines puts a short command on one line, and each flag of a longer one on its own.
func joinLines(command string, words []string) string {
	words = append([]string{command}, words...)
	if line := strings.Join(words, " "); len(line) <= 100 {
		return line
	}
	return strings.Join(words, " \\\n  ")
}

// answers returns the flags that answer the server's questions as they were answered. Each also declares its capability.
func (r *reproducer) answers(steps []step, roots []mcp.Root, declared rawjson.Value) (flags []string) {
	answers := map[string]rawjson.Value{}
	for _, step := range steps {
		for _, q := range step.questions() {
			switch method, first := q.Request.Method, answers[q.Request.Method]; {
			case !q.Answer.Exists() || !slices.Contains([]string{mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots}, method):
			case len(q.Answer) > maxWord:
				note(&r.leftOut, "From the commands, an answer to the server that is too long.")
			case !first.Exists():
				answers[method] = q.Answer
			case !first.Equal(q.Answer):
				note(&r.cautions, "The server asked "+method+" more than once. It gets the first answer each time.")
			}
		}
	}
	if len(roots) > 0 && !answers[mcp.MethodRoots].Exists() {
		list, _ := rawjson.Marshal(roots) // texts cannot fail
		answers[mcp.MethodRoots] = rawjson.Object(rawjson.M("roots", list))
	}
	var lacking []string
	for _, method := range []string{mcp.MethodElicit, mcp.MethodRoots, mcp.MethodSample} {
		if capability, _, _ := strings.Cut(method, "/"); declared.Get(capability).Exists() && !answers[method].Exists() {
			lacking = append(lacking, capability)
		}
	}
	if lacking != nil {
		note(&r.cautions, "This command does not offer the server "+strings.Join(lacking, ", ")+", which the reported calls did. If that matters, add --answer.")
	}
	for _, method := range slices.Sorted(maps.Keys(answers)) {
		flags = append(flags, "--answer "+shellscript.Word(r.json(method+"=", answers[method], "the answer to "+method, false)...))
	}
	return flags
}

func (s step) arguments() rawjson.Value { return s.Params.Get("arguments") }

// isPlainCall reports whether the parameters are no more than a name and arguments, or a URI.
func (s step) isPlainCall() bool {
	members := 1
	if s.arguments().IsObject() && s.Method != methodRead {
		members++
	}
	return slices.Contains([]string{transcript.MethodCallTool, methodRead, methodPrompt}, s.Method) && s.Params.Len() == members &&
		s.Subject() != "" && len(s.Subject()) <= maxWord && !strings.Contains(s.Subject(), "\x00")
}

const (
	methodRead   = "resources/read"
	methodPrompt = "prompts/get"
)

func (s step) fitsOneCommand() bool {
	return s.isPlainCall() && len(s.meta()) <= maxWord && (s.Method == transcript.MethodCallTool || len(s.arguments()) <= maxWord)
}

func (r *reproducer) oneCommand(s step, flags []string) string {
	if meta := s.meta(); meta.Exists() {
		flags = append(flags, "--meta "+shellscript.Word(r.json("", meta, "_meta", s.entry.WasMasked())...))
	}
	subject, arguments := shellscript.Word(r.subject("", s)...), ""
	if s.arguments().Len() > 0 {
		arguments = shellscript.Word(r.json("", s.arguments(), "the arguments", s.entry.WasMasked())...)
	}
	if s.Method != transcript.MethodCallTool {
		command := map[string]string{methodRead: "mcpscope read", methodPrompt: "mcpscope prompt"}[s.Method]
		if strings.HasPrefix(s.Subject(), "-") {
			subject = "-- " + subject
		}
		return joinLines(command, append(flags, strings.TrimSpace(subject+" "+arguments)))
	}
	if s.AsTask {
		flags = append(flags, "--task")
	}
	flags = append(flags, "--tool "+subject)
	switch {
	case len(arguments) > maxWord:
		return "printf '%s' " + arguments + " |\n" + joinLines("mcpscope call", append(flags, "--args -"))
	case arguments != "":
		flags = append(flags, "--args "+arguments)
	}
	return joinLines("mcpscope call", flags)
}

// replCommand sends the steps on one connection, since one may need the state that another has left.
func (r *reproducer) replCommand(steps []step, flags []string) string {
	var lines []string
	for i, s := range steps {
		lines = append(lines, shellscript.Word(r.replLine(s)...))
		if failure := s.entry.Failure; failure != nil && failure.Kind == string(transport.Exited) && i < len(steps)-1 {
			lines = append(lines, "connect")
		}
		if s.AsTask {
			note(&r.cautions, "A call that asked for a task is sent without that wish.")
		}
	}
	return "printf '%s\\n' \\\n  " + strings.Join(lines, " \\\n  ") + " |\n" + joinLines("mcpscope repl", append(flags, "--timeout 60"))
}

// replLine returns a line with no line end in it: a name that could hold one goes inside the JSON.
func (r *reproducer) replLine(s step) []shellscript.Part {
	if !s.isPlainCall() || !isPlainName(s.Subject()) || s.meta().Exists() {
		return r.json("send "+r.text(s.Method)+" ", s.Params.With("_meta", s.meta()), "the parameters", s.entry.WasMasked())
	}
	parts := r.subject(map[string]string{transcript.MethodCallTool: "call ", methodRead: "read ", methodPrompt: "prompt "}[s.Method], s)
	if s.arguments().Len() > 0 {
		parts = append(parts, r.json(" ", s.arguments(), "the arguments", s.entry.WasMasked())...)
	}
	return parts
}

// subject returns a text and then the step's name or URI.
func (r *reproducer) subject(before string, s step) []shellscript.Part {
	masked := r.known.Text(s.Subject())
	if s.Method == methodRead {
		masked = r.known.URL(masked)
	}
	if masked == s.Subject() && !s.entry.WasMasked() {
		return []shellscript.Part{{Text: before + masked}}
	}
	return r.Variables.Fill(before+masked, redact.Masked, "", "the name or URI")
}

// json returns a text and then a value on one line, with a variable for each secret. wasMasked says that a mask in the
// value stands for a secret too.
func (r *reproducer) json(before string, value rawjson.Value, place string, wasMasked bool) (parts []shellscript.Part) {
	text, done := value.Compact(), 0
	literal := func(text string) []shellscript.Part {
		if wasMasked && len(r.Variables)+strings.Count(text, redact.Masked) <= maxVariables {
			return r.Variables.Fill(text, redact.Masked, "", place)
		}
		return []shellscript.Part{{Text: text}}
	}
	for start, end := range r.known.Places(text) {
		if len(r.Variables) >= maxVariables {
			note(&r.cautions, "There are too many secrets for variables. The later ones are sent as "+redact.Masked+".")
			parts, before, done = append(parts, literal(before+visibleJSON(string(text[done:start])))...), redact.Masked, end
			continue
		}
		secret, where := string(text[start:end]), place
		if strings.Contains(secret, `\`) {
			where += ", with the escapes of a JSON string"
		}
		parts = append(parts, literal(before+visibleJSON(string(text[done:start])))...)
		parts = append(parts, shellscript.Part{Variable: r.Variables.For(secret, cmp.Or(r.names[secret], shellscript.NameBefore(string(text[done:start]))), where)})
		before, done = "", end
	}
	return append(parts, literal(before+visibleJSON(string(text[done:])))...)
}

// visibleJSON escapes the characters in JSON's strings that cannot be seen.
func visibleJSON(text string) string {
	var visible strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if unicode.IsPrint(c) {
			visible.WriteString(text[:size])
		} else {
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&visible, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return visible.String()
}
