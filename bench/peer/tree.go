package peer

import (
	"math"
	"math/rand/v2"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Item is an entity in an R-tree. The slot leads to its exact box.
type Item struct{ ID, Slot uint64 }

type rect struct{ lo, hi [2]float64 }

// Tree keeps a scene in a tidwall/rtree, and each region's occupants in a map.
//
// With a margin it stores fat boxes, replaces one only when its entity leaves
// it, and tests each candidate's exact box. The R-tree has two dimensions, so
// a 3D scene is indexed as seen from above and refined in the same way.
type Tree struct {
	workerList
	Index rtree.RTreeG[Item]

	scene     *scene.Scene
	margin    float64
	stored    []rect // by slot, as in Index
	order     []int32
	occupants []map[uint64]uint32 // by region: the last round that found each ID
	round     uint32
}

// NewTree indexes the scene as it is now. Its regions start empty.
func NewTree(s *scene.Scene, margin float64, workers int) *Tree {
	t := &Tree{
		workerList: make(workerList, workers), scene: s, margin: margin,
		stored: make([]rect, len(s.Boxes)), order: spatialOrder(s),
		occupants: make([]map[uint64]uint32, len(s.Regions)),
	}
	for r := range t.occupants {
		t.occupants[r] = map[uint64]uint32{}
	}
	rng := rand.New(rand.NewPCG(0, 0))
	for slot := range s.Boxes {
		r := t.fatten(&s.Boxes[slot])
		// Each entity starts some way through its fat box, as in a world that
		// has run for long. Centred boxes would need no upkeep at first.
		v, _ := s.Ground(&geom.Box{Min: s.Velocity(slot)})
		if speed := max(math.Abs(v[0]), math.Abs(v[1])); margin > 0 && speed > 0 {
			lo, hi := s.Ground(&s.Boxes[slot])
			gone := rng.Float64() * margin
			for axis := range 2 {
				r.lo[axis] = min(r.lo[axis]-v[axis]/speed*gone, lo[axis])
				r.hi[axis] = max(r.hi[axis]-v[axis]/speed*gone, hi[axis])
			}
		}
		t.stored[slot] = r
		t.Index.Insert(r.lo, r.hi, Item{s.IDs[slot], uint64(slot)})
	}
	return t
}

// Tick applies the changes and evaluates every region.
func (t *Tree) Tick(c *scene.Changes) {
	t.Apply(c)
	t.Evaluate(nil)
}

// Apply brings the R-tree up to date with the scene.
func (t *Tree) Apply(c *scene.Changes) {
	t.Respawn(c)
	m := &c.Moved
	if t.margin == 0 {
		for i := range m.Slots {
			t.Move(m, i)
		}
		return
	}
	// Only the writes to the R-tree have to be serial.
	goloop.For(len(t.workerList), len(m.Slots), 1<<13, func(w, lo, hi int) {
		picked := t.workerList[w].picked
		for i := lo; i < hi; i++ {
			l, h := t.scene.Ground(&m.Boxes[i])
			if fat := &t.stored[m.Slots[i]]; l[0] < fat.lo[0] || l[1] < fat.lo[1] || h[0] > fat.hi[0] || h[1] > fat.hi[1] {
				picked = append(picked, int32(i))
			}
		}
		t.workerList[w].picked = picked
	})
	for w := range t.workerList {
		for _, i := range t.workerList[w].picked {
			t.Move(m, int(i))
		}
		t.workerList[w].picked = t.workerList[w].picked[:0]
	}
}

// Respawn applies all of the changes but the plain moves.
func (t *Tree) Respawn(c *scene.Changes) {
	for i, slot := range c.Added.Slots {
		r := &t.stored[slot]
		t.Index.Delete(r.lo, r.hi, Item{c.Removed[i], uint64(slot)})
		*r = t.fatten(&c.Added.Boxes[i])
		t.Index.Insert(r.lo, r.hi, Item{c.Added.IDs[i], uint64(slot)})
	}
	for i := range c.Teleported.Slots {
		t.Move(&c.Teleported, i)
	}
}

// Move applies write i of w, unless it would change nothing.
func (t *Tree) Move(w *scene.Writes, i int) {
	old, next := &t.stored[w.Slots[i]], t.fatten(&w.Boxes[i])
	if next != *old {
		item := Item{w.IDs[i], uint64(w.Slots[i])}
		t.Index.Replace(old.lo, old.hi, item, next.lo, next.hi, item)
		*old = next
	}
}

func (t *Tree) fatten(b *geom.Box) rect {
	lo, hi := t.scene.Ground(b)
	return rect{[2]float64{lo[0] - t.margin, lo[1] - t.margin}, [2]float64{hi[0] + t.margin, hi[1] + t.margin}}
}

// Append adds the IDs of the entities in r to dst. Calls may run together.
func (t *Tree) Append(dst []uint64, r *scene.Region) []uint64 {
	lo, hi := t.scene.Ground(&r.Bounds)
	switch {
	case t.margin > 0 || t.scene.Is3D:
		first := len(dst)
		t.Index.Search(lo, hi, func(_, _ [2]float64, it Item) bool {
			dst = append(dst, it.Slot)
			return true
		})
		dst = dst[:first+refine(t.scene, r, dst[first:])]
	case r.IsBox:
		t.Index.Search(lo, hi, func(_, _ [2]float64, it Item) bool {
			dst = append(dst, it.ID)
			return true
		})
	default:
		t.Index.Search(lo, hi, func(lo, hi [2]float64, it Item) bool {
			if r.Refine(new(geom.Rect(lo[0], lo[1], hi[0], hi[1]))) {
				dst = append(dst, it.ID)
			}
			return true
		})
	}
	return dst
}

// Evaluate finds the events of the regions marked in due, or of all if it is nil.
func (t *Tree) Evaluate(due []bool) {
	t.reset()
	t.round++
	goloop.For(len(t.workerList), len(t.order), regionChunk, func(w, lo, hi int) {
		own := &t.workerList[w]
		for _, r := range t.order[lo:hi] {
			if due == nil || due[r] {
				own.found = t.Append(own.found[:0], &t.scene.Regions[r])
				t.diff(own, r)
			}
		}
	})
}

func (t *Tree) diff(own *scratch, region int32) {
	inside := t.occupants[region]
	for _, id := range own.found {
		before := len(inside)
		inside[id] = t.round
		if len(inside) > before {
			own.events = append(own.events, Event{id, region, true})
		}
	}
	if len(inside) == len(own.found) {
		return
	}
	for id, round := range inside {
		if round != t.round {
			delete(inside, id)
			own.events = append(own.events, Event{id, region, false})
			if len(inside) == len(own.found) {
				return
			}
		}
	}
}
