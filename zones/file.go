package zones

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/vicinity/vicinity/internal/atomicfile"
	"github.com/vicinity/vicinity/jobs"
)

// SaveFile is [Index.Save] to a file, which is on disk when it returns. It
// writes a temporary file beside path and renames it, so after an error or a
// crash path is whole: the previous save, or this one. It follows symbolic
// links, and keeps the permissions of a file that it replaces.
func (x *Index) SaveFile(path string, sections ...Section) error {
	return x.StartSaveFile(path, sections...).Wait()
}

// StartSaveFile is [Index.SaveFile] in the background, as [Index.StartSave] is.
// An index writes its files one at a time, in the order of the calls, so an
// earlier save never replaces a later one.
func (x *Index) StartSaveFile(path string, sections ...Section) jobs.Handle {
	done := new(jobs.Promise)
	// A save that fails early must still pass on the wait for those before it.
	turn := new(jobs.Promise)
	var earlier jobs.Handle
	if p := x.lastFile.Swap(turn); p != nil {
		earlier = p.Handle()
	}
	done.Handle().OnDone(func(error) { earlier.OnDone(func(error) { turn.Complete(nil) }) })
	return x.startSave("save "+path, sections, done, func(c *capture) error {
		<-earlier.Chan()
		return atomicfile.Write(path, c.encode)
	})
}

// LoadFile is [Index.Load] from a file, which must hold one save and nothing
// more. If there is no such file, the error matches [os.ErrNotExist].
func (x *Index) LoadFile(path string, sections ...Section) (tick uint64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, failed("load", err)
	}
	defer func() { _ = f.Close() }() // only read
	tick, err = x.load(f, sections, func() error {
		_, err := io.ReadFull(f, make([]byte, 1))
		if err == nil {
			return fmt.Errorf("%w: the file goes on past its end", ErrCorrupt)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return tick, failed("load "+path, err)
}
