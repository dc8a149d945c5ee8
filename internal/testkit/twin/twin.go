// Package twin is the brute-force model that the tests of quadtree and zones
// compare against: a map of entries, and queries that look at every one. It
// shares only package geom with the code under test.
package twin

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// Key names an entry.
type Key struct {
	ID    uint64
	Layer uint8
}

func (k Key) compare(o Key) int {
	if k.Layer != o.Layer {
		return cmp.Compare(k.Layer, o.Layer)
	}
	return cmp.Compare(k.ID, o.ID)
}

// Entry is everything stored for one key.
type Entry struct {
	Key
	Box        geom.Box
	Categories uint64
	Disabled   bool
}

// Op is a kind of write.
type Op uint8

// The writes. A quadtree has those before Teleport.
const (
	Add Op = iota
	Update
	Put
	Place
	Move
	Remove
	TryRemove
	Teleport
	Disable
	Enable
	Ops // their number
)

// Write is one change to one ID.
type Write struct {
	Op         Op
	ID         uint64
	Box        geom.Box
	Categories uint64
}

// Outcome is what became of a write.
type Outcome uint8

// The outcomes.
const (
	Done Outcome = iota
	Exists
	NotFound
)

// Layer is a set of entries by ID. It is not safe for concurrent use.
type Layer map[uint64]Entry

// Apply makes a write, or says why not.
func (l Layer) Apply(w Write) Outcome {
	e, present := l[w.ID]
	if present && w.Op == Add {
		return Exists
	}
	if !present && w.Op != Add && w.Op != Put && w.Op != Place && w.Op != TryRemove {
		return NotFound
	}
	switch e.ID = w.ID; w.Op {
	case Add, Update, Put:
		e.Box, e.Categories = w.Box, w.Categories
	case Place:
		if e.Box = w.Box; !present {
			e.Categories = w.Categories
		}
	case Move, Teleport:
		e.Box = w.Box
	case Disable, Enable:
		e.Disabled = w.Op == Disable
	default:
		delete(l, w.ID)
		return Done
	}
	l[w.ID] = e
	return Done
}

// World is a copy of some layers' entries, ordered by layer and then ID.
type World []Entry

// Freeze copies layers, and numbers them from 0.
func Freeze(layers ...Layer) (w World) {
	for i, l := range layers {
		ids := make([]uint64, 0, len(l))
		for id := range l {
			ids = append(ids, id)
		}
		slices.Sort(ids)
		w = slices.Grow(w, len(ids))
		for _, id := range ids {
			e := l[id]
			e.Layer = uint8(i)
			w = append(w, e)
		}
	}
	return w
}

// Filter selects entries. The zero Filter selects all.
type Filter struct {
	Any, All, None uint64
	Layers         uint64
	SkipDisabled   bool
}

func (f Filter) admits(e *Entry) bool {
	switch {
	case f.Any != 0 && e.Categories&f.Any == 0, f.All&^e.Categories != 0, f.None&e.Categories != 0:
		return false
	case f.Layers != 0 && f.Layers&(1<<e.Layer) == 0:
		return false
	}
	return !e.Disabled || !f.SkipDisabled
}

func (w World) where(keep func(*Entry) bool) (found World) {
	for i := range w {
		if keep(&w[i]) {
			found = append(found, w[i])
		}
	}
	return found
}

// Neighbor is an entry and its distance.
type Neighbor struct {
	Key
	Distance float64
}

func (n Neighbor) rank(o Neighbor) int {
	if n.Distance != o.Distance {
		return cmp.Compare(n.Distance, o.Distance)
	}
	return cmp.Or(cmp.Compare(n.ID, o.ID), cmp.Compare(n.Layer, o.Layer))
}

// ranked returns the entries that measure accepts, by distance, ID and layer.
func (w World) ranked(measure func(geom.Box) (float64, bool)) (list []Neighbor) {
	for i := range w {
		if d, ok := measure(w[i].Box); ok {
			list = append(list, Neighbor{w[i].Key, d})
		}
	}
	slices.SortFunc(list, Neighbor.rank)
	return list
}

// Pair is two entries that overlap, the first by layer and ID first.
type Pair [2]Key

// pairs returns the overlapping pairs, unless that takes more than budget tests.
func (w World) pairs(budget int) (list []Pair, ok bool) {
	w = slices.Clone(w)
	slices.SortFunc(w, func(a, b Entry) int { return cmp.Compare(a.Box.Min.X, b.Box.Min.X) })
	for i := range w {
		for j := i + 1; j < len(w) && w[j].Box.Min.X <= w[i].Box.Max.X; j++ {
			if budget--; budget < 0 {
				return nil, false
			}
			if a, b := w[i].Key, w[j].Key; w[i].Box.Overlaps(w[j].Box) {
				if budget -= 20; a.compare(b) > 0 { // a pair costs far more to compare than to find
					a, b = b, a
				}
				list = append(list, Pair{a, b})
			}
		}
	}
	return list, true
}
