package upkeep

import (
	"math"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// pack fills a page with the entries in some slots.
func (t *Keeper) pack(w *worker, index int32, slots []uint32) {
	var origin store.Box
	if n := len(slots); n > 0 {
		t.v.PrefetchBoxes(slots)
		origin = originOf(t.v, slots[0], slots[n/2], slots[n-1])
	}
	w.points = pointsOf(t.v, w.points[:0], slots, &origin)
	t.fill(w, index, w.points)
}

// pointsOf appends a point for each slot.
func pointsOf(v *store.Version, points []point, slots []uint32, origin *store.Box) []point {
	kernel.PrefetchAt(v.Kernels, v.IDs, slots)
	first := len(points)
	points = memory.Sized(points, first+len(slots))
	for i, slot := range slots {
		x, y, z := v.Centre(slot)
		setPoint(&points[first+i], x, y, z, origin, slot, v.IDs[slot])
	}
	return points
}

// originOf picks a point among three entries that one outlier cannot drag away.
func originOf(v *store.Version, a, b, c uint32) store.Box {
	median := func(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }
	ax, ay, az := v.Centre(a)
	bx, by, bz := v.Centre(b)
	cx, cy, cz := v.Centre(c)
	return store.PointBox(median(ax, bx, cx), median(ay, by, cy), median(az, bz, cz))
}

// fill makes points a page's entries, spread evenly over tight leaves so that
// each leaf has room for arrivals.
func (t *Keeper) fill(w *worker, index int32, points []point) {
	v, p, n := t.v, t.v.Pages[index], len(points)
	p.PageHead, p.Slots = store.PageHead{}, kernel.Slots{}
	if n > 0 {
		p.Origin = originOf(v, points[0].Slot, points[n/2].Slot, points[n-1].Slot)
	}
	st := &t.pageState[index]
	st.leastID = math.MaxUint64
	leaves := 1
	for leaves < kernel.Lanes && leaves*leafFill < n {
		leaves *= 2
	}
	w.tiler.arrange(v.Kernels, points, leaves)
	t.noteShape(st, &w.tiler.sides)
	var centres [kernel.Lanes]float64
	for leaf := range leaves {
		tile := points[tileStart(leaf, leaves, n):tileStart(leaf+1, leaves, n)]
		centres[leaf] = centreSize(v.Kernels, tile)
		for i := range tile {
			lane := uint8(leaf<<4 | i)
			p.Slots[lane], p.IDs[lane] = tile[i].Slot, tile[i].ID
			st.noteID(tile[i].ID, lane)
		}
		p.Used[leaf>>2] |= (1<<len(tile) - 1) << (leaf & 3 * kernel.Lanes)
	}
	kernel.PrefetchAt(v.Kernels, t.places, p.Slots[:leaves*kernel.Lanes])
	v.Gather(index, &p.Slots, false, &st.exact)
	v.NotePage(index, store.AllLeaves, store.AllLeaves)
	t.retag(w, index)
	bounds := v.PageBounds(index)
	t.calibrate(index, &bounds, &centres)
	t.updateParent(w, index, &bounds)
	for lane := range store.Lanes(&p.Used) {
		t.places[p.Slots[lane]] = store.PlaceOf(index, lane)
	}
}
