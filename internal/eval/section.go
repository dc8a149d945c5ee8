package eval

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// Format is the encoding of a section: its version, and then what Write writes.
type Format struct {
	Owner    string // as for [Evaluator.Init]
	Version  uint64 // the one that is written; every earlier one is read too
	Resource *deps.Resource
	Write    func(w *codec.Writer)
	// Read changes nothing. What it returns is called only if r has not failed.
	Read func(r *codec.Reader, version uint64) (install func())
	// Changes and NewMerger, if not nil, are for a journal. Changes have the same version.
	Changes   func(w *codec.Writer, section string)
	NewMerger func() Merger
}

// Section returns the section with the given name.
func (f Format) Section(name string) zones.Section {
	s := zones.Section{Name: name, Resource: f.Resource, Save: func() ([]byte, error) { return f.encode(f.Write) }, Load: f.load}
	if f.Changes != nil {
		s.Merge = f.merge
		s.Changes = func() ([]byte, error) { return f.encode(func(w *codec.Writer) { f.Changes(w, name) }) }
	}
	return s
}

func (f Format) encode(write func(*codec.Writer)) ([]byte, error) {
	w := codec.NewWriter(nil).Uint(f.Version)
	if write(w); w.Err != nil {
		return nil, describe(f.Owner, "save", w.Err)
	}
	return w.Data, nil
}

func (f Format) load(data []byte) (install func(), err error) {
	if err := f.decode(data, func(r *codec.Reader, version uint64) { install = f.Read(r, version) }); err != nil {
		return nil, err
	}
	return install, nil
}

func (f Format) decode(data []byte, read func(r *codec.Reader, version uint64)) error {
	r := codec.NewReader(data)
	if version := r.Uint(); version > f.Version {
		r.Fail(fmt.Errorf("%w: they are in format %d, and this build reads up to %d", zones.ErrVersion, version, f.Version))
	} else if r.Require(version != 0, "there is no format 0"); r.Err == nil {
		read(&r, version)
	}
	err := r.End()
	if err == nil {
		return nil
	}
	if errors.Is(err, codec.ErrMalformed) { // unlike a rule or shape that is not registered
		err = fmt.Errorf("%w: %w", zones.ErrCorrupt, err)
	}
	return describe(f.Owner, "load", err)
}
