package fov

import (
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
)

// schedule is the observers that evaluations have taken in, and when each is due.
type schedule struct {
	order []*observer // by ID
	next  []uint64    // each one's next turn, apart so that waiting for it costs no cache miss
	added []*observer // scratch

	detailed bool // some observer may be
	edited   bool // one that was may have stopped since
}

// takeDue appends to due the observers that have a turn from turn.From to tick.
func (s *schedule) takeDue(due []*observer, turn eval.Turn, tick uint64) []*observer {
	for i, next := range s.next {
		if turn.Follows && next > tick {
			continue
		}
		o := s.order[i]
		first, ok := o.turn(turn.From)
		if s.next[i] = first; ok && first <= tick {
			due, o.overdue = append(due, o), false
			s.next[i], _ = o.spec.turn(tick + 1)
		}
	}
	return due
}

// keepDue gives the observers whose refresh failed their turn again.
func (s *schedule) keepDue(due []*observer, serial uint64) {
	for _, o := range due {
		if o.serial != serial {
			o.overdue, s.next[o.index] = true, 0
		}
	}
}

// turn returns the first tick from the given one on at which o refreshes.
func (o *observer) turn(from uint64) (tick uint64, ok bool) {
	if tick, ok = o.spec.turn(from); ok && o.overdue {
		tick = max(from, o.spec.start)
	}
	return tick, ok
}

// applyEdits makes the user's latest descriptions the ones in force. It leaves
// for later those whose rule may read more stores than the evaluation guards:
// they were given after it was scheduled.
func (s *schedule) applyEdits(g *registry, from uint64, stores int) {
	dropped := false
	g.takePending(func(o *observer) {
		s.detailed, s.edited = s.detailed || o.want.detailed, s.edited || o.spec.detailed && (!o.want.detailed || o.removed.Load())
		switch {
		case o.removed.Load():
			o.dropped, dropped = true, true
		case o.want.test != nil && o.stores > stores:
			g.enqueue(o)
		case o.taken:
			o.spec = o.want
			s.next[o.index], _ = o.turn(from)
		default:
			o.spec, o.taken, s.added = o.want, true, append(s.added, o)
		}
	})
	if dropped {
		n := 0
		for i, o := range s.order {
			if !o.dropped {
				s.order[n], s.next[n], o.index = o, s.next[i], n
				n++
			}
		}
		clear(s.order[n:])
		s.order, s.next = eval.Trim(s.order[:n]), eval.Trim(s.next[:n])
	}
	s.insertAdded(from)
}

// insertAdded merges s.added into the order, from the back.
func (s *schedule) insertAdded(from uint64) {
	slices.SortFunc(s.added, byID)
	old, n := len(s.order), len(s.order)+len(s.added)
	s.order, s.next = slices.Grow(s.order, n-old)[:n], slices.Grow(s.next, n-old)[:n]
	for _, o := range slices.Backward(s.added) {
		for ; old > 0 && s.order[old-1].id > o.id; old-- {
			n--
			s.order[n], s.next[n] = s.order[old-1], s.next[old-1]
			s.order[n].index = n
		}
		n--
		s.order[n], o.index = o, n
		s.next[n], _ = o.turn(from)
	}
	clear(s.added)
	s.added = eval.Reuse(s.added, len(s.added))
}
