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
	// Some network file systems cannot sync a directory, and say so in these ways.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
