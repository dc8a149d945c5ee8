package upkeep

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/memory"
)

// fills is the pages of repacked nodes that are yet to be filled. If a worker's share of
// the nodes takes no longer to refresh than one node to repack, the others would wait
// for it. So then all share the filling, in a step of its own.
type fills struct {
	list   []unfilled // has room for every page, or is empty if pages are filled at once
	used   atomic.Int32
	points memory.Arena[point]
}

// unfilled is a page, and the entries that it is to have.
type unfilled struct {
	page   int32
	points []point
}

// reserve returns room for a node's n pages, or nil. Workers call it side by side.
func (f *fills) reserve(n int) []unfilled {
	if len(f.list) == 0 {
		return nil
	}
	end := int(f.used.Add(int32(n)))
	return f.list[end-n : end]
}

func (t *Keeper) beginFills() {
	if f := &t.fills; len(t.nodeState) > fewNodes && len(t.nodeState) < 16*t.loop.Workers() {
		f.list = memory.Sized(f.list, len(t.pageState))
	} else {
		f.list = nil
	}
}

func (t *Keeper) fillRest() {
	n := int(t.fills.used.Swap(0))
	t.loop.Each(t, n, 1, func(t *Keeper, lo, hi int, w *worker) {
		list := t.fills.list[lo:hi]
		for _, u := range list {
			t.fill(w, u.page, u.points)
		}
		clear(list) // they would keep an outgrown arena alive
	})
}
