package trigger

import (
	"container/heap"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
)

// schedule says when each region is due. A living region is either in
// everyTick, where it costs a bit, or in the queue, where it costs nothing
// until its turn.
type schedule struct {
	everyTick bitset // evaluated at allTick, and due at any later tick
	queue     queue
	phases    map[uint64]uint64 // by period: the next region's ticks, modulo that
	allTick   uint64            // of the last Evaluate

	// Of the last evaluation.
	due    bitset   // whose turn it was
	queued []uint32 // those of them that were not in everyTick
}

// queue is a heap of regions by the tick that they are due at.
type queue struct {
	turns []turn
	place []int32 // by slot: 1 + its index in turns, or 0
}

type turn struct {
	tick uint64
	slot uint32
}

func (q *queue) Len() int           { return len(q.turns) }
func (q *queue) Less(i, j int) bool { return q.turns[i].tick < q.turns[j].tick }

func (q *queue) Swap(i, j int) {
	t := q.turns
	t[i], t[j] = t[j], t[i]
	q.place[t[i].slot], q.place[t[j].slot] = int32(i+1), int32(j+1)
}

// Push and Pop complete heap.Interface. They carry no value, which would allocate.
func (q *queue) Push(any) {}

func (q *queue) Pop() any {
	last := len(q.turns) - 1
	q.place[q.turns[last].slot], q.turns = 0, q.turns[:last]
	return nil
}

// plan makes a region due at a tick.
func (s *schedule) plan(slot uint32, tick uint64) {
	s.unplan(slot)
	q := &s.queue
	q.turns = append(q.turns, turn{tick, slot})
	q.place[slot] = int32(len(q.turns))
	heap.Push(q, nil)
}

func (s *schedule) unplan(slot uint32) {
	s.everyTick.remove(slot)
	if at := s.queue.place[slot]; at != 0 {
		heap.Remove(&s.queue, int(at-1))
	}
}

// dueAt returns the first tick at which a living region is due.
func (s *schedule) dueAt(slot uint32) uint64 {
	if s.everyTick.has(slot) {
		return later(s.allTick, 1)
	}
	return s.queue.turns[s.queue.place[slot]-1].tick
}

func later(tick, by uint64) uint64 { return tick + min(by, math.MaxUint64-tick) }

func (s *schedule) reset() {
	clear(s.due)
	s.queued = eval.Reuse(s.queued, len(s.queued)+len(s.queue.turns))
	s.queue.turns = eval.Trim(s.queue.turns)
}

// takeDue finds the regions that are due. Those in the queue leave it.
func (s *schedule) takeDue(tick uint64) {
	if tick > s.allTick {
		copy(s.due, s.everyTick)
	}
	for len(s.queue.turns) > 0 && s.queue.turns[0].tick <= tick {
		s.take(s.queue.turns[0].slot)
	}
}

// takeOne makes one region due, if its period has passed.
func (s *schedule) takeOne(slot uint32, r *region, tick uint64) error {
	if last := s.lastTick(slot, r); tick < s.dueAt(slot) && tick-last < r.def.period() {
		return fmt.Errorf("%w until tick %d", ErrNotDue, later(last, r.def.period()))
	}
	s.updateLast(slot, r)
	s.take(slot)
	return nil
}

func (s *schedule) take(slot uint32) {
	s.unplan(slot)
	s.due.add(slot)
	s.queued = append(s.queued, slot)
}

// giveBack undoes the taking of a region whose evaluation failed.
func (s *schedule) giveBack(slot uint32, r *region, tick uint64) {
	s.updateLast(slot, r)
	s.plan(slot, tick)
	s.due.remove(slot)
}

// finish plans the next turn of every region that has had this one.
func (s *schedule) finish(regions []*region, tick, serial uint64, all bool) {
	if all {
		s.allTick = tick
	}
	slices.Sort(s.queued) // delays are given out in the order of the handles
	for _, slot := range s.queued {
		if !s.due.has(slot) {
			continue
		}
		r := regions[slot]
		if r.serial != serial {
			r.enters, r.leaves = 0, 0
		}
		if r.last = tick; all && r.def.period() == 1 {
			s.everyTick.add(slot)
		} else {
			s.replan(slot, r)
		}
	}
}

// lastTick returns the tick of a region's last evaluation, counting those that
// had no need to visit it.
func (s *schedule) lastTick(slot uint32, r *region) uint64 {
	if s.everyTick.has(slot) {
		return s.allTick
	}
	return r.last
}

// updateLast writes down in a region the evaluations that did not visit it,
// before it leaves everyTick.
func (s *schedule) updateLast(slot uint32, r *region) {
	if last := s.lastTick(slot, r); last != r.last {
		r.last, r.enters, r.leaves = last, 0, 0
	}
}

// replan sets the next turn of a region that has been evaluated at r.last.
// Regions of one period take its phases in rotation, once, whenever they were made.
func (s *schedule) replan(slot uint32, r *region) {
	period := r.def.period()
	next := later(r.last, period)
	if period > 1 && !r.staggered && !r.def.PinPhase {
		if s.phases == nil {
			s.phases = make(map[uint64]uint64)
		}
		phase, begun := s.phases[period]
		if !begun {
			phase = next % period
		}
		delay := (phase + period - next%period) % period
		s.phases[period], next, r.staggered = (phase+1)%period, later(next, delay), true
	}
	s.plan(slot, next)
}
