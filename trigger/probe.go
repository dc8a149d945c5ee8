package trigger

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// probe is a region's query, begun ahead of its turn.
type probe struct {
	query.Scan                // open on the lowest of the layers below
	watched    zones.LayerSet // by the region
	changed    zones.LayerSet // those of them that need a query
}

// visitSome keeps several regions in flight, a step apart, so that each finds in
// the cache what its last step asked for.
func (rs *Regions) visitSome(lo, hi, id int) {
	w, slots := rs.worker(id), rs.list[lo:hi]
	probe := func(i int) *probe { return &w.probes[i%len(w.probes)] }
	for i := -3; i < len(slots); i++ {
		if i+3 < len(slots) {
			kernel.Prefetch(rs.hub.Kernels, &rs.regions[slots[i+3]])
		}
		if next := i + 2; next >= 0 && next < len(slots) {
			rs.open(probe(next), slots[next])
		}
		if next := i + 1; next >= 0 && next < len(slots) && probe(next).changed != 0 {
			probe(next).SelectLeaves()
		}
		if i >= 0 {
			rs.visit(w, slots[i], probe(i))
		}
	}
}

// open works out which layers a region must query, and begins on the first.
func (rs *Regions) open(p *probe, slot uint32) {
	r := &rs.regions[slot]
	if p.watched, p.changed = 0, 0; !r.placed || r.live && !rs.stale.has(slot) {
		return
	}
	p.watched = r.def.layers(rs.all, rs.static)
	for rest := p.watched; rest != 0; rest &= rest - 1 {
		if layer := lowest(rest); r.edited || rs.layers[layer].changed > r.serial {
			p.changed |= 1 << layer
		}
	}
	if p.changed != 0 {
		kernel.PrefetchSlice(rs.hub.Kernels, r.first.ids)
		p.Set(&r.shape, r.def.filter())
		p.Open(&rs.hub.Cut.Now.Layers[lowest(p.changed)].View)
	}
}

func lowest(layers zones.LayerSet) zones.LayerID {
	return zones.LayerID(bits.TrailingZeros64(uint64(layers)))
}
