package local

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
)

// The runtimes whose version can be asked.
const (
	node   = "node"
	python = "python"
)

var (
	versionNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+(?:\.\d+)?`) })
	// statedVersion matches how Node ends a crash, how npm warns of an engine, and the folder of Python's library.
	statedVersion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^Node\.js v([\d.]+)|current: \{ node: 'v([\d.]+)'|[/\\]python(\d\.\d+)[/\\]`)
	})
)

// isRuntime reports whether a file has the name of a runtime, with or without a version.
func isRuntime(file, runtime string) bool {
	name := unversionedName(file)
	return name == runtime || runtime == node && name == "nodejs"
}

// runtimeFile returns the file of the Node or the Python that ran, or "" if a launcher chose it.
func (v *evidence) runtimeFile(runtime string) string {
	for _, file := range []string{v.Program, v.Interpreter} {
		if isRuntime(file, runtime) {
			return file
		}
	}
	if v.live && runtime == node && slices.Contains([]string{"npx", "npm", "pnpm", "yarn"}, programName(v.command[0])) {
		return process.Find(node, v.Dir, v.searched())
	}
	return ""
}

// runtimeVersion returns the version that the output states, or else that the runtime gives, or "".
func (v *evidence) runtimeVersion(ctx context.Context, runtime string) string {
	for _, line := range v.stderr {
		match := statedVersion().FindStringSubmatch(line)
		if match != nil && runtime == node && match[3] == "" {
			return cmp.Or(match[1], match[2])
		}
		if match != nil && runtime == python && match[3] != "" {
			return match[3]
		}
	}
	file := v.runtimeFile(runtime)
	if !v.live || file == "" {
		return ""
	}
	return askVersion(ctx, file)
}

const versionTimeout = 2 * time.Second

func askVersion(ctx context.Context, file string) string {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, file, "--version")
	cmd.Env, cmd.WaitDelay = process.NewEnvironment(cmd.Environ()).Without("MCPSCOPE_").Pairs, versionTimeout
	out, _ := cmd.CombinedOutput()
	return versionNumber().FindString(string(out))
}

func olderThan(version, needed string) bool {
	numbers := func(text string) (all []int) {
		for part := range strings.SplitSeq(text, ".") {
			n, _ := strconv.Atoi(part)
			all = append(all, n)
		}
		return all
	}
	return slices.Compare(numbers(version), numbers(needed)) < 0
}

// describeRuntime returns a sentence that names the runtime that ran, or "".
func (v *evidence) describeRuntime(runtime, version string) string {
	words := strings.TrimSpace(v.runtimeFile(runtime) + " " + map[bool]string{true: "(version " + version + ")"}[version != ""])
	switch {
	case words == "":
		return ""
	case v.runtimeFile(runtime) == "":
		return " It ran on version " + version + "."
	}
	return " It ran on " + words + "."
}

// otherRuntimesAsked bounds the search for a newer runtime.
const otherRuntimesAsked = 6

// explainOldRuntime reports false if the runtime is new enough, since the message then has another cause.
func (v *evidence) explainOldRuntime(ctx context.Context, runtime, needed, said string) (finding.Finding, bool) {
	version, title := v.runtimeVersion(ctx, runtime), map[string]string{node: "Node", python: "Python"}[runtime]
	if version != "" && !olderThan(version, needed) {
		return finding.Finding{}, false
	}
	f := runtimeOld.Finding(v.entries, "%s That needs %s %s or later.%s", said, title, needed, v.describeRuntime(runtime, version))
	f.Title = strings.Join(strings.Fields(title+" "+version), " ") + " is too old for the server."
	if version == "" {
		f.Title = title + " is probably too old for the server."
	}
	others := Installed(map[string]string{node: "node", python: "python3"}[runtime])
	for _, other := range others[:min(len(others), otherRuntimesAsked)] {
		if !v.live {
			break
		}
		newer := askVersion(ctx, other)
		if newer == "" || olderThan(newer, needed) {
			continue
		}
		f.Fix = fmt.Sprintf("Use %s, which is version %s. Give its full path, and put its folder first in the PATH of the server's entry: scripts such as npx take the first one there.", other, newer)
		f.Remedy = v.withRuntime(runtime, other)
		break
	}
	return f, true
}

func (v *evidence) withRuntime(runtime, file string) finding.Remedy {
	if isRuntime(v.command[0], runtime) {
		return commandRemedy(slices.Concat([]string{file}, v.command[1:]))
	}
	return finding.Remedy{Choice: finding.ChooseVariable, Value: "PATH=" + filepath.Dir(file) + string(filepath.ListSeparator) + v.searched()}
}
