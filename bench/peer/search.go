package peer

import (
	"iter"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Nearest appends the k entities closest to p. The tree must have no margin.
func (t *Tree) Nearest(dst []Item, p geom.Vec, k int) []Item {
	var exact func(_, _ [2]float64, it Item) float64
	if t.scene.Is3D {
		// The distance on the ground, which ranks the nodes, is never more.
		exact = func(_, _ [2]float64, it Item) float64 {
			b := &t.scene.Boxes[it.Slot]
			x, y, z := max(0, b.Min.X-p.X, p.X-b.Max.X), max(0, b.Min.Y-p.Y, p.Y-b.Max.Y), max(0, b.Min.Z-p.Z, p.Z-b.Max.Z)
			return x*x + y*y + z*z
		}
	}
	at, _ := t.scene.Ground(&geom.Box{Min: p})
	end := len(dst) + k
	t.Index.Nearby(rtree.BoxDist(at, at, exact), func(_, _ [2]float64, it Item, _ float64) bool {
		dst = append(dst, it)
		return len(dst) < end
	})
	return dst
}

// Pairs finds all overlapping pairs with one search for each box. It takes the
// boxes in tree order, so that consecutive searches read the same nodes.
type Pairs struct {
	tree       *Tree
	boxes      []listed
	workerList workerList // found holds the IDs of each pair in turn
}

type listed struct {
	rect
	Item
}

// NewPairs searches a tree that has no margin.
func NewPairs(t *Tree, workers int) *Pairs {
	return &Pairs{tree: t, workerList: make(workerList, workers)}
}

// Find replaces the pairs by those in the tree now.
func (p *Pairs) Find() {
	p.boxes = p.boxes[:0]
	p.tree.Index.Scan(func(lo, hi [2]float64, it Item) bool {
		p.boxes = append(p.boxes, listed{rect{lo, hi}, it})
		return true
	})
	for w := range p.workerList {
		p.workerList[w].found = p.workerList[w].found[:0]
	}
	s := p.tree.scene
	goloop.For(len(p.workerList), len(p.boxes), 1024, func(w, lo, hi int) {
		found := p.workerList[w].found
		for _, a := range p.boxes[lo:hi] {
			p.tree.Index.Search(a.lo, a.hi, func(_, _ [2]float64, b Item) bool {
				if a.Slot < b.Slot && (!s.Is3D || scene.Touch(&s.Boxes[a.Slot], &s.Boxes[b.Slot])) {
					found = append(found, a.ID, b.ID)
				}
				return true
			})
		}
		p.workerList[w].found = found
	})
}

// All yields the IDs of each pair once.
func (p *Pairs) All() iter.Seq2[uint64, uint64] {
	return func(yield func(a, b uint64) bool) {
		for w := range p.workerList {
			for ids := p.workerList[w].found; len(ids) > 0; ids = ids[2:] {
				if !yield(ids[0], ids[1]) {
					return
				}
			}
		}
	}
}
