package upkeep

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// item is an entry being sorted or routed, by its exact centre.
type item struct {
	centre [3]float64
	slot   uint32
}

// itemsOf appends an item for each slot.
func itemsOf(v *store.Version, dst []item, slots []uint32) []item {
	v.PrefetchBoxes(slots)
	first := len(dst)
	dst = memory.Sized(dst, first+len(slots))
	for i, slot := range slots {
		it := &dst[first+i]
		it.slot = slot
		it.centre[0], it.centre[1], it.centre[2] = v.Centre(slot)
	}
	return dst
}

// pageRange is a range of planned pages, and so of the items that they will hold.
type pageRange struct{ lo, hi int32 }

func (s pageRange) pages() int32 { return s.hi - s.lo }

func (s pageRange) halves() (left, right pageRange) {
	mid := s.lo + s.pages()/2
	return pageRange{s.lo, mid}, pageRange{mid, s.hi}
}

// splitPlane is the plane between one planned page and the one before it.
type splitPlane struct {
	axis int
	at   float64
}

// division is a range of items being split into parts of equal count.
type division struct {
	items  []item
	first  int32        // what starts calls items[0]
	starts []int32      // by part: its first item
	splits []splitPlane // by part
}

// halve splits a range down to single parts. Its start is set, and end is the
// item after its last.
func (d *division) halve(s pageRange, end int32) {
	if s.pages() == 1 {
		return
	}
	left, right := s.halves()
	items := d.items[d.starts[s.lo]-d.first : end-d.first]
	axis := spreadAxis(items)
	want := len(items) * int(left.pages()) / int(s.pages())
	// Five levels of this tolerance leave a page well short of full.
	n, at := split(items, axis, want, want/128+2)
	d.starts[right.lo], d.splits[right.lo] = d.starts[s.lo]+int32(n), splitPlane{axis, at}
	d.halve(left, d.starts[right.lo])
	d.halve(right, end)
}

// spreadAxis returns the axis along which a sample of the items is widest,
// leaving out its extremes so that an outlier does not decide.
func spreadAxis(items []item) int {
	side := sampleSides(items, max(1, len(items)/48))
	if side == [3]float64{} { // the sample saw only a pile, and there may be more
		side = sampleSides(items, 1)
	}
	// Where most lie on a line, a plane along it would leave halves that overlap.
	axis := store.Widest(&side)
	if least := side[axis] / 256; middleSide(items, axis) < least/16 {
		middle := [3]float64{middleSide(items, 0), middleSide(items, 1), middleSide(items, 2)}
		if along := store.Widest(&middle); middle[along] > least {
			return along
		}
	}
	return axis
}

// middleSide is sampleSides for one axis and the middle third of the items.
func middleSide(items []item, axis int) float64 {
	var sample [12]float64
	for i := range sample {
		sample[i] = items[i*len(items)/len(sample)].centre[axis]
	}
	slices.Sort(sample[:])
	return sample[7]/2 - sample[4]/2
}

func sampleSides(items []item, step int) (side [3]float64) {
	for axis := range side {
		lo, lo2, hi, hi2 := store.Inf, store.Inf, -store.Inf, -store.Inf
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
	return side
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
			if lo += below(items[lo:hi], axis, math.Nextafter(at, store.Inf)); lo >= want {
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
		sample[i] = items[write.Hash(uint64(i), uint64(len(items))<<8+round<<40)>>32*uint64(len(items))>>32].centre[axis]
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

// below moves the items below a position to the front and counts them. It lists
// the misplaced ones of a block at each end and then swaps them, since a branch
// on each item would be mispredicted half the time.
func below(items []item, axis int, at float64) int {
	const block = 64
	var left, right [block + 1]int32
	var l, r []int32 // misplaced, and not yet swapped
	lo, hi := 0, len(items)
	for lo < hi {
		if len(l) == 0 {
			end, n := min(lo+block, hi), 0
			for ; lo < end; lo++ {
				left[n] = int32(lo)
				n += 1 - store.Bit(items[lo].centre[axis] < at)
			}
			l = left[:n]
		}
		if len(r) == 0 {
			end, n := max(hi-block, lo), 0
			for ; hi > end; hi-- {
				right[n] = int32(hi - 1)
				n += store.Bit(items[hi-1].centre[axis] < at)
			}
			r = right[:n]
		}
		n := min(len(l), len(r))
		for i, x := range l[:n] {
			items[x], items[r[i]] = items[r[i]], items[x]
		}
		l, r = l[n:], r[n:]
	}
	// One list may be left, which moves to where the two ends met.
	for _, x := range slices.Backward(l) {
		lo--
		items[x], items[lo] = items[lo], items[x]
	}
	for _, x := range slices.Backward(r) {
		items[x], items[lo] = items[lo], items[x]
		lo++
	}
	return lo
}
