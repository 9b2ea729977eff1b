package local

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/limit"
)

// titleBytes is how much of a server's line a title quotes.
const titleBytes = 200

// linesRead is how far back from the end of the output a cause is looked for.
const linesRead = 150

// explainOutput reads lines from the last to the first, as far as the last exception. What came before that did not end the process.
func (v *evidence) explainOutput(ctx context.Context, lines []string) (f finding.Finding, found bool) {
	lines = lines[max(0, len(lines)-linesRead):]
	for i, line := range slices.Backward(lines) {
		if afterTheFact().MatchString(line) {
			continue
		}
		exception := exceptionIn(line)
		f, found = v.explainLine(ctx, withContext(lines, i))
		// Launchers report with "Error:" that their child has failed, after the child's own message.
		if !found && exception != "" && !reportsChild(exception) {
			f, found = crashed.Finding(v.entries, "Its last exception:"), true
			f.Title = "The process ends with " + limit.Text(exception, titleBytes)
		}
		if found {
			f.Excerpt = around(lines, exceptionBefore(lines, i))
			return f, true
		}
		if wentOn().MatchString(line) {
			break
		}
	}
	return f, false
}

func exceptionIn(line string) string {
	match := exceptionLine().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return strings.TrimSpace(match[1] + match[2])
}

func reportsChild(exception string) bool {
	return strings.Contains(exception, "Command failed") || strings.Contains(exception, "returned non-zero exit status") || strings.Contains(exception, "exited with code")
}

// contextLines is how many lines an excerpt has beside the exception.
const contextLines = 5

// exceptionBefore returns the place of the exception that a line adds details to, or else the line's own.
func exceptionBefore(lines []string, at int) int {
	for i := at; i >= max(0, at-2*shownLines) && (i == at || strings.HasPrefix(lines[i+1], " ") || strings.HasPrefix(lines[i+1], "Emitted 'error'")); i-- {
		if exceptionIn(lines[i]) != "" && !afterTheFact().MatchString(lines[i]) {
			return i
		}
	}
	return at
}

// withContext joins a message that takes several lines: pydantic's about a setting, Python's about a variable, and Node's about a module.
func withContext(lines []string, at int) string {
	if at+2 < len(lines) && lines[at+1] == "Require stack:" {
		return lines[at] + " " + lines[at+2]
	}
	if at > 0 && strings.Contains(lines[at], "[type=") && slices.ContainsFunc(lines[:at], isAboutSettings) {
		return "setting " + strings.ToUpper(strings.TrimSpace(lines[at-1])) + ":" + lines[at]
	}
	if strings.Contains(lines[at], "KeyError") && slices.ContainsFunc(lines[max(0, at-2*contextLines):at], isAboutEnviron) {
		return "environ " + lines[at]
	}
	return lines[at]
}

// isAboutEnviron matches a traceback's frame in Python's module os.
func isAboutEnviron(line string) bool {
	return strings.Contains(line, "in __getitem__") && (strings.Contains(line, "<frozen os>") || strings.Contains(line, `os.py"`))
}

func isAboutSettings(line string) bool { return strings.Contains(line, "pydantic_settings") }

// around returns a line first, and then the lines that say where it comes from. Python writes those before it, and the others after.
func around(lines []string, at int) string {
	shown := slices.Clone(lines[at:min(len(lines), at+1+contextLines)])
	if place := nodePlace(lines[:at]); place != nil {
		isInternal := func(line string) bool { return strings.Contains(line, "node:internal") }
		return lastLines(slices.Concat(shown[:1], place, slices.DeleteFunc(shown[1:], isInternal)))
	}
	frame := -1
	for i := at - 1; i >= 0 && strings.HasPrefix(lines[i], " ") && !strings.Contains(lines[i], "Traceback"); i-- {
		own := !strings.Contains(lines[i], "<frozen") && !strings.Contains(lines[i], "/lib/python")
		if strings.Contains(lines[i], `File "`) && (own || frame < 0) {
			frame = i
			if own {
				break
			}
		}
	}
	if frame >= 0 {
		shown = append(shown, lines[frame:min(at, frame+2)]...)
	}
	shown[0] = strings.TrimLeft(shown[0], " |")
	return lastLines(shown)
}

// nodePlace returns the lines that Node writes before an exception: the file and line, the source, and a mark under it.
// For a syntax error, no frame of the stack has them. It is nil if they are not there, or are Node's own.
func nodePlace(before []string) []string {
	if n := len(before); n > 0 && strings.TrimSpace(before[n-1]) == "" {
		before = before[:n-1]
	}
	n := len(before)
	if n < 3 || !strings.Contains(before[n-1], "^") || strings.Trim(before[n-1], " \t^") != "" {
		return nil
	}
	file := strings.TrimRight(before[n-3], "0123456789")
	if !strings.HasSuffix(file, ":") || strings.HasPrefix(file, "node:") || strings.Contains(file, "node_modules") {
		return nil
	}
	return before[n-3:]
}

func (v *evidence) explainLine(ctx context.Context, line string) (finding.Finding, bool) {
	for _, r := range rows() {
		match := r.pattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		subject := cmp.Or(match[1:]...)
		f, holds := v.explainRow(ctx, r, subject)
		if !holds {
			continue
		}
		if f.Code != r.kind.Code {
			return f, true
		}
		f.Title = cmp.Or(strings.ReplaceAll(r.title, "$1", subject), f.Title)
		f.Fix = cmp.Or(strings.ReplaceAll(r.fix, "$1", subject), f.Fix)
		return f, true
	}
	return finding.Finding{}, false
}

// explainRow checks a row's claim where that can be done, and reports whether it holds.
func (v *evidence) explainRow(ctx context.Context, r row, subject string) (finding.Finding, bool) {
	said := "The process reports it."
	if v.exit != nil {
		said = "The process " + v.exit.String() + "."
	}
	f := r.kind.Finding(v.entries, "%s", said)
	switch {
	case r.needs != "":
		return v.explainOldRuntime(ctx, r.runtime, r.needs, "The process uses something that its runtime lacks.")
	case r.runtime != "":
		f.Detail += v.describeRuntime(r.runtime, v.runtimeVersion(ctx, r.runtime))
		v.addOwnPython(&f, r.runtime)
	case r.kind == RuntimeMissing && subject != "":
		return v.explainMissingRuntime(subject, said), true
	case r.kind == FileMissing && v.live && !strings.ContainsAny(subject, `/\.`) && v.installed(subject) != "":
		return v.explainMissingRuntime(subject, said), true
	case r.kind == FileMissing:
		return v.explainMissingFile(subject, said+" It does not find "+subject+"."), true
	case r.kind == permission:
		return v.explainDenied(subject, said), true
	case r.kind == encodingCrash:
		f.Remedy = finding.Remedy{Choice: finding.ChooseVariable, Value: "PYTHONUTF8=1"}
	case r.kind == VariableMissing:
		return v.explainVariable(f, subject)
	case r.kind == foreignDotenv:
		f.Detail += " Its working folder was " + v.Dir + "."
		return f, !v.live || v.exists(v.path(".env"))
	case r.kind == badArguments:
		if misplaced, found := v.explainWrapper(); found {
			return misplaced, true
		}
		f.Remedy.Choice = finding.ChooseCommand
	}
	return f, true
}

// explainVariable reports false if the variable was set after all.
func (v *evidence) explainVariable(f finding.Finding, name string) (finding.Finding, bool) {
	f.Remedy = finding.Remedy{Choice: finding.ChooseVariable, Value: name}
	call, isEngine := readEngineCall(v.command)
	if misplaced, found := v.explainWrapper(); found && misplaced.Code == optionMisplaced.Code {
		return misplaced, true
	}
	verb := call.verb
	passed := slices.ContainsFunc(v.command, func(word string) bool { return strings.Contains(word, name) })
	switch set := slices.Contains(v.Variables, name); {
	case isEngine && !passed:
		f.Fix = "A container gets only the variables that its command line names. Add -e " + name + ` after "` + v.command[verb] + `", and set it in the "env" of the server's entry.`
		if set {
			f.Remedy = commandRemedy(slices.Insert(slices.Clone(v.command), verb+1, "-e", name))
		}
	case set:
		return f, false
	}
	return f, true
}

// addOwnPython points to a virtual environment beside the script, if another Python ran it.
func (v *evidence) addOwnPython(f *finding.Finding, runtime string) {
	if runtime != python || !isRuntime(v.command[0], python) {
		return
	}
	for _, relative := range []string{".venv/bin/python", "venv/bin/python", ".venv/Scripts/python.exe"} {
		own := v.path(relative)
		if folder := v.folderWith(relative); folder != "" {
			own = folder + "/" + relative
		}
		if v.exists(own) && !strings.HasPrefix(v.Program, strings.TrimSuffix(own, ".exe")) {
			f.Fix, f.Remedy = "Start it with the Python of its own environment: "+own, commandRemedy(slices.Concat([]string{own}, v.command[1:]))
			return
		}
	}
}

func commandRemedy(command []string) finding.Remedy {
	return finding.Remedy{Choice: finding.ChooseCommand, Value: target.Join(command)}
}
