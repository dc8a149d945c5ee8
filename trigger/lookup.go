package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// At appends to dst, in order, the regions whose shapes touch box, whatever
// their filters. A region that follows an entry is where its last evaluation
// put it. At does not wait for an evaluation to finish.
func (rs *Regions) At(dst []Handle, box geom.Box) ([]Handle, error) {
	return rs.locate(dst, box, func(*Region) bool { return true })
}

// Containing is [Regions.At] for an entry: it leaves out the regions that do
// not count it. Exit margins play no part.
func (rs *Regions) Containing(dst []Handle, e zones.Entry) ([]Handle, error) {
	layer := zones.Only(e.Layer)
	static := zones.LayerSet(rs.base.Hub.Static.Load())
	record := write.Record{Categories: e.Categories, Disabled: e.Disabled}
	return rs.locate(dst, e.Box, func(def *Region) bool {
		f := eval.Filter(def.Filter)
		return def.layers(layer, static) != 0 && f.Admits(&record) && !def.skips(e.Hit)
	})
}

func (rs *Regions) locate(dst []Handle, box geom.Box, counts func(*Region) bool) ([]Handle, error) {
	if err := box.Shape().Err(); err != nil {
		return dst, err
	}
	defer rs.mu.RUnlock(rs.mu.RLock())
	first := len(dst)
	try := func(i uint32) {
		if s := &rs.registry.slots[i]; s.alive {
			if def, shape := rs.current(i); counts(def) && shape.Overlaps(box) {
				dst = append(dst, handleOf(i, s.gen))
			}
		}
	}
	var scan query.Scan
	rs.table.locator.near(&scan, box, store.Filter{}, func(i uint32) {
		if !rs.registry.slots[i].pending {
			try(i)
		}
	})
	for _, i := range rs.registry.pending {
		try(i)
	}
	slices.Sort(dst[first:])
	return dst, nil
}
