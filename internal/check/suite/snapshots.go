package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// snapshotVersion is that of the format of a snapshot file.
const snapshotVersion = 1

// Snapshots holds the replies that the tests of one file must get again, by the tests' names. The zero value has none.
type Snapshots struct {
	names   []string // in the file's order
	replies map[string]rawjson.Value
	form    textfile.Form
	updated []string
}

// SnapshotPath returns where the snapshots of a test file are kept.
func SnapshotPath(testFile string) string { return testFile + ".snap.json" }

// ReadSnapshots reads a snapshot file. One that does not exist has no snapshots.
func ReadSnapshots(path string) (*Snapshots, error) {
	data, err := textfile.ReadBytes(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Snapshots{}, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseSnapshots(path, data)
}

// ParseSnapshots reads the content of a snapshot file. Its error is a *FileError.
func ParseSnapshots(name string, data []byte) (*Snapshots, error) {
	text, form, err := textfile.Decode(data)
	if err != nil {
		return nil, &FileError{File: name, Cause: err.Error()}
	}
	root, err := rawjson.Parse(text, 0)
	if err != nil {
		fault := &FileError{File: name, Cause: "not valid JSON: " + err.Error()}
		if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
			fault.Line, fault.Cause = syntax.Line, "not valid JSON: "+syntax.Cause
		}
		fault.Cause += ". Repair the file, or delete it and run with --update"
		return nil, fault
	}
	switch version, _ := root.Get("version").Int(); {
	case version > snapshotVersion:
		return nil, &FileError{File: name, Cause: fmt.Sprintf("the snapshots have version %d, and this mcpscope reads version %d: upgrade it", version, snapshotVersion)}
	case version != snapshotVersion || !root.Get("snapshots").IsObject():
		return nil, &FileError{File: name, Cause: `this is no snapshot file, which has "version" and "snapshots"`}
	}
	s := &Snapshots{form: form}
	for test, reply := range root.Get("snapshots").Members() {
		s.put(test, reply)
	}
	return s, nil
}

func (s *Snapshots) put(test string, reply rawjson.Value) {
	if s.replies == nil {
		s.replies = map[string]rawjson.Value{}
	}
	if !s.replies[test].Exists() {
		s.names = append(s.names, test)
	}
	s.replies[test] = reply
}

// Set makes a reply, as transcript.Ending.JSON gives it, the snapshot of a test.
func (s *Snapshots) Set(test string, reply rawjson.Value) {
	if result := reply.Get("result"); result.IsObject() {
		reply = reply.With("result", replay.WithoutEnvelope(result))
	}
	s.put(test, reply)
	s.updated = append(s.updated, test)
}

// TakeUpdates copies the snapshots that were set in another since it was read.
func (s *Snapshots) TakeUpdates(other *Snapshots) {
	for _, test := range other.updated {
		s.put(test, other.replies[test])
	}
}

// NotSaved returns the finding for updated snapshots that could not be kept.
func NotSaved(err error) finding.Finding {
	return finding.Finding{Code: CodeSnapshotsNotSaved, Status: finding.Fail, Title: "The updated snapshots were not saved.", Detail: err.Error()}
}

// Len counts the snapshots.
func (s *Snapshots) Len() int { return len(s.names) }

// Updated counts the snapshots that a run has added or replaced.
func (s *Snapshots) Updated() int { return len(s.updated) }

// unused returns the names under which no test of the file has a snapshot.
func (s *Snapshots) unused(f *File) []string {
	used := map[string]bool{}
	for _, t := range f.Tests {
		used[t.Name] = used[t.Name] || t.snapshot
	}
	return slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return used[name] })
}

// Bytes returns the content of the snapshot file, with the line ends that it was read with.
func (s *Snapshots) Bytes() []byte {
	all := make([]rawjson.Member, len(s.names))
	for i, name := range s.names {
		all[i] = rawjson.M(name, s.replies[name])
	}
	root := rawjson.Object(rawjson.M("version", rawjson.Int(snapshotVersion)), rawjson.M("snapshots", rawjson.Object(all...)))
	return s.form.Encode(append(root.Indent(), '\n'))
}

// Save writes the updated snapshots into the file as it is now, since another run may have updated others meanwhile.
func (s *Snapshots) Save(path string) error {
	if len(s.updated) == 0 {
		return nil
	}
	now, err := ReadSnapshots(path)
	if err != nil {
		return err
	}
	now.TakeUpdates(s)
	data := now.Bytes()
	if _, err := textfile.ReadAll(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("%s was not written, since it could not be read again: %w", path, err)
	}
	var mode fs.FileMode
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return atomicfile.Write(path, data, cmp.Or(mode, 0o644))
}
