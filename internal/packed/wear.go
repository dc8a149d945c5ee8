package packed

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/simd"
)

// A page is packed again when its leaves have grown by a share drawn from this
// range. The spread keeps nodes that were built together from wearing out on
// the same tick. A node's pages draw alike, so that they can be tidied together.
const (
	wearLeast = 0.15
	wearMost  = 0.70

	wearDues  = 20 // times that share, summed over ticks, is worth a packing
	wearWorst = 2  // times the limit is too much even for one tick
)

// condition is how far a page has come from being packed.
type condition uint8

const (
	sound condition = iota
	tired           // halfway to its limit
	worn            // due to be packed
)

// calibrate sets a fresh page's tolerances from its median leaf.
func (t *Tree) calibrate(index int32, bounds *[2]simd.Quad) {
	v, st := t.head, &t.pageState[index]
	var buf [simd.Lanes]float32
	st.long = v.longAxes(index)
	extents := v.extents(buf[:0], index, st.long)
	slices.Sort(extents)
	var median float32
	if len(extents) > 0 && extents[len(extents)/2] > 0 {
		median = extents[len(extents)/2]
	}
	margin := float32(min(t.opts.Margin, math.MaxFloat32/1024))
	st.home, st.slack, st.ceil = *bounds, max(median/4, margin), 8*(median+margin)
	draw := float32(Hash(uint64(st.node), 1<<40)>>40) / (1 << 24)
	st.fresh = cost(extents, st.ceil)
	allowed := st.fresh * (wearLeast + draw*(wearMost-wearLeast))
	st.limit, st.debt, st.dues = st.fresh+max(allowed, 4*margin*float32(len(extents))), 0, allowed*wearDues
	if st.stirred {
		st.limit = -1 // it was packed without an eviction, which is now overdue
	}
}

// extents returns the sum of the sides of each leaf that is in use, but for
// those along some axes.
func (v *Version) extents(dst []float32, index int32, without axes) []float32 {
	if without != 0 {
		return v.extentsAcross(dst, index, without)
	}
	p := v.pages[index]
	for leaf := range ones(leavesOf(&p.used)) {
		q := &p.xy.Bounds[leaf]
		e := -(q[0] + q[2]) - (q[1] + q[3])
		if v.shift != 0 {
			q = &v.heights[index].Bounds[leaf]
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

// assess finds a page worn if its leaves have spread, or if it has drifted as a
// whole from where it was packed.
func (t *Tree) assess(index int32, bounds *[2]simd.Quad) condition {
	v, st := t.head, &t.pageState[index]
	var buf [simd.Lanes]float32
	now := cost(v.extents(buf[:0], index, st.long), st.ceil)
	// Where entries are fast for their spacing, a page would be packed nearly
	// every tick. So it waits until queries have lost what packing would cost.
	if st.debt += max(0, now-st.fresh); now > st.limit && (st.debt >= st.dues || now > st.limit*wearWorst) {
		return worn
	}
	for plane := range v.planes() {
		for i, home := range st.home[plane] {
			if bounds[plane][i] < home-4*st.slack {
				return worn
			}
		}
	}
	if now > (st.fresh+st.limit)/2 {
		return tired
	}
	return sound
}
