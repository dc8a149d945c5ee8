package inspect

import (
	"iter"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// historyLasts is how long after a frame the regions go on keeping their events.
const historyLasts = time.Minute

// moment is the world as one request reads it: as it is now, or as a pause keeps it.
type moment struct {
	*World
	stats  Stats // read before snap, so that they do not count it
	snap   zones.Snapshot
	paused *pause // nil for now
}

// moment returns what a request asks to see. The caller holds the turn until its release.
func (h *handler) moment(q url.Values) (moment, error) {
	if !q.Has("pause") {
		return moment{World: &h.world, stats: h.world.Stats(), snap: h.world.Index.Snapshot()}, nil
	}
	p, err := h.pauses.use(q.Get("pause"))
	if err != nil {
		return moment{}, err
	}
	return moment{&h.world, p.stats, p.snap, p}, nil
}

func (m moment) release() {
	if m.paused == nil {
		m.snap.Release()
	}
}

func (m moment) history() *cut.History {
	if m.paused != nil {
		return m.paused.history
	}
	return cut.KeepHistory(m.Regions, historyLasts)
}

func (m moment) hasAllRegions() bool { return m.paused != nil && m.paused.allRegions }

func (m moment) region(h trigger.Handle) (trigger.RegionInfo, error) {
	if m.Regions == nil {
		return trigger.RegionInfo{}, trigger.ErrNoRegion
	}
	if m.paused == nil {
		return m.Regions.Get(h)
	}
	if info, ok := m.paused.regions[h]; ok {
		return info, nil
	}
	if m.paused.allRegions {
		return trigger.RegionInfo{}, trigger.ErrNoRegion
	}
	// There were too many to copy, so each stays as the pause first shows it.
	info, err := m.Regions.Get(h)
	if err == nil && len(m.paused.regions) < maxShapes {
		m.paused.regions[h] = info
	}
	return info, err
}

// regions yields up to maxShapes regions, in the order of their handles.
func (m moment) regions() iter.Seq2[trigger.Handle, trigger.RegionInfo] {
	if m.hasAllRegions() {
		return inOrder(m.paused.regions)
	}
	return atMost(maxShapes, m.Regions.All())
}

func (m moment) regionsAt(b geom.Box) (found []trigger.Handle, err error) {
	if !m.hasAllRegions() {
		return m.Regions.At(nil, b)
	}
	for h, info := range m.regions() {
		if info.Placed.Overlaps(b) {
			found = append(found, h)
		}
	}
	return found, nil
}

func (m moment) view(id uint64) (fov.ObserverInfo, error) {
	if m.Views != nil && m.paused == nil {
		return m.Views.Get(id)
	}
	if m.paused != nil {
		if info, ok := m.paused.views[id]; ok {
			return info, nil
		}
	}
	return fov.ObserverInfo{}, fov.ErrNoObserver
}

// views yields up to maxShapes observers, in the order of their IDs.
func (m moment) views() iter.Seq2[uint64, fov.ObserverInfo] {
	if m.paused != nil {
		return inOrder(m.paused.views)
	}
	return atMost(maxShapes, m.Views.All())
}

func (m moment) volume(hit zones.Hit) (v trigger.Volume, ok bool) {
	if m.paused != nil {
		v, ok = m.paused.volumes[hit]
	} else if vs := m.volumesIn(hit.Layer); vs != nil {
		v, err := vs.Get(hit.ID)
		return v, err == nil
	}
	return v, ok
}

func (m moment) appendPairs(dst []zones.Pair) []zones.Pair {
	if m.paused != nil {
		return append(dst, m.paused.pairs...)
	}
	return m.Pairs.Append(dst)
}

func inOrder[K ~uint64, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, k := range slices.Sorted(maps.Keys(m)) {
			if !yield(k, m[k]) {
				return
			}
		}
	}
}
