package upkeep

import (
	"math"
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// A page is packed again when its leaves have grown by a share drawn from this
// range. The spread keeps nodes that were built together from coming due on
// the same tick. A node's pages draw alike, so that they can be repacked together.
const (
	looseLeast = 0.15
	looseMost  = 0.70

	repackTicks = 20  // times that share, summed over ticks, is worth a packing
	looseWorst  = 2.3 // times the fresh cost is too much even for one tick
	shrunkRatio = 1.4 // leaves this many times smaller have tolerances that are too wide
)

// condition is how far a page has come from being packed.
type condition uint8

const (
	tight     condition = iota
	loosening           // halfway to its limit
	loose               // due to be packed
	overdue             // and too far gone to wait a tick for that
)

// calibrate sets a fresh page's tolerances from its median leaf.
func (t *Keeper) calibrate(index int32, bounds *[2]kernel.Quad, centres *[kernel.Lanes]float64) {
	v, st := t.v, &t.pageState[index]
	var buf [kernel.Lanes]float32
	st.long = longAxes(v, index)
	extents := extents(v, buf[:0], index, st.long)
	slices.Sort(extents)
	var median float32
	if len(extents) > 0 && extents[len(extents)/2] > 0 {
		median = extents[len(extents)/2]
	}
	margin := float32(min(t.margin, math.MaxFloat32/1024))
	st.home, st.slack, st.ceil = *bounds, max(median/4, margin), 8*(median+margin)
	draw := float32(write.Hash(uint64(st.node), 1<<40)>>40) / (1 << 24)
	st.fresh = cost(extents, st.ceil)
	allowed := st.fresh * (looseLeast + draw*(looseMost-looseLeast))
	st.limit, st.extraCost, st.repackCost = st.fresh+max(allowed, 4*margin*float32(len(extents))), 0, allowed*repackTicks
	if st.scatter.calibrate(v, index, centres, st.ceil, margin); st.scatter.watched {
		st.repackCost = 0 // the limit is already wide, being a share of the entries' own size
	}
	if st.hasStrays {
		st.limit, st.repackCost = -1, 0 // it was packed without an eviction, which is now overdue
	}
}

// extents returns the sum of the sides of each leaf that is in use, but for
// those along some axes.
func extents(v *store.Version, dst []float32, index int32, without axes) []float32 {
	if without != 0 {
		return extentsAcross(v, dst, index, without)
	}
	p := v.Pages[index]
	for leaf := range store.Bits(store.LeavesOf(&p.Used)) {
		q := &p.XY.Bounds[leaf]
		e := -(q[0] + q[2]) - (q[1] + q[3])
		if v.Shift != 0 {
			q = &v.Heights[index].Bounds[leaf]
			e -= q[0] + q[2]
		}
		dst = append(dst, e)
	}
	return dst
}

// cost is what the leaves' sizes add to a query. The ceiling keeps one huge
// leaf from hiding what happens to the others.
func cost(extents []float32, ceil float32) (sum float32) {
	for _, e := range extents {
		if !(e < ceil) { // NaN too, which is what overflow leaves
			e = ceil
		}
		sum += e
	}
	return sum
}

// assess finds a page loose if its leaves have spread or shrunk, if their entries
// have scattered, or if it has drifted as a whole from where it was packed.
func (t *Keeper) assess(index int32, bounds *[2]kernel.Quad, changed uint16) condition {
	v, st := t.v, &t.pageState[index]
	var buf [kernel.Lanes]float32
	now := cost(extents(v, buf[:0], index, st.long), st.ceil)
	// Where entries are fast for their spacing, a page would be packed nearly
	// every tick. So it waits until queries have lost what packing would cost.
	st.extraCost += max(0, now-st.fresh)
	if now > st.limit && (st.repackCost == 0 || now > st.fresh*looseWorst) {
		return overdue
	}
	if now < st.fresh/shrunkRatio || st.scatter.watched && st.scatter.exceeded(v, index, changed) {
		return overdue
	}
	if now > st.limit && st.extraCost >= st.repackCost {
		return loose
	}
	for plane := range v.Planes() {
		for i, home := range st.home[plane] {
			if bounds[plane][i] < home-4*st.slack {
				return loose
			}
		}
	}
	if now > (st.fresh+st.limit)/2 {
		return loosening
	}
	return tight
}

// axes is a set of axes, with bit 0 for X.
type axes uint8

// longRatio is how many times its other sides together make a leaf's side long.
const longRatio = 4

// longAxes returns the axes along which most of a page's leaves are long because
// their entries are, as zone blocks are in height. No packing shortens such a
// side, and tolerances drawn from it would let the others grow without limit.
func longAxes(v *store.Version, index int32) (long axes) {
	used, dimensions := store.LeavesOf(&v.Pages[index].Used), 2+int(v.Shift)
	var votes [3]int
	for leaf := range store.Bits(used) {
		sides := leafSides(v, index, leaf)
		for axis, side := range sides[:dimensions] {
			var others float32
			for other, s := range sides {
				if other != axis && s <= math.MaxFloat32 {
					others += s
				}
			}
			if side > longRatio*others && spanned(v, index, leaf, axis, side) {
				votes[axis]++
			}
		}
	}
	for axis, n := range votes {
		if 2*n >= bits.OnesCount16(used) && n > 0 {
			long |= 1 << axis
		}
	}
	if long == 1<<dimensions-1 {
		return 0
	}
	return long
}

func sideOf(q *kernel.Quad, axis int) float32 { return -(q[axis&1] + q[axis&1+2]) }

func leafSides(v *store.Version, index int32, leaf int) [3]float32 {
	q := &v.Pages[index].XY.Bounds[leaf]
	sides := [3]float32{sideOf(q, 0), sideOf(q, 1)}
	if v.Shift != 0 {
		sides[2] = sideOf(&v.Heights[index].Bounds[leaf], 2)
	}
	return sides
}

// spanned reports whether one entry takes up half of a leaf's side.
func spanned(v *store.Version, index int32, leaf, axis int, side float32) bool {
	lanes := &v.Block(index, axis/2).Leaves[leaf]
	for i := range store.Bits(v.Pages[index].Used.Leaf(leaf)) {
		if sideOf(&lanes[i], axis) >= side/2 {
			return true
		}
	}
	return false
}

// extentsAcross is extents for a page with long axes.
func extentsAcross(v *store.Version, dst []float32, index int32, long axes) []float32 {
	for leaf := range store.Bits(store.LeavesOf(&v.Pages[index].Used)) {
		var sum float32
		for axis, side := range leafSides(v, index, leaf) {
			if long>>axis&1 == 0 {
				sum += side
			}
		}
		dst = append(dst, sum)
	}
	return dst
}
