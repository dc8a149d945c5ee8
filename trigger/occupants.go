package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// A list gets an index once searching it has cost about as much as making one.
const (
	indexedLeast  = 256
	searchesFirst = 64
)

// occupants is the IDs inside a region in one layer. A query leaves them in the order
// of the tree.
type occupants struct {
	ids      []uint64
	index    map[uint64]int32 // of ids, or nil
	searches uint8            // without it
	layer    zones.LayerID
}

func (o *occupants) replace(ids []uint64) {
	// Room for the usual swing of a count, which grows with its root.
	if room := len(ids) + len(ids)/4 + 24; len(ids) > cap(o.ids) || cap(o.ids) > 4*room {
		o.ids = make([]uint64, 0, room)
	}
	if o.ids = append(o.ids[:0], ids...); o.searches != 0 {
		o.index, o.searches = nil, 0
	}
}

// find returns where an ID is, or -1.
func (o *occupants) find(id uint64) int {
	if o.index == nil {
		if len(o.ids) < indexedLeast {
			return slices.Index(o.ids, id)
		}
		if o.searches++; o.searches < searchesFirst {
			return slices.Index(o.ids, id)
		}
		o.index = make(map[uint64]int32, len(o.ids))
		for i, id := range o.ids {
			o.index[id] = int32(i)
		}
	}
	if i, ok := o.index[id]; ok {
		return int(i)
	}
	return -1
}

func (o *occupants) add(id uint64) {
	if o.ids = append(o.ids, id); o.index != nil {
		o.index[id] = int32(len(o.ids) - 1)
	}
}

func (o *occupants) remove(id uint64) {
	at, last := o.find(id), len(o.ids)-1
	if o.ids[at] = o.ids[last]; o.index != nil {
		o.index[o.ids[at]] = int32(at)
		delete(o.index, id)
	}
	if o.ids = o.ids[:last]; eval.Oversized(cap(o.ids), last) {
		*o = occupants{ids: slices.Clone(o.ids), layer: o.layer}
	}
}
