//go:build linux || darwin

package zones_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A limit on the size of files stands in for the disk's.
func TestSaveFileOnAFullDisk(t *testing.T) {
	if path := os.Getenv(savePathVar); path != "" {
		x, _ := blankIndex(t)
		putTiles(t, x, 2, 5000, 0)
		var limit syscall.Rlimit
		succeed(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
		succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: limit.Max}))
		err := x.SaveFile(path)
		succeed(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		if !errors.Is(err, syscall.EFBIG) {
			t.Fatalf("got %v", err)
		}
		return
	}
	path := previousSave(t)
	if out, err := saverProcess(t, path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if tick, files := tickInFile(t, path), filesBeside(t, path); tick != 1 || len(files) != 1 {
		t.Errorf("tick %d, files %v", tick, files)
	}
}

func TestSaveFileKeepsLinksAndPermissions(t *testing.T) {
	path, link := previousSave(t), filepath.Join(t.TempDir(), "latest")
	target, err := filepath.Rel(filepath.Dir(link), path)
	x, _ := blankIndex(t)
	succeed(t, err, os.Symlink(target, link), os.Chmod(path, 0o660), x.Fence(2).Wait(), x.SaveFile(link))
	info, err := os.Stat(path)
	succeed(t, err)
	if tick := tickInFile(t, path); tick != 2 || info.Mode().Perm() != 0o660 {
		t.Errorf("the link's target has tick %d and mode %v", tick, info.Mode())
	}
	succeed(t, os.Remove(path), os.Symlink(link, path))
	if err := x.SaveFile(link); err == nil {
		t.Error("saved through a circle of links")
	}
}
