package zones

import (
	"time"

	"github.com/vicinity/vicinity/internal/cut"
)

// Stats is an index's counters at one moment.
type Stats struct {
	Tick      uint64
	Entries   int
	Staged    int // about how many writes wait for a fence
	Snapshots int // about how many are held

	Fences    uint64 // so far
	Writes    uint64 // that those fences took
	Rejected  uint64 // of those writes
	LastFence time.Duration

	Layers []LayerStats
}

// LayerStats describes one layer's tree.
type LayerStats struct {
	Name    string
	Entries int
	Pages   int // of up to 256 entries
	Depth   int // from the root to the deepest page, both counted
	Is3D    bool
}

// Stats returns the index's counters. It never waits for a fence's work.
func (x *Index) Stats() Stats {
	x.fence.mu.Lock()
	s := x.fence.totals
	x.fence.mu.Unlock()
	x.pins.Any(func(*cut.World) bool {
		s.Snapshots++
		return false
	})
	s.Snapshots = max(0, s.Snapshots-int(x.fence.pins.Load()))

	layers := *x.layers.Load()
	snap := x.Snapshot()
	defer snap.Release()
	if snap.world == nil {
		return s
	}
	s.Tick = snap.Tick()
	for _, l := range layers {
		tree := snap.world.Layers[l.id].View.Stats()
		s.Entries += tree.Entries
		s.Staged += l.queue.Len()
		s.Layers = append(s.Layers, LayerStats{l.opts.Name, tree.Entries, tree.Pages, tree.Depth, tree.Is3D})
	}
	return s
}
