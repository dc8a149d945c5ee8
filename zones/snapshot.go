package zones

import (
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Snapshot is one state of all layers, which never changes. Taking, querying
// and releasing it take no lock, and allocate nothing once warm.
//
// It is safe for concurrent use, though goroutines that query at a high rate do
// better with one each. Copies are the same snapshot. After Release its queries
// fail with [ErrReleased]; if the index was closed when it was taken, and for
// the zero Snapshot, they fail with [ErrClosed].
type Snapshot struct {
	pin     pin.Pin[cut.World]
	world   *cut.World // its views may be read only between enter and exit
	volumes *cut.VolumeSets
}

// Snapshot returns the latest state. Release it when done: one that is kept
// blocks nothing, but keeps a copy of each layer that has changed since.
func (x *Index) Snapshot() Snapshot {
	if x.closed() {
		return Snapshot{}
	}
	return x.snapshot()
}

func (x *Index) snapshot() Snapshot {
	p := x.pins.Claim()
	return Snapshot{p, p.Hold(&x.root), &x.hub.Volumes}
}

// Release lets the index reuse the snapshot's memory, once the queries in
// progress have ended. Releasing again does nothing.
func (s Snapshot) Release() { s.pin.Release() }

// enter begins a query, which s.pin.Exit must end if there is no error.
func (s Snapshot) enter() error {
	switch {
	case s.world == nil:
		return ErrClosed
	case !s.pin.Enter():
		return ErrReleased
	}
	return nil
}

// Tick returns the tick of the last fence before the snapshot was taken, or 0.
// Like Len, it still answers after Release.
func (s Snapshot) Tick() uint64 {
	if s.world == nil {
		return 0
	}
	return s.world.Tick
}

// Len returns the number of entries in all layers, disabled ones too.
func (s Snapshot) Len() (n int) {
	if s.world != nil {
		for i := range s.world.Layers {
			n += s.world.Layers[i].View.Len()
		}
	}
	return n
}

// Get returns an entry, or fails with [ErrNotFound].
func (s Snapshot) Get(h Hit) (Entry, error) {
	if err := s.enter(); err != nil {
		return Entry{}, err
	}
	defer s.pin.Exit()
	if int(h.Layer) < len(s.world.Layers) {
		if r, ok := s.world.Layers[h.Layer].View.Get(h.ID); ok {
			return entryOf(int(h.Layer), r), nil
		}
	}
	return Entry{}, ErrNotFound
}

// All yields the entries that match f, in no particular order, or one error
// and nothing else.
func (s Snapshot) All(f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { s.all(f, yield) }
}

func (s Snapshot) all(f Filter, yield func(Entry, error) bool) {
	if err := s.enter(); err != nil {
		yield(Entry{}, err)
		return
	}
	defer s.pin.Exit()
	filter := treeFilter(&f)
	for layer, view := range s.views(f.Layers) {
		for r := range view.All() {
			if filter.Admits(&r) && !yield(entryOf(layer, r), nil) {
				return
			}
		}
	}
}

// Bounds returns a box that holds every entry of some layers, or of all for the
// zero set. It may be slightly larger than it need be. With no entry there it
// fails with [ErrNotFound].
func (s Snapshot) Bounds(layers LayerSet) (geom.Box, error) {
	if err := s.enter(); err != nil {
		return geom.Box{}, err
	}
	defer s.pin.Exit()
	if all, found := s.world.Bounds(uint64(layers)); found {
		return all, nil
	}
	return geom.Box{}, ErrNotFound
}

// views yields the layers of a set, or all for the zero set, that hold anything.
func (s Snapshot) views(layers LayerSet) iter.Seq2[int, *store.View] {
	return func(yield func(int, *store.View) bool) {
		for i := range s.world.Layers {
			if v := &s.world.Layers[i].View; layers.covers(i) && v.Len() > 0 && !yield(i, v) {
				return
			}
		}
	}
}
