package setup

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
	"mcpscope/internal/transcript/redact"
)

// judgeServer says what we would do with an entry.
func judgeServer(s serverlist.Server) finding.Finding {
	subject := s.Name + " in " + shown(s.File)
	if s.Disabled {
		return finding.Finding{Code: codeDisabled, Group: cause.Config, Status: finding.Skip, Subject: subject, Title: subject, Detail: "It is turned off."}
	}
	resolved, err := s.Resolve(nil)
	if _, asks := errors.AsType[*serverlist.InputError](err); err != nil && !asks {
		return Unusable(s, err)
	}
	if t := resolved.Target; t.Command != nil {
		if f, found := local.Foresee(local.Launch{Command: t.Command, Dir: t.Dir, Env: process.NewEnvironment(os.Environ()).With(t.Env).Pairs}); found {
			f.Group, f.Subject, f.Remedy = cause.Config, subject, finding.Remedy{}
			return f.Masked(redact.Text)
		}
	}
	return finding.Finding{Code: codeSound, Group: cause.Config, Status: finding.Pass, Subject: subject, Title: subject, Detail: "mcpscope will use " + redact.Command(s.Endpoint())}
}

// Unusable returns the finding for an entry that we cannot connect with.
func Unusable(s serverlist.Server, err error) finding.Finding {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner // without the place, which is the subject
	}
	f := entryInvalid.Finding(nil, "%s", redact.Text(err.Error()))
	f.Title, f.Subject = "The entry cannot be used.", s.Name+" in "+shown(s.File)
	return f
}

// Entry returns the faults of one server's entry, for the clients that read its file. If it is not known which
// those are, they are only warnings: the user is running it with mcpscope.
func Entry(path, name string, named clients.Selection) []finding.Finding {
	f, err := chosen(path, named)
	if err != nil {
		return nil // it was read a moment ago, or is in our settings
	}
	findings, _ := f.judge(name)
	for i := range findings {
		if f.guessed && findings[i].Status == finding.Fail {
			findings[i].Status = finding.Warn
		}
	}
	return slices.DeleteFunc(findings, func(one finding.Finding) bool {
		return !one.Faulty() || one.Code == misplaced.Code && !f.hasAt(one.Subject, name)
	})
}

// hasAt reports whether a finding's subject is the file, or the entry with a name.
func (f *file) hasAt(subject, name string) bool {
	return subject == shown(f.Path) || len(subject) > len(name) && subject[:len(name)+1] == name+" "
}

// FileOf returns the installed client's file that has a server, or "". inProject says that it is not one of the user's own.
func FileOf(name string, named clients.Selection) (path string, inProject bool, err error) {
	files, _ := installed(named)
	files = slices.DeleteFunc(files, func(f *file) bool {
		servers, _ := f.Servers()
		return !slices.ContainsFunc(servers, func(s serverlist.Server) bool { return s.Name == name }) && (f.Fault == nil || !f.Mentions(name))
	})
	switch len(files) {
	case 0:
		return "", false, nil
	case 1:
		return files[0].Path, files[0].project != "", nil
	}
	return "", false, fmt.Errorf("%q is in %s and in %s: choose with --client or --mcp-config", name, shown(files[0].Path), shown(files[1].Path))
}
