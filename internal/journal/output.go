package journal

import (
	"errors"
	"io"
	"os"

	"github.com/vicinity/vicinity/internal/savefile"
)

// output is the log file that is being written. One goroutine uses it at a time.
type output struct {
	files  Files
	number uint64
	to     struct{ io.Writer } // the writer's target, which changes with the rename
	file   File
	writer *savefile.LogWriter
	synced int64
}

// begin makes a log, after one of which so many bytes count.
func (o *output) begin(number uint64, previous int64) error {
	if err := o.close(); err != nil {
		return err
	}
	name := fileName(number, logFile)
	size, err := create(o.files, name, func(w io.Writer) error {
		o.to.Writer, o.writer = w, savefile.NewLogWriter(&o.to, number, previous)
		return o.writer.Flush()
	})
	if err != nil {
		return err
	}
	// It is opened anew, as Windows renames no open file.
	f, err := o.files.Open(name, os.O_WRONLY)
	if err != nil {
		return err
	}
	o.file, o.to.Writer, o.number, o.synced = f, f, number, size
	_, err = f.Seek(size, io.SeekStart)
	return err
}

// write returns once some records are on disk, or else takes them back if it can.
func (o *output) write(drafts []*savefile.Draft) error {
	for _, d := range drafts {
		o.writer.Write(d)
	}
	err := o.writer.Flush()
	if err == nil {
		err = o.file.Sync()
	}
	if err != nil {
		return errors.Join(err, o.file.Truncate(o.synced))
	}
	o.synced = o.writer.Size()
	return nil
}

func (o *output) markSynced() error {
	o.writer.MarkSynced()
	return o.writer.Flush()
}

func (o *output) close() error {
	f := o.file
	if o.file = nil; f == nil {
		return nil
	}
	return f.Close()
}
