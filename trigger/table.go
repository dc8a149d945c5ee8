package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// table is the regions as evaluations know them, by slot.
type table struct {
	regions  []*region // nil in a free slot; shorter than the registry until the next evaluation
	tracks   []track   // as far as the last slot that has had a follower
	locator  locator
	schedule schedule
	interest interest

	occupants int  // of them all
	explains  bool // this evaluation gives each Leave its reason

	alive, following, sweeping bitset
	plain                      bitset // see Region.isPlain

	stale     bitset // what is inside may have changed
	mustVisit bitset // even if it is not stale: for a Dwell, or a pass

	ending []uint32 // destroyed, with their Leaves still to give
	ended  []uint32 // destroyed, and kept for Events
}

// interest counts the regions that watch each kind of layer, and some kinds that need more work.
type interest struct{ dynamic, static, swept, sweptGeo, custom int }

func (n *interest) add(d *Region, by int) {
	if d.Target != Static {
		n.dynamic += by
	}
	if d.Target != Dynamic {
		n.static += by
	}
	if query.IsCustom(&d.Shape) {
		n.custom += by
	}
	if d.Swept {
		n.swept, n.sweptGeo = n.swept+by, n.sweptGeo+by*bit(d.Shape.IsGeo())
	}
}

// resize sets the number of slots. Those that it drops are free.
func (t *table) resize(n int) {
	t.regions, t.schedule.queue.place = eval.Trim(withLen(t.regions, n)), eval.Trim(withLen(t.schedule.queue.place, n))
	t.tracks = eval.Trim(t.tracks[:min(n, len(t.tracks))])
	t.locator.resize(n)
	for _, set := range t.sets() {
		*set = eval.Trim(withLen(*set, (n+63)/64))
	}
}

func (t *table) sets() [8]*bitset {
	return [...]*bitset{&t.alive, &t.following, &t.sweeping, &t.plain, &t.stale, &t.mustVisit, &t.schedule.everyTick, &t.schedule.due}
}

// withLen shortens s, or extends it with zeros.
func withLen[T any](s []T, n int) []T {
	had := min(n, len(s))
	s = memory.Sized(s, n)
	clear(s[had:])
	return s
}

// applyEdits takes in what the user has changed since the last evaluation.
// Without destructions, those stay pending.
func (t *table) applyEdits(g *registry, tick uint64, destructions bool) {
	for _, i := range t.ended { // their last events have now been read
		t.regions[i] = nil
	}
	t.ended = eval.Reuse(t.ended, 0)
	t.resize(len(g.slots))
	g.takeUnindexed()
	g.edits = boxIndex{} // the locator takes over
	edits := len(g.pending)
	g.pending = slices.DeleteFunc(g.pending, func(i uint32) bool {
		s := &g.slots[i]
		if !s.alive && !destructions {
			return false
		}
		if s.edit != nil {
			t.define(handleOf(i, s.gen), s.edit, tick)
		}
		if s.pending, s.edit = false, nil; !s.alive {
			s.spare = nil
			t.end(i)
		}
		return true
	})
	if eval.Oversized(cap(g.pending), edits) {
		g.pending = eval.Trim(g.pending)
	}
}

// define gives a region its description.
func (t *table) define(h Handle, def *Region, tick uint64) {
	i := h.slot()
	if t.regions[i] == nil {
		t.regions[i] = &region{gen: h.gen(), live: true, fresh: true}
		t.schedule.plan(i, 0)
	} else {
		t.interest.add(&t.regions[i].def, -1)
	}
	r := t.regions[i]
	old := r.def
	if r.def = *def; r.fresh || !def.findsSame(&old) {
		sameEntry := r.placed && def.Follow != nil && old.Follow != nil && *def.Follow == *old.Follow
		r.redefined = !r.fresh
		r.edited, r.placed, r.shape = true, def.Follow == nil, def.Shape
		if sameEntry {
			r.moveTo(r.anchor)
		}
		t.stale.add(i)
	}
	r.shift, r.jumped = geom.Vec{}, false // the follower works them out again
	t.list(i)
	if !r.fresh && (def.period() != old.period() || def.PinPhase != old.PinPhase) {
		t.schedule.updateLast(i, r)
		r.staggered = false
		t.schedule.replan(i, r)
	}
	if def.Dwell == 0 {
		r.waiting = waitList{}
	} else if old.Dwell == 0 { // those inside start counting now
		for _, hit := range r.appendOccupants(nil) {
			r.waiting.push(stay{hit, tick})
		}
		t.mustVisit.add(i)
	}
}

// list enters a living region wherever its description says that it belongs.
func (t *table) list(i uint32) {
	r := t.regions[i]
	t.interest.add(&r.def, 1)
	t.alive.add(i)
	t.following.sharedSet(i, r.def.Follow != nil)
	t.sweeping.sharedSet(i, r.def.Swept)
	t.plain.sharedSet(i, r.def.isPlain())
	if r.def.Follow != nil && int(i) >= len(t.tracks) {
		t.tracks = withLen(t.tracks, int(i)+1)
	}
	t.bound(i)
	t.locator.stage(i, r)
}

// end makes a region empty and due for its last evaluation.
func (t *table) end(i uint32) {
	r := t.regions[i]
	t.interest.add(&r.def, -1)
	r.live, r.placed, r.edited, r.waiting = false, false, true, waitList{}
	t.schedule.unplan(i)
	t.alive.remove(i)
	t.following.remove(i)
	t.locator.stage(i, r)
	t.ending = append(t.ending, i)
}

// retire frees the slots of the destroyed regions, which have given their Leaves.
func (t *table) retire(g *registry) {
	for _, slot := range t.ending {
		g.release(slot)
	}
	if t.ending, t.ended = t.ended, t.ending; len(t.ended) > 0 {
		g.shrink(t.alive)
	}
}

// rewind makes every region due, for when the tick has gone back after a load.
func (t *table) rewind(tick uint64) {
	t.schedule.allTick = tick
	for slot := range t.alive.all() {
		r := t.regions[slot]
		t.schedule.plan(slot, 0)
		r.last, r.staggered = tick, false
		for i, s := range r.waiting.stays {
			r.waiting.stays[i].since = min(s.since, tick)
		}
	}
}

// living returns the region that h names, if an evaluation has taken it in.
func (t *table) living(h Handle) *region {
	if i := h.slot(); int(i) < len(t.regions) && t.alive.has(i) && t.regions[i].gen == h.gen() {
		return t.regions[i]
	}
	return nil
}
