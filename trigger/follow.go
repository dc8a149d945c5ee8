package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// follower moves the regions that follow an entry to where that entry is.
type follower struct {
	hub    *cut.Hub
	table  *table
	runner *jobrun.Runner
	body   func(lo, hi, worker int) // moveRange, bound once to spare an allocation
	slots  []uint32
	left   bitset // those that have left their boxes in the locator
}

func (f *follower) init(hub *cut.Hub, t *table) {
	f.hub, f.table, f.runner, f.body = hub, t, jobrun.NewRunner(hub.Sched, hub.JobName("trigger.regions")), f.moveRange
}

// run moves those that are due, and brings the locator up to date. Swept ones
// move in any case, since a cut's passes are looked for only once.
func (f *follower) run() {
	t := f.table
	f.slots = eval.Reuse(f.slots, len(f.slots)+t.interest.dynamic+t.interest.static)
	for slot := range t.following.all() {
		if t.schedule.due.has(slot) || t.sweeping.has(slot) {
			f.slots = append(f.slots, slot)
		}
	}
	if len(f.slots) > 0 {
		f.left = withLen(eval.Reuse(f.left, len(t.alive)), len(t.alive))
		f.runner.Run(len(f.slots), 256, f.body)
		for slot := range f.left.all() {
			t.locator.stage(slot, t.regions[slot])
		}
	}
	t.locator.commit(f.runner)
}

func (f *follower) moveRange(lo, hi, _ int) {
	var hits [store.LookAhead]zones.Hit
	var centres [len(hits)]geom.Vec
	t := f.table
	for slots := range slices.Chunk(f.slots[lo:hi], len(hits)) {
		for i, slot := range slots {
			hits[i] = t.tracks[slot].entry
		}
		found, far := eval.Centres(f.hub.Cut.Now, hits[:len(slots)], centres[:]), uint64(0)
		for i, slot := range slots {
			switch k, centre := &t.tracks[slot], centres[i]; {
			case found>>i&1 == 0 || !k.leeway.Contains(geom.Point(centre)):
				far |= 1 << i
				kernel.Prefetch(f.hub.Kernels, t.regions[slot])
			case centre != k.anchor:
				k.anchor = centre
				t.stale.sharedSet(slot, true)
			}
		}
		for i := range store.Bits(far) {
			f.move(slots[i], centres[i], found>>i&1 != 0)
		}
	}
}

// move is for a follower that has no leeway, or has left it.
func (f *follower) move(slot uint32, centre geom.Vec, found bool) {
	t := f.table
	r, k := t.regions[slot], &t.tracks[slot]
	had, faced := r.placed, r.facing
	if found && r.def.FollowRotation {
		r.facing = f.hub.Volumes.Rotation(int(k.entry.Layer), k.entry.ID)
	}
	if !found {
		r.edited, r.placed = r.edited || r.placed, false
	} else if !r.placed || centre != r.anchor || faced != r.facing {
		r.moveTo(centre)
		r.edited, k.anchor = true, centre
	}
	if r.def.Swept {
		f.noteShift(r)
	}
	if !r.edited {
		return
	}
	t.stale.sharedSet(slot, true)
	if r.def.Swept || had != r.placed || r.placed && (k.leeway != noLeeway || !r.located.Contains(r.shape.Bounds())) {
		t.bound(slot)
		f.left.sharedSet(slot, true)
	}
}

// noteShift works out how a swept region got to where its entry is.
func (f *follower) noteShift(r *region) {
	var shift geom.Vec
	r.jumped = true
	if before := f.hub.Cut.Before; before != nil && r.placed {
		e, _ := eval.Get(f.hub.Cut.Now, *r.def.Follow)
		if old, ok := eval.Get(before, *r.def.Follow); ok && old.TeleportStamp == e.TeleportStamp {
			if shift = r.anchor.Sub(old.Box.Center()); r.shape.IsGeo() {
				shift = shift.Add(shortWay(shift.X))
			}
			if r.jumped = shift != finite(shift); r.jumped {
				shift = geom.Vec{}
			}
		}
	}
	r.shift, r.edited = shift, r.edited || shift != r.shift
}
