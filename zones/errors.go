package zones

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/internal/tree/bulk"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// The errors of this package, for use with [errors.Is]. A bad box or shape
// matches geom.ErrInvalid, and a job without a function jobs.ErrInvalid.
var (
	// ErrExists refuses adding an ID that is present. It is quadtree.ErrExists.
	ErrExists = write.ErrExists
	// ErrNotFound refuses a call on an ID that is absent. It is quadtree.ErrNotFound.
	ErrNotFound = write.ErrNotFound
	// ErrFull refuses an entry past the 2^28 that a layer holds. It is quadtree.ErrFull.
	ErrFull = write.ErrFull
	// ErrBacklog refuses a write while too many are staged, or a journal is too far
	// behind. See [WithStagingLimit] and [JournalOptions].
	ErrBacklog = errors.New("too many writes are waiting for a fence")
	// ErrConflict refuses a transaction that writes an ID changed since it began.
	ErrConflict = errors.New("changed since the transaction began")
	// ErrReleased refuses the use of a released snapshot, or of a batch or
	// editor that has ended.
	ErrReleased = errors.New("zones: used after release")
	// ErrClosed refuses the use of a closed index.
	ErrClosed = errors.New("zones: index is closed")
	// ErrBroken refuses writes and fences once a panic or runtime.Goexit has stopped
	// the index halfway through applying some. What was published stays readable
	// and can be saved, to be loaded into a new index.
	ErrBroken = errors.New("zones: index takes no more writes: a panic or Goexit interrupted an earlier fence or commit")

	// ErrTooManyResults fails a job that finds more than [Lists].Limit. It is quadtree.ErrTooManyResults.
	ErrTooManyResults = bulk.ErrTooManyResults
	// ErrTick refuses a tick earlier than the last one.
	ErrTick = errors.New("tick goes back")
	// ErrLayer refuses a layer's options, or a layer that does not fit its use, as
	// in a save whose layers differ from the index's.
	ErrLayer = errors.New("zones: bad layer")
)

var errNoFunction = fmt.Errorf("%w: the function is nil", jobs.ErrInvalid)

// failed says which operation err ended.
func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zones: %s: %w", what, err)
}

// refusedJob returns a handle that has failed, in the place of a job.
func refusedJob(what string, err error) jobs.Handle {
	var p jobs.Promise
	p.Complete(failed(what, err))
	return p.Handle()
}

// WriteError says which write was refused, and why.
type WriteError struct {
	Hit
	Op  string // "add", "move", "remove" and so on
	Err error
}

// Error describes the write and the reason.
func (e *WriteError) Error() string {
	if e.Layer != DefaultLayer {
		return fmt.Sprintf("zones: %s ID %d in layer %d: %v", e.Op, e.ID, e.Layer, e.Err)
	}
	return fmt.Sprintf("zones: %s ID %d: %v", e.Op, e.ID, e.Err)
}

// Unwrap returns the reason.
func (e *WriteError) Unwrap() error { return e.Err }

func (l *Layer) refuse(op write.Op, id uint64, err error) *WriteError {
	return &WriteError{Hit{id, l.id}, op.String(), err}
}

// joined makes one error of some refusals, or nil of none.
func (l *Layer) joined(refusals []write.Refusal) error {
	var errs []error
	for _, r := range refusals {
		errs = append(errs, l.refuse(r.Op, r.ID, r.Err))
	}
	return errors.Join(errs...)
}
