package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// The causes of an *Error, for errors.Is.
var (
	ErrFull     = errors.New("the disk is full; free some space, or choose another data folder")
	ErrReadOnly = errors.New("it cannot be written; check the permissions of the file and its folder, or choose another data folder")
	ErrDamaged  = errors.New("it is damaged, or is not a database of mcpscope, and was left as it is; move it away to start a new one")
	ErrNewer    = errors.New("a newer mcpscope wrote it, so it was left as it is; upgrade, or choose another data folder")
	ErrBusy     = errors.New("another process keeps it locked; try again, or stop that process")
)

// ErrNotFound is the error for a record that does not exist, or that belongs to another owner.
var ErrNotFound = errors.New("no such record: it may have been cleared or trimmed")

var ErrClosed = errors.New("the store is closed")

// Error is a fault of the database or of the disk under it.
type Error struct {
	Path  string
	Cause error // one of the causes above, or nil
	Err   error // the original error, from SQLite or the system
}

func (e *Error) Error() string {
	where := cmp.Or(e.Path, "in memory")
	if e.Cause == nil {
		return fmt.Sprintf("database %s: %v", where, e.Err)
	}
	return fmt.Sprintf("database %s: %v (%v)", where, e.Cause, e.Err)
}

func (e *Error) Is(target error) bool { return target == e.Cause }

func (e *Error) Unwrap() error { return e.Err }

func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{Path: path, Cause: known.Cause, Err: known.Err}
	}
	for _, plain := range [...]error{ErrNotFound, ErrClosed, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, plain) {
			return err
		}
	}
	return &Error{Path: path, Cause: cause(err), Err: err}
}

func cause(err error) error {
	code := codes.SQLITE_OK
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		code = fault.Code()
	}
	is := func(primary ...int) bool { return slices.Contains(primary, code&0xff) }
	switch {
	case is(codes.SQLITE_FULL), code == codes.SQLITE_IOERR_SHMSIZE, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return ErrFull
	case is(codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return ErrReadOnly
	case is(codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB):
		return ErrDamaged
	case is(codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_PROTOCOL):
		return ErrBusy
	}
	return nil
}

func damaged(what string) error { return &Error{Cause: ErrDamaged, Err: errors.New(what)} }
