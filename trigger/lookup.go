package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// fewUnindexed is how many edited regions a lookup tests one by one, before it
// puts them in an index.
const fewUnindexed = 8

// At appends to dst, in order, the regions whose shapes touch box, whatever
// their filters. A region that follows an entry is where its last evaluation
// put it. At does not wait for an evaluation to finish.
func (rs *Regions) At(dst []Handle, box geom.Box) ([]Handle, error) {
	return locate(rs, dst, box, nil, false)
}

// Containing is [Regions.At] for an entry: it leaves out the regions that do
// not count it. Exit margins play no part.
func (rs *Regions) Containing(dst []Handle, e zones.Entry) ([]Handle, error) {
	return locate(rs, dst, e.Box, &e, false)
}

// KeysAt is [Regions.At] with each region's Key in place of its handle.
func (rs *Regions) KeysAt(dst []uint64, box geom.Box) ([]uint64, error) {
	return locate(rs, dst, box, nil, true)
}

// KeysContaining is [Regions.Containing] with each region's Key in place of its handle.
func (rs *Regions) KeysContaining(dst []uint64, e zones.Entry) ([]uint64, error) {
	return locate(rs, dst, e.Box, &e, true)
}

// ByKey appends to dst, in order, the regions that have a Key. The first call
// builds an index of the keys, which later edits keep up to date.
func (rs *Regions) ByKey(dst []Handle, key uint64) []Handle {
	g, first := &rs.registry, len(dst)
	token := rs.mu.RLock()
	for g.keys.first == nil {
		token = rs.buildIndex(token, rs.indexKeys)
	}
	defer rs.mu.RUnlock(token)
	for at := g.keys.first[key]; at != 0; at = g.keys.links[at-1].next {
		dst = append(dst, g.handle(at-1))
	}
	slices.Sort(dst[first:])
	return dst
}

// buildIndex trades the read lock for the write lock, calls build, and trades back.
func (rs *Regions) buildIndex(token readToken, build func()) readToken {
	rs.mu.RUnlock(token)
	rs.mu.Lock()
	build()
	rs.mu.Unlock()
	return rs.mu.RLock()
}

func (rs *Regions) indexKeys() {
	g := &rs.registry
	if g.keys.first != nil { // another lookup got in first
		return
	}
	g.keys.first = make(map[uint64]uint32, g.count)
	for i := range uint32(len(g.slots)) {
		if g.slots[i].alive {
			g.keys.add(i, rs.definition(i).Key)
		}
	}
}

func (rs *Regions) indexEdits() {
	g := &rs.registry
	g.edits.kernels = rs.base.Hub.Kernels
	for _, i := range g.takeUnindexed() {
		if !g.slots[i].alive {
			continue
		}
		if shape := rs.placed(i); shape.Err() == nil {
			g.edits.put(i, shape.Bounds(), 0)
		}
	}
	g.edits.apply(nil)
}

// locate appends handles or keys. With an entry, the regions must count it.
func locate[T ~uint64](rs *Regions, dst []T, box geom.Box, e *zones.Entry, keys bool) ([]T, error) {
	if err := box.Shape().Err(); err != nil {
		return dst, err
	}
	g, first := &rs.registry, len(dst)
	token := rs.mu.RLock()
	if len(g.unindexed) > fewUnindexed {
		token = rs.buildIndex(token, rs.indexEdits)
	}
	defer rs.mu.RUnlock(token)
	try := func(i uint32) {
		if g.slots[i].alive && (e == nil || rs.counts(i, e)) && rs.placed(i).Overlaps(box) {
			dst = append(dst, T(g.handle(i)))
		}
	}
	var scan query.Scan
	rs.table.locator.near(&scan, box, func(i uint32) {
		if !g.slots[i].pending {
			try(i)
		}
	})
	g.edits.near(&scan, box, try)
	for _, i := range g.unindexed {
		try(i)
	}
	slices.Sort(dst[first:])
	dst = dst[:first+len(slices.Compact(dst[first:]))] // one that was edited twice may be found twice
	for i := first; keys && i < len(dst); i++ {
		dst[i] = T(rs.definition(Handle(dst[i]).slot()).Key)
	}
	return dst, nil
}

func (rs *Regions) counts(i uint32, e *zones.Entry) bool {
	def := rs.definition(i)
	f := eval.Filter(&def.Filter)
	return def.counts(e.Hit, zones.LayerSet(rs.base.Hub.Static.Load())) && f.Admits(&write.Record{Categories: e.Categories, Disabled: e.Disabled})
}
