package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/vicinity/vicinity/internal/atomicfile"
)

// ErrLocked refuses a directory that another journal has open.
var ErrLocked = errors.New("in use by another journal")

// Files is a directory. Tests and the stress command put faults behind it.
type Files interface {
	// Lock makes the directory if need be, and keeps others out until the result is
	// closed or the process ends.
	Lock() (io.Closer, error)
	List() ([]string, error)
	// Open takes the flags of [os.OpenFile].
	Open(name string, flag int) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Sync returns once the names are on disk.
	Sync() error
}

// File is the part of an [os.File] that a journal uses.
type File interface {
	io.WriteCloser
	io.ReaderAt
	io.WriterAt
	io.Seeker
	Sync() error
	Truncate(size int64) error
}

// Dir is a directory of the operating system, by its absolute path.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Lock implements [Files].
func (d Dir) Lock() (io.Closer, error) {
	if err := makeDir(string(d)); err != nil {
		return nil, err
	}
	lock := flock.New(d.path("lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("the directory is %w", ErrLocked)
	}
	return lock, nil
}

// makeDir is os.MkdirAll, but syncs each name that it adds.
func makeDir(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return atomicfile.SyncDir(parent)
}

// List implements [Files].
func (d Dir) List() (names []string, _ error) {
	entries, err := os.ReadDir(string(d))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

// Open implements [Files].
func (d Dir) Open(name string, flag int) (File, error) {
	f, err := os.OpenFile(d.path(name), flag, 0o666)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Rename implements [Files].
func (d Dir) Rename(from, to string) error { return atomicfile.Rename(d.path(from), d.path(to)) }

// Remove implements [Files].
func (d Dir) Remove(name string) error { return os.Remove(d.path(name)) }

// Sync implements [Files].
func (d Dir) Sync() error { return atomicfile.SyncDir(string(d)) }
