// Package peer holds the other ways to do Vicinity's work, each written as a
// capable user would: [Tree] (tidwall/rtree, plain or with fat boxes), [Grid]
// and [Fences]. [BestMargin] and [BestGrid] tune them to a scene.
//
// Peers run their queries on every core, visit regions in spatial order and
// reuse all their memory. They reach an entity by its slot, so they never pay
// to look up an ID. None is safe for concurrent use.
package peer

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
)

// Event says that an entity entered or left a region.
type Event struct {
	ID     uint64
	Region int32 // an index into the scene's regions
	Enter  bool
}

// Ticker turns a scene's changes into events.
type Ticker interface {
	// Tick takes the changes that the scene's Step just returned.
	Tick(*scene.Changes)
	// Events yields the last tick's events, in no particular order.
	Events() iter.Seq[Event]
}

// scratch is one worker's memory, padded so that no two share a cache line.
type scratch struct {
	events []Event
	found  []uint64
	picked []int32 // moves that left their fat boxes, or the regions around a point
	table  []bucket
	_      [128]byte
}

type workerList []scratch

func (c workerList) reset() {
	for w := range c {
		c[w].events = c[w].events[:0]
	}
}

// Events yields the last tick's events, in no particular order.
func (c workerList) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for w := range c {
			for _, e := range c[w].events {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// regionChunk is long enough to keep neighbouring regions on one core.
const regionChunk = 64

// spatialOrder lists the regions in bands across the ground, so that each
// query finds in the cache what the one before it read.
func spatialOrder(s *scene.Scene) []int32 {
	order := make([]int32, len(s.Regions))
	corner := make([][2]float64, len(order))
	for i := range order {
		order[i] = int32(i)
		corner[i], _ = s.Ground(&s.Regions[i].Bounds)
	}
	along := func(axis int) func(a, b int32) int {
		return func(a, b int32) int { return cmp.Compare(corner[a][axis], corner[b][axis]) }
	}
	slices.SortFunc(order, along(1))
	for band := range slices.Chunk(order, 1+int(math.Sqrt(float64(len(order))))) {
		slices.SortFunc(band, along(0))
	}
	return order
}
