package inspect

import (
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// World is an index and what is evaluated over it. Only Index is required. It
// is safe for concurrent use while its fields do not change.
type World struct {
	// Name is the page's title.
	Name string
	// Plane is the ground that the map first looks down on.
	Plane geom.Plane

	Index   *zones.Index
	Regions *trigger.Regions
	Pairs   *trigger.Pairs
	Volumes []*trigger.Volumes // at most one set for each layer
	Views   *fov.Views

	// EntryNames, for each layer's IDs, and RegionNames, for the regions' keys, are what
	// the page shows and searches in place of the numbers.
	EntryNames  map[zones.LayerID]Names
	RegionNames Names
}

// Names pairs numbers with the text that people know them by. A *zones.Keys[string] is
// one. It must be safe for concurrent use.
type Names interface {
	// Key returns the text for a number, if it has one.
	Key(id uint64) (string, bool)
	// ID returns the number for a text, if it has one.
	ID(key string) (uint64, bool)
}

// Stats is a world's counters. Those of a part that it lacks are zero.
type Stats struct {
	Index   zones.Stats
	Regions trigger.RegionStats
	Pairs   trigger.PairStats
	Volumes int
	Views   fov.Stats
}

// Stats returns the counters that the page shows. It needs no handler and waits
// for no job, so while a tick runs, some parts may be a tick ahead of others.
func (w World) Stats() (s Stats) {
	if w.Index != nil {
		s.Index = w.Index.Stats()
	}
	if w.Regions != nil {
		s.Regions = w.Regions.Stats()
	}
	if w.Pairs != nil {
		s.Pairs = w.Pairs.Stats()
	}
	if w.Views != nil {
		s.Views = w.Views.Stats()
	}
	for _, vs := range w.Volumes {
		if vs != nil {
			s.Volumes += vs.Len()
		}
	}
	return s
}

// volumesIn returns the volumes of a layer, or nil.
func (w *World) volumesIn(layer zones.LayerID) *trigger.Volumes {
	for _, vs := range w.Volumes {
		if vs != nil && vs.Layer() == layer {
			return vs
		}
	}
	return nil
}
