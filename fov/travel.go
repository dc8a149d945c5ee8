package fov

import (
	"cmp"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// travellers is the observers that go with their entries, in a cell that has a halo.
//
// They ask no other cell, so nothing is in flight when they leave. One that is due in a
// tick is refreshed at the start of the next, by whichever cell then has it. Arrivals are
// only staged by then, so that cell still has the tick's cut, with a copy of the entry.
type travellers struct {
	missing func(dst []int, bounds geom.Box) []int // nil without a halo
	tick    uint64
	due     []*observer // in that tick
}

func (b *bridge) UseHalo(missing func(dst []int, bounds geom.Box) []int) remote.Carrier {
	b.travellers = travellers{missing: missing}
	b.copies.Store(newCopyValues())
	return viewCarrier{b}
}

func (b *bridge) travels(o *observer) bool { return o.spec.travels && b.travellers.missing != nil }

// setTravellersAside takes them out of the observers that are due.
func (b *bridge) setTravellersAside(tick uint64) {
	t := &b.travellers
	t.tick, t.due = tick, t.due[:0]
	b.results.due = slices.DeleteFunc(b.results.due, func(o *observer) bool {
		if b.travels(o) {
			t.due = append(t.due, o)
		}
		return b.travels(o)
	})
}

// refreshTravellers adds their results to those of the merge, and returns how many are partial.
func (b *bridge) refreshTravellers(tick uint64) (partial int, err error) {
	t := &b.travellers
	due := slices.DeleteFunc(t.due, func(o *observer) bool { return o.removed.Load() || o.serial == b.results.serial })
	if t.due = nil; len(due) == 0 || t.tick+1 != tick || b.base.Hub.Cut.Now.Tick != t.tick {
		return 0, nil
	}
	err = b.parallel(b.fixed, len(due), func(w *worker, i int) { w.refreshTraveller(due[i], t.missing) })
	for _, o := range due {
		if o.serial == b.results.serial && len(o.missing) > 0 {
			partial++
		}
	}
	all := slices.DeleteFunc(append(b.results.due, due...), func(o *observer) bool { return o.serial != b.results.serial })
	slices.SortFunc(all, byID)
	b.results.due = slices.Compact(all)
	return partial, err
}

func (w *worker) refreshTraveller(o *observer, missing func([]int, geom.Box) []int) {
	l, h := &w.turns[0].sight, &w.turns[0].hits
	*l, w.candidate.Observer, w.found = o.spec.sight, o.id, w.found[:0]
	e, found := eval.Get(w.candidate.world, l.followed)
	at := status{anchor: e.Box.Center(), followed: l.followed, anchored: found}
	if l.turns {
		at.facing = w.views.base.Hub.Volumes.Rotation(int(l.followed.Layer), l.followed.ID)
	}
	l.heading, o.missing = l.rotation(at.facing), o.missing[:0]
	if found && l.place(at.anchor) {
		w.search(h, l, o.guess)
		w.see(h, l, o)
		o.guess, o.missing = w.guess, missing(o.missing, l.shape.NearBounds(l.margin).Union(geom.Point(l.eye)))
	} else if !o.taken { // it has only just come, with an entry that this cell had no copy of
		far := geom.Vec{X: math.MaxFloat64, Y: math.MaxFloat64, Z: math.MaxFloat64}
		o.missing = missing(o.missing, geom.Box{Min: geom.Vec{}.Sub(far), Max: far})
	}
	for i := range w.found {
		s := &w.found[i]
		s.Ghost, s.Categories = s.Categories&cut.Copy != 0, s.Categories&^cut.Copy
	}
	w.fetch(w.catalog.shareable) // or an entry's components would change with its owner
	w.publish(o, at)
}

// viewCarrier is the views as a [remote.Carrier].
type viewCarrier struct{ *bridge }

func (c viewCarrier) Over(hub *cut.Hub) bool { return hub == c.base.Hub }

func (c viewCarrier) Export(leaving map[zones.Hit]*codec.Writer) {
	for _, o := range c.schedule.order {
		w := leaving[o.spec.followed]
		if w == nil || !o.spec.travels {
			continue
		}
		// A save leaves ghosts out, and this must not.
		whole := &observer{id: o.id, want: o.spec, status: o.status, overdue: o.overdue, seq: o.seq, jumped: o.jumped, seen: slices.Clone(o.seen)}
		for i := range whole.seen {
			whole.seen[i].Ghost = false
		}
		_, due := slices.BinarySearchFunc(c.travellers.due, o, byID)
		c.writeObserver(w.Bool(due), whole)
	}
}

func (c viewCarrier) Transfer(t *remote.Transfer) (err error) {
	g := c.registry.Load()
	g.removeTravellers(t.Left)
	for _, a := range t.Arrivals {
		for r := codec.NewReader(a.Data); len(r.Data) > 0; err = cmp.Or(err, r.Err) {
			due := r.Bool()
			o := readObserver(&r, sectionVersion, t.Shapes, c.fixed)
			if r.Require(o.want.travels, "an observer came that does not travel"); r.Err != nil {
				continue
			}
			o.spec, o.seq = o.want, c.base.Hub.Cut.Seq
			if g.adopt(o); due {
				c.travellers.due = append(c.travellers.due, o)
			}
		}
	}
	g.removeTravellers(t.Removed)
	return err
}

// removeTravellers removes the observers that travel with some entries.
func (g *registry) removeTravellers(with map[zones.Hit]bool) {
	if len(with) == 0 {
		return
	}
	for id, o := range g.byID.Range {
		o.mu.Lock()
		goes := o.want.travels && with[o.want.followed]
		o.mu.Unlock()
		if goes {
			_ = g.remove(id) // the user may just have done so
		}
	}
}

// adopt adds an observer that came from another cell, in the place of any with its ID.
func (g *registry) adopt(o *observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for {
		if _, taken := g.byID.LoadOrStore(o.id, o); !taken {
			g.enqueue(o)
			return
		}
		_ = g.remove(o.id) // as above
	}
}
