package fov

import (
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// sectionVersion is the format of a saved section. Version 2 shares shapes, and
// ends each observer with whether it is overdue. Version 3 adds its turning, its
// occluders and its details.
const sectionVersion = 3

// Section returns the observers and what they last saw, to save and load with
// the index, so that a loaded world reports the changes that the original would
// have. Loading replaces all observers, and leaves no result fresh. It fails,
// changing nothing, unless their rules have been added and their custom shapes
// are in shapes, which may be nil.
//
// A journal keeps it as of the last checkpoint, unless you give it Changes and Merge.
func (v *Views) Section(name string, shapes *geom.Registry) zones.Section {
	read := func(r *codec.Reader, version uint64) func() { return v.read(r, version, shapes) }
	return eval.Format{Owner: "fov.Views", Version: sectionVersion, Resource: v.Resource(), Write: v.write, Read: read}.Section(name)
}

func (v *Views) write(w *codec.Writer) {
	all, size := v.registry.Load().sorted(), 0
	for _, o := range all {
		size += 128 + 40*len(o.seen)
	}
	w.Data = slices.Grow(w.Data, size)
	if v.schedule.detailed {
		v.jumps.Watch(v.base.Hub)
	}
	w.ShareShapes()
	w.Bool(v.base.Started).Uint(v.base.Tick).Int(len(all))
	for _, o := range all {
		if v.writeObserver(w, o); w.Err != nil {
			return
		}
	}
}

// The flags of an observer, as they are written.
const (
	flagOccluded = 1 << iota
	flagTravels
)

// writeObserver encodes o, for a save or for another cell.
func (v *Views) writeObserver(w *codec.Writer, o *observer) {
	o.mu.Lock()
	s := o.want
	o.mu.Unlock()
	if s.write(w.Uint(o.id)); w.Err != nil {
		w.Err = fmt.Errorf("observer %d: %w", o.id, w.Err)
		return
	}
	o.writeLastResult(w.Int(s.frequency.Ticks()).Uint(s.start))
	w.Bool(o.overdue).Rotation(s.heading).Rotation(o.status.facing).Bool(s.turns)
	flags := 0
	if s.travels {
		flags = flagTravels
	}
	if s.occluded {
		w.Int(flags | flagOccluded).Filter(s.occluders).Bool(s.occluders.SkipDisabled)
	} else {
		w.Int(flags)
	}
	if w.Bool(s.detailed); s.detailed {
		v.writeDetails(w, o, v.catalog.Load())
	}
}

func readObserver(r *codec.Reader, version uint64, shapes *geom.Registry, k *catalog) *observer {
	o := &observer{id: r.Uint(), stores: len(k.stores)}
	o.want = spec{readSight(r, shapes), Every(r.Int(math.MaxInt32)), r.Uint()}
	o.readLastResult(r)
	if o.overdue = version >= 2 && r.Bool(); version >= 3 {
		s := &o.want
		s.heading, o.status.facing, s.turns = r.Rotation(), r.Rotation(), r.Bool()
		flags := r.Int(flagOccluded | flagTravels)
		if s.occluded, s.travels = flags&flagOccluded != 0, flags&flagTravels != 0; s.occluded {
			s.occluders = r.Filter()
			s.occluders.SkipDisabled = r.Bool()
		}
		if s.detailed = r.Bool(); s.detailed {
			o.readDetails(r, k)
		}
	}
	if r.Err == nil {
		if err := o.want.ready(k); err != nil {
			r.Fail(err)
		}
	}
	return o
}

// writeLastResult writes what o compares its next result with, without the ghosts.
func (o *observer) writeLastResult(w *codec.Writer) {
	if w.Bool(o.status.anchored); o.status.anchored {
		w.Hit(o.status.followed).Vec(o.status.anchor)
	}
	n := 0
	for i := range o.seen {
		if !o.seen[i].Ghost {
			n++
		}
	}
	w.Int(n)
	for i := range o.seen {
		if s := &o.seen[i]; !s.Ghost {
			w.Hit(s.Hit).Box(s.Box)
		}
	}
}

func (o *observer) readLastResult(r *codec.Reader) {
	if r.Bool() {
		o.status = status{anchored: true, followed: r.Hit(), anchor: r.Vec()}
	}
	o.seen = make([]Seen, r.Len(codec.BoxSize))
	o.status.seen = len(o.seen)
	for i := range o.seen {
		if o.seen[i] = (Seen{Hit: r.Hit(), Box: r.Box()}); i > 0 && o.seen[i-1].Compare(o.seen[i].Hit) >= 0 {
			r.Failf("entries out of order")
		}
	}
}

func (v *Views) read(r *codec.Reader, version uint64, shapes *geom.Registry) (install func()) {
	if version >= 2 {
		r.ShareShapes()
	}
	started, tick, k, g := r.Bool(), r.Uint(), v.catalog.Load(), newRegistry()
	var last *observer
	detailed := false
	for range r.Len(1) {
		o := readObserver(r, version, shapes, k)
		r.Require(last == nil || last.id < o.id, "observers out of order")
		detailed = detailed || o.want.detailed
		if last = o; r.Err != nil {
			r.Err = fmt.Errorf("observer %d: %w", o.id, r.Err)
			return nil
		}
		g.byID.Store(o.id, o)
		g.enqueue(o)
	}
	return func() {
		for _, o := range v.schedule.order {
			o.dropped = true
		}
		v.schedule = schedule{detailed: detailed}
		if v.jumps.Stop(v.base.Hub); detailed {
			v.jumps.Watch(v.base.Hub)
		}
		v.results.expire()
		v.base.Restore(tick, started)
		v.registry.Store(g)
	}
}

// write encodes l, for a save or for another cell.
func (l *sight) write(w *codec.Writer) *codec.Writer {
	w.Shape(l.shape).Filter(l.filter).Text(l.predicate.rule).Text(l.predicate.state)
	w.Float(l.margin).Int(l.nearest).Bool(l.filter.SkipDisabled).Bool(l.skip)
	if w.Bool(l.hasEye); l.hasEye {
		w.Vec(l.eye)
	}
	if w.Bool(l.follows); l.follows {
		w.Hit(l.followed)
	}
	return w
}

func readSight(r *codec.Reader, shapes *geom.Registry) (l sight) {
	l.shape, l.filter = r.Shape(shapes), r.Filter()
	l.predicate = Predicate{rule: string(r.Bytes()), state: string(r.Bytes())}
	l.margin, l.nearest, l.filter.SkipDisabled, l.skip = r.Float(), r.Int(math.MaxInt32), r.Bool(), r.Bool()
	if l.hasEye = r.Bool(); l.hasEye {
		l.eye = r.Vec()
	}
	if l.follows = r.Bool(); l.follows {
		l.followed = r.Hit()
	}
	return l
}

// ready checks a sight that was read, and finds its rule.
func (l *sight) ready(k *catalog) (err error) {
	if err = l.check(); err == nil {
		l.test, err = k.bind(l.predicate)
	}
	return err
}
