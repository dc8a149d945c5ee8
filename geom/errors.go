package geom

import (
	"errors"
	"fmt"
	"math"
)

// ErrInvalid is wrapped by every error that refuses a box, shape, ray or
// encoding. The message names the value at fault.
var ErrInvalid = errors.New("geom: invalid value")

var (
	errZeroShape = fmt.Errorf("%w: the zero Shape; use a constructor such as Circle", ErrInvalid)
	errZeroRay   = fmt.Errorf("%w: the zero Ray; use NewRay or Segment", ErrInvalid)
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func checkVec(name string, v Vec) error {
	if v.finite() {
		return nil
	}
	return badVec(name, v)
}

func badVec(name string, v Vec) error {
	return invalid("%s (%v, %v, %v) is not finite", name, v.X, v.Y, v.Z)
}

func checkFinite(name string, x float64) error {
	if finite(x) {
		return nil
	}
	return badNumber(name, x)
}

func isLength(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }

func checkLength(name string, x float64) error {
	if isLength(x) {
		return nil
	}
	return badNumber(name, x)
}

func badNumber(name string, x float64) error {
	if finite(x) {
		return invalid("%s %v is negative", name, x)
	}
	return invalid("%s %v is not finite", name, x)
}

// firstError is cmp.Or without the cost of comparing interfaces.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// locate says where in a shape's arguments the value that err refuses is.
func locate(err error, format string, args ...any) error {
	return fmt.Errorf("%w (%s)", err, fmt.Sprintf(format, args...))
}
