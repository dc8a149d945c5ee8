package scenefile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The kinds of [Error], for errors.Is.
var (
	// ErrInvalid marks a broken file or option.
	ErrInvalid = errors.New("invalid input")
	// ErrAmbiguous marks a file that can be read in more than one way.
	ErrAmbiguous = errors.New("ambiguous input")
	// ErrLimit marks a file past one of the stated limits.
	ErrLimit = errors.New("input past a limit")
)

// Error says why a file was refused.
type Error struct {
	Path  string
	Line  int    // from 1, as an editor counts; 0 if the whole file is at fault
	Cause string // for a person, with the fix where there is one
	Kind  error  // ErrInvalid, ErrAmbiguous or ErrLimit
}

// Error returns "path: line N: cause".
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Path + ": " + e.Cause
	}
	return fmt.Sprintf("%s: line %d: %s", e.Path, e.Line, e.Cause)
}

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

func invalid(format string, args ...any) error {
	return &Error{Kind: ErrInvalid, Cause: fmt.Sprintf(format, args...)}
}

func ambiguous(format string, args ...any) error {
	return &Error{Kind: ErrAmbiguous, Cause: fmt.Sprintf(format, args...)}
}

func pastLimit(format string, args ...any) error {
	return &Error{Kind: ErrLimit, Cause: fmt.Sprintf(format, args...)}
}

// atLine gives err a line unless it already has one.
func atLine(line int, err error) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Line == 0 {
		e.Line = line
	}
	return err
}

// within says which part of a row or document err is about.
func within(part string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Cause = part + ": " + e.Cause
	}
	return err
}

func inFile(path string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Path = path
	}
	return err
}

// quote shows a user's text in a message: short, and with no control
// character that a terminal would act on.
func quote(s string) string {
	const most = 60
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "…"
	}
	return strconv.Quote(s)
}
