package trigger

import (
	"cmp"
	"slices"
	"unsafe" // for the part of a region to prefetch

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/zones"
)

// retests is the entries that regions must test again at their next visits. A record
// has the region's slot as its ID, and the entry as its other.
type retests struct {
	list, spare []order.Record
	added       bool
	sorter      order.Records
}

func (rt *retests) add(records []order.Record) {
	rt.list, rt.added = append(rt.list, records...), rt.added || len(records) > 0
}

// tidy restores the order. A region for which a query is cheaper becomes stale instead.
func (rt *retests) tidy(t *table, kernels kernel.Set) {
	if !rt.added {
		return
	}
	sorted := slices.Compact(rt.sorter.Sort(nil, rt.spare, [][]order.Record{rt.list}))
	rt.list, rt.spare, rt.added = rt.list[:0], sorted, false
	for len(sorted) > 0 {
		const ahead, from, to = 8, unsafe.Offsetof(region{}.first), unsafe.Offsetof(region{}.def)
		if len(sorted) > ahead {
			kernel.PrefetchPart(kernels, t.regions[sorted[ahead].ID], from, to-from)
		}
		slot, n := uint32(sorted[0].ID), 0
		r, listed := t.regions[slot], true
		for ; n < len(sorted) && sorted[n].ID == uint64(slot); n++ {
			listed = listed && r.setOf(zones.LayerID(sorted[n].OtherLayer)) != nil
		}
		if !listed || n > 8+int(r.occupancy.Load())/8 {
			t.stale.add(slot)
		} else if !t.stale.has(slot) {
			rt.list = append(rt.list, sorted[:n]...)
		}
		sorted = sorted[n:]
	}
	if eval.Oversized(cap(rt.spare), len(rt.spare)+1024) {
		*rt = retests{list: slices.Clone(rt.list)}
	}
}

// from returns the records of a slot and of all later ones.
func (rt *retests) from(slot uint32) []order.Record {
	i, _ := slices.BinarySearchFunc(rt.list, uint64(slot), func(r order.Record, slot uint64) int { return cmp.Compare(r.ID, slot) })
	return rt.list[i:]
}

func (rt *retests) drop(visited bitset) {
	rt.list = slices.DeleteFunc(rt.list, func(r order.Record) bool { return visited.has(uint32(r.ID)) })
}

// retest appends the Enters and Leaves that a region's retests give, in order.
func (w *visitWorker) retest(slot uint32, r *region) {
	for _, record := range w.v.watcher.retests.from(slot) {
		if record.ID != uint64(slot) {
			break
		}
		layer := zones.LayerID(record.OtherLayer)
		e, present := w.v.hub.Cut.Now.Layers[layer].View.Get(record.Other)
		switch now, was := r.def.standing(&r.shape, &e, present), r.setOf(layer).find(record.Other) >= 0; {
		case now == inside && !was:
			w.changes = append(w.changes, change{record.Other, layer, Enter, 0})
		case now == outside && was:
			w.changes = append(w.changes, change{record.Other, layer, Leave, 0})
		}
	}
}
