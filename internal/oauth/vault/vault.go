// Package vault keeps credentials in encrypted files in the data folder, a folder for each owner.
// The key is in the same data folder, so it protects a copied token file, but not a copied folder.
package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcpscope/internal/config"
	"mcpscope/internal/system/atomicfile"
)

const (
	formatVersion = 1
	keyFile       = "tokens.key"
	lockRetry     = 10 * time.Millisecond
)

// ErrUnreadable marks a record that is damaged, or whose key is gone. It may be replaced.
var ErrUnreadable = errors.New("it is damaged, or was encrypted with another " + keyFile)

// Vault holds one owner's records. It creates nothing until one is locked or put.
type Vault struct {
	settings config.Settings
	folder   string
	cipher   func() (cipher.AEAD, error)
}

// Open returns the vault of a browser session's id, or with "" that of the command line.
func Open(settings config.Settings, owner string) *Vault {
	name := "command-line"
	if owner != "" {
		name = digest(owner)
	}
	return &Vault{settings: settings, folder: filepath.Join(settings.DataDir, "tokens", name), cipher: sync.OnceValues(func() (cipher.AEAD, error) {
		secret, err := settings.Secret(keyFile)
		if err != nil {
			return nil, err
		}
		key := sha256.Sum256([]byte(secret))
		block, err := aes.NewCipher(key[:])
		if err != nil {
			return nil, err
		}
		return cipher.NewGCMWithRandomNonce(block)
	})}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (v *Vault) path(name string) string { return filepath.Join(v.folder, digest(name)+".json") }

type envelope struct {
	Version int    `json:"version"`
	Sealed  []byte `json:"sealed"`
}

func (v *Vault) read(name string) (envelope, error) {
	var e envelope
	text, err := os.ReadFile(v.path(name))
	switch {
	case err != nil:
		return e, err
	case json.Unmarshal(text, &e) != nil:
		return e, fmt.Errorf("%s: %w", v.path(name), ErrUnreadable)
	case e.Version > formatVersion:
		return e, fmt.Errorf("%s was written by a newer mcpscope (format %d); upgrade to use it", v.path(name), e.Version)
	}
	return e, nil
}

// Get reads a record into value, and reports whether there is one.
func (v *Vault) Get(name string, value any) (bool, error) {
	e, err := v.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	aead, err := v.cipher()
	if err != nil {
		return false, err
	}
	// The name is authenticated too, so that a file cannot be used as another server's.
	plain, err := aead.Open(nil, nil, e.Sealed, []byte(name))
	if err != nil || json.Unmarshal(plain, value) != nil {
		return false, fmt.Errorf("%s: %w", v.path(name), ErrUnreadable)
	}
	return true, nil
}

func (v *Vault) replaceable(name string) error {
	if _, err := v.read(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrUnreadable) {
		return err
	}
	return nil
}

func (v *Vault) ensure() error {
	if err := v.settings.EnsureDataDir(); err != nil {
		return err
	}
	return os.MkdirAll(v.folder, 0o700)
}

func (v *Vault) Put(name string, value any) error {
	if err := errors.Join(v.replaceable(name), v.ensure()); err != nil {
		return err
	}
	aead, err := v.cipher()
	if err != nil {
		return err
	}
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	text, err := json.Marshal(envelope{formatVersion, aead.Seal(nil, nil, plain, []byte(name))})
	if err != nil {
		return err
	}
	return atomicfile.Write(v.path(name), text, 0o600)
}

// Delete removes a record, if there is one.
func (v *Vault) Delete(name string) error {
	if err := v.replaceable(name); err != nil {
		return err
	}
	if err := os.Remove(v.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Lock keeps other goroutines and processes from locking a record until unlock is called.
func (v *Vault) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := v.ensure(); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(v.folder, digest(name)+".lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("cannot lock the stored token: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Destroy removes all of the owner's records.
func (v *Vault) Destroy() error { return os.RemoveAll(v.folder) }

// MoveTo gives the records to another owner. Where both have a record, the other owner's is kept.
func (v *Vault) MoveTo(other *Vault) error {
	files, err := os.ReadDir(v.folder)
	if errors.Is(err, fs.ErrNotExist) || v.folder == other.folder {
		return nil
	}
	if err := errors.Join(err, other.ensure()); err != nil {
		return err
	}
	for _, file := range files {
		to := filepath.Join(other.folder, file.Name())
		if _, err := os.Stat(to); err == nil {
			continue
		}
		if err := os.Rename(filepath.Join(v.folder, file.Name()), to); err != nil {
			return err
		}
	}
	return v.Destroy()
}
