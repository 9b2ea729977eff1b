package local

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
)

var shellParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[/\\=])(~)(?:[/\\]|$)|(\$\{[^}]+\}|\$[A-Z_][A-Z0-9_]+|%[A-Z_]{3,}%)`)
})

// ShellOnly returns the first part of a path that a shell would replace, or "".
func ShellOnly(path string) string {
	match := shellParts().FindStringSubmatch(path)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// exists is false for a recording, which may be a stranger's and must learn nothing of this machine.
func (v *evidence) exists(path string) bool {
	_, err := os.Stat(path)
	return v.live && err == nil
}

// explainMissingFile tells a path that was not expanded, and one that is right for another folder, from one that is wrong.
func (v *evidence) explainMissingFile(name, said string) finding.Finding {
	if part := ShellOnly(name); part != "" {
		f := NotExpanded.Finding(v.entries, "%s No shell is involved, so %s stays as it is.", said, part)
		f.Remedy.Choice = finding.ChooseCommand
		if i := slices.IndexFunc(v.command, func(word string) bool { return strings.Contains(word, part) }); i >= 0 && v.live {
			fixed := slices.Clone(v.command)
			fixed[i] = os.ExpandEnv(shellwords.ExpandHome(fixed[i]))
			if v.exists(fixed[i]) {
				f.Fix, f.Remedy.Value = "Write the full path: "+fixed[i], target.Join(fixed)
			}
		}
		return f
	}
	if f, found := v.explainSpelling(name, said); found {
		return f
	}
	relative, isRelative := v.relativeForm(name)
	if !isRelative {
		f := FileMissing.Finding(v.entries, "%s", said)
		if joined := v.splitPath(name); joined != "" {
			f.Fix = "The path has a space, and was given as several arguments. Give it as one: " + joined
		}
		return f
	}
	said += " The working folder was " + v.Dir + "."
	if folder := v.folderWith(relative); folder != "" {
		f := WrongFolder.Finding(v.entries, "%s There is a %s in %s.", said, relative, folder)
		f.Fix = fmt.Sprintf("Use the full path %s, or start the server in %s. Each client chooses its own working folder.", filepath.Join(folder, relative), folder)
		f.Remedy = finding.Remedy{Choice: finding.ChooseFolder, Value: folder}
		return f
	}
	f := FileMissing.Finding(v.entries, "%s", said)
	f.Fix, f.Remedy.Choice = "The path is relative to the working folder, which each client chooses itself: use a full path. If a build makes the file, run that first.", finding.ChooseFolder
	return f
}

// explainSpelling finds a name that would be right without its quotes or spaces, or with its extension.
func (v *evidence) explainSpelling(name, said string) (finding.Finding, bool) {
	f, inner := FileMissing.Finding(v.entries, "%s", said), strings.TrimPrefix(name, v.path(".")+string(filepath.Separator))
	switch trimmed := strings.Trim(inner, `"'`); {
	case trimmed != inner:
		f.Fix = "Remove the quotes that are inside the value. No shell removes them, and a path with spaces needs none there."
	case strings.TrimSpace(inner) != inner:
		f.Fix = "Remove the space at its start or its end."
	case filepath.Ext(name) == "" && v.exists(v.path(name+".js")):
		f.Fix = "Add .js to it: " + name + ".js exists. An import in an ES module needs the extension, also in TypeScript."
	default:
		return f, false
	}
	return f, true
}

// relativeForm undoes what runtimes do to a relative path before they report it.
func (v *evidence) relativeForm(name string) (string, bool) {
	if !filepath.IsAbs(name) {
		return filepath.Clean(name), true
	}
	relative, err := filepath.Rel(v.Dir, name)
	if err != nil || strings.HasPrefix(relative, "..") || slices.Contains(v.command, name) {
		return "", false
	}
	typed := slices.ContainsFunc(v.command, func(word string) bool { return filepath.Clean(word) == relative })
	return relative, typed || v.folderWith(relative) != ""
}

// foldersAbove is how far above a script its project's folder is looked for.
const foldersAbove = 4

// folderWith returns the folder that has a relative path, among those around the command's files and our own, or "".
func (v *evidence) folderWith(relative string) string {
	if !v.live {
		return ""
	}
	var folders []string
	for _, word := range slices.Backward(v.command) {
		for i, dir := 0, word; filepath.IsAbs(word) && i <= foldersAbove && filepath.Dir(dir) != dir; i, dir = i+1, filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	if own, err := os.Getwd(); err == nil {
		folders = append(folders, own)
	}
	for _, folder := range folders {
		if folder != v.Dir && v.exists(filepath.Join(folder, relative)) {
			return folder
		}
	}
	return ""
}

// splitPath returns the path that begins with name and goes on in the next arguments, or "".
func (v *evidence) splitPath(name string) string {
	first := slices.Index(v.command, name)
	for end := first + 2; v.live && first >= 0 && end <= len(v.command); end++ {
		if joined := strings.Join(v.command[first:end], " "); v.exists(joined) {
			return joined
		}
	}
	return ""
}

// explainDenied takes a file that the process may not use. In the root folder, a relative path is the usual cause.
func (v *evidence) explainDenied(name, said string) finding.Finding {
	inRoot := v.Dir == "/" && (!filepath.IsAbs(name) || strings.Count(name, "/") == 1)
	if !inRoot || name == "" {
		return permission.Finding(v.entries, "%s", said)
	}
	f := WrongFolder.Finding(v.entries, "%s The working folder was /, where it may not write.", said)
	f.Remedy.Choice = finding.ChooseFolder
	return f
}
