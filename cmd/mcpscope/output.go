package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// previewBytes is how much is shown of a result that is past --max-bytes.
const previewBytes = 1024

// output says where a result goes.
type output struct {
	path     string     // "" for stdout with blobs summarised, "-" for stdout with blobs as they are
	maxBytes int64      // of what goes to stdout; 0 is no limit
	filter   *jq.Filter // of --jq, or nil
	endLine  bool       // end a text with a line feed, since another result follows it
}

func (o output) check(stdout present.Printer) error {
	switch {
	case o.path != "-":
		return checkWritable("--output", o.path)
	case stdout.Terminal:
		return errors.New("--output - would write binary data to the terminal: pipe it, or name a file")
	}
	return nil
}

// checkWritable finds the usual reasons for which a file cannot be saved. An empty path is fine.
func checkWritable(flag, path string) error {
	if path == "" {
		return nil
	}
	if path == "-" {
		return fmt.Errorf("%s: - does not mean stdout here; name a file, or /dev/stdout", flag)
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return fmt.Errorf("%s: %s is a folder; name a file", flag, path)
	}
	info, err = os.Stat(filepath.Dir(path))
	if err != nil || !info.IsDir() {
		return fmt.Errorf("%s: the folder %s does not exist", flag, filepath.Dir(path))
	}
	return nil
}

func (a *app) writeResult(ctx context.Context, o output, result rawjson.Value, split func(rawjson.Value) present.Parts) error {
	switch {
	case o.filter != nil:
		return a.writeFiltered(ctx, o, result)
	case a.json && o.path != "":
		return a.save(o.path, slices.Values([][]byte{result, {'\n'}}))
	case a.json && (o.maxBytes == 0 || int64(len(result)) <= o.maxBytes):
		return a.printer().JSON(result)
	case a.json:
		return pastMaxBytes(int64(len(result)), o.maxBytes, "it is not shown") // its start would not be JSON
	}
	parts := split(result)
	if o.path != "" {
		return a.saveParts(o, parts)
	}
	if err := a.writeText(o, present.Join(parts)); err != nil || !a.printer().Terminal {
		return err
	}
	if isEmpty(parts) {
		a.notes().Hint("The result has no content.")
	}
	if present.Unshown(result, parts).Exists() {
		a.notes().Hint("The result also has structuredContent, which --json shows.")
	}
	return nil
}

func isEmpty(parts present.Parts) bool {
	for range parts {
		return false
	}
	return true
}

func (a *app) writeText(o output, text present.Pieces) error {
	if o.maxBytes == 0 {
		return a.printText(o, text)
	}
	var start []byte
	var size int64
	for piece := range text {
		start = append(start, piece[:min(len(piece), previewBytes+1-len(start))]...)
		size += int64(len(piece))
	}
	if size <= o.maxBytes {
		return a.printText(o, text)
	}
	start = limit.Start(start, int(min(o.maxBytes, previewBytes)))
	if err := a.printText(o, present.Whole(start)); err != nil {
		return err
	}
	return pastMaxBytes(size, o.maxBytes, fmt.Sprintf("only its first %d are shown", len(start)))
}

func pastMaxBytes(size, most int64, effect string) error {
	return &exitError{code: exitFailed, err: fmt.Errorf("the result is %d bytes, past --max-bytes %d, so %s.\n"+
		"Ask for less, save it with --output FILE, or remove the limit with --max-bytes 0", size, most, effect)}
}

func (a *app) printText(o output, text present.Pieces) error {
	_, lineOpen, err := a.printer().Stream(text)
	if lineOpen && o.endLine {
		return a.printer().Text([]byte{'\n'})
	}
	if lineOpen {
		a.notes().LineOpen()
	}
	return err
}

// saveParts saves each blob and prints the text. A result with no blob is saved as text.
func (a *app) saveParts(o output, parts present.Parts) error {
	texts := func(yield func(present.Part) bool) {
		for part := range parts {
			if part.Blob == nil && !yield(part) {
				return
			}
		}
	}
	saved := 0
	for part := range parts {
		if part.Blob == nil {
			continue
		}
		data, err := part.Blob.Bytes()
		if err != nil {
			return &exitError{code: exitNoConnection, err: err}
		}
		saved++
		if err := a.save(numbered(o.path, saved), present.Whole(data)); err != nil {
			return err
		}
	}
	switch {
	case saved == 0:
		return a.save(o.path, present.Join(texts))
	case o.path != "-":
		return a.writeText(o, present.Join(texts))
	case !isEmpty(texts):
		a.notes().SayAll(present.Join(texts))
	}
	return nil
}

// numbered returns the name of the nth file: logo.png, logo-2.png and so on.
func numbered(path string, n int) string {
	if n == 1 || path == "-" {
		return path
	}
	extension := filepath.Ext(path)
	return fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), n, extension)
}

func (a *app) save(path string, data present.Pieces) error {
	var size int64
	write := func(to io.Writer) error {
		for chunk := range present.Chunks(data) {
			size += int64(len(chunk))
			if _, err := to.Write(chunk); err != nil {
				return err
			}
		}
		// An atomic file that nothing was written to is not made.
		_, err := to.Write(nil)
		return err
	}
	if path == "-" {
		return write(a.stdout)
	}
	perm := os.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	if err := atomicfile.SaveFrom(path, perm, write); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	a.status("Saved %s to %s", limit.Bytes(size), path)
	return nil
}
