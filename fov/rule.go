package fov

import (
	"errors"
	"fmt"
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// Rule is a named function that decides what observers see, given a state of
// type S that each of them has. Make one with [AddRule]. It is safe for
// concurrent use.
type Rule[S any] struct {
	name  string
	codec *codec.Value[S]
}

// test is a rule with one observer's state.
type test func(*Candidate) Selection

// AddRule registers a rule under a name of 1 to 255 bytes, by which saves and
// other cells know it.
//
// decide is called, from many goroutines at once, for entries in an observer's
// shape that have all the components in needs. It may read any component, and
// must change nothing. S is saved and sent, so it has the limits that [Accessor]
// states; a rule without state uses struct{}.
func AddRule[S any](v *Views, name string, needs Selection, decide func(c *Candidate, state S) Selection) (*Rule[S], error) {
	r := &Rule[S]{name: name}
	err := v.register("rule", name, func(k *catalog) (err error) {
		switch {
		case decide == nil:
			return errors.New("its function is nil")
		case k.rules[name] != nil:
			return errors.New("the name is taken")
		case needs != Everything && needs&^Bare>>len(k.components) != 0:
			return errors.New("it needs a component that these views do not have")
		}
		var has []func(zones.Hit) bool
		for i := range needs.each(len(k.components)) {
			has = append(has, k.components[i].has)
		}
		k.rules[name] = func(data []byte) (test, error) { return r.bind(data, has, decide) }
		r.codec, err = codec.For[S]()
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rule[S]) bind(data []byte, needs []func(zones.Hit) bool, decide func(*Candidate, S) Selection) (test, error) {
	var state S
	if err := r.codec.Decode(data, &state); err != nil {
		return nil, err
	}
	return func(c *Candidate) Selection {
		for _, has := range needs {
			if !has(c.Hit) {
				return Nothing
			}
		}
		return decide(c, state)
	}, nil
}

// With returns the predicate that applies r with a deep copy of state.
func (r *Rule[S]) With(state S) Predicate {
	var w codec.Writer
	if r.codec.Encode(&w, &state); w.Err != nil {
		w.Err = fmt.Errorf("the state for rule %q: %w", r.name, w.Err)
	}
	return Predicate{r.name, string(w.Data), w.Err}
}

// Predicate is a rule's name and an observer's state, from [Rule.With]. It is
// immutable, and fits any [Views] that has such a rule. The zero Predicate
// selects everything.
type Predicate struct {
	rule, state string
	err         error
}

// String returns the rule's name, which is empty for the zero Predicate.
func (p Predicate) String() string { return p.rule }

// Candidate is an entry that a rule decides on. Its methods read the state of
// the index that the entry is from, which in a cell is that cell's part of the
// world, and treat disabled entries as absent. It is valid during the call.
type Candidate struct {
	zones.Entry
	Observer uint64   // the ID of the observer that asks
	Eye      geom.Vec // and where it is: see [Observer]

	world *cut.World
}

func entryOf(layer int, r write.Record) zones.Entry {
	return zones.Entry{Hit: zones.Hit{ID: r.ID, Layer: zones.LayerID(layer)}, Box: r.Box, Categories: r.Categories}
}

// layers yields the layers that f covers and that hold anything.
func layers(w *cut.World, f zones.Filter) iter.Seq2[int, *store.View] {
	return func(yield func(int, *store.View) bool) {
		for i := range w.Layers {
			if v := &w.Layers[i].View; eval.Layers(f)>>i&1 != 0 && v.Len() > 0 && !yield(i, v) {
				return
			}
		}
	}
}

// Get returns another entry, if it is there.
func (c *Candidate) Get(h zones.Hit) (zones.Entry, bool) {
	if r, ok := eval.Get(c.world, h); ok {
		return entryOf(int(h.Layer), r), true
	}
	return zones.Entry{}, false
}

// Search yields the entries that touch shape, in no particular order. An
// invalid shape touches none.
func (c *Candidate) Search(shape geom.Shape, f zones.Filter) iter.Seq[zones.Entry] {
	return func(yield func(zones.Entry) bool) { c.search(&shape, f, yield) }
}

func (c *Candidate) search(shape *geom.Shape, f zones.Filter, yield func(zones.Entry) bool) {
	if shape.Err() != nil {
		return
	}
	var scan query.Scan
	scan.Set(shape, eval.Filter(&f))
	for layer, view := range layers(c.world, f) {
		for scan.Start(view); scan.Next(); {
			for lane := range store.Lanes(&scan.Lanes) {
				if !yield(entryOf(layer, scan.Record(lane))) {
					return
				}
			}
		}
	}
}

// FirstHit returns the first entry that a ray or segment touches, as for a line
// of sight. An invalid ray touches none.
func (c *Candidate) FirstHit(ray geom.Ray, f zones.Filter) (zones.Neighbor, bool) {
	var first query.First
	var search query.Cast
	if search.Set(&ray) != nil {
		return zones.Neighbor{}, false
	}
	for layer, view := range layers(c.world, f) {
		search.Filter, search.Layer = eval.Filter(&f), uint32(layer)
		search.Run(view, first.Keep)
	}
	hit := zones.Hit{ID: first.ID, Layer: zones.LayerID(first.Layer)}
	return zones.Neighbor{Hit: hit, Distance: first.Distance}, first.Found
}
