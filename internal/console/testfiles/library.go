// Package testfiles keeps the test file that the console has for each server, and makes tests of calls.
package testfiles

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Name is what the console calls each test file, in reports and as a download.
const Name = "tests.yaml"

const (
	version          = 1
	maxTextBytes     = 1 << 20
	maxSnapshotBytes = 16 << 20
)

// File is the tests of one server. Its text may have faults, so that an edit is never lost.
type File struct {
	Version   int       `json:"version"`
	Key       string    `json:"key"` // the server's, as saved.Key gives it
	Label     string    `json:"label"`
	Text      string    `json:"text"`
	Edited    time.Time `json:"edited"`              // when the text last changed
	Snapshots string    `json:"snapshots,omitempty"` // the content of its snapshot file
}

// Revision changes with the text.
func (f File) Revision() string {
	sum := sha256.Sum256([]byte(f.Text))
	return hex.EncodeToString(sum[:8])
}

func (f File) Parse() (*suite.File, error) { return suite.Parse(Name, []byte(f.Text)) }

func (f File) ParseSnapshots() (*suite.Snapshots, error) {
	if f.Snapshots == "" {
		return &suite.Snapshots{}, nil
	}
	return suite.ParseSnapshots(suite.SnapshotPath(Name), []byte(f.Snapshots))
}

// Library is the test files of one owner. Those of "" are common to all browsers.
type Library struct {
	Store *store.Store
	Owner string
	// Editing is shared by the libraries of one store, so that one change does not undo another.
	Editing *sync.Mutex
}

// Get returns a server's file. One that was never saved has no text.
func (l Library) Get(ctx context.Context, key string) (File, error) {
	data, err := l.Store.ResultData(ctx, l.Owner, store.TestFileResult, key)
	if errors.Is(err, store.ErrNotFound) {
		return File{Key: key}, nil
	}
	var f File
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if f.Version > version {
		return File{}, fmt.Errorf("these tests were saved by a newer mcpscope (format %d; this one reads %d)", f.Version, version)
	}
	return f, err
}

// All returns the files that this version can read.
func (l Library) All(ctx context.Context) (files []File, err error) {
	keys, err := l.Store.ResultSubjects(ctx, l.Owner, store.TestFileResult)
	for _, key := range keys {
		if f, err := l.Get(ctx, key); err == nil {
			files = append(files, f)
		}
	}
	return files, err
}

// Server says whose file is changed.
type Server struct {
	Key, Label string
	Named      suite.Server // for a new file
	Secrets    *redact.Secrets
}

// change stores what edit makes of a server's file. It reports whether a secret in the text was masked.
func (l Library) change(ctx context.Context, server Server, edit func(*File) error) (masked bool, err error) {
	l.Editing.Lock()
	defer l.Editing.Unlock()
	f, err := l.Get(ctx, server.Key)
	if err != nil {
		return false, err
	}
	before := f.Text
	if err := edit(&f); err != nil {
		return false, err
	}
	switch {
	case len(f.Text) > maxTextBytes:
		return false, &limit.Error{What: "nothing was saved: the test file is larger", Limit: limit.Bytes(maxTextBytes)}
	case len(f.Snapshots) > maxSnapshotBytes:
		return false, &limit.Error{What: "the snapshots were not saved: they are larger", Limit: limit.Bytes(maxSnapshotBytes)}
	case f.Version == 0 && strings.TrimSpace(f.Text) == "":
		return false, nil
	}
	typed := f.Text
	f.Version, f.Label, f.Text = version, server.Label, maskText(f.Text, server.Secrets)
	if f.Text != before {
		f.Edited = time.Now()
	}
	data, err := json.Marshal(f)
	if err != nil {
		return false, err
	}
	return f.Text != typed, l.Store.PutResult(ctx, store.Result{Owner: l.Owner, Kind: store.TestFileResult, Subject: server.Key, Data: data})
}

// maskedWord stands for a secret in a test file. The usual asterisks would be an alias in YAML.
const maskedWord = "MASKED"

// maskText masks the values that are known to be secret, or that have a secret's shape. A key does not make one here:
// its value may be an expression, or a password that is wrong on purpose.
func maskText(text string, secrets *redact.Secrets) string {
	encoded, end := rawjson.String(text), 0
	var masked rawjson.Value
	for from, to := range secrets.Places(encoded) {
		if secrets.HasSecret(slices.Concat([]byte(`"`), encoded[from:to], []byte(`"`))) {
			masked, end = append(append(masked, encoded[end:from]...), maskedWord...), to
		}
	}
	return append(masked, encoded[end:]...).Text()
}

// ErrChanged is the refusal to replace a text that the user has not seen.
var ErrChanged = errors.New("nothing was saved, because the tests have changed since this page was shown. Your text is below: save it again to replace them, or open the Tests tab again to see them")

// Save replaces a file's text, unless it has changed since it had a revision. With "" any will do.
func (l Library) Save(ctx context.Context, server Server, revision, text string) (masked bool, err error) {
	return l.change(ctx, server, func(f *File) error {
		if revision != "" && revision != f.Revision() && text != f.Text {
			return ErrChanged
		}
		f.Text = text
		return nil
	})
}

// Add appends a test. reply becomes its snapshot, if it has one.
func (l Library) Add(ctx context.Context, server Server, d suite.Draft, reply rawjson.Value) (masked bool, err error) {
	if err := Check(d); err != nil {
		return false, err
	}
	return l.change(ctx, server, func(f *File) error {
		if err := f.append(suite.Write(server.Named, d)); err != nil || !d.Snapshot {
			return err
		}
		snapshots, err := f.ParseSnapshots()
		if err == nil {
			snapshots.Set(d.Name, server.Secrets.Message(reply))
			f.Snapshots = string(snapshots.Bytes())
		}
		return err
	})
}

// AddFile appends the tests of a file from suite.Write.
func (l Library) AddFile(ctx context.Context, server Server, written []byte) error {
	_, err := l.change(ctx, server, func(f *File) error { return f.append(written) })
	return err
}

func (f *File) append(written []byte) error {
	if strings.TrimSpace(f.Text) == "" {
		f.Text = string(written)
		return nil
	}
	text, err := suite.Append(Name, []byte(f.Text), written)
	if err != nil {
		return fmt.Errorf("the test was not added; repair this on the Tests tab first: %w", err)
	}
	_, before := f.Parse()
	f.Text = string(text)
	if _, err := f.Parse(); err != nil && before == nil {
		return fmt.Errorf("the test was not added: %w", err)
	}
	return nil
}

// FreeName returns a name that no test of the file has.
func (f File) FreeName(wanted string) string {
	taken := map[string]bool{}
	if parsed, err := f.Parse(); err == nil {
		for _, t := range parsed.Tests {
			taken[t.Name] = true
		}
	}
	return FreeName(wanted, taken)
}

// FreeName adds a number to a name that is taken.
func FreeName(wanted string, taken map[string]bool) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s (%d)", wanted, n)
	}
	return name
}

// Check returns the fault of a draft that a user has edited.
func Check(d suite.Draft) error {
	_, err := suite.Parse(Name, suite.Write(suite.Server{}, d))
	if fault, ok := errors.AsType[*suite.FileError](err); ok {
		return errors.New(fault.Cause) // its line is in a file that the user has not seen
	}
	return err
}

// SaveSnapshots keeps those that a run has updated.
func (l Library) SaveSnapshots(ctx context.Context, server Server, updated *suite.Snapshots) error {
	_, err := l.change(ctx, server, func(f *File) error {
		now, err := f.ParseSnapshots()
		if err == nil {
			now.TakeUpdates(updated)
			f.Snapshots = string(now.Bytes())
		}
		return err
	})
	return err
}

// Delete removes a file with its snapshots, or returns store.ErrNotFound.
func (l Library) Delete(ctx context.Context, key string) error {
	l.Editing.Lock()
	defer l.Editing.Unlock()
	return l.Store.DeleteResult(ctx, l.Owner, store.TestFileResult, key)
}
