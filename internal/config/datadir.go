package config

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/system/folders"
	"mcpscope/internal/text/textfile"
)

// EnsureDataDir creates the data folder, for its owner alone. A folder that exists is closed to
// others only if it is empty or in the usual place, since --data-dir may name one with other uses.
func (s Settings) EnsureDataDir() error {
	if s.DataDir == "" {
		return errors.New("there is no home folder to keep data in: name a folder with --data-dir or MCPSCOPE_DATA_DIR")
	}
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return fmt.Errorf("cannot create the data folder (choose another with --data-dir): %w", err)
	}
	if info, err := os.Stat(s.DataDir); err == nil && info.Mode()&0o077 != 0 && info.Mode()&fs.ModeSticky == 0 {
		if entries, _ := os.ReadDir(s.DataDir); len(entries) == 0 || s.DataDir == folders.Data() {
			// A mounted volume may not be ours to change, and each secret in it is 0600 anyway.
			_ = os.Chmod(s.DataDir, 0o700)
		}
	}
	return nil
}

// AccessToken returns the token that was set, or else the one in the data folder's file "token".
func (s Settings) AccessToken() (string, error) {
	if s.Token != "" {
		return s.Token, nil
	}
	return s.Secret("token")
}

// Secret returns the text of a key file in the data folder. The first caller, of however many
// processes, fills it with 32 random bytes in hex.
func (s Settings) Secret(name string) (string, error) {
	if err := s.EnsureDataDir(); err != nil {
		return "", err
	}
	path := filepath.Join(s.DataDir, name)
	info, err := os.Stat(path)
	if err != nil {
		random := make([]byte, 32)
		_, _ = rand.Read(random) // it never fails
		err := atomicfile.Create(path, []byte(hex.EncodeToString(random)+"\n"), 0o600)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	} else if info.Mode().IsRegular() && info.Mode()&0o077 != 0 {
		_ = os.Chmod(path, 0o600) // this fails for a read-only mounted secret, which is still usable
	}
	text, _, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	secret, err := parseToken(strings.TrimSpace(string(text)))
	if err != nil {
		return "", fmt.Errorf("%s: %w; delete the file to get a new one", path, err)
	}
	return secret, nil
}
