package tree

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/write"
)

// prefetchMost is the number of slots up to which a whole tree is loaded ahead of a fence.
const prefetchMost = 256

// prefetch starts loading what a fence touches in a tiny tree. Where many share a core,
// each is out of the cache by its next tick, and the steps would wait for it piece by piece.
func (t *Tree) prefetch(chunks write.Chunks) {
	kernels, head := t.opts.Kernels, t.head
	kernel.Prefetch(kernels, head)
	kernel.Prefetch(kernels, t.Slots)
	kernel.PrefetchSlice(kernels, t.spares)
	if len(t.spares) == 0 || len(head.IDs) > prefetchMost {
		return
	}
	spare := t.spares[len(t.spares)-1].v
	kernel.Prefetch(kernels, spare)
	if len(chunks) == 1 {
		chunks[0].Prefetch(kernels)
	}
	t.Pages.Prefetch(kernels)
	t.Slots.Prefetch(kernels)
	head.PrefetchForFence(false)
	spare.PrefetchForFence(true)
}
