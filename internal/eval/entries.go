package eval

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// Filter converts f for an evaluator, to which disabled entries are absent.
func Filter(f *zones.Filter) store.Filter {
	filter := (*cut.Filter[zones.LayerSet])(f).ForTree()
	filter.SkipDisabled = true
	return filter
}

// Layers returns the layers that f covers.
func Layers(f zones.Filter) zones.LayerSet { return cmp.Or(f.Layers, ^zones.LayerSet(0)) }

// Get returns an entry, and whether it is there and enabled.
func Get(w *cut.World, h zones.Hit) (write.Record, bool) {
	if int(h.Layer) < len(w.Layers) {
		if r, ok := w.Layers[h.Layer].View.Get(h.ID); ok && !r.Disabled {
			return r, true
		}
	}
	return write.Record{}, false
}

// CheckArea checks what regions and observers have in common. follow may be nil.
func CheckArea(shape *geom.Shape, exitMargin float64, follow *zones.Hit) error {
	switch {
	case shape.Err() != nil:
		return shape.Err()
	case !(exitMargin >= 0) || math.IsInf(exitMargin, 1):
		return fmt.Errorf("ExitMargin is %v", exitMargin)
	case exitMargin > 0 && !shape.CanNear():
		return errors.New("ExitMargin needs a shape that can measure distance (see geom.Nearer)")
	case follow != nil && shape.IsGeo() && shape.Translate(geom.Vec{X: 1}).Err() != nil:
		return errors.New("a geographic polygon or corridor is fixed to the Earth, so it cannot have Follow")
	case follow != nil && follow.Layer >= cut.MaxLayers:
		return fmt.Errorf("no index has the layer %d of Follow", follow.Layer)
	}
	return nil
}

// Centres finds the middles of up to [store.LookAhead] entries, whose cache misses overlap.
// It returns a bit for each that is there and enabled.
func Centres(w *cut.World, hits []zones.Hit, centres []geom.Vec) (found uint64) {
	var ids [store.LookAhead]uint64
	var slots [store.LookAhead]uint32
	var which [store.LookAhead]uint16
	var box geom.Box
	for first, end := 0, 0; first < len(hits); first = end {
		layer := hits[first].Layer
		for ; end < len(hits) && hits[end].Layer == layer; end++ {
			ids[end], which[end] = hits[end].ID, uint16(end)
		}
		if int(layer) >= len(w.Layers) {
			continue
		}
		view := &w.Layers[layer].View
		v := view.Base
		v.FindAll(ids[:], slots[:], which[first:end])
		v.PrefetchBoxes(slots[first:end])
		for i := first; i < end; i++ {
			there := slots[i] != 0 && (!v.Disables || !v.Disabled(slots[i]))
			if view.Overridden(ids[i]) {
				var r write.Record
				r, there = Get(w, hits[i])
				box = r.Box
			} else if there {
				v.LoadBox(&box, slots[i])
			}
			if there {
				centres[i], found = box.Center(), found|1<<i
			}
		}
	}
	return found
}
