// Package atomicfile replaces a file so that a crash leaves the old content or
// the new, never a mixture. Unlike renameio, it also runs on Windows.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxLinks is as many symbolic links as Linux follows.
const maxLinks = 40

// Write gives path what fill writes, and returns once that is on disk. It
// follows symbolic links, and keeps the permissions of a file that it replaces.
func Write(path string, fill func(io.Writer) error) error {
	path, old, err := resolve(path)
	if err != nil {
		return err
	}
	perm := fs.FileMode(0o666)
	if old != nil {
		perm = old.Mode().Perm()
	}
	// Not Join, which would cancel a ".." against a directory that is a link.
	dir, _ := filepath.Split(path)
	f, err := os.OpenFile(dir+".vicinity-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	// After success the file is closed and its name is gone, so these do nothing.
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
	if old != nil {
		_ = f.Chmod(perm) // undoes the umask, on file systems that have permissions
	}
	if err := fill(f); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	return replace(f.Name(), path)
}

// resolve follows links to the file that path names, which need not exist.
func resolve(path string) (string, fs.FileInfo, error) {
	refuse := func(why string) (string, fs.FileInfo, error) {
		return "", nil, &fs.PathError{Op: "replace", Path: path, Err: errors.New(why)}
	}
	if path == "" {
		return refuse("no file name")
	}
	for range maxLinks {
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, nil, nil
		case err != nil:
			return "", nil, err
		case info.Mode().IsRegular():
			return path, info, nil
		case info.Mode()&fs.ModeSymlink == 0:
			return refuse("not a regular file")
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return refuse("too many links")
}
