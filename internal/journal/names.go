package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

// The endings of a journal's files. Others in the directory are left alone.
const (
	checkpointFile = ".checkpoint"
	logFile        = ".log"
	unfinished     = ".tmp" // after either
)

func fileName(number uint64, kind string) string { return fmt.Sprintf("%010d%s", number, kind) }

// parseName returns the number and the ending of one of a journal's files.
func parseName(name string) (number uint64, kind string, ok bool) {
	digits, _, _ := strings.Cut(name, ".")
	number, err := strconv.ParseUint(digits, 10, 63)
	kind = name[len(digits):]
	finished := strings.TrimSuffix(kind, unfinished)
	return number, kind, err == nil && number > 0 && name == fileName(number, kind) && (finished == checkpointFile || finished == logFile)
}

// create makes a file by step 1 of the protocol, and returns its size.
func create(files Files, name string, fill func(io.Writer) error) (size int64, err error) {
	f, err := files.Open(name+unfinished, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return 0, err
	}
	if err = fill(f); err == nil {
		size, err = f.Seek(0, io.SeekEnd)
	}
	if err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = files.Rename(name+unfinished, name)
	}
	if err != nil {
		_ = files.Remove(name + unfinished) // or else the next checkpoint's sweep does
		return 0, err
	}
	return size, files.Sync()
}

// removeBefore removes the files whose numbers are below first.
func removeBefore(files Files, first uint64) error {
	names, err := files.List()
	for _, name := range names {
		if number, _, ok := parseName(name); ok && number < first && err == nil {
			err = files.Remove(name)
		}
	}
	return err
}
