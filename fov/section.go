package fov

import (
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// sectionVersion is the format of a saved section.
const sectionVersion = 1

// Section returns the observers and what they last saw, to save and load with
// the index, so that a loaded world reports the changes that the original would
// have. Loading replaces all observers, and leaves no result fresh. It fails,
// changing nothing, unless their rules have been added and their custom shapes
// are in shapes, which may be nil.
func (v *Views) Section(name string, shapes *geom.Registry) zones.Section {
	load := func(data []byte) (func(), error) { return v.load(data, shapes) }
	return zones.Section{Name: name, Resource: &v.resource, Save: v.save, Load: load}
}

func (v *Views) save() (b []byte, err error) {
	type described struct {
		*observer
		latest spec
	}
	v.mu.RLock()
	all := make([]described, len(v.listed))
	for i, o := range v.listed {
		all[i] = described{o, o.want}
	}
	v.mu.RUnlock()
	order, size := make([]*described, len(all)), 0
	for i := range all {
		order[i], size = &all[i], size+128+40*len(all[i].seen)
	}
	slices.SortFunc(order, func(a, b *described) int { return byID(a.observer, b.observer) })

	w := codec.NewWriter(make([]byte, 0, size)).Int(sectionVersion).Bool(v.started).Uint(v.tick).Int(len(all))
	for _, o := range order {
		if o.latest.write(w.Uint(o.id)); w.Err != nil {
			return nil, fmt.Errorf("fov: save observer %d: %w", o.id, w.Err)
		}
		o.writeMemory(w.Int(o.latest.frequency.Ticks()).Uint(o.latest.start))
	}
	return w.Data, nil
}

// writeMemory writes what o compares its next result with, without the ghosts.
func (o *observer) writeMemory(w *codec.Writer) {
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

func (o *observer) readMemory(r *codec.Reader) {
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

func (v *Views) load(data []byte, shapes *geom.Registry) (install func(), err error) {
	r := codec.NewReader(data)
	if err := r.Format(sectionVersion); err != nil {
		return nil, fmt.Errorf("fov: load: %w", err)
	}
	started, tick, k := r.Bool(), r.Uint(), v.catalog.Load()
	var all []*observer
	for n := r.Len(1); len(all) < n && r.Err == nil; {
		o := &observer{id: r.Uint()}
		o.want = spec{readLens(&r, shapes), Every(r.Int(math.MaxInt32)), r.Uint()}
		if o.readMemory(&r); len(all) > 0 && all[len(all)-1].id >= o.id {
			r.Failf("observers out of order")
		}
		if err = r.Err; err == nil {
			err = o.want.ready(k)
		}
		if err != nil {
			return nil, fmt.Errorf("fov: load observer %d: %w", o.id, codec.Blame(err))
		}
		all = append(all, o)
	}
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("fov: load: %w", codec.Blame(err))
	}
	return func() { v.install(all, started, tick) }, nil
}

func (v *Views) install(all []*observer, started bool, tick uint64) {
	v.expire()
	for _, o := range v.order {
		o.dropped = true
	}
	v.order, v.next, v.started, v.tick = nil, nil, started, tick
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byID, v.listed, v.pending = make(map[uint64]*observer, len(all)), nil, nil
	for _, o := range all {
		v.list(o)
		v.enqueue(o)
	}
}
