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

// Prefetch starts loading the records of up to [store.LookAhead] entries, for [Get].
func Prefetch(w *cut.World, hits []zones.Hit) {
	var ids [store.LookAhead]uint64
	var slots [store.LookAhead]uint32
	var which [store.LookAhead]uint16
	for len(hits) > 0 {
		layer, n := hits[0].Layer, 0
		for ; n < len(hits) && hits[n].Layer == layer; n++ {
			ids[n], which[n] = hits[n].ID, uint16(n)
		}
		if hits = hits[n:]; int(layer) < len(w.Layers) {
			v := w.Layers[layer].View.Base
			v.FindAll(ids[:], slots[:], which[:n])
			v.PrefetchRecords(slots[:n])
		}
	}
}
