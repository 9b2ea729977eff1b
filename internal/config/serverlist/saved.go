package serverlist

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/gofrs/flock"

	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// SavedFile is the path of the list that the console writes. It holds secrets by reference only.
type SavedFile string

// SavedFileName is the name of the SavedFile in a data folder.
const SavedFileName = "servers.json"

const savedVersion = 1

// Read returns the saved servers, also the faulty ones. A file that does not exist has none.
func (f SavedFile) Read() ([]Server, error) {
	root, err := f.root()
	var servers []Server
	for name, entry := range root.Get("servers").Members() {
		s := NewServer(name, entry, string(f), 0)
		s.Saved, s.inputs = true, entry.Get("inputs")
		servers = append(servers, s)
	}
	return servers, err
}

func (f SavedFile) root() (rawjson.Value, error) {
	text, _, err := textfile.Read(string(f))
	if f == "" || errors.Is(err, fs.ErrNotExist) {
		return rawjson.Object(), nil
	}
	var root rawjson.Value
	if err == nil {
		root, err = document(string(f), text)
	}
	version, _ := root.Get("version").Int()
	switch {
	case err != nil:
	case version > savedVersion:
		err = fmt.Errorf("%s was written by a newer mcpscope (format %d; this one reads %d)", f, version, savedVersion)
	case root.Len() > 0 && (version < 1 || !root.Get("servers").IsObject()):
		err = fmt.Errorf(`%s must have a "version" and a "servers" object`, f)
	}
	if err != nil {
		return nil, fmt.Errorf("the saved servers cannot be read: %w", err)
	}
	return root, nil
}

// Revision changes whenever the entry does.
func (s Server) Revision() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.entry.Canonical())))[:16]
}

// Change adds a server, or with Replaces puts it in the place of another.
type Change struct {
	Definition
	Replaces string
	Revision string // of the server to replace, when it was shown; "" for any
}

// StaleError says that a server is no longer what a page showed.
type StaleError struct {
	Name     string
	Revision string // "" if it was removed
}

func (e *StaleError) Error() string {
	if e.Revision == "" {
		return fmt.Sprintf("the server %q has been removed or renamed since this page was shown", e.Name)
	}
	return fmt.Sprintf("the server %q has been changed since this page was shown", e.Name)
}

func checkRevision(servers rawjson.Value, name, revision string) error {
	if !servers.Get(name).Exists() {
		return &StaleError{Name: name}
	}
	if now := NewServer(name, servers.Get(name), "", 0).Revision(); revision != "" && revision != now {
		return &StaleError{name, now}
	}
	return nil
}

// Put makes all of the changes, or none. Their secrets must have been taken out: see Definition.TakeSecrets.
func (f SavedFile) Put(ctx context.Context, changes ...Change) error {
	return f.update(ctx, func(servers rawjson.Value) (rawjson.Value, error) {
		for _, c := range changes {
			err := CheckName(c.Name)
			if err == nil && c.Replaces != "" {
				err = checkRevision(servers, c.Replaces, c.Revision)
			}
			if err != nil {
				return nil, err
			}
			if c.Name != c.Replaces && servers.Get(c.Name).Exists() {
				return nil, fmt.Errorf("a saved server is already named %q: choose another name", c.Name)
			}
			servers = renamed(servers, c.Replaces, c.Name).With(c.Name, c.entry())
		}
		return servers, nil
	})
}

// renamed gives a member another key, in its old place.
func renamed(object rawjson.Value, from, to string) rawjson.Value {
	var members []rawjson.Member
	for key, value := range object.Members() {
		if key == from && from != "" {
			key = to
		}
		members = append(members, rawjson.M(key, value))
	}
	return rawjson.Object(members...)
}

// Remove takes a server out of the file. revision is as in Change.
func (f SavedFile) Remove(ctx context.Context, name, revision string) error {
	return f.update(ctx, func(servers rawjson.Value) (rawjson.Value, error) {
		return servers.With(name, nil), checkRevision(servers, name, revision)
	})
}

const (
	lockRetry   = 10 * time.Millisecond
	lockTimeout = 10 * time.Second
)

// update holds a lock from reading to writing, since several consoles may use one data folder.
func (f SavedFile) update(ctx context.Context, change func(servers rawjson.Value) (rawjson.Value, error)) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(string(f) + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("cannot lock %s: %w", f, err)
	}
	root, err := f.root()
	if err != nil {
		return fmt.Errorf("nothing was changed, since %w", err)
	}
	servers, err := change(root.Get("servers"))
	if err != nil {
		return err
	}
	root = root.With("version", rawjson.Int(savedVersion)).With("servers", servers)
	return atomicfile.Write(string(f), append(root.Indent(), '\n'), 0o600)
}
