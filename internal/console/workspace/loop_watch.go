package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/system/watch"
	"mcpscope/internal/text/shellwords"
)

// Watching is the folder in which a save restarts the server.
type Watching struct {
	Path    string // stays after watching has ended
	Problem error  // why it is not watched, or not all of it
	// OwnFiles are taken to be written by the server itself, so such writes restart nothing.
	OwnFiles []string
}

// ErrNoWatching is the refusal of a shared console.
var ErrNoWatching = errors.New("this console is shared, so it watches no files")

// Watch starts watching a folder or a file, in place of the one before. A relative path is from the server's
// working folder. A failure is in the status too.
func (l *Loop) Watch(path string) error {
	if !l.c.ws.Policy().Allows(connect.ReadFiles) {
		return ErrNoWatching
	}
	l.choosingPath.Lock()
	defer l.choosingPath.Unlock()
	l.watchJob().Stop()
	l.mu.Lock()
	l.writes, l.returns = watch.OwnWrites{}, 0
	l.mu.Unlock()
	path, watcher, err := l.openWatcher(path)
	j := job.Start(context.Background(), Watching{Path: shellwords.ShortenHome(path), Problem: err}, l.changed, func(ctx context.Context, j *job.Job[Watching]) {
		if err == nil {
			l.follow(ctx, j, watcher)
		}
	})
	if err != nil {
		<-j.Done()
	}
	l.mu.Lock()
	l.watching = j
	l.mu.Unlock()
	l.changed()
	if l.c.ws.closed.Load() || l.c.forgotten.Load() { // nothing else would stop it
		j.Stop()
	}
	return err
}

func (l *Loop) openWatcher(typed string) (path string, w *watch.Watcher, err error) {
	path = shellwords.ExpandHome(strings.Trim(strings.TrimSpace(typed), `"'`))
	if path == "" {
		return "", nil, errors.New("type the folder that holds the server's source")
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(l.c.Status().Profile.Target.Dir, path)) // watch.New names a failure
	}
	w, err = watch.New(path, l.c.ws.manager.Settings().DataDir)
	return path, w, err
}

func (l *Loop) watchJob() *job.Job[Watching] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.watching
}

// StopWatching also takes back each yes to repeating a tool.
func (l *Loop) StopWatching() {
	l.choosingPath.Lock()
	defer l.choosingPath.Unlock()
	l.mu.Lock()
	l.allowed = nil
	l.mu.Unlock()
	if j := l.watchJob(); j != nil {
		j.Stop()
		j.Update(func(w *Watching) { w.Problem = nil })
	}
}

func (l *Loop) follow(ctx context.Context, j *job.Job[Watching], watcher *watch.Watcher) {
	var port sync.WaitGroup
	defer port.Wait()
	port.Go(func() { l.followPort(ctx, j) })
	context.AfterFunc(ctx, watcher.Close)
	for change := range watcher.Changes() {
		files, own := l.saved(change)
		if w, _ := j.Read(); len(files) > 0 && errors.Is(w.Problem, watch.ErrKeepsLeaving) {
			j.Update(func(w *Watching) { w.Problem = nil })
		}
		if change.Err != nil || len(own) > 0 {
			j.Update(func(w *Watching) { w.Problem, w.OwnFiles = change.Err, own })
		}
		if len(files) > 0 && ctx.Err() == nil {
			l.start(RepeatLast, files)
		}
	}
}

// saved returns the files of a change that begin a round, and those that have just been taken for the server's.
func (l *Loop) saved(change watch.Change) (files, own []string) {
	phase := l.phaseAt(change.At)
	l.mu.Lock()
	defer l.mu.Unlock()
	files, own = l.writes.Filter(change, phase)
	if len(files) > 0 {
		l.returns = 0
	}
	return files, own
}

// writeGrace is how long after a restart has ended a write may still be the server's.
const writeGrace = 300 * time.Millisecond

// phaseAt says whether the server was starting or being called at a time, or had just answered.
func (l *Loop) phaseAt(at time.Time) watch.Phase {
	var work []job.Status
	if r := l.Status().Latest; r.Stage == Asking {
		work = append(work, job.Status{Started: r.Started, Took: r.asked.Sub(r.Started)})
	} else if r.Stage != Waiting {
		work = append(work, r.Status)
	}
	for _, call := range l.c.Calls.All() {
		work = append(work, call.Status().Status)
	}
	phase := watch.Idle
	for _, s := range work {
		switch end := s.Started.Add(s.Took); {
		case s.Running || at.Before(end):
			return watch.Calling
		case at.Before(end.Add(writeGrace)):
			phase = watch.Ending
		}
	}
	return phase
}

// SourceFolder guesses the folder to watch: that of the first source file on the command line, or the working folder.
func (s Status) SourceFolder() string {
	t := s.Profile.Target
	for _, word := range t.Command {
		if !filepath.IsAbs(word) {
			word = filepath.Join(t.Dir, word)
		}
		if _, err := os.Stat(word); watch.IsSource(word) && err == nil {
			folder, _ := filepath.Abs(filepath.Dir(word))
			return shellwords.ShortenHome(folder)
		}
	}
	return shellwords.ShortenHome(t.Dir)
}
