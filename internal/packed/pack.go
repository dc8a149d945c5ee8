package packed

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/simd"
)

// A page is packed again when its leaves have grown by a share drawn from this
// range. The spread keeps pages that were packed together from wearing out on
// the same tick.
const (
	wearLeast = 0.15
	wearMost  = 0.70

	wearDues  = 20 // times that share, summed over ticks, is worth a packing
	wearWorst = 2  // times the limit is too much even for one tick
)

// item is an entry being sorted.
type item struct {
	centre [3]float64
	slot   uint32
}

func (it *item) within(cell *box) bool {
	x, y, z := it.centre[0], it.centre[1], it.centre[2]
	return cell[0][0] <= x && cell[0][1] <= y && cell[1][0] <= z && cell[0][2] <= -x && cell[0][3] <= -y && cell[1][2] <= -z
}

// itemsOf appends an item for each slot.
func (v *Version) itemsOf(dst []item, slots []uint32) []item {
	v.prefetchBoxes(slots)
	first := len(dst)
	dst = sized(dst, first+len(slots))
	for i, slot := range slots {
		it, e := &dst[first+i], &v.boxes[slot<<v.shift]
		it.slot, it.centre[0], it.centre[1], it.centre[2] = slot, e[0]/2-e[2]/2, e[1]/2-e[3]/2, 0
		if v.shift != 0 {
			e = &v.boxes[2*slot+1]
			it.centre[2] = e[0]/2 - e[2]/2
		}
	}
	return dst
}

// pack fills a page with items, spread evenly over tight leaves so that each
// leaf has room for arrivals.
func (t *Tree) pack(w *worker, index int32, items []item) {
	v, p := t.head, t.head.pages[index]
	slots := w.slots[:len(items)]
	for i := range items {
		slots[i] = items[i].slot
	}
	simd.PrefetchAt(v.kernels, v.ids, slots)
	simd.PrefetchAt(v.kernels, t.places, slots)
	var leafOf [pageLanes]uint8
	tile(items, leafOf[:len(items)])

	v.prefetchBoxes(slots)
	p.pageHead, p.slots = pageHead{origin: originOf(items)}, simd.Slots{}
	var filled [simd.Lanes]uint8
	for i := range items {
		leaf, slot := leafOf[i]&15, items[i].slot
		lane := leaf<<4 | filled[leaf]
		filled[leaf]++
		p.slots[lane], p.ids[lane] = slot, v.ids[slot]
		t.places[slot] = placeOf(index, lane)
	}
	for leaf, n := range filled {
		p.used[leaf>>2] |= (1<<n - 1) << (leaf & 3 * simd.Lanes)
	}
	v.gather(index, &p.slots)
	v.notePage(index, allLeaves, allLeaves)
	t.retag(w, index)
	bounds := v.pageBounds(index)
	t.calibrate(index, &bounds)
	t.report(w, index, &bounds)
}

// originOf picks a point among the items that one outlier cannot drag away.
func originOf(items []item) (o box) {
	if len(items) == 0 {
		return o
	}
	var c [3]float64
	for axis := range c {
		x, y, z := items[0].centre[axis], items[len(items)/2].centre[axis], items[len(items)-1].centre[axis]
		c[axis] = max(min(x, y), min(max(x, y), z))
	}
	return box{{c[0], c[1], -c[0], -c[1]}, {c[2], 0, -c[2], 0}}
}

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
	draw := float32(Hash(uint64(index), v.gen)>>40) / (1 << 24)
	st.fresh = cost(extents, st.ceil)
	allowed := st.fresh * (wearLeast + draw*(wearMost-wearLeast))
	st.limit, st.debt, st.dues = st.fresh+max(allowed, 4*margin*float32(len(extents))), 0, allowed*wearDues
	if st.stirred {
		st.limit = -1 // it was packed without an eviction, which is now overdue
	}
}

// tile deals items into leaves of equal count: strips along one axis, each cut
// along the next. Counting sorts on coarse positions are exact enough for that.
func tile(items []item, leafOf []uint8) {
	n := len(items)
	if n <= leafFill {
		return
	}
	lo, hi := items[0].centre, items[0].centre
	for i := range items {
		for axis, c := range items[i].centre {
			if c < lo[axis] {
				lo[axis] = c
			}
			if c > hi[axis] {
				hi[axis] = c
			}
		}
	}
	parts := [3]int{1, 1, 1}
	side := [3]float64{hi[0]/2 - lo[0]/2, hi[1]/2 - lo[1]/2, hi[2]/2 - lo[2]/2}
	for leaves := 1; leaves < simd.Lanes && leaves*leafFill < n; leaves *= 2 {
		axis := widest(&side)
		parts[axis], side[axis] = parts[axis]*2, side[axis]/2
	}

	const steps = 64
	groups := 1
	for axis, k := range parts {
		if k == 1 {
			continue
		}
		var keys [pageLanes]uint16
		var ranks [steps * simd.Lanes / 2]uint16
		base, scale := lo[axis]/2, (steps-0.5)/(hi[axis]/2-lo[axis]/2)
		if scale > math.MaxFloat64 {
			scale = 0
		}
		for i := range items {
			key := uint16(leafOf[i])*steps + uint16(int32((items[i].centre[axis]/2-base)*scale))&(steps-1)
			keys[i] = key
			ranks[key]++
		}
		var sum uint16
		for key, count := range ranks[:groups*steps] {
			ranks[key], sum = sum, sum+count
		}
		groups *= k
		// Rounded up, this reciprocal divides exactly for ranks this small.
		share := (uint32(groups)<<20 + uint32(n) - 1) / uint32(n)
		for i, key := range keys[:n] {
			leafOf[i] = uint8(uint32(ranks[key]) * share >> 20)
			ranks[key]++
		}
	}
}

func widest(side *[3]float64) (axis int) {
	for a := 1; a < len(side); a++ {
		if side[a] > side[axis] {
			axis = a
		}
	}
	return axis
}
