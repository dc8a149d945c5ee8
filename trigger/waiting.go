package trigger

import (
	"cmp"
	"iter"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

type stay struct {
	zones.Hit
	since uint64
}

// waitList is a region's occupants that are yet to dwell, oldest first. So that a few
// changes do not cost a walk of a long list, stays that have ended are left in it until
// they are half of it.
type waitList struct {
	stays []stay
	first int // those before it have ended
	// index, if not nil, is where the stays are that have not ended.
	index map[zones.Hit]int32
}

func (q *waitList) len() int {
	if q.index != nil {
		return len(q.index)
	}
	return len(q.stays) - q.first
}

// lasts reports whether a stay from first on has not ended.
func (q *waitList) lasts(i int) bool {
	if q.index == nil {
		return true
	}
	at, ok := q.index[q.stays[i].Hit]
	return ok && int(at) == i
}

func (q *waitList) all(yield func(stay) bool) {
	for i := q.first; i < len(q.stays); i++ {
		if q.lasts(i) && !yield(q.stays[i]) {
			return
		}
	}
}

// push adds a stay that is no older than the others.
func (q *waitList) push(s stay) {
	if q.stays = append(q.stays, s); q.index != nil {
		q.index[s.Hit] = int32(len(q.stays) - 1)
	}
}

func (q *waitList) insert(s stay) {
	q.compact()
	at, _ := slices.BinarySearchFunc(q.stays, s.since, func(o stay, since uint64) int { return cmp.Compare(o.since, since) })
	q.stays = slices.Insert(q.stays, at, s)
}

// due ends and yields the stays that have lasted so many ticks.
func (q *waitList) due(tick, ticks uint64) iter.Seq[zones.Hit] {
	return func(yield func(zones.Hit) bool) {
		for q.first < len(q.stays) && tick-q.stays[q.first].since >= ticks {
			h, lasts := q.stays[q.first].Hit, q.lasts(q.first)
			if q.first++; lasts {
				if delete(q.index, h); !yield(h) {
					return
				}
			}
		}
	}
}

// leave ends the stays of the entries that leave in some changes, which are in order.
func (q *waitList) leave(changes []change) {
	if n := q.len(); n < indexedLeast || len(changes) > n/16 {
		q.drop(func(h zones.Hit) bool { _, left := findChange(changes, h); return left })
		return
	}
	if q.index == nil {
		q.index = make(map[zones.Hit]int32, q.len())
		for i := q.first; i < len(q.stays); i++ {
			q.index[q.stays[i].Hit] = int32(i)
		}
	}
	for _, c := range changes {
		if c.kind == Leave {
			delete(q.index, c.hit())
		}
	}
}

func (q *waitList) drop(gone func(zones.Hit) bool) {
	n := 0
	for s := range q.all {
		if !gone(s.Hit) {
			q.stays[n] = s
			n++
		}
	}
	*q = waitList{stays: eval.Trim(q.stays[:n])}
}

func (q *waitList) compact() {
	if q.index != nil || q.first > 0 {
		q.drop(func(zones.Hit) bool { return false })
	}
}

// tidy compacts the list if more than half of it has ended.
func (q *waitList) tidy() {
	if 2*q.len() < len(q.stays) {
		q.compact()
	}
}
