package packed

import (
	"math"
	"slices"
)

// stretch is a range of planned pages, and so of the items that they will hold.
type stretch struct{ lo, hi int32 }

func (s stretch) pages() int32 { return s.hi - s.lo }

func (s stretch) halves() (left, right stretch) {
	mid := s.lo + s.pages()/2
	return stretch{s.lo, mid}, stretch{mid, s.hi}
}

// cut is the plane between one planned page and the one before it.
type cut struct {
	axis int
	at   float64
}

// partition halves the planned stretches until each is one page. Large ones
// are halved once a round, so that workers share what is below.
func (t *Tree) partition() {
	p := &t.plan
	p.whole = max(32, int32(len(p.cuts)/(8*t.width())))
	for len(p.round) > 0 {
		t.each(len(p.round), max(1, 16*len(p.round)/len(p.cuts)), func(t *Tree, lo, hi int, _ *worker) {
			for _, s := range t.plan.round[lo:hi] {
				t.plan.halve(s, s.pages() <= t.plan.whole)
			}
		})
		done := len(p.round)
		for _, s := range p.round {
			if s.pages() > p.whole {
				left, right := s.halves()
				p.round = append(p.round, left, right)
			}
		}
		p.round = slices.Delete(p.round, 0, done)
	}
}

func (p *plan) halve(s stretch, deep bool) {
	if s.pages() == 1 {
		return
	}
	left, right := s.halves()
	items := p.items[p.starts[s.lo]:p.starts[s.hi]]
	axis := spreadAxis(items)
	want := int(int64(len(items)) * int64(left.pages()) / int64(s.pages()))
	// Twenty levels of this tolerance still leave a page short of full.
	n, at := split(items, axis, want, want/128+2)
	p.starts[right.lo], p.cuts[right.lo] = p.starts[s.lo]+int32(n), cut{axis, at}
	if deep {
		p.halve(left, true)
		p.halve(right, true)
	}
}

// spreadAxis returns the axis along which a sample of the items is widest,
// leaving out its extremes so that an outlier does not decide.
func spreadAxis(items []item) int {
	var side [3]float64
	step := max(1, len(items)/48)
	for axis := range side {
		lo, lo2, hi, hi2 := inf, inf, -inf, -inf
		for i := 0; i < len(items); i += step {
			c := items[i].centre[axis]
			if c < lo2 {
				lo, lo2 = min(lo, c), max(lo, c)
			}
			if c > hi2 {
				hi, hi2 = max(hi, c), min(hi, c)
			}
		}
		side[axis] = hi2/2 - lo2/2
	}
	return widest(&side)
}

// split reorders items so that the first n are at or below a position and the
// rest at or above it, with n within tolerance of want.
func split(items []item, axis, want, tolerance int) (n int, at float64) {
	lo, hi := 0, len(items)
	for round := uint64(0); ; round++ {
		at = pivot(items[lo:hi], axis, want-lo, round)
		n = lo + below(items[lo:hi], axis, at)
		switch {
		case n >= want-tolerance && n <= want+tolerance:
			return n, at
		case n > want:
			hi = n
		case n > lo:
			lo = n
		default: // the pivot is the least: step over all that equal it
			if lo += below(items[lo:hi], axis, math.Nextafter(at, inf)); lo >= want {
				return want, at
			}
		}
	}
}

// pivot estimates the position of the item of a given rank from a sample.
func pivot(items []item, axis, rank int, round uint64) float64 {
	var buf [127]float64
	sample := buf[:min(len(buf), 5+len(items)/96)]
	for i := range sample {
		sample[i] = items[Hash(uint64(i), uint64(len(items))<<8+round<<40)>>32*uint64(len(items))>>32].centre[axis]
	}
	slices.Sort(sample)
	at := int(int64(rank) * int64(len(sample)) / int64(len(items)))
	// Near an end, aim a little inward: then the part that is left is the small one.
	if rank < len(items)/4 {
		at++
	} else if rank > len(items)-len(items)/4 {
		at--
	}
	return sample[at]
}

// below moves the items below a position to the front and counts them. It
// always swaps, since a branch here would be mispredicted half the time.
func below(items []item, axis int, at float64) (n int) {
	for i := range items {
		x, y := &items[i], &items[n]
		var step int
		if x.centre[axis] < at {
			step = 1
		}
		*x, *y = *y, *x
		n += step
	}
	return n
}
