// Package durable changes files so that the change survives a power loss.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Create writes a new file and syncs it, but not its directory.
func Create(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// Replace writes a file so that a crash leaves all of it, or what was there before.
func Replace(name string, content io.Reader) error {
	draft := name + ".tmp"
	if err := Create(draft, content); err != nil {
		return err
	}
	return Rename(draft, name)
}

// Rename moves a file or directory, and syncs the directory that it is now in.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// MkdirAll makes a directory, and syncs the parent of each one that is new.
func MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := MkdirAll(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in a directory durable.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
