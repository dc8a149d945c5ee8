package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/write"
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
	var hits [32]zones.Hit
	for slots := range slices.Chunk(f.slots[lo:hi], len(hits)) {
		for _, slot := range slots {
			kernel.Prefetch(f.hub.Kernels, f.table.regions[slot])
		}
		for i, slot := range slots {
			hits[i] = *f.table.regions[slot].def.Follow
		}
		eval.Prefetch(f.hub.Cut.Now, hits[:len(slots)])
		for _, slot := range slots {
			f.move(slot)
		}
	}
}

func (f *follower) move(slot uint32) {
	t := f.table
	r := t.regions[slot]
	e, found := eval.Get(f.hub.Cut.Now, *r.def.Follow)
	had, faced := r.placed, r.facing
	if found && r.def.FollowRotation {
		r.facing = f.hub.Volumes.Rotation(int(r.def.Follow.Layer), r.def.Follow.ID)
	}
	if centre := e.Box.Center(); !found {
		r.edited, r.placed = r.edited || r.placed, false
	} else if !r.placed || centre != r.anchor || faced != r.facing {
		r.moveTo(centre)
		r.edited = true
	}
	if r.def.Swept {
		f.noteShift(r, &e)
	}
	if r.edited {
		t.stale.sharedSet(slot, true)
		f.left.sharedSet(slot, r.def.Swept || had != r.placed || r.placed && !r.located.Contains(r.shape.Bounds()))
	}
}

// noteShift works out how a swept region got to where its entry e is.
func (f *follower) noteShift(r *region, e *write.Record) {
	var shift geom.Vec
	r.jumped = true
	if before := f.hub.Cut.Before; before != nil && r.placed {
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
