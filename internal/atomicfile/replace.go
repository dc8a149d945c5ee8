//go:build !windows

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// replace renames from to to, and syncs the directory that records it.
func replace(from, to string) error {
	name, _ := filepath.Split(to)
	dir, err := os.Open(name + ".")
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }() // only read
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(dir)
}

// Rename renames a file, which is on disk once [SyncDir] has returned.
func Rename(from, to string) error { return os.Rename(from, to) }

// SyncDir returns once the names in a directory are on disk.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }() // only read
	return syncDir(dir)
}

func syncDir(dir *os.File) error {
	// Some network file systems cannot sync a directory, and say so in these ways.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
