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
}

// Section returns the section with the given name.
func (f Format) Section(name string) zones.Section {
	return zones.Section{Name: name, Resource: f.Resource, Save: f.save, Load: f.load}
}

func (f Format) save() ([]byte, error) {
	w := codec.NewWriter(nil).Uint(f.Version)
	if f.Write(w); w.Err != nil {
		return nil, describe(f.Owner, "save", w.Err)
	}
	return w.Data, nil
}

func (f Format) load(data []byte) (install func(), err error) {
	r := codec.NewReader(data)
	if version := r.Uint(); version > f.Version {
		r.Fail(fmt.Errorf("%w: they are in format %d, and this build reads up to %d", zones.ErrVersion, version, f.Version))
	} else if r.Require(version != 0, "there is no format 0"); r.Err == nil {
		install = f.Read(&r, version)
	}
	if err = r.End(); err == nil {
		return install, nil
	}
	if errors.Is(err, codec.ErrMalformed) { // unlike a rule or shape that is not registered
		err = fmt.Errorf("%w: %w", zones.ErrCorrupt, err)
	}
	return nil, describe(f.Owner, "load", err)
}
