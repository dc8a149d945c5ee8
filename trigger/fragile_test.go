package trigger_test

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
)

// failure is a way for the user's code to fail.
type failure struct {
	name   string
	fail   func()
	caused func(error) bool
}

var faults = []failure{
	{"panic", func() { panic("broken") }, func(err error) bool { _, ok := errors.AsType[*jobs.PanicError](err); return ok }},
	{"Goexit", runtime.Goexit, func(err error) bool { return errors.Is(err, jobs.ErrGoexit) }},
}

// fault says how some shapes fail at present, if they do.
type fault struct {
	atomic.Pointer[failure]
	calls atomic.Int64
}

// fragile is a box as a custom shape, which counts its calls and can be made to fail.
type fragile struct {
	box   geom.Box
	fault *fault
}

func (s fragile) ask() geom.Shape {
	s.fault.calls.Add(1)
	if f := s.fault.Load(); f != nil {
		f.fail()
	}
	return s.box.Shape()
}

func (s fragile) Bounds() geom.Box                     { return s.box }
func (s fragile) Overlaps(b geom.Box) bool             { return s.ask().Overlaps(b) }
func (s fragile) Near(b geom.Box, margin float64) bool { return s.ask().Near(b, margin) }
func (s fragile) Crosses(from, to geom.Box) bool       { return s.ask().Crosses(from, to) }
func (fragile) ShapeName() string                      { return "fragile" }

func (s fragile) AppendBinary(b []byte) ([]byte, error) { return s.box.Shape().AppendBinary(b) }

func fragileShapes(f *fault) *geom.Registry {
	shapes := new(geom.Registry)
	_ = shapes.Register("fragile", func(data []byte) (geom.CustomShape, error) { // the name is free
		s, _, err := geom.DecodeShape(data, nil)
		return fragile{s.Bounds(), f}, err
	})
	return shapes
}

var errPrerequisite = errors.New("a prerequisite failed")

func failedJob() jobs.Handle {
	var p jobs.Promise
	p.Complete(errPrerequisite)
	return p.Handle()
}
