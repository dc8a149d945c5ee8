package trigger

import "github.com/vicinity/vicinity/internal/kernel"

// prefetch starts loading what an evaluation of a few regions touches. Where many
// such sets share a core, each is out of the cache by its next tick.
func (t *table) prefetch(kernels kernel.Set) {
	if len(t.regions) > listedMost {
		return
	}
	for _, set := range t.sets() {
		kernel.PrefetchSlice(kernels, *set)
	}
	kernel.PrefetchSlice(kernels, t.locator.order)
	for _, r := range t.regions {
		if r != nil {
			kernel.Prefetch(kernels, r)
		}
	}
	for _, r := range t.regions {
		if r != nil {
			kernel.PrefetchSlice(kernels, r.first.ids)
		}
	}
}
