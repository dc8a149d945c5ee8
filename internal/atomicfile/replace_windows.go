package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// replace renames from to to. Windows cannot sync a directory; a write-through
// move stands in for that.
func replace(from, to string) error {
	src, err1 := windows.UTF16PtrFromString(from)
	dst, err2 := windows.UTF16PtrFromString(to)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	// A virus scanner or a reader may hold either file for a moment.
	for pause := time.Millisecond; ; pause *= 2 {
		err := windows.MoveFileEx(src, dst, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		if err == nil {
			return nil
		}
		busy := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !busy || pause > time.Second {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
		}
		time.Sleep(pause)
	}
}

// Rename renames a file, which is on disk when it returns.
func Rename(from, to string) error { return replace(from, to) }

// SyncDir has nothing left to do after [Rename].
func SyncDir(string) error { return nil }
