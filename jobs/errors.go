package jobs

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrClosed is the error of a job scheduled after Close.
	ErrClosed = errors.New("jobs: scheduler is closed")
	// ErrSkipped matches the error of a job that did not run, or of a For that
	// did not run to its end, because a prerequisite failed or its context was
	// cancelled. That error also matches the cause.
	ErrSkipped = errors.New("jobs: skipped")
	// ErrGoexit matches the error of a job that called runtime.Goexit.
	ErrGoexit = errors.New("jobs: job called runtime.Goexit")
	// ErrInvalid matches the error of a job scheduled with a nil function, or
	// with a negative count or grain.
	ErrInvalid = errors.New("jobs: invalid job")
)

// PanicError is the error of a job that panicked.
type PanicError struct {
	Job   string // the job's name, if it has one
	Value any    // the argument of panic, which can be of any type
	Stack []byte // the stack of the panicking goroutine
}

// Error returns the job's name, the panic value and the stack.
func (e *PanicError) Error() string {
	job := "job"
	if e.Job != "" {
		job = fmt.Sprintf("job %q", e.Job)
	}
	return fmt.Sprintf("jobs: %s panicked: %v\n\n%s", job, e.Value, e.Stack)
}

// Unwrap returns the panic value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

type skipError struct{ cause error }

func (e *skipError) Error() string   { return "jobs: skipped: " + e.cause.Error() }
func (e *skipError) Unwrap() []error { return []error{ErrSkipped, e.cause} }

// skipped wraps cause only once, so that a long chain does not nest errors.
func skipped(cause error) error {
	if _, ok := cause.(*skipError); ok { //nolint:errorlint // only the outermost layer matters
		return cause
	}
	return &skipError{cause}
}

// cancelled returns the error for work that ctx no longer wants, or nil.
func cancelled(ctx context.Context) error {
	if ctx == nil {
		return nil
	}
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	return skipped(err)
}

func goexitError(job string) error {
	if job == "" {
		return ErrGoexit
	}
	return fmt.Errorf("%w: %q", ErrGoexit, job)
}
